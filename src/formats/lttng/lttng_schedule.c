/* lttng_schedule.c: sort the sightings of threads by time, and pass each CPU among them. */
#include "formats/lttng/lttng_schedule.h"

enum {
    SHORTEST_SLEEP = 100000, /* nanoseconds: a system call that takes so long is taken to sleep */
    USUAL_PRIORITY = 20,     /* as LTTng writes a nice value of 0 */
    SWITCH_SIZE = LTTNG_KERNEL_CONTEXTS_SIZE + 2 * (LTTNG_NAME_SIZE + 2 * 4) + 8,
};

/* Linux's numbers. */
enum task_state { RUNNABLE = 0, ASLEEP = 1, DEAD = 16 };

struct sighting {
    uint64_t time;
    const ff_thread *thread; /* NULL for a CPU's idle thread */
    uint32_t cpu;
    enum task_state after;
    bool is_call, is_last;
    char name[LTTNG_NAME_SIZE];
};

struct cpu {
    struct lttng_stream stream;
    struct sighting idle;
    GQueue threads; /* of struct sighting: the one that runs, then those that it pushed aside */
    uint64_t time;  /* of its latest switch */
};

struct schedule {
    GArray *sightings;
    GHashTable *latest; /* by ff_thread: one more than the index of its latest sighting */
};

struct switcher {
    const struct export_job *job;
    uint32_t id;
    GHashTable *cpus;   /* by number */
    GHashTable *places; /* by ff_thread: the sighting that is in a CPU's queue */
};

struct schedule *schedule_new(void)
{
    struct schedule *schedule = g_new(struct schedule, 1);
    schedule->sightings = g_array_new(FALSE, FALSE, sizeof(struct sighting));
    schedule->latest = g_hash_table_new(NULL, NULL);
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    g_array_unref(schedule->sightings);
    g_hash_table_unref(schedule->latest);
    g_free(schedule);
}

void schedule_note(struct schedule *schedule, const struct track *track, const ff_event *event)
{
    GArray *sightings = schedule->sightings;
    guint latest = GPOINTER_TO_UINT(g_hash_table_lookup(schedule->latest, track->thread));
    if (latest) {
        struct sighting *before = &g_array_index(sightings, struct sighting, latest - 1);
        before->is_last = false;
        if (before->is_call && track->time - before->time >= SHORTEST_SLEEP)
            before->after = ASLEEP;
    }
    struct sighting seen = {.time = track->time,
                            .thread = track->thread,
                            .cpu = track->cpu,
                            .after = event->type == FF_EVENT_THREAD_END ? DEAD : RUNNABLE,
                            .is_call = event->type == FF_EVENT_SYSCALL,
                            .is_last = true};
    put_name(seen.name, track);
    g_array_append_val(sightings, seen);
    g_hash_table_insert(schedule->latest, (void *)track->thread, GUINT_TO_POINTER(sightings->len));
}

static struct cpu *cpu_of(const struct switcher *switcher, const struct sighting *seen)
{
    struct cpu *cpu = g_hash_table_lookup(switcher->cpus, GUINT_TO_POINTER(seen->cpu));
    if (cpu)
        return cpu;
    cpu = g_new0(struct cpu, 1);
    lttng_stream_open(&cpu->stream, switcher->job, "kernel/switches", seen->cpu);
    g_snprintf(cpu->idle.name, sizeof cpu->idle.name, "swapper/%u", seen->cpu);
    g_hash_table_insert(switcher->cpus, GUINT_TO_POINTER(seen->cpu), cpu);
    return cpu;
}

static const struct sighting *running_on(const struct cpu *cpu)
{
    return cpu->threads.head ? cpu->threads.head->data : &cpu->idle;
}

static char *put_task(char *out, const struct sighting *task)
{
    out = put_bytes(out, task->name, sizeof task->name);
    return put_u32(put_u32(out, task->thread ? task->thread->tid : 0), USUAL_PRIORITY);
}

/* Writes the switch from `before` to what runs now, if that is another thread. */
static void write_switch(const struct switcher *switcher, uint32_t number, struct cpu *cpu,
                         const struct sighting *before, uint64_t time, enum task_state state)
{
    const struct sighting *next = running_on(cpu);
    if (next->thread == before->thread)
        return;
    cpu->time = MAX(cpu->time, time);
    const struct track when = {.time = cpu->time, .cpu = number};
    char *out = lttng_begin_event(&cpu->stream, &when, switcher->id, SWITCH_SIZE);
    out = put_task(put_kernel_contexts(out, before->thread, before->name), before);
    ctf_stream_commit(cpu->stream.ctf, put_task(put_u64(out, state), next));
}

static void leave(const struct switcher *switcher, const struct sighting *seen, uint64_t time,
                  enum task_state state)
{
    struct cpu *cpu = cpu_of(switcher, seen);
    const struct sighting *before = running_on(cpu);
    g_queue_remove(&cpu->threads, seen);
    g_hash_table_remove(switcher->places, seen->thread);
    write_switch(switcher, seen->cpu, cpu, before, time, state);
}

/* Readers merge streams by time alone, so switches lie a nanosecond or two from the event. */
static void follow(const struct switcher *switcher, struct sighting *seen)
{
    uint64_t time = MAX(seen->time, 2);
    const struct sighting *earlier = g_hash_table_lookup(switcher->places, seen->thread);
    if (earlier && earlier->cpu != seen->cpu)
        leave(switcher, earlier, time - 2, RUNNABLE);
    struct cpu *cpu = cpu_of(switcher, seen);
    const struct sighting *before = running_on(cpu);
    g_queue_remove(&cpu->threads, earlier);
    g_queue_push_head(&cpu->threads, seen);
    g_hash_table_insert(switcher->places, (void *)seen->thread, seen);
    write_switch(switcher, seen->cpu, cpu, before, time - 1, RUNNABLE);
    if (seen->after != RUNNABLE || seen->is_last)
        leave(switcher, seen, time + 1, seen->after);
}

static int compare_times(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

ff_status schedule_write(struct schedule *schedule, const struct export_job *job, uint32_t id,
                         ff_error *error)
{
    g_autoptr(GHashTable) cpus = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    const struct switcher switcher = {job, id, cpus, places};
    g_array_sort(schedule->sightings, compare_times); /* which is stable */
    for (guint i = 0; i < schedule->sightings->len; i++)
        follow(&switcher, &g_array_index(schedule->sightings, struct sighting, i));

    ff_status status = FF_OK;
    g_autoptr(GList) all = g_hash_table_get_values(cpus);
    for (const GList *cpu = all; cpu; cpu = cpu->next)
        status = ctf_stream_finish(((struct cpu *)cpu->data)->stream.ctf, status, error);
    return status;
}
