/* usage.c: add up CPU time, I/O, system calls and counters, by interval, for `top`. */
#include "analysis/usage/usage.h"

#include "analysis/usage/descriptors.h"
#include "util/fail.h"

#include <string.h>

#define LAST_ERROR_NUMBER 4095

static void free_row(void *data)
{
    struct usage_row *row = data;
    g_free(row->counters);
    g_free(row);
}

static struct usage_interval *new_interval(uint64_t start)
{
    struct usage_interval *interval = g_new0(struct usage_interval, 1);
    interval->start = start;
    for (int table = 0; table < USAGE_TABLES; table++) {
        bool by_name = table == USAGE_FILES || table == USAGE_CALLS;
        interval->rows[table] = g_ptr_array_new_with_free_func(free_row);
        interval->index[table] =
            g_hash_table_new(by_name ? g_str_hash : NULL, by_name ? g_str_equal : NULL);
    }
    return interval;
}

static void free_interval(void *data)
{
    struct usage_interval *interval = data;
    for (int table = 0; table < USAGE_TABLES; table++) {
        g_ptr_array_unref(interval->rows[table]);
        g_hash_table_unref(interval->index[table]);
    }
    g_free(interval);
}

void usage_init(struct usage *usage, uint64_t interval_length, const struct task_filter *filter)
{
    *usage = (struct usage){
        .interval_length = interval_length,
        .filter = filter,
        .counter_names = g_ptr_array_new_with_free_func(g_free),
        .intervals = g_ptr_array_new_with_free_func(free_interval),
    };
}

void usage_clear(struct usage *usage)
{
    g_ptr_array_unref(usage->counter_names);
    g_ptr_array_unref(usage->intervals);
    if (usage->owner)
        usage->free_owner(usage->owner);
}

static uint64_t elapsed(int64_t from, int64_t to)
{
    return to > from ? (uint64_t)to - (uint64_t)from : 0;
}

uint64_t usage_duration(const struct usage *usage)
{
    return elapsed(usage->start, usage->end);
}

static uint64_t interval_index(const struct usage *usage, int64_t time)
{
    return usage->interval_length ? elapsed(usage->start, time) / usage->interval_length : 0;
}

bool usage_too_long(const struct usage *usage)
{
    return interval_index(usage, usage->end) >= USAGE_MAX_INTERVALS;
}

static struct usage_interval *interval_at(struct usage *usage, int64_t time)
{
    uint64_t index = MIN(interval_index(usage, time), USAGE_MAX_INTERVALS - 1);
    while (usage->intervals->len <= index)
        g_ptr_array_add(usage->intervals,
                        new_interval(usage->intervals->len * usage->interval_length));
    return usage->intervals->pdata[index];
}

static struct usage_row *find_row(struct usage_interval *interval, enum usage_table table,
                                  const void *key, const char *name)
{
    struct usage_row *row = g_hash_table_lookup(interval->index[table], key);
    if (!row) {
        row = g_new0(struct usage_row, 1);
        g_hash_table_insert(interval->index[table], (void *)key, row);
        g_ptr_array_add(interval->rows[table], row);
    }
    row->name = name;
    return row;
}

/* Threads that the trace does not identify share one row for each process. */
static struct usage_row *thread_row(struct usage_interval *interval, const struct task *task)
{
    const void *key = task->process->pid == UNKNOWN_ID ? NULL : task;
    struct usage_row *row = find_row(interval, USAGE_THREADS, key, task->name);
    row->task = task;
    return row;
}

static bool counts(const struct usage *usage, const struct task *task)
{
    return task->tid != 0 && !usage_too_long(usage) && task_filter_matches(usage->filter, task);
}

void usage_add_cpu(struct usage *usage, const struct task *task, enum cpu_source source,
                   int64_t from, int64_t to)
{
    usage->cpu_source = MAX(usage->cpu_source, source);
    if (!counts(usage, task))
        return;
    while (from < to) {
        uint64_t part = elapsed(from, to), length = usage->interval_length;
        if (length)
            part = MIN(part, length - elapsed(usage->start, from) % length);
        thread_row(interval_at(usage, from), task)->cpu_time[source] += part;
        from = (int64_t)((uint64_t)from + part);
    }
}

void usage_add_entry(struct usage *usage, const struct task *task)
{
    if (!counts(usage, task))
        return;
    struct usage_interval *interval = interval_at(usage, task->call.time);
    thread_row(interval, task)->calls++;
    find_row(interval, USAGE_CALLS, task->call.name, task->call.name)->calls++;
}

static void add_result(struct usage_row *row, uint64_t duration, int64_t result)
{
    row->call_time += duration;
    row->longest_call = MAX(row->longest_call, duration);
    row->failed_calls += result < 0 && result >= -LAST_ERROR_NUMBER;
}

static void add_read(struct usage_row *row, uint64_t bytes)
{
    row->reads++;
    row->bytes_read += bytes;
}

static void add_write(struct usage_row *row, uint64_t bytes)
{
    row->writes++;
    row->bytes_written += bytes;
}

void usage_add_exit(struct usage *usage, struct host *host, const struct task *task, int64_t time,
                    int64_t result)
{
    if (!counts(usage, task))
        return;
    struct usage_interval *interval = interval_at(usage, time);
    struct usage_row *thread = thread_row(interval, task);
    uint64_t duration = elapsed(task->call.time, time);
    add_result(thread, duration, result);
    add_result(find_row(interval, USAGE_CALLS, task->call.name, task->call.name), duration, result);
    if (result < 0)
        return;
    struct transfer transfer = descriptors_transfer(host, task);
    if (transfer.from) {
        add_read(thread, result);
        add_read(find_row(interval, USAGE_FILES, transfer.from, transfer.from), result);
    }
    if (transfer.to) {
        add_write(thread, result);
        add_write(find_row(interval, USAGE_FILES, transfer.to, transfer.to), result);
    }
}

static void add_count(struct usage_row *row, guint counter, uint64_t amount)
{
    if (!row->counters)
        row->counters = g_new0(uint64_t, USAGE_MAX_COUNTERS);
    row->counters[counter] += amount;
}

void usage_add_counter(struct usage *usage, const struct task *task, const char *name, int64_t time,
                       uint64_t amount)
{
    guint counter;
    if (!g_ptr_array_find_with_equal_func(usage->counter_names, name, g_str_equal, &counter)) {
        counter = usage->counter_names->len;
        g_ptr_array_add(usage->counter_names, g_strdup(name));
    }
    if (counter < USAGE_MAX_COUNTERS && counts(usage, task))
        add_count(thread_row(interval_at(usage, time), task), counter, amount);
}

/* ---- Totals ---- */

static void add_to_process(struct usage_interval *interval, const struct usage_row *thread)
{
    const struct process *process = thread->task->process;
    struct usage_row *sum = find_row(interval, USAGE_PROCESSES, process, process->name);
    sum->task = thread->task;
    for (int source = 0; source < CPU_SOURCES; source++)
        sum->cpu_time[source] += thread->cpu_time[source];
    sum->bytes_read += thread->bytes_read;
    sum->bytes_written += thread->bytes_written;
    sum->reads += thread->reads;
    sum->writes += thread->writes;
    sum->calls += thread->calls;
    sum->failed_calls += thread->failed_calls;
    sum->call_time += thread->call_time;
    sum->longest_call = MAX(sum->longest_call, thread->longest_call);
    for (guint i = 0; thread->counters && i < USAGE_MAX_COUNTERS; i++)
        add_count(sum, i, thread->counters[i]);
}

static int larger_first(uint64_t left, uint64_t right)
{
    return (left < right) - (left > right);
}

/* Each table leaves the earlier keys at 0, so one order serves them all. The sort is stable. */
static int compare_rows(const void *left, const void *right, void *data)
{
    const struct usage_row *a = *(struct usage_row *const *)left;
    const struct usage_row *b = *(struct usage_row *const *)right;
    enum cpu_source source = ((const struct usage *)data)->cpu_source;
    int order = larger_first(a->cpu_time[source], b->cpu_time[source]);
    if (!order)
        order = larger_first(a->bytes_read + a->bytes_written, b->bytes_read + b->bytes_written);
    if (!order)
        order = larger_first(a->call_time, b->call_time);
    return order ? order : larger_first(a->calls, b->calls);
}

static void finish_interval(struct usage *usage, struct usage_interval *interval)
{
    interval->duration = usage_duration(usage) - interval->start;
    if (usage->interval_length)
        interval->duration = MIN(interval->duration, usage->interval_length);
    for (guint i = 0; i < interval->rows[USAGE_THREADS]->len; i++)
        add_to_process(interval, interval->rows[USAGE_THREADS]->pdata[i]);
    for (int table = 0; table < USAGE_TABLES; table++)
        g_ptr_array_sort_with_data(interval->rows[table], compare_rows, usage);
}

ff_status usage_finish(struct usage *usage, ff_error *error)
{
    if (usage_too_long(usage))
        return FAIL(error, FF_ERR_LIMIT, "that makes more than %d intervals; choose longer ones",
                    USAGE_MAX_INTERVALS);
    if (usage->counter_names->len > USAGE_MAX_COUNTERS)
        return FAIL(error, FF_ERR_LIMIT, "the trace has more than %d counters", USAGE_MAX_COUNTERS);
    interval_at(usage, usage->end);
    for (guint i = 0; i < usage->intervals->len; i++)
        finish_interval(usage, usage->intervals->pdata[i]);
    return FF_OK;
}
