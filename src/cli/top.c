/* top.c: the `top` command: CPU time, I/O and system calls, from LTTng's traces or ours. */
#include "cli/foreign.h"
#include "formats/lttng/usage_feeds.h"
#include "util/fail.h"

#include <inttypes.h>

#define DEFAULT_ROWS 15
#define COUNTER_WIDTH 15

static const struct {
    const char *key, *description;
} cpu_sources[] = {
    [CPU_NOT_RECORDED] = {"none", "CPU time is not in this trace"},
    [CPU_OUTSIDE_CALLS] = {"outside_syscalls", "CPU time is the time outside system calls"},
    [CPU_SCHEDULER] = {"sched_switch", "CPU time is from sched_switch"},
};

static const char *const table_names[USAGE_TABLES] = {"processes", "threads", "files", "syscalls"};

static uint64_t counter_of(const struct usage_row *row, guint index)
{
    return row->counters ? row->counters[index] : 0;
}

/* ---- JSON ---- */

static void set_number(json_t *object, const char *key, uint64_t number)
{
    json_object_set_new(object, key, json_integer((json_int_t)number));
}

static void set_task(json_t *object, const struct usage *usage, enum usage_table table,
                     const struct usage_row *row)
{
    foreign_set_id(object, "pid", task_pid(row->task));
    if (table == USAGE_THREADS || task_pid(row->task) == UNKNOWN_ID)
        foreign_set_id(object, "tid", row->task->tid);
    if (usage->cpu_source != CPU_NOT_RECORDED)
        set_number(object, "cpu_time", row->cpu_time[usage->cpu_source]);
    json_t *counters = json_object();
    for (guint i = 0; i < usage->counter_names->len; i++)
        set_number(counters, usage->counter_names->pdata[i], counter_of(row, i));
    json_object_set_new(object, "counters", counters);
}

static json_t *row_json(const struct usage *usage, enum usage_table table,
                        const struct usage_row *row)
{
    json_t *object = json_pack("{so}", "name", cli_json_text(row->name));
    if (row->task)
        set_task(object, usage, table, row);
    if (table != USAGE_CALLS) {
        set_number(object, "bytes_read", row->bytes_read);
        set_number(object, "bytes_written", row->bytes_written);
        set_number(object, "reads", row->reads);
        set_number(object, "writes", row->writes);
    }
    if (table != USAGE_FILES) {
        set_number(object, "calls", row->calls);
        set_number(object, "failed_calls", row->failed_calls);
        set_number(object, "call_time", row->call_time);
        set_number(object, "longest_call", row->longest_call);
    }
    return object;
}

static void set_tables(json_t *object, const struct usage *usage,
                       const struct usage_interval *interval, uint64_t limit)
{
    for (int table = 0; table < USAGE_TABLES; table++) {
        json_t *rows = json_array();
        for (guint i = 0; i < MIN(interval->rows[table]->len, limit); i++)
            json_array_append_new(rows, row_json(usage, table, interval->rows[table]->pdata[i]));
        json_object_set_new(object, table_names[table], rows);
    }
}

static json_t *usage_json(const struct usage *usage, uint64_t limit)
{
    json_t *object = json_pack("{sI ss}", "duration", (json_int_t)usage_duration(usage),
                               "cpu_time_from", cpu_sources[usage->cpu_source].key);
    if (!usage->interval_length) {
        set_tables(object, usage, usage->intervals->pdata[0], limit);
        return object;
    }
    json_t *intervals = json_array();
    for (guint i = 0; i < usage->intervals->len; i++) {
        const struct usage_interval *interval = usage->intervals->pdata[i];
        json_t *part = json_pack("{sI sI}", "start", (json_int_t)interval->start, "duration",
                                 (json_int_t)interval->duration);
        set_tables(part, usage, interval, limit);
        json_array_append_new(intervals, part);
    }
    json_object_set_new(object, "intervals", intervals);
    return object;
}

/* ---- Text ---- */

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / NANOSECONDS_PER_SECOND;
}

static int counter_width(const struct usage *usage, guint index)
{
    return MAX(COUNTER_WIDTH, (int)strlen(usage->counter_names->pdata[index]));
}

static void write_heading(struct writer *out, const struct usage *usage, enum usage_table table)
{
    if (table == USAGE_FILES) {
        writer_printf(out, "\n%11s %9s %11s %9s  FILE\n", "READ", "READS", "WRITTEN", "WRITES");
    } else if (table == USAGE_CALLS) {
        writer_printf(out, "\n%11s %9s %11s %11s  SYSTEM CALL\n", "CALLS", "FAILED", "TIME(s)",
                      "LONGEST(s)");
    } else {
        writer_printf(out, "\n%7s %7s %11s %7s %11s %11s %9s", "PID",
                      table == USAGE_THREADS ? "TID" : "", "CPU(s)", "CPU%", "READ", "WRITTEN",
                      "CALLS");
        for (guint i = 0; i < usage->counter_names->len; i++)
            writer_printf(out, " %*s", counter_width(usage, i),
                          (const char *)usage->counter_names->pdata[i]);
        writer_text(out, table == USAGE_THREADS ? "  THREAD\n" : "  PROCESS\n");
    }
}

static void write_id(struct writer *out, int64_t id)
{
    if (id == UNKNOWN_ID)
        writer_printf(out, "%7s ", "?");
    else
        writer_printf(out, "%7" PRId64 " ", id);
}

static void write_task_columns(struct writer *out, const struct usage *usage, uint64_t duration,
                               enum usage_table table, const struct usage_row *row)
{
    write_id(out, task_pid(row->task));
    if (table == USAGE_THREADS || task_pid(row->task) == UNKNOWN_ID)
        write_id(out, row->task->tid);
    else
        writer_printf(out, "%7s ", "");
    uint64_t cpu_time = row->cpu_time[usage->cpu_source];
    if (usage->cpu_source == CPU_NOT_RECORDED)
        writer_printf(out, "%11s %7s", "-", "-");
    else
        writer_printf(out, "%11.6f %7.1f", seconds(cpu_time),
                      100.0 * (double)cpu_time / (double)MAX(duration, 1));
    writer_printf(out, " %11s %11s %9s", text_size(row->bytes_read).text,
                  text_size(row->bytes_written).text, text_count(row->calls).text);
    for (guint i = 0; i < usage->counter_names->len; i++)
        writer_printf(out, " %*s", counter_width(usage, i), text_count(counter_of(row, i)).text);
}

static void write_table(struct writer *out, const struct usage *usage,
                        const struct usage_interval *interval, enum usage_table table,
                        uint64_t limit)
{
    const GPtrArray *rows = interval->rows[table];
    if (rows->len)
        write_heading(out, usage, table);
    for (guint i = 0; i < MIN(rows->len, limit); i++) {
        const struct usage_row *row = rows->pdata[i];
        if (table == USAGE_FILES)
            writer_printf(out, "%11s %9s %11s %9s", text_size(row->bytes_read).text,
                          text_count(row->reads).text, text_size(row->bytes_written).text,
                          text_count(row->writes).text);
        else if (table == USAGE_CALLS)
            writer_printf(out, "%11s %9s %11.6f %11.6f", text_count(row->calls).text,
                          text_count(row->failed_calls).text, seconds(row->call_time),
                          seconds(row->longest_call));
        else
            write_task_columns(out, usage, interval->duration, table, row);
        writer_text(out, "  ");
        cli_write_safe(out, row->name ? row->name : "?");
        writer_char(out, '\n');
    }
    if (rows->len > limit)
        writer_printf(out, "and %s more; see --limit\n", text_count(rows->len - limit).text);
}

static void write_usage(struct writer *out, const struct usage *usage, uint64_t limit)
{
    writer_printf(out, "%.6f s of trace. %s.\n", seconds(usage_duration(usage)),
                  cpu_sources[usage->cpu_source].description);
    for (guint i = 0; i < usage->intervals->len; i++) {
        const struct usage_interval *interval = usage->intervals->pdata[i];
        if (usage->interval_length)
            writer_printf(out, "\n== %.6f s to %.6f s ==\n", seconds(interval->start),
                          seconds(interval->start + interval->duration));
        for (int table = 0; table < USAGE_TABLES; table++)
            write_table(out, usage, interval, table, limit);
    }
}

/* ---- The command ---- */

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
    ff_status status = cli_open_view(path, NULL, &view, error);
    return status == FF_OK ? usage_from_view(usage, view, error) : status;
}

static ff_status print_usage(const struct usage *usage, bool json, uint64_t limit, ff_error *error)
{
    struct writer *out;
    ff_status status = cli_open_output(NULL, NULL, &out, error);
    if (status != FF_OK)
        return status;
    if (json)
        cli_write_json(out, usage_json(usage, limit ? limit : UINT64_MAX));
    else
        write_usage(out, usage, limit ? limit : DEFAULT_ROWS);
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
