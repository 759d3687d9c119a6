/* usage_lttng.c: feed `top` from LTTng's events. */
#include "formats/lttng/usage_lttng.h"
#include "formats/ctf/ctf_reader.h"
#include "formats/lttng/lttng_reader.h"
#include "util/fail.h"

struct feed {
    struct usage *usage;
    struct lttng_state *state;
    bool started;
    GHashTable *cpus;       /* the set of struct lttng_cpu that have switched */
    GHashTable *last_seen;  /* struct task > the time of its last event */
    GHashTable *last_count; /* "OWNER NAME" > the counter's last reading */
};

/* Counters are running totals, of a thread or of a CPU. The thread that runs gets each rise. */
static void add_counters(struct feed *feed, const struct lttng_event *event)
{
    FOR_MEMBERS (counter, event->source->context) {
        if (!field_is_integer(counter) || !g_str_has_prefix(counter->name, "perf_"))
            continue;
        bool per_thread = g_str_has_prefix(counter->name, "perf_thread_");
        void *owner = per_thread ? (void *)event->task : event->cpu, *last;
        char *key = g_strdup_printf("%p %s", owner, counter->name);
        uint64_t reading = counter->integer;
        if (g_hash_table_lookup_extended(feed->last_count, key, NULL, &last) &&
            reading >= (uint64_t)last)
            usage_add_counter(feed->usage, event->task, counter->name, event->source->time,
                              reading - (uint64_t)last);
        g_hash_table_insert(feed->last_count, key, (void *)reading);
    }
}

/* For traces that have system calls but no switches. */
static void add_time_outside_calls(struct feed *feed, const struct lttng_event *event)
{
    int64_t time = event->source->time;
    void *since;
    if (event->kind == LTTNG_CALL_ENTRY &&
        g_hash_table_lookup_extended(feed->last_seen, event->task, NULL, &since) &&
        !event->task->call.name)
        usage_add_cpu(feed->usage, event->task, CPU_OUTSIDE_CALLS, (int64_t)since, time);
    if (event->kind == LTTNG_CALL_EXIT || !g_hash_table_contains(feed->last_seen, event->task))
        g_hash_table_insert(feed->last_seen, event->task, (void *)time);
}

static bool feed_event(const struct foreign_event *source, void *data)
{
    struct feed *feed = data;
    struct usage *usage = feed->usage;
    if (!source->timed)
        return true;
    if (!feed->started)
        usage->start = source->time;
    feed->started = true;
    usage->end = source->time;

    struct lttng_event event = lttng_identify(feed->state, source);
    add_counters(feed, &event);
    if (usage->cpu_source != CPU_SCHEDULER)
        add_time_outside_calls(feed, &event);
    if (event.kind == LTTNG_SWITCH) {
        usage_add_cpu(usage, event.task, CPU_SCHEDULER, event.cpu->since, source->time);
        g_hash_table_add(feed->cpus, event.cpu);
    }
    if (event.kind == LTTNG_CALL_EXIT && event.task->call.name)
        usage_add_exit(usage, event.host, event.task, source->time, event.result);
    lttng_apply(feed->state, &event);
    if (event.kind == LTTNG_CALL_ENTRY)
        usage_add_entry(usage, event.task);
    return !usage_too_long(usage);
}

static void add_last_run(void *key, G_GNUC_UNUSED void *value, void *data)
{
    const struct lttng_cpu *cpu = key;
    struct usage *usage = data;
    usage_add_cpu(usage, cpu->running, CPU_SCHEDULER, cpu->since, cpu->last_event);
}

ff_status usage_from_ctf(struct usage *usage, const char *folder, struct foreign_losses *losses,
                         ff_error *error)
{
    g_autoptr(GHashTable) cpus = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) last_seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) last_count = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct feed feed = {usage, lttng_state_new(), false, cpus, last_seen, last_count};
    usage->owner = feed.state;
    usage->free_owner = (GDestroyNotify)lttng_state_free;

    ff_status status = ctf_read(folder, feed_event, &feed, losses, error);
    if (status != FF_OK)
        return status;
    if (!feed.started)
        return FAIL(error, FF_ERR_ARGUMENT, "%s: has no events with times to add up", folder);
    g_hash_table_foreach(cpus, add_last_run, usage);
    return usage_finish(usage, error);
}
