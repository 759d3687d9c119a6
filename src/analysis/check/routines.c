/* routines.c: the functions that the checker watches, beside the allocator's.
 *
 * The C library's string functions load whole vectors, beyond the bytes that they need. So their
 * loads are passed over, and each call is judged by what it had to read. Their stores are exact,
 * and so are the loads of memcpy, which is therefore not among them. */
#include "analysis/check/state.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <wchar.h>

/* How far a function must read from one of its first two arguments. */
enum reach {
    REACH_NOTHING,
    REACH_LIMIT,
    REACH_TERMINATOR,
    REACH_DIFFERENCE, /* from the other argument, or the terminator */
    REACH_DIFFERENCE_OF_ANY_CASE,
    REACH_COUNT, /* the result counts the characters before the last that it read */
    REACH_MATCH, /* the result points to that one; if it is null, the limit or the terminator */
};

/* The lengths of strings are seen up to these sizes. A search gets the smaller, as it may be called
 * again and again on one long text. */
enum { STRING_PEEK = 16384, SEARCH_PEEK = 512, MOST_IOVECS = 1024, IOVEC_SIZE = 16 };

#define STRING(slot, unit, most)                                                                   \
    {                                                                                              \
        .base = PEEK_ENTRY_REGISTER, .source = (slot), .at_return = true, .string = (unit),        \
        .size = (most)                                                                             \
    }

static const struct peek first_string[] = {STRING(SLOT_RDI, 1, STRING_PEEK)};
static const struct peek searched_string[] = {STRING(SLOT_RDI, 1, SEARCH_PEEK)};
static const struct peek second_string[] = {STRING(SLOT_RSI, 1, STRING_PEEK)};
static const struct peek both_strings[] = {STRING(SLOT_RDI, 1, SEARCH_PEEK),
                                           STRING(SLOT_RSI, 1, SEARCH_PEEK)};
static const struct peek first_wide[] = {STRING(SLOT_RDI, 4, SEARCH_PEEK)};
static const struct peek second_wide[] = {STRING(SLOT_RSI, 4, STRING_PEEK)};
static const struct peek both_wide[] = {STRING(SLOT_RDI, 4, SEARCH_PEEK),
                                        STRING(SLOT_RSI, 4, SEARCH_PEEK)};
static const struct peek iovecs[] = {{.source = SLOT_RSI, .size = MOST_IOVECS * IOVEC_SIZE}};
static const struct peek message[] = {{.source = SLOT_RSI, .size = sizeof(struct msghdr)},
                                      {.base = PEEK_POINTER,
                                       .within = offsetof(struct msghdr, msg_iov),
                                       .size = MOST_IOVECS * IOVEC_SIZE}};

#define PEEKS(array) .peeks = (array), .peek_count = G_N_ELEMENTS(array)

static const struct routine {
    const char *name;
    uint8_t reaches[2];
    uint8_t limit; /* the slot of the argument that limits the characters, or 0 */
    bool is_wide;
    const struct peek *peeks;
    unsigned peek_count;
    /* These two are for functions of other kinds. */
    bool exits;
    uint16_t syscall; /* that it wraps, whose buffers are named in memory */
} routines[] = {
    {"strlen", .reaches = {REACH_COUNT}},
    {"strnlen", {REACH_COUNT}, .limit = SLOT_RSI},
    {"strspn", {REACH_COUNT, REACH_TERMINATOR}, PEEKS(second_string)},
    {"strcspn", {REACH_COUNT, REACH_TERMINATOR}, PEEKS(second_string)},
    {"strpbrk", {REACH_MATCH, REACH_TERMINATOR}, PEEKS(both_strings)},
    {"strstr", {REACH_MATCH, REACH_TERMINATOR}, PEEKS(both_strings)},
    {"strchr", {REACH_MATCH}, PEEKS(searched_string)},
    {"strchrnul", .reaches = {REACH_MATCH}},
    {"rawmemchr", .reaches = {REACH_MATCH}},
    {"strrchr", {REACH_TERMINATOR}, PEEKS(first_string)},
    {"memchr", {REACH_MATCH}, .limit = SLOT_RDX},
    {"memrchr", {REACH_LIMIT}, .limit = SLOT_RDX},
    {"memcmp", {REACH_LIMIT, REACH_LIMIT}, .limit = SLOT_RDX},
    {"__memcmpeq", {REACH_LIMIT, REACH_LIMIT}, .limit = SLOT_RDX},
    {"strcmp", {REACH_DIFFERENCE, REACH_DIFFERENCE}, PEEKS(both_strings)},
    {"strncmp", {REACH_DIFFERENCE, REACH_DIFFERENCE}, SLOT_RDX, PEEKS(both_strings)},
#define ANY_CASE                                                                                   \
    {                                                                                              \
        REACH_DIFFERENCE_OF_ANY_CASE, REACH_DIFFERENCE_OF_ANY_CASE                                 \
    }
    {"strcasecmp", ANY_CASE, PEEKS(both_strings)},
    {"strcasecmp_l", ANY_CASE, PEEKS(both_strings)},
    {"strncasecmp", ANY_CASE, SLOT_RDX, PEEKS(both_strings)},
    {"strncasecmp_l", ANY_CASE, SLOT_RDX, PEEKS(both_strings)},
#define COPIES                                                                                     \
    {                                                                                              \
        REACH_NOTHING, REACH_TERMINATOR                                                            \
    }
    {"strcpy", COPIES, PEEKS(second_string)},
    {"stpcpy", COPIES, PEEKS(second_string)},
    {"strcat", COPIES, PEEKS(second_string)},
    {"strncpy", COPIES, SLOT_RDX, PEEKS(second_string)},
    {"stpncpy", COPIES, SLOT_RDX, PEEKS(second_string)},
    {"strncat", COPIES, SLOT_RDX, PEEKS(second_string)},
    {"wcscpy", COPIES, .is_wide = true, PEEKS(second_wide)},
    {"wcslen", {REACH_COUNT}, .is_wide = true},
    {"wcsnlen", {REACH_COUNT}, SLOT_RSI, .is_wide = true},
    {"wcschr", {REACH_MATCH}, .is_wide = true, PEEKS(first_wide)},
    {"wcsrchr", {REACH_TERMINATOR}, .is_wide = true, PEEKS(first_wide)},
    {"wmemchr", {REACH_MATCH}, SLOT_RDX, .is_wide = true},
    {"wmemcmp", {REACH_LIMIT, REACH_LIMIT}, SLOT_RDX, .is_wide = true},
    {"wcscmp", {REACH_DIFFERENCE, REACH_DIFFERENCE}, .is_wide = true, PEEKS(both_wide)},
    {"wcsncmp", {REACH_DIFFERENCE, REACH_DIFFERENCE}, SLOT_RDX, true, PEEKS(both_wide)},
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
    for (const struct routine *each = routines; each < routines + G_N_ELEMENTS(routines); each++)
        probe_points_add(points, view, each->name,
                         (struct probe_point){
                             .peeks = each->peeks, .peek_count = each->peek_count, .user = each});
}

static const struct peeked *string_at(const struct probe_hit *hit, unsigned argument)
{
    static const struct peeked nothing;
    const struct probe_point *point = hit->call->point;
    for (unsigned i = 0; i < point->peek_count; i++)
        if (point->peeks[i].source == argument_slots[argument])
            return &hit->peeked[i];
    return &nothing;
}

static uint64_t bytes_compared(const struct probe_hit *hit, bool folds_case, unsigned unit)
{
    const struct peeked *a = string_at(hit, 0), *b = string_at(hit, 1);
    size_t size = MIN(a->size, b->size), same = 0;
    while (same < size && (folds_case ? g_ascii_tolower((char)a->bytes[same]) ==
                                            g_ascii_tolower((char)b->bytes[same])
                                      : a->bytes[same] == b->bytes[same]))
        same++;
    return MIN(size, same - same % unit + unit);
}

static uint64_t bytes_needed(const struct routine *routine, const struct probe_hit *hit,
                             unsigned argument)
{
    const uint64_t *registers = hit->call->general;
    unsigned unit = routine->is_wide ? sizeof(wchar_t) : 1;
    uint64_t result = hit->registers.general[SLOT_RAX];
    uint64_t limit =
        MIN(routine->limit ? registers[routine->limit] : UINT64_MAX, FF_ALL_MEMORY) * unit;
    switch (routine->reaches[argument]) {
    case REACH_LIMIT:
        return limit;
    case REACH_TERMINATOR:
        return MIN(limit, string_at(hit, argument)->size);
    case REACH_DIFFERENCE:
        return MIN(limit, bytes_compared(hit, false, unit));
    case REACH_DIFFERENCE_OF_ANY_CASE:
        return MIN(limit, bytes_compared(hit, true, unit));
    case REACH_COUNT:
        return MIN(limit, (result + 1) * unit);
    case REACH_MATCH:
        if (result)
            return MIN(limit, result - registers[argument_slots[argument]] + unit);
        return routine->limit ? limit : string_at(hit, argument)->size;
    default:
        return 0;
    }
}

static void judge_call(struct check *check, const struct routine *routine,
                       const struct probe_hit *hit)
{
    for (unsigned i = 0; i < G_N_ELEMENTS(routine->reaches); i++)
        judge_use(check, &(struct use){
                             .address = hit->call->general[argument_slots[i]],
                             .size = bytes_needed(routine, hit, i),
                             .pointer = check->follower->routine_arguments[i],
                             .position = hit->call->position,
                             .site = (uintptr_t)routine,
                             .routine = routine->name,
                         });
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
    const struct routine *routine = hit->call->point->user;
    struct follower *follower = check->follower;
    if (hit->is_return) {
        if (follower->routine && hit->call->position == follower->routine_position) {
            follower->routine = NULL;
            judge_call(check, routine, hit);
        }
    } else if (routine->exits) {
        note_exit(follower, hit);
    } else if (routine->syscall) {
        kernel_judge_wrapper(check, hit, routine->syscall);
    } else if (!follower->routine || hit->call->outer != follower->routine_position) {
        follower->routine = routine->name;
        follower->routine_position = hit->call->position;
        for (unsigned i = 0; i < G_N_ELEMENTS(follower->routine_arguments); i++)
            follower->routine_arguments[i] = follower->slots[argument_slots[i]];
    }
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
    return check->follower->routine;
}
