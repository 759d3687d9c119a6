/* check.c: the walk of the heap checker, and <footfall/check.h>. */
#include "analysis/check/check.h"

#include "analysis/check/state.h"
#include "model/walk/walk.h"
#include "util/fail.h"

ff_status check_seek(struct check *check, const ff_thread *thread, uint64_t position,
                     ff_error *error)
{
    ff_status status = check->state ? FF_OK : state_open(check->view, &check->state, error);
    return status == FF_OK ? ff_state_seek(check->state, thread, position, error) : status;
}

static ff_status take_batch(void *context, const ff_batch *batch, ff_error *error)
{
    struct check *check = context;
    check->follower = threads_follower(check, batch->thread);
    check->batch = batch;
    check->run = batch->event ? NULL : batch->runs;
    if (!check->follower)
        return FF_OK;
    ff_status status = FF_OK;
    if (!check->follower->memory->has_exited)
        status = batch->event ? kernel_take_event(check, batch->event, error)
                              : follow_batch(check, batch, error);
    if (batch->event)
        threads_take_event(check, batch->event);
    return status;
}

static ff_status walk_with_heap(struct check *check, ff_error *error)
{
    struct view streamed = *check->view;
    ff_status status = view_stream(&streamed, FF_LEVEL_MEMORY, error);
    if (status != FF_OK)
        return status;
    heap_share_replay(check->heap, &streamed);
    check->programs = g_new0(struct program *, view_block_limit(&streamed));
    native_init(&check->native, view_block_limit(&streamed));
    check->leaked = g_hash_table_new(NULL, NULL);
    threads_open(check);
    status =
        walk_batches(&streamed, FF_WANT_ACCESSES | WALK_QUICK_VISITS, take_batch, check, error);
    threads_close(check);
    g_hash_table_unref(check->leaked);
    follow_free_programs(check);
    native_clear(&check->native);
    ff_state_close(check->state);
    return status;
}

static ff_status name_gap(const struct check *check, ff_error *error)
{
    const ff_image *image = heap_unknown_image(check->heap);
    if (image)
        return FAIL(error, FF_ERR_UNAVAILABLE,
                    "%s (process %d) was not checked, as no allocator was found in it; name one "
                    "with --allocator FUNCTION=malloc and --allocator FUNCTION=free",
                    image->path, image->pid);
    return check->gap.text[0] ? FAIL(error, FF_ERR_UNAVAILABLE, "%s", check->gap.text) : FF_OK;
}

ff_status check_heap(const struct view *view, const void *wanted, ff_findings *findings,
                     ff_error *error)
{
    const ff_check_options *options = wanted;
    struct check check = {.view = view, .options = options, .findings = findings};
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct probe_point));
    routines_add_points(points, view);
    const struct heap_options heap_options = {
        .allocators = options->allocators,
        .points = (const struct probe_point *)points->data,
        .point_count = points->len,
    };
    ff_status status = heap_open(view, &heap_options, &check.heap, error);
    if (status == FF_OK)
        status = walk_with_heap(&check, error);
    if (status == FF_OK)
        status = name_gap(&check, error);
    heap_close(check.heap);
    return status;
}

ff_status ff_check(ff_trace *trace, const ff_check_options *options, ff_findings **found,
                   ff_error *error)
{
    static const ff_check_options defaults;
    options = options ? options : &defaults;
    return findings_of_trace(trace, "check", check_heap, options, options->suppressions, found,
                             error);
}
