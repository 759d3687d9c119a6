/* share.h: the one way in which work on a trace is shared among threads.
 *
 * Work comes in parcels, which pass through up to three stages and are then used again:
 *
 *     take      one parcel at a time, in order: decides or reads what the parcel holds
 *     work      many parcels at once
 *     deliver   one at a time, in order, on the calling thread
 *
 * The first failure stops all stages, and is what comes back. */
#pragma once

#include <footfall/footfall.h>

struct stages {
    /* Returns FF_END, and leaves the parcel unused, when there is nothing more. */
    ff_status (*take)(void *context, void *parcel, ff_error *error);
    /* Either may be NULL, and may return FF_END to stop early without an error. `worker` is below
     * walk_worker_count(), and no two threads have the same. */
    ff_status (*work)(void *context, void *parcel, unsigned worker, ff_error *error);
    ff_status (*deliver)(void *context, void *parcel, ff_error *error);
    /* Parcels start as zeros. In the end each is passed to `clear`, unless that is NULL. */
    size_t parcel_size;
    void (*clear)(void *parcel);
    /* How many may wait for delivery, so that neither side stalls when the other is uneven. */
    unsigned backlog;
};

unsigned walk_worker_count(void);

/* Returns FF_OK once all is done, or a stage has stopped early. */
ff_status share_stages(const struct stages *stages, void *context, ff_error *error);

typedef ff_status shared_task(void *context, size_t index, unsigned worker, ff_error *error);

/* The simplest use: runs tasks 0 to `count - 1`, starting them in that order. */
ff_status share_tasks(size_t count, shared_task *task, void *context, ff_error *error);
