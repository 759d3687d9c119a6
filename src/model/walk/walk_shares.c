/* walk_shares.c: the walks that share ranges of positions out among all cores. */
#include "model/walk/walk.h"

enum { LEAST_SHARE = 1 << 20 };

struct shared_walk {
    const struct view *view;
    unsigned want;
    walk_visitor *visit;
    const struct relay *relay; /* in place of that */
    char *states;
    size_t state_size;
    uint64_t next, end; /* the positions that no worker has taken */

    _Atomic uint64_t turn; /* where the share starts that may settle */
    GMutex lock;
    GCond turned;
};

struct share {
    uint64_t from, end;
    struct walk *walk; /* kept for the parcel's next share */
};

static ff_status take_share(void *context, void *parcel, G_GNUC_UNUSED ff_error *error)
{
    struct shared_walk *shared = context;
    struct share *share = parcel;
    const struct view *view = shared->view;
    if (shared->next >= shared->end)
        return FF_END;
    if (view->progress)
        view->progress(shared->next - view->selection.from, shared->end - view->selection.from);
    share->from = shared->next;
    share->end = MIN(ff_trace_boundary_after(view->trace, share->from + LEAST_SHARE), shared->end);
    shared->next = share->end;
    return FF_OK;
}

static void await_turn(struct shared_walk *shared, const struct share *share)
{
    if (shared->turn == share->from)
        return;
    g_mutex_lock(&shared->lock);
    while (shared->turn != share->from)
        g_cond_wait(&shared->turned, &shared->lock);
    g_mutex_unlock(&shared->lock);
}

static ff_status relay_batch(struct shared_walk *shared, const struct share *share, void *state,
                             const ff_batch *batch, ff_error *error)
{
    if (!shared->relay->visit(state, batch) && shared->turn != share->from)
        return FF_OK;
    await_turn(shared, share);
    return shared->relay->settle(state, false, error);
}

/* Even a share that has failed passes the turn on, or the next would wait for ever. */
static ff_status end_relay(struct shared_walk *shared, const struct share *share, void *state,
                           ff_status status, ff_error *error)
{
    await_turn(shared, share);
    if (status == FF_OK)
        status = shared->relay->settle(state, true, error);
    g_mutex_lock(&shared->lock);
    shared->turn = share->end;
    g_cond_broadcast(&shared->turned);
    g_mutex_unlock(&shared->lock);
    return status;
}

/* FF_END means that the visitor stopped early. */
static ff_status visit_share(struct shared_walk *shared, struct share *share, void *state,
                             ff_error *error)
{
    walk_cover(share->walk, share->from, share->end);
    for (;;) {
        const ff_batch *batch;
        ff_status status = walk_next(share->walk, &batch, error);
        if (status != FF_OK)
            return status == FF_END ? FF_OK : status;
        status = shared->relay ? relay_batch(shared, share, state, batch, error)
                               : shared->visit(state, batch, error);
        if (status != FF_OK)
            return status;
    }
}

static ff_status walk_share(void *context, void *parcel, unsigned worker, ff_error *error)
{
    struct shared_walk *shared = context;
    struct share *share = parcel;
    void *state = shared->states + worker * shared->state_size;
    ff_status status =
        share->walk ? FF_OK : walk_open(shared->view, shared->want, &share->walk, error);
    if (status == FF_OK)
        status = visit_share(shared, share, state, error);
    return shared->relay ? end_relay(shared, share, state, status, error) : status;
}

static void clear_share(void *parcel)
{
    walk_close(((struct share *)parcel)->walk);
}

static ff_status walk_all_shares(struct shared_walk *shared, ff_error *error)
{
    static const struct stages stages = {take_share, walk_share,
                                         .parcel_size = sizeof(struct share), .clear = clear_share};
    shared->turn = shared->next = shared->view->selection.from;
    shared->end = walk_end(shared->view);
    g_mutex_init(&shared->lock);
    g_cond_init(&shared->turned);
    ff_status status = share_stages(&stages, shared, error);
    g_cond_clear(&shared->turned);
    g_mutex_clear(&shared->lock);
    return status;
}

ff_status walk_parallel(const struct view *view, unsigned want, walk_visitor *visit, void *states,
                        size_t state_size, ff_error *error)
{
    if (!walk_can_share(view, want) || walk_end(view) - view->selection.from <= LEAST_SHARE)
        return walk_batches(view, want, visit, states, error);
    return walk_all_shares(
        &(struct shared_walk){view, want, visit, .states = states, .state_size = state_size},
        error);
}

ff_status walk_relay(const struct view *view, unsigned want, const struct relay *relay,
                     void *states, size_t state_size, ff_error *error)
{
    return walk_all_shares(&(struct shared_walk){view, want, .relay = relay, .states = states,
                                                 .state_size = state_size},
                           error);
}
