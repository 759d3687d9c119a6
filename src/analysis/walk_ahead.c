/* walk_ahead.c: copy batches into a fixed number of bundles that go round between two threads. */
#include "analysis/walk_ahead.h"

enum { BUNDLE_BATCHES = 32, BUNDLES = 8 };

struct bundle {
    GArray *batches, *runs, *accesses; /* the batches' pointers are set by the visiting thread */
};

struct relay {
    ahead_visitor *visit;
    void *state;
    struct bundle *filling;
    GAsyncQueue *empty;
    GThreadPool *visitor; /* one thread, so bundles stay in order */
};

static void visit_bundle(void *data, void *state)
{
    const struct relay *relay = state;
    struct bundle *bundle = data;
    const ff_run *runs = (void *)bundle->runs->data;
    const ff_access *accesses = (void *)bundle->accesses->data;
    for (guint i = 0; i < bundle->batches->len; i++) {
        ff_batch *batch = &g_array_index(bundle->batches, ff_batch, i);
        batch->runs = runs;
        batch->accesses = accesses;
        runs += batch->run_count;
        accesses += batch->access_count;
        relay->visit(relay->state, batch);
    }
    g_array_set_size(bundle->batches, 0);
    g_array_set_size(bundle->runs, 0);
    g_array_set_size(bundle->accesses, 0);
    g_async_queue_push(relay->empty, bundle);
}

static ff_status copy_batch(void *state, const ff_batch *batch, ff_error *error G_GNUC_UNUSED)
{
    struct relay *relay = state;
    struct bundle *bundle = relay->filling;
    if (batch->run_count == 0)
        return FF_OK;
    g_array_append_vals(bundle->batches, batch, 1);
    g_array_append_vals(bundle->runs, batch->runs, batch->run_count);
    g_array_append_vals(bundle->accesses, batch->accesses, batch->access_count);
    if (bundle->batches->len == BUNDLE_BATCHES) {
        g_thread_pool_push(relay->visitor, bundle, NULL);
        relay->filling = g_async_queue_pop(relay->empty);
    }
    return FF_OK;
}

ff_status walk_ahead(const struct view *view, ahead_visitor *visit, void *state, ff_error *error)
{
    struct bundle bundles[BUNDLES];
    struct relay relay = {.visit = visit, .state = state, .empty = g_async_queue_new()};
    for (unsigned i = 0; i < BUNDLES; i++) {
        bundles[i] = (struct bundle){g_array_new(FALSE, FALSE, sizeof(ff_batch)),
                                     g_array_new(FALSE, FALSE, sizeof(ff_run)),
                                     g_array_sized_new(FALSE, FALSE, sizeof(ff_access), 1)};
        g_async_queue_push(relay.empty, &bundles[i]);
    }
    relay.filling = g_async_queue_pop(relay.empty);
    relay.visitor = g_thread_pool_new(visit_bundle, &relay, 1, TRUE, NULL);
    ff_status status = walk_batches(view, FF_WANT_ACCESSES, copy_batch, &relay, error);
    g_thread_pool_push(relay.visitor, relay.filling, NULL);
    g_thread_pool_free(relay.visitor, FALSE, TRUE);
    g_async_queue_unref(relay.empty);
    for (unsigned i = 0; i < BUNDLES; i++) {
        g_array_unref(bundles[i].batches);
        g_array_unref(bundles[i].runs);
        g_array_unref(bundles[i].accesses);
    }
    return status;
}
