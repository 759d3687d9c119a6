/* top.c: the `top` command: CPU time, I/O and system calls, from LTTng's traces or ours. */
#include "analysis/usage/usage_own.h"
#include "cli/foreign.h"
#include "formats/gdb/tfile_reader.h"
#include "formats/lttng/usage_lttng.h"
#include "print/usage.h"
#include "util/fail.h"

#define DEFAULT_ROWS 15

static ff_status parse_interval(const char *text, uint64_t *nanoseconds, ff_error *error)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    char *unit;
    double amount = g_ascii_strtod(text, &unit);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double length = amount * units[i].nanoseconds + 0.5;
        if (g_ascii_strcasecmp(unit, units[i].name) == 0 && length >= 1 && length < 1e18) {
            *nanoseconds = (uint64_t)length;
            return FF_OK;
        }
    }
    return FAIL(error, FF_ERR_ARGUMENT, "--interval: '%s' is not a time such as 1s or 20ms", text);
}

static ff_status read_usage(struct usage *usage, const char *path, ff_error *error)
{
    if (is_tfile(path))
        return FAIL(error, FF_ERR_ARGUMENT, "%s: GDB's traces have no times to add up", path);
    if (is_foreign_trace(path)) {
        struct foreign_losses losses = {0};
        foreign_reading_begin(path, NULL);
        ff_status status = usage_from_ctf(usage, path, &losses, error);
        foreign_reading_end(&losses);
        return status;
    }
    g_autoptr(view_t) view = NULL;
    ff_status status = cli_open_view(path, NULL, NEED_EVENTS, &view, error);
    return status == FF_OK ? usage_from_view(usage, view, error) : status;
}

static ff_status print_usage(const struct usage *usage, bool json, uint64_t limit, ff_error *error)
{
    struct writer *out;
    ff_status status = cli_open_output(NULL, NULL, &out, error);
    if (status != FF_OK)
        return status;
    if (json)
        json_write(out, usage_json(usage, limit ? limit : UINT64_MAX));
    else
        usage_write_text(out, usage, limit ? limit : DEFAULT_ROWS);
    return writer_finish(out, FF_OK, error);
}

static int run_top(int argc, char **argv)
{
    bool json = false;
    const char *interval = NULL;
    uint64_t limit = 0, interval_length = 0;
    struct task_options tasks = {0};
    const struct cli_option options[] = {
        {"interval", 0, OPTION_TEXT, &interval, "TIME", "Add up each TIME (1s, 20ms) by itself"},
        {"limit", 0, OPTION_COUNT, &limit, "N", "Rows in each table (15; all with --json)"},
        {"pid", 0, OPTION_TEXTS, &tasks.pids, "LIST", "Only these processes and their children"},
        {"no-children", 0, OPTION_FLAG, &tasks.without_children, NULL, "Leave those children out"},
        {"tid", 0, OPTION_TEXTS, &tasks.tids, "LIST", "Only these threads"},
        {"name", 0, OPTION_TEXTS, &tasks.names, "LIST", "Only processes or threads of these names"},
        OPTION_JSON(&json),
        {0},
    };
    const struct cli_syntax syntax = {
        .command = &top_command, .options = options, .least_operands = 1, .most_operands = 1};
    const char *path = cli_parse(&syntax, argc, argv)[0];

    ff_error error;
    struct task_filter filter;
    ff_status status = task_options_parse(&tasks, &filter, &error);
    if (status == FF_OK && interval)
        status = parse_interval(interval, &interval_length, &error);
    struct usage usage;
    usage_init(&usage, interval_length, &filter);
    if (status == FF_OK)
        status = read_usage(&usage, path, &error);
    if (status == FF_OK)
        status = print_usage(&usage, json, limit, &error);
    usage_clear(&usage);
    task_filter_clear(&filter);
    return cli_exit_status(status, &error);
}

const struct command top_command = {
    .name = "top",
    .arguments = "FILE|CTF-DIR [OPTION...]",
    .summary = "Add up CPU time, I/O and system calls by process, thread and file",
    .details = "Reads footfall's traces and LTTng's. CPU% is of one CPU.",
    .example = "footfall top make.trace\n"
               "footfall top ~/lttng-traces/session --interval 1s --name nginx",
    .run = run_top,
};
