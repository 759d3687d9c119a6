/* who.c: the `who` command: the last writes to a variable or an address. */
#include "print/who.h"
#include "cli/cli.h"
#include "model/values/values.h"
#include "util/fail.h"

#include <footfall/stacks.h>

enum { USUAL_COUNT = 10, LONGEST_INSTRUCTION = 15 };

struct request {
    struct selection selection;
    const char *program;
    uint64_t before, count;
    bool all, reads, json;
};

/* A local's past begins with the call that made its frame. Returns that call's position if some of
 * the writes are older, and otherwise 0. */
static uint64_t find_call_among(ff_state *state, uint64_t return_slot, const ff_writes *writes)
{
    g_autoptr(ff_writes) calls = NULL;
    ff_range slot = {return_slot, sizeof return_slot, .until = FF_POSITION_END};
    for (size_t i = 0; ff_writes_at(writes, i); i++)
        slot.from = ff_writes_at(writes, i)->position;
    ff_error error;
    if (!return_slot || !slot.from || ff_state_writes(state, &slot, 0, 1, &calls, &error) != FF_OK)
        return 0;
    const ff_write *call = ff_writes_at(calls, 0);
    if (!call || call->kind != FF_WRITE_STORE || !call->new_bytes || call->size != slot.size)
        return 0;
    /* An overflow may have written there since. */
    uint64_t pushed;
    memcpy(&pushed, call->new_bytes, sizeof pushed);
    return pushed - call->code_address <= LONGEST_INSTRUCTION ? call->position : 0;
}

static ff_status search(const struct request *request, struct who_answer *answer,
                        ff_writes **writes, ff_error *error)
{
    g_autoptr(ff_state) state = NULL;
    struct value_place place;
    ff_status status = state_open(answer->view, &state, error);
    if (status == FF_OK)
        status = place_seek(state, answer->name, request->program, request->before, error);
    if (status != FF_OK)
        return status;
    answer->image = state->thread->image;
    modules_note_changes(state->modules, cli_note);
    status = place_find_in_memory(state, answer->name, &place, error);
    answer->range = place.range;
    if (!place.range.size)
        return status; /* one that has merely ceased to exist still has a past */
    unsigned flags = (request->reads ? FF_WRITES_AND_LOADS : 0) |
                     (place.is_bare_address ? FF_WRITES_AS_ACCESSED : 0);
    uint64_t limit = request->all ? UINT64_MAX : request->count;
    status = ff_state_writes(state, &place.range, flags, limit, writes, error);
    if (status != FF_OK || !(place.range.from = find_call_among(state, place.return_slot, *writes)))
        return status;
    g_clear_pointer(writes, ff_writes_free);
    return ff_state_writes(state, &place.range, flags, limit, writes, error);
}

static bool is_same_stack(const GArray *frames, const ff_stack *stack)
{
    for (size_t i = 0; frames->len == stack->count && i < stack->count; i++) {
        const ff_frame *frame = &g_array_index(frames, ff_frame, i);
        if (frame->address != stack->frames[i].address || frame->name != stack->frames[i].name)
            return false;
    }
    return frames->len == stack->count;
}

/* Oldest first, which is the cheapest order. A loop's writes share their stack. */
static ff_status add_stacks(struct who_answer *answer, ff_error *error)
{
    ff_stacks *stacks = NULL;
    GArray *latest = NULL;
    while (ff_writes_at(answer->writes, answer->stacks->len))
        g_ptr_array_add(answer->stacks, NULL);
    ff_status status = ff_stacks_open(answer->view->symbols, &stacks, error);
    for (guint i = answer->stacks->len; status == FF_OK && i-- > 0;) {
        const ff_write *write = ff_writes_at(answer->writes, i);
        const ff_stack *stack;
        if (!write->code_address)
            continue;
        status = ff_stack_at(stacks, write->thread, write->position, &stack, error);
        if (status != FF_OK)
            break;
        if (latest && is_same_stack(latest, stack))
            g_array_ref(latest);
        else
            latest = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(ff_frame)), stack->frames,
                                         (guint)stack->count);
        answer->stacks->pdata[i] = latest;
    }
    ff_stacks_close(stacks);
    return status;
}

static void free_stack(void *stack)
{
    if (stack)
        g_array_unref(stack);
}

static bool has_known_write(const ff_writes *writes)
{
    const ff_write *first = ff_writes_at(writes, 0);
    return first && (!first->doubt || ff_writes_at(writes, 1));
}

static ff_status print(const struct request *request, const struct who_answer *answer,
                       ff_error *error)
{
    struct writer *out;
    if (answer->view->summary->level != FF_LEVEL_FULL)
        cli_message("values are not recorded at this level; record with --level full for those");
    if (!has_known_write(answer->writes))
        cli_message("no recorded %s %s in process %d", request->reads ? "access to" : "write to",
                    answer->name, answer->image->pid);
    ff_status status = cli_open_output(answer->view, NULL, &out, error);
    if (status == FF_OK && request->json)
        who_print_json(out, answer, request->reads);
    else if (status == FF_OK && answer->stacks->len)
        who_print_text(out, answer);
    return writer_finish(out, status, error);
}

static int run(int argc, char **argv)
{
    struct request request = {.before = UINT64_MAX, .count = USUAL_COUNT};
    const struct cli_option options[] = {
        {"before", 0, OPTION_NUMBER, &request.before, "POSITION",
         "Look back from here, not the end"},
        {"count", 'n', OPTION_COUNT, &request.count, "N", "Show the last N, not 10"},
        {"all", 0, OPTION_FLAG, &request.all, NULL, "Show all of them"},
        {"reads", 0, OPTION_FLAG, &request.reads, NULL, "Show reads too"},
        {"pid", 0, OPTION_ID, &request.selection.pid, "PID", "Look in this process's memory"},
        {"program", 0, OPTION_TEXT, &request.program, "NAME", "Or in the first that ran NAME"},
        {"tid", 0, OPTION_ID, &request.selection.tid, "TID", "Whose local or thread-local it is"},
        OPTION_JSON(&request.json),
        {0},
    };
    const struct cli_syntax syntax = {&who_command, options, NULL, 2, 2, false, NULL};
    char **operands = cli_parse(&syntax, argc, argv);

    g_autoptr(view_t) view = NULL;
    g_autoptr(ff_writes) writes = NULL;
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func(free_stack);
    ff_error error;
    ff_status status = cli_open_view(operands[0], &request.selection, NEED_STATE, &view, &error);
    struct who_answer answer = {.view = view, .name = operands[1], .stacks = stacks};
    if (status == FF_OK)
        status = view_need_level(view, FF_LEVEL_MEMORY, "who", &error);
    if (status == FF_OK)
        status = search(&request, &answer, &writes, &error);
    answer.writes = writes;
    if (status == FF_OK)
        status = add_stacks(&answer, &error);
    if (status == FF_OK)
        status = print(&request, &answer, &error);
    return status == FF_OK && !has_known_write(writes) ? EXIT_NEGATIVE
                                                       : cli_exit_status(status, &error);
}

const struct command who_command = {
    .name = "who",
    .arguments = "FILE EXPRESSION [OPTION...]",
    .summary = "Show who last wrote a variable or an address",
    .details =
        "EXPRESSION is a symbol, an address, or C such as node->next, and may be followed by\n"
        "+OFFSET and :SIZE. Exits with 1 if it finds no write.",
    .example = "footfall who crash.trace config.limit\n"
               "footfall who crash.trace 0x5555555592b0:8 --before 1.5M --all",
    .run = run,
};
