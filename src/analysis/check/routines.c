/* routines.c: the functions that the checker watches, beside the allocator's. */
#include "analysis/check/state.h"

#include <sys/socket.h>
#include <sys/syscall.h>

enum { MOST_IOVECS = 1024, IOVEC_SIZE = 16 };

static const struct peek iovecs[] = {{.source = SLOT_RSI, .size = MOST_IOVECS * IOVEC_SIZE}};
static const struct peek message[] = {{.source = SLOT_RSI, .size = sizeof(struct msghdr)},
                                      {.base = PEEK_POINTER,
                                       .within = offsetof(struct msghdr, msg_iov),
                                       .size = MOST_IOVECS * IOVEC_SIZE}};

#define PEEKS(array) .peeks = (array), .peek_count = G_N_ELEMENTS(array)

/* Those that are no string functions. */
static const struct routine {
    const char *name;
    const struct peek *peeks;
    unsigned peek_count;
    bool exits;
    uint16_t syscall; /* that it wraps, whose buffers are named in memory */
} routines[] = {
    {"exit", .exits = true},
    {"_exit", .exits = true},
    {"quick_exit", .exits = true},
    {"writev", .syscall = SYS_writev, PEEKS(iovecs)},
    {"pwritev", .syscall = SYS_pwritev, PEEKS(iovecs)},
    {"pwritev2", .syscall = SYS_pwritev2, PEEKS(iovecs)},
    {"sendmsg", .syscall = SYS_sendmsg, PEEKS(message)},
};

void routines_add_points(GArray *points, const struct view *view)
{
    string_calls_add_points(points, view);
    for (const struct routine *each = routines; each < routines + G_N_ELEMENTS(routines); each++)
        probe_points_add(points, view, each->name,
                         (struct probe_point){
                             .peeks = each->peeks, .peek_count = each->peek_count, .user = each});
}

void routine_leave(struct check *check)
{
    struct routine_call *call = &check->follower->routine;
    for (unsigned i = 0; i < STRING_CALL_ARGUMENTS; i++)
        judge_use(check, &(struct byte_use){
                             .address = call->reads[i].start,
                             .size = span_size(call->reads[i]),
                             .pointer = call->arguments[i],
                             .position = call->position,
                             .site = (uintptr_t)call->name,
                             .routine = call->name,
                         });
    *call = (struct routine_call){0};
}

/* One that another calls, or that loops back to its start, is a part of that call. */
static void follow_string_call(struct check *check, const struct probe_hit *hit, const char *name)
{
    struct routine_call *call = &check->follower->routine;
    uint64_t stack_after = hit->call->general[SLOT_RSP] + sizeof(uint64_t);
    bool is_inner =
        call->name && (hit->call->outer == call->position ||
                       (hit->call->point->wants & PROBE_BRIEF && stack_after == call->stack_after));
    if (!hit->is_return && !is_inner) {
        *call = (struct routine_call){name, hit->position, .stack_after = stack_after};
        for (unsigned i = 0; i < STRING_CALL_ARGUMENTS; i++)
            call->arguments[i] = check->follower->slots[argument_slots[i]];
    }
    if (call->name && call->position == hit->call->position && string_call_is_known(hit))
        for (unsigned i = 0; i < STRING_CALL_ARGUMENTS; i++)
            call->reads[i] = string_call_read(hit, i);
}

static void note_exit(struct follower *follower, const struct probe_hit *hit)
{
    if (follower->is_exiting)
        return;
    follower->is_exiting = true;
    memcpy(follower->exit_registers, hit->call->general, sizeof follower->exit_registers);
    memcpy(follower->exit_tags, follower->slots, sizeof follower->exit_tags);
}

void routines_take_hit(struct check *check, const struct probe_hit *hit)
{
    const char *string_function = string_call_name(hit);
    const struct routine *routine = string_function ? NULL : hit->call->point->user;
    if (string_function)
        follow_string_call(check, hit, string_function);
    else if (!hit->is_return && routine->exits)
        note_exit(check->follower, hit);
    else if (!hit->is_return)
        kernel_judge_wrapper(check, hit, routine->syscall);
}

const char *routine_now(const struct check *check)
{
    static const char *const unwatched[][2] = {{"__memcpy_", "memcpy"},
                                               {"__memmove_", "memcpy"},
                                               {"__mempcpy_", "mempcpy"},
                                               {"__memset_", "memset"},
                                               {"__wmemset_", "wmemset"}};
    const char *symbol = symbolizer_block_function(check->view->symbols, check->run->block)->symbol;
    for (size_t i = 0; i < G_N_ELEMENTS(unwatched); i++)
        if (text_after(symbol, unwatched[i][0]))
            return unwatched[i][1];
    return check->follower->routine.name;
}
