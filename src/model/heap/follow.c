/* follow.c: pull hits from the probe, and keep each address space's blocks through its forks. */
#include "model/heap/allocators.h"
#include "model/heap/visits.h"
#include "model/space/space.h"
#include "util/fail.h"
#include "util/order.h"

struct memory {
    struct blocks *blocks; /* NULL until it has any */
    uint64_t forked;       /* the position of the first instruction after that */
    bool is_followed, was_forked;
};

struct heap {
    const struct view *view;
    GArray *points; /* the allocator's come first */
    size_t allocator_points;
    GPtrArray *functions;
    const ff_image *unknown_image;

    struct probe *probe;
    const struct probe_hit *hit; /* taken from it, and not yet acted on; or NULL */
    struct visits visits;
    size_t next_event;
    uint64_t quiet_until;

    struct memory *memories; /* by image */
    uint32_t image_count;
    GPtrArray *forks; /* the images that are yet to be forked, the next last */
};

static struct memory *memory_of(const struct heap *heap, const ff_image *image)
{
    return &heap->memories[image_space(image)->index];
}

/* ---- Forks ---- */

static int latest_fork_first(const void *left, const void *right, void *heap)
{
    uint64_t a = memory_of(heap, *(ff_image *const *)left)->forked;
    uint64_t b = memory_of(heap, *(ff_image *const *)right)->forked;
    return compare_falling(a, b);
}

static ff_status find_forks(struct heap *heap, ff_error *error)
{
    g_autoptr(spaces_t) spaces = NULL;
    for (uint32_t i = 0; i < heap->image_count; i++) {
        const ff_image *image = ff_trace_image(heap->view->trace, i);
        if (image->origin != FF_IMAGE_FORK || !image->parent || !heap->memories[i].is_followed)
            continue;
        ff_status status = spaces ? FF_OK : spaces_load(heap->view, NULL, NULL, &spaces, error);
        if (status != FF_OK)
            return status;
        heap->memories[i].forked = moment_position(space_of(spaces, image)->forked);
        g_ptr_array_add(heap->forks, (void *)image);
    }
    g_ptr_array_sort_with_data(heap->forks, latest_fork_first, heap);
    return FF_OK;
}

/* A child may run before its parent's log has said that it forked. */
static struct blocks *blocks_of(struct heap *heap, const ff_image *image)
{
    struct memory *memory = memory_of(heap, image);
    image = image_space(image);
    if (!memory->was_forked && memory->is_followed && image->origin == FF_IMAGE_FORK &&
        image->parent) {
        memory->was_forked = true;
        memory->blocks = blocks_new(blocks_of(heap, image->parent));
    }
    return memory->blocks;
}

static void fork_until(struct heap *heap, uint64_t position)
{
    GPtrArray *forks = heap->forks;
    while (forks->len && memory_of(heap, forks->pdata[forks->len - 1])->forked <= position)
        blocks_of(heap, g_ptr_array_steal_index(forks, forks->len - 1));
}

bool heap_event_shows_in(const struct heap *heap, const struct heap_event *event,
                         const ff_image *image)
{
    const ff_image *own = image_space(event->thread->image);
    for (image = image_space(image); image != own; image = image_space(image->parent))
        if (image->origin != FF_IMAGE_FORK || !image->parent ||
            event->position >= memory_of(heap, image)->forked)
            return false;
    return true;
}

/* ---- Opening ---- */

static void choose_memories(struct heap *heap, const ff_image *only)
{
    while (ff_trace_image(heap->view->trace, heap->image_count))
        heap->image_count++;
    heap->memories = g_new0(struct memory, heap->image_count);
    for (uint32_t i = 0; !only && i < heap->image_count; i++)
        heap->memories[i].is_followed = true;
    g_autoptr(GPtrArray) lineage = only ? image_lineage(only) : g_ptr_array_new();
    for (guint i = 0; i < lineage->len; i++)
        memory_of(heap, lineage->pdata[i])->is_followed = true;
}

static ff_status choose_points(struct heap *heap, const struct heap_options *options,
                               ff_error *error)
{
    const struct view *view = heap->view;
    ff_status status =
        allocators_find(view, options->allocators, heap->points, heap->functions, error);
    if (status != FF_OK)
        return status;
    heap->allocator_points = heap->points->len;
    heap->unknown_image = allocators_missing_in(view, (struct probe_point *)heap->points->data,
                                                heap->allocator_points, options->only);
    if (heap->unknown_image && (options->only || !heap->allocator_points))
        return FAIL(
            error, FF_ERR_UNAVAILABLE,
            "found no allocator in %s, which may be static and stripped; name its "
            "functions, as in --allocator my_alloc=malloc --allocator 'PROGRAM+0x4a10=free'",
            heap->unknown_image->path);
    g_array_append_vals(heap->points, options->points, (guint)options->point_count);
    return FF_OK;
}

ff_status heap_open(const struct view *view, const struct heap_options *options, struct heap **heap,
                    ff_error *error)
{
    options = options ? options : &(struct heap_options){0};
    struct heap *opened = *heap = g_new0(struct heap, 1);
    opened->view = view;
    opened->points = g_array_new(FALSE, FALSE, sizeof(struct probe_point));
    opened->functions = g_ptr_array_new_with_free_func(g_free);
    opened->forks = g_ptr_array_new();
    opened->visits.by_thread = g_new0(struct visit, trace_thread_count(view->trace));
    choose_memories(opened, options->only);
    ff_status status = choose_points(opened, options, error);
    if (status == FF_OK)
        status = probe_open_for(view, options->only, (struct probe_point *)opened->points->data,
                                opened->points->len, &opened->probe, error);
    if (status == FF_OK)
        status = find_forks(opened, error);
    if (status != FF_OK)
        g_clear_pointer(heap, heap_close);
    return status;
}

void heap_close(struct heap *heap)
{
    if (!heap)
        return;
    probe_close(heap->probe);
    visits_clear(&heap->visits, trace_thread_count(heap->view->trace));
    for (uint32_t i = 0; i < heap->image_count; i++)
        blocks_free(heap->memories[i].blocks);
    g_free(heap->memories);
    g_ptr_array_unref(heap->forks);
    g_ptr_array_unref(heap->functions);
    g_array_unref(heap->points);
    g_free(heap);
}

void heap_share_replay(struct heap *heap, struct view *walked)
{
    probe_share_replay(heap->probe, walked);
}

const ff_image *heap_unknown_image(const struct heap *heap)
{
    return heap->unknown_image;
}

/* ---- Events ---- */

static struct blocks *start_blocks(struct heap *heap, const ff_image *image)
{
    if (image->origin == FF_IMAGE_EXEC && image->parent)
        g_clear_pointer(&heap->memories[image->parent->index].blocks, blocks_free);
    return memory_of(heap, image)->blocks = blocks_new(NULL);
}

static void act_on_hit(struct heap *heap, const struct probe_hit *hit)
{
    const ff_image *image = image_space(hit->thread->image);
    const struct memory *memory = memory_of(heap, image);
    if (!memory->is_followed)
        return;
    size_t point = (size_t)(hit->call->point - (struct probe_point *)heap->points->data);
    fork_until(heap, hit->position);
    struct blocks *blocks = blocks_of(heap, image);
    visits_take(&heap->visits, blocks ? blocks : start_blocks(heap, image), hit,
                point < heap->allocator_points);
    heap->next_event = 0;
}

/* Until it has a hit, or knows that there is none below the position. */
static ff_status look_ahead(struct heap *heap, uint64_t before, ff_error *error)
{
    ff_status status = FF_OK;
    while (!heap->hit && heap->quiet_until < before) {
        const struct probe_hit *hit;
        status = probe_next(heap->probe, &hit, error);
        heap->hit = status == FF_OK && hit->call ? hit : NULL;
        heap->quiet_until = status == FF_OK ? hit->position : UINT64_MAX;
    }
    return status == FF_END ? FF_OK : status;
}

ff_status heap_next(struct heap *heap, uint64_t before, const struct heap_event **event,
                    ff_error *error)
{
    while (heap->next_event == heap->visits.event_count) {
        ff_status status = look_ahead(heap, before, error);
        if (status != FF_OK)
            return status;
        if (heap->quiet_until >= before) {
            fork_until(heap, before);
            return FF_END;
        }
        act_on_hit(heap, g_steal_pointer(&heap->hit));
    }
    struct queued_event *queued = &heap->visits.events[heap->next_event++];
    queued->event.call = queued->event.call ? &queued->call : NULL;
    queued->event.block = queued->event.block ? &queued->block : NULL;
    *event = &queued->event;
    return FF_OK;
}

uint64_t heap_quiet_until(const struct heap *heap)
{
    return heap->quiet_until;
}

ff_status heap_advance(struct heap *heap, uint64_t before, ff_error *error)
{
    const struct heap_event *event;
    ff_status status;
    while ((status = heap_next(heap, before, &event, error)) == FF_OK)
        continue;
    return status == FF_END ? FF_OK : status;
}

/* ---- Questions ---- */

const struct heap_block *heap_block_at(struct heap *heap, const ff_image *image, uint64_t address)
{
    const struct blocks *blocks = blocks_of(heap, image);
    const struct held_block *held = blocks ? blocks_last_in(blocks, span_at(address, 1)) : NULL;
    return held ? &held->block : NULL;
}

void heap_each_live_block(struct heap *heap, const ff_image *image,
                          bool (*visit)(void *state, const struct heap_block *block), void *state)
{
    const struct blocks *blocks = blocks_of(heap, image);
    for (GTreeNode *node = blocks ? g_tree_node_first(blocks->by_address) : NULL; node;
         node = g_tree_node_next(node)) {
        const struct held_block *held = g_tree_node_value(node);
        if (heap_block_is_live(&held->block) && !visit(state, &held->block))
            return;
    }
}

void heap_history_add(GArray *blocks, uint64_t address, const struct heap_event *event)
{
    const struct heap_block *block = event->block;
    if (!block || !span_has(block_span(block), address))
        return;
    if (blocks->len &&
        g_array_index(blocks, struct heap_block, blocks->len - 1).number == block->number)
        g_array_set_size(blocks, blocks->len - 1);
    g_array_append_vals(blocks, block, 1);
}
