/* who.c: the `who` command: the last writes to a variable or an address. */
#include "print/who.h"
#include "cli/cli.h"
#include "model/state/state.h"
#include "util/fail.h"

#include <footfall/stacks.h>

enum { USUAL_COUNT = 10 };

struct request {
    struct selection selection;
    const char *program;
    uint64_t before, count;
    bool all, reads, json;
};

/* The default is the first thread of the first process that has the symbol. */
static ff_status choose_thread(const struct request *request, const struct view *view,
                               const struct variable *variable, const ff_thread **thread,
                               ff_error *error)
{
    const ff_image *image;
    ff_status status = image_choose(view, request->program, &image, error);
    if (status != FF_OK)
        return status;
    *thread =
        image_first_thread(view, request->program ? image : variable_home(view, variable, image));
    if (!*thread)
        return FAIL(error, FF_ERR_ARGUMENT, "the chosen thread has no '%s'", variable->name);
    return FF_OK;
}

static ff_status search(const struct request *request, struct who_answer *answer,
                        ff_writes **writes, ff_error *error)
{
    const struct view *view = answer->view;
    g_autoptr(ff_state) state = NULL;
    const struct variable *variable = NULL;
    const ff_thread *thread = NULL;
    ff_status status = state_open(view, &state, error);
    if (status == FF_OK)
        status = state_parse_variable(state, answer->name, &variable, error);
    if (status == FF_OK)
        status = choose_thread(request, view, variable, &thread, error);
    if (status == FF_OK)
        status =
            ff_state_seek(state, thread, MIN(request->before, view->summary->instructions), error);
    if (status != FF_OK)
        return status;
    answer->image = thread->image;
    modules_note_changes(state->modules, cli_note);
    status = ff_state_variable(state, answer->name, &answer->range, error);
    if (!answer->range.size)
        return status; /* one that has merely ceased to exist still has a past */
    unsigned flags = (request->reads ? FF_WRITES_AND_LOADS : 0) |
                     (variable->matches || variable->size ? 0 : FF_WRITES_AS_ACCESSED);
    return ff_state_writes(state, &answer->range, flags, request->all ? UINT64_MAX : request->count,
                           writes, error);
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
        {"tid", 0, OPTION_ID, &request.selection.tid, "TID", "Whose thread-local variable it is"},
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
    .arguments = "FILE SYMBOL|ADDRESS[:SIZE] [OPTION...]",
    .summary = "Show who last wrote a variable or an address",
    .details = "A symbol may be followed by +OFFSET and :SIZE. Exits with 1 if it finds no write.",
    .example = "footfall who crash.trace config\n"
               "footfall who crash.trace 0x5555555592b0:8 --before 1.5M --all",
    .run = run,
};
