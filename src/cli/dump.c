/* dump.c: the `dump` command. */
#include "print/dump/dump.h"
#include "cli/foreign.h"
#include "util/fail.h"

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
        status = cli_open_view(path, &selection, options->events ? NEED_EVENTS : NEED_SELECTED,
                               &view, error);
    if (status == FF_OK && (options->highlight || options->tasks.names))
        status = FAIL(error, FF_ERR_ARGUMENT, "--name and --highlight are only for CTF traces");
    if (status == FF_OK && options->registers)
        status = view_need_level(view, FF_LEVEL_FULL, "--registers", error);
    if (status != FF_OK)
        return status;
    view->progress = NULL; /* it would land in the middle of a pager */
    unsigned want = FF_WANT_VALUES | (options->registers ? FF_WANT_REGISTERS : 0);
    return dump_view(view, options->events ? FF_WANT_EVENTS_ONLY : want, options->json, out, error);
}

static ff_status dump_other_trace(const char *path, const struct dump_options *options,
                                  struct writer *out, ff_error *error)
{
    const struct selection *selection = &options->selection;
    if (selection->function || selection->module || options->events || options->registers)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "--function, --module, --events and --registers are only for footfall traces");
    struct foreign_dump_options foreign = {
        options->json, options->highlight, selection->from, selection->count, {0}};
    ff_status status = task_options_parse(&options->tasks, &foreign.filter, error);
    if (status == FF_OK && options->highlight && !task_filter_is_set(&foreign.filter))
        status = FAIL(error, FF_ERR_ARGUMENT, "--highlight needs --pid, --tid or --name");
    struct foreign_dump_result result = {0};
    if (status == FF_OK) {
        foreign_reading_begin(path, out);
        status = dump_foreign(path, &foreign, out, &result, error);
        foreign_reading_end(&result.losses);
    }
    if (status == FF_OK && task_filter_is_set(&foreign.filter) && !result.any_match)
        cli_message("no event that was read matches the filter");
    task_filter_clear(&foreign.filter);
    return status;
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
