/* dump.c: the `dump` command. */
#include "cli/dump.h"
#include "cli/foreign.h"
#include "util/fail.h"

const char *const dump_access_names[] = {"load", "store", "modify"};
const char *const dump_event_names[] = {
    [FF_EVENT_THREAD_START] = "thread_start",
    [FF_EVENT_THREAD_END] = "thread_end",
    [FF_EVENT_SYSCALL] = "syscall",
    [FF_EVENT_SYSCALL_RETURN] = "syscall_return",
    [FF_EVENT_SIGNAL] = "signal",
    [FF_EVENT_SIGNAL_RETURN] = "signal_return",
    [FF_EVENT_REGION_START] = "region_start",
    [FF_EVENT_REGION_END] = "region_end",
    [FF_EVENT_RENAME] = "rename",
    [FF_EVENT_SPAWN] = "spawn",
    [FF_EVENT_MAP] = "map",
    [FF_EVENT_MEMORY] = "memory",
};
const char *const dump_register_names[16] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp",
                                             "rsi", "rdi", "r8",  "r9",  "r10", "r11",
                                             "r12", "r13", "r14", "r15"};

const char *dump_map_content(const ff_event *event)
{
    static const char *const names[] = {"unmapped", "zero",  "file",          "unknown",
                                        "shared",   "moved", "object_changed"};
    return event->map.content < G_N_ELEMENTS(names) ? names[event->map.content] : "unknown";
}

const char *dump_memory_source(const ff_event *event)
{
    static const char *const names[] = {"snapshot",    "syscall",     "signal",   "perhaps",
                                        "thread_exit", "async_begin", "async_end"};
    return event->memory.source < G_N_ELEMENTS(names) ? names[event->memory.source] : "unknown";
}

const char *dump_description(struct dump *dump, const struct step *step, dump_describer *describe)
{
    GPtrArray **of_block = &dump->descriptions[step->block->id];
    if (!*of_block) {
        *of_block = g_ptr_array_new_full(step->block->count, g_free);
        g_ptr_array_set_size(*of_block, (int)step->block->count);
    }
    void **description = &(*of_block)->pdata[step->instruction - step->block->instructions];
    if (!*description)
        *description = describe(dump->view, step);
    return *description;
}

static ff_status dump_step(void *state, const struct step *step, G_GNUC_UNUSED ff_error *error)
{
    struct dump *dump = state;
    (dump->json ? dump_json_step : dump_text_step)(dump, step);
    return writer_failed(dump->out) ? FF_END : FF_OK;
}

static ff_status dump_view(struct dump *dump, unsigned want, ff_error *error)
{
    uint32_t blocks = ff_trace_block_count(dump->view->trace);
    dump->descriptions = g_new0(GPtrArray *, blocks);
    ff_status status = walk_steps(dump->view, want, dump_step, dump, error);
    for (uint32_t id = 0; id < blocks; id++)
        g_clear_pointer(&dump->descriptions[id], g_ptr_array_unref);
    g_free(dump->descriptions);
    return status;
}

struct dump_options {
    bool json, events, registers, highlight;
    struct selection selection;
    struct task_options tasks;
};

static ff_status dump_trace(const char *path, const struct dump_options *options,
                            struct writer *out, ff_error *error)
{
    g_autoptr(view_t) view = NULL;
    struct selection selection = options->selection;
    ff_status status = task_options_select(&options->tasks, &selection, error);
    if (status == FF_OK)
        status = cli_open_view(path, &selection, &view, error);
    if (status == FF_OK && (options->highlight || options->tasks.names))
        status = FAIL(error, FF_ERR_ARGUMENT, "--name and --highlight are only for CTF traces");
    if (status == FF_OK && options->registers)
        status = view_need_level(view, FF_LEVEL_FULL, "--registers", error);
    if (status != FF_OK)
        return status;
    view->progress = NULL; /* it would land in the middle of a pager */
    unsigned want = FF_WANT_VALUES | (options->registers ? FF_WANT_REGISTERS : 0);
    struct dump dump = {.view = view, .out = out, .json = options->json};
    return dump_view(&dump, options->events ? FF_WANT_EVENTS_ONLY : want, error);
}

static ff_status dump_other_trace(const char *path, const struct dump_options *options,
                                  struct writer *out, ff_error *error)
{
    const struct selection *selection = &options->selection;
    if (selection->function || selection->module || options->events || options->registers)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "--function, --module, --events and --registers are only for footfall traces");
    const struct foreign_dump_options foreign = {
        .json = options->json,
        .highlight = options->highlight,
        .from = selection->from,
        .count = selection->count,
        .tasks = options->tasks,
    };
    return dump_foreign(path, &foreign, out, error);
}

static int run(int argc, char **argv)
{
    struct dump_options options = {0};
    const struct cli_option rows[] = {
        {"json", 0, OPTION_FLAG, &options.json, NULL, "Print one JSON object for each line"},
        {"events", 0, OPTION_FLAG, &options.events, NULL,
         "Only system calls, signals and other events"},
        {"registers", 0, OPTION_FLAG, &options.registers, NULL,
         "Also the registers that each instruction changed"},
        {"name", 0, OPTION_TEXTS, &options.tasks.names, "LIST",
         "CTF: only processes or threads of these names"},
        {"highlight", 0, OPTION_FLAG, &options.highlight, NULL,
         "CTF: show all events, with the matches in bold"},
        {"no-children", 0, OPTION_FLAG, &options.tasks.without_children, NULL,
         "CTF: leave out the children of --pid"},
        {"pid", 0, OPTION_TEXTS, &options.tasks.pids, "PID",
         "Only this process; CTF: a list, with children"},
        {"tid", 0, OPTION_TEXTS, &options.tasks.tids, "TID", "Only this thread; CTF: a list"},
        {0},
    };
    const struct cli_syntax syntax = {&dump_command, rows, &options.selection, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];

    ff_error error;
    struct writer *out;
    ff_status status = cli_open_output(NULL, NULL, &out, &error);
    if (status == FF_OK)
        status =
            (is_foreign_trace(path) ? dump_other_trace : dump_trace)(path, &options, out, &error);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command dump_command = {
    .name = "dump",
    .arguments = "FILE|CTF-DIR [OPTION...]",
    .summary = "Print a trace, instruction by instruction",
    .details = "A line has the position, thread, address, function and instruction. Accesses,\n"
               "system calls and other events follow the instruction that they belong to.\n\n"
               "Also reads CTF traces such as LTTng's, and GDB's trace files. There, --from and\n"
               "--count are in events, or in GDB's frames.",
    .example = "footfall dump ls.trace --from 100k --count 20\n"
               "footfall dump ls.trace --function opendir --json\n"
               "footfall dump ls.trace --events\n"
               "footfall dump ~/lttng-traces/session --name nginx",
    .run = run,
};
