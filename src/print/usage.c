/* usage.c: CPU time, I/O and system calls, as JSON or as tables. */
#include "print/usage.h"

#include "print/foreign/foreign.h"
#include "render/table.h"
#include "util/text.h"

#include <inttypes.h>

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

static void set_task(json_t *object, const struct usage *usage, enum usage_table table,
                     const struct usage_row *row)
{
    foreign_set_id(object, "pid", task_pid(row->task));
    if (table == USAGE_THREADS || task_pid(row->task) == UNKNOWN_ID)
        foreign_set_id(object, "tid", row->task->tid);
    if (usage->cpu_source != CPU_NOT_RECORDED)
        json_put_number(object, "cpu_time", row->cpu_time[usage->cpu_source]);
    json_t *counters = json_object();
    for (guint i = 0; i < usage->counter_names->len; i++)
        json_put_number(counters, usage->counter_names->pdata[i], counter_of(row, i));
    json_object_set_new(object, "counters", counters);
}

static json_t *row_json(const struct usage *usage, enum usage_table table,
                        const struct usage_row *row)
{
    json_t *object = json_pack("{so}", "name", json_from_text(row->name));
    if (row->task)
        set_task(object, usage, table, row);
    if (table != USAGE_CALLS) {
        json_put_number(object, "bytes_read", row->bytes_read);
        json_put_number(object, "bytes_written", row->bytes_written);
        json_put_number(object, "reads", row->reads);
        json_put_number(object, "writes", row->writes);
    }
    if (table != USAGE_FILES) {
        json_put_number(object, "calls", row->calls);
        json_put_number(object, "failed_calls", row->failed_calls);
        json_put_number(object, "call_time", row->call_time);
        json_put_number(object, "longest_call", row->longest_call);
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

json_t *usage_json(const struct usage *usage, uint64_t limit)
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

static void add_id(struct table *table, int64_t id)
{
    if (id == UNKNOWN_ID)
        table_text(table, "?");
    else
        table_printf(table, "%" PRId64, id);
}

static void add_task(struct table *table, const struct usage *usage, uint64_t duration,
                     bool is_thread, const struct usage_row *row)
{
    add_id(table, task_pid(row->task));
    if (is_thread || task_pid(row->task) == UNKNOWN_ID)
        add_id(table, row->task->tid);
    else
        table_text(table, "");
    uint64_t cpu_time = row->cpu_time[usage->cpu_source];
    if (usage->cpu_source == CPU_NOT_RECORDED) {
        table_text(table, "-");
        table_text(table, "-");
    } else {
        table_printf(table, "%.6f", seconds(cpu_time));
        table_printf(table, "%.1f", 100.0 * (double)cpu_time / (double)MAX(duration, 1));
    }
    table_size(table, row->bytes_read);
    table_size(table, row->bytes_written);
    table_count(table, row->calls);
    for (guint i = 0; i < usage->counter_names->len; i++)
        table_count(table, counter_of(row, i));
}

static void add_file(struct table *table, const struct usage_row *row)
{
    table_size(table, row->bytes_read);
    table_count(table, row->reads);
    table_size(table, row->bytes_written);
    table_count(table, row->writes);
}

static void add_call(struct table *table, const struct usage_row *row)
{
    table_count(table, row->calls);
    table_count(table, row->failed_calls);
    table_printf(table, "%.6f", seconds(row->call_time));
    table_printf(table, "%.6f", seconds(row->longest_call));
}

static struct table *usage_table_new(const struct usage *usage, enum usage_table which)
{
    if (which == USAGE_FILES)
        return table_new("READ|READS|WRITTEN|WRITES|<FILE");
    if (which == USAGE_CALLS)
        return table_new("CALLS|FAILED|TIME(s)|LONGEST(s)|<SYSTEM CALL");
    struct table *table =
        table_new(which == USAGE_THREADS ? "PID|TID|CPU(s)|CPU%|READ|WRITTEN|CALLS"
                                         : "PID||CPU(s)|CPU%|READ|WRITTEN|CALLS");
    for (guint i = 0; i < usage->counter_names->len; i++)
        table_add_column(table, usage->counter_names->pdata[i]);
    table_add_column(table, which == USAGE_THREADS ? "<THREAD" : "<PROCESS");
    return table;
}

static void write_table(struct writer *out, const struct usage *usage,
                        const struct usage_interval *interval, enum usage_table which,
                        uint64_t limit)
{
    const GPtrArray *rows = interval->rows[which];
    if (rows->len == 0)
        return;
    struct table *table = usage_table_new(usage, which);
    guint shown = MIN(rows->len, limit);
    for (guint i = 0; i < shown; i++) {
        const struct usage_row *row = rows->pdata[i];
        if (which == USAGE_FILES)
            add_file(table, row);
        else if (which == USAGE_CALLS)
            add_call(table, row);
        else
            add_task(table, usage, interval->duration, which == USAGE_THREADS, row);
        table_text(table, row->name ? row->name : "?");
    }
    table_omit(table, rows->len - shown, "see --limit");
    writer_char(out, '\n');
    table_finish(table, out);
}

void usage_write_text(struct writer *out, const struct usage *usage, uint64_t limit)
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
