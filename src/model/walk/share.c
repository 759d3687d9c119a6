/* share.c: pass parcels round a ring, through the threads that take, work on and deliver them. */
#include "model/walk/share.h"

#include <glib.h>
#include <sched.h>

enum { MOST_WORKERS = 64 };

struct team {
    const struct stages *stages;
    void *context;
    char *parcels;
    unsigned parcel_count;
    GMutex taking; /* held throughout a `take` */
    GMutex lock;   /* guards all below */
    GCond changed;
    bool *ready; /* for delivery, by parcel */
    uint64_t taken, delivered;
    bool exhausted, stopped;
    ff_status status;
    ff_error error;
};

struct member {
    struct team *team;
    unsigned worker;
    GThread *thread;
};

unsigned walk_worker_count(void)
{
    static _Atomic unsigned count; /* fixed once, since callers size arrays by it */
    cpu_set_t allowed;
    if (count == 0)
        count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? MIN(CPU_COUNT(&allowed), MOST_WORKERS)
                    : MOST_WORKERS;
    return count;
}

/* A cache line apart at least, since different threads write them. */
static size_t parcel_stride(const struct stages *stages)
{
    return (stages->parcel_size + 127) & ~(size_t)63;
}

static void *parcel_at(const struct team *team, unsigned index)
{
    return team->parcels + index * parcel_stride(team->stages);
}

/* Under the lock. */
static void note_outcome(struct team *team, ff_status status, const ff_error *error)
{
    if (status != FF_OK && status != FF_END && team->status == FF_OK) {
        team->status = status;
        team->error = *error;
    }
    team->stopped |= status != FF_OK;
    g_cond_broadcast(&team->changed);
}

/* Returns false if there is no more to do. A worker whose parcels are not delivered has its own. */
static bool take_parcel(struct team *team, unsigned worker, unsigned *index)
{
    bool queues = team->stages->deliver != NULL;
    g_mutex_lock(&team->taking);
    g_mutex_lock(&team->lock);
    while (queues && !team->stopped && team->taken - team->delivered == team->parcel_count)
        g_cond_wait(&team->changed, &team->lock);
    bool goes_on = !team->stopped && !team->exhausted;
    *index = queues ? (unsigned)(team->taken % team->parcel_count) : worker;
    g_mutex_unlock(&team->lock);

    ff_error error;
    ff_status status =
        goes_on ? team->stages->take(team->context, parcel_at(team, *index), &error) : FF_END;
    g_mutex_lock(&team->lock);
    team->taken += status == FF_OK;
    if (status != FF_OK) {
        /* What was taken before a failure is still delivered, as it would be by one thread. */
        bool stopped = team->stopped;
        note_outcome(team, status, &error);
        team->stopped = stopped;
        team->exhausted = true;
    }
    g_mutex_unlock(&team->lock);
    g_mutex_unlock(&team->taking);
    return status == FF_OK;
}

static bool prepare_one(struct team *team, unsigned worker)
{
    unsigned index;
    if (!take_parcel(team, worker, &index))
        return false;
    ff_error error;
    ff_status status = FF_OK;
    if (team->stages->work)
        status = team->stages->work(team->context, parcel_at(team, index), worker, &error);
    g_mutex_lock(&team->lock);
    team->ready[index] = true;
    note_outcome(team, status, &error);
    g_mutex_unlock(&team->lock);
    return true;
}

static void *prepare_all(void *argument)
{
    const struct member *member = argument;
    while (prepare_one(member->team, member->worker))
        continue;
    return NULL;
}

static bool deliver_one(struct team *team)
{
    unsigned index = (unsigned)(team->delivered % team->parcel_count);
    g_mutex_lock(&team->lock);
    while (!team->ready[index] && !team->stopped &&
           !(team->exhausted && team->delivered == team->taken))
        g_cond_wait(&team->changed, &team->lock);
    bool is_due = team->ready[index] && !team->stopped;
    g_mutex_unlock(&team->lock);
    if (!is_due)
        return false;
    ff_error error;
    ff_status status = team->stages->deliver(team->context, parcel_at(team, index), &error);
    g_mutex_lock(&team->lock);
    team->ready[index] = false;
    team->delivered++;
    if (status != FF_OK)
        team->status = FF_OK; /* whatever failed further ahead would never have been reached */
    note_outcome(team, status, &error);
    g_mutex_unlock(&team->lock);
    return true;
}

/* The caller is one of `threads`: the one that delivers, or else the last worker. */
static ff_status run_team(const struct stages *stages, unsigned threads, void *context,
                          ff_error *error)
{
    struct team team = {.stages = stages, .context = context};
    team.parcel_count = threads + (stages->deliver && threads > 1 ? stages->backlog : 0);
    g_autofree char *parcels = team.parcels = g_malloc0_n(team.parcel_count, parcel_stride(stages));
    g_autofree bool *ready = team.ready = g_new0(bool, team.parcel_count);
    g_mutex_init(&team.taking);
    g_mutex_init(&team.lock);
    g_cond_init(&team.changed);

    struct member members[MOST_WORKERS];
    for (unsigned i = 0; i + 1 < threads; i++) {
        members[i] = (struct member){&team, i, NULL};
        members[i].thread = g_thread_new("walk", prepare_all, &members[i]);
    }
    if (!stages->deliver)
        prepare_all(&(struct member){&team, threads - 1, NULL});
    while (stages->deliver && (threads > 1 || prepare_one(&team, 0)) && deliver_one(&team))
        continue;
    for (unsigned i = 0; i + 1 < threads; i++)
        g_thread_join(members[i].thread);

    for (unsigned i = 0; stages->clear && i < team.parcel_count; i++)
        stages->clear(parcel_at(&team, i));
    g_cond_clear(&team.changed);
    g_mutex_clear(&team.lock);
    g_mutex_clear(&team.taking);
    if (team.status != FF_OK && error)
        *error = team.error;
    return team.status;
}

ff_status share_stages(const struct stages *stages, void *context, ff_error *error)
{
    unsigned useful = stages->work ? MOST_WORKERS : 2;
    return run_team(stages, MIN(walk_worker_count(), useful), context, error);
}

/* ---- Numbered tasks ---- */

struct tasks {
    shared_task *task;
    void *context;
    size_t next, count;
};

static ff_status take_number(void *context, void *parcel, G_GNUC_UNUSED ff_error *error)
{
    struct tasks *tasks = context;
    *(size_t *)parcel = tasks->next++;
    return tasks->next <= tasks->count ? FF_OK : FF_END;
}

static ff_status run_task(void *context, void *parcel, unsigned worker, ff_error *error)
{
    const struct tasks *tasks = context;
    return tasks->task(tasks->context, *(size_t *)parcel, worker, error);
}

ff_status share_tasks(size_t count, shared_task *task, void *context, ff_error *error)
{
    static const struct stages stages = {take_number, run_task, .parcel_size = sizeof(size_t)};
    return run_team(&stages, (unsigned)CLAMP(count, 1, walk_worker_count()),
                    &(struct tasks){task, context, 0, count}, error);
}
