/* blocks.c: tell a block's own bytes from what the allocator, or an earlier owner, left there.
 *
 * The heap can only be followed forwards, in a pass over the run. So a trail is first followed as
 * if there were no blocks, and then one pass judges all its reads, oldest first. */
#include "analysis/origin/trail.h"

#include "model/heap/heap.h"
#include "util/text.h"

struct pass {
    struct trail *trail;
    struct heap *heap;
    bool *is_in_allocator; /* by thread index */
    guint hops;            /* that are kept */
};

static bool is_new_part(const struct heap_block *block, uint64_t address)
{
    return span_has((struct span){block->address + block->moved_size, block->address + block->size},
                    address);
}

/* Returns whether the datum's block was handed out on the way, and then with what in `*fresh`. */
static bool advance(struct pass *pass, uint64_t before, const struct datum *datum,
                    struct heap_block *fresh)
{
    bool is_fresh = false;
    const struct heap_event *event;
    ff_error error;
    ff_status status;
    while ((status = heap_next(pass->heap, before, &event, &error)) == FF_OK) {
        if (event->kind == HEAP_ENTER || event->kind == HEAP_LEAVE)
            pass->is_in_allocator[event->thread->index] = event->kind == HEAP_ENTER;
        if (datum && event->kind == HEAP_ALLOCATE && is_new_part(event->block, datum->span.start) &&
            heap_event_shows_in(pass->heap, event, datum->thread->image)) {
            *fresh = *event->block;
            is_fresh = true;
        }
    }
    history_check(pass->trail->history, status, &error);
    return is_fresh;
}

static void cut(struct pass *pass, const struct heap_read *read, ff_source_kind kind,
                const char *what, const struct heap_block *block, const struct heap_call *call)
{
    struct mark blamed = block ? (struct mark){call->thread, call->position} : read->writer;
    if (block)
        trail_end(pass->trail, kind, blamed, "%s, at offset %s of a block of %s", what,
                  text_count(read->datum.span.start - block->address).text,
                  text_size(block->size).text);
    else
        trail_end(pass->trail, kind, blamed, "%s", what);
    pass->trail->ending.datum = read->datum;
    pass->trail->reads_freed = kind == FF_SOURCE_FREED;
    pass->hops = read->hops_before;
}

static void judge(struct pass *pass, const struct heap_read *read)
{
    const struct datum *datum = &read->datum;
    struct heap_block fresh;
    if (read->writer.thread)
        advance(pass, read->writer.position + 1, NULL, NULL);
    bool is_allocators = read->writer.thread && pass->is_in_allocator[read->writer.thread->index];
    bool is_fresh = advance(pass, moment_position(datum->when), datum, &fresh);
    const struct heap_block *block =
        heap_block_at(pass->heap, datum->thread->image, datum->span.start);
    bool is_live = block && heap_block_is_live(block);
    bool is_stale = !is_live && !pass->is_in_allocator[datum->thread->index];
    if (is_fresh && fresh.is_zeroed)
        cut(pass, read, FF_SOURCE_CONSTANT, "zeros from the allocator", &fresh, &fresh.allocated);
    else if (is_fresh)
        cut(pass, read, FF_SOURCE_UNINITIALIZED, "uninitialized: not written since its allocation",
            &fresh, &fresh.allocated);
    else if (is_stale && is_allocators)
        cut(pass, read, FF_SOURCE_FREED, "the allocator's own data, in memory that was not in use",
            block, block ? &block->freed : NULL);
    pass->trail->reads_freed |= is_stale && block;
}

/* NULL if they are of several. */
static const ff_image *only_image(const GArray *reads)
{
    const ff_image *image = g_array_index(reads, struct heap_read, 0).datum.thread->image;
    for (guint i = 1; i < reads->len; i++)
        if (g_array_index(reads, struct heap_read, i).datum.thread->image != image)
            return NULL;
    return image;
}

void trail_judge_blocks(struct trail *trail, const char *const *allocators)
{
    const struct view *view = trail->history->view;
    struct pass pass = {.trail = trail, .hops = trail->order->len};
    if (!trail->heap_reads->len || !history_is_sound(trail->history))
        return;
    ff_error error;
    struct heap_options options = {.allocators = allocators, .only = only_image(trail->heap_reads)};
    ff_status status = heap_open(view, &options, &pass.heap, &error);
    if (status == FF_ERR_UNAVAILABLE || !history_check(trail->history, status, &error))
        return;
    pass.is_in_allocator = g_new0(bool, trace_thread_count(view->trace));
    for (guint i = trail->heap_reads->len; i-- > 0 && history_is_sound(trail->history);)
        judge(&pass, &g_array_index(trail->heap_reads, struct heap_read, i));
    g_array_set_size(trail->order, pass.hops);
    g_free(pass.is_in_allocator);
    heap_close(pass.heap);
}
