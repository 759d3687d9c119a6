/* census.c: count one process's blocks by the stack that allocated them. */
#include "analysis/heap/census.h"

#include "model/heap/heap.h"
#include "model/image.h"
#include "util/order.h"

/* Copying every site's share at each new peak would take too long. So a site saves its share of
 * the latest peak just before it first changes after that. */
struct site {
    const struct probe_stack *stack; /* NULL if it has allocated nothing here */
    ff_heap_usage total, peak, live;
    uint64_t peaks_seen;
};

struct ff_heap {
    struct view *own_view;
    struct heap *model; /* owns the stacks */
    ff_heap_summary summary;
    uint64_t peaks;
    GArray *sites;  /* by the id of their stack, until they are sorted */
    GArray *blocks; /* of struct heap_block */
    ff_heap_site site;
    ff_heap_block block;
};

static void save_peak(const ff_heap *heap, struct site *site)
{
    if (site->peaks_seen != heap->peaks)
        site->peak = site->live;
    site->peaks_seen = heap->peaks;
}

static struct site *site_of(ff_heap *heap, const struct heap_block *block)
{
    const struct probe_stack *stack = block->allocated.stack;
    if (stack->id >= heap->sites->len)
        g_array_set_size(heap->sites, stack->id + 1);
    struct site *site = &g_array_index(heap->sites, struct site, stack->id);
    site->stack = stack;
    save_peak(heap, site);
    return site;
}

static void add(ff_heap_usage *usage, const struct heap_block *block, int sign)
{
    usage->blocks += (uint64_t)sign;
    usage->bytes += (uint64_t)sign * block->size;
}

static void count_event(ff_heap *heap, const struct heap_event *event)
{
    ff_heap_summary *summary = &heap->summary;
    bool allocates = event->kind == HEAP_ALLOCATE;
    if (!allocates && event->kind != HEAP_FREE && event->kind != HEAP_DROP)
        return;
    struct site *site = site_of(heap, event->block);
    add(&site->live, event->block, allocates ? 1 : -1);
    add(&summary->live, event->block, allocates ? 1 : -1);
    if (!allocates)
        return;
    add(&site->total, event->block, 1);
    add(&summary->total, event->block, 1);
    if (summary->live.bytes >= summary->peak.bytes) {
        summary->peak = summary->live;
        summary->peak_position = event->position + 1;
        heap->peaks++;
    }
}

static uint64_t weight(const struct site *site, ff_heap_order order)
{
    const uint64_t weights[] = {[FF_HEAP_BY_TOTAL] = site->total.bytes,
                                [FF_HEAP_BY_PEAK] = site->peak.bytes,
                                [FF_HEAP_BY_LIVE] = site->live.bytes,
                                [FF_HEAP_BY_COUNT] = site->total.blocks};
    return weights[order % G_N_ELEMENTS(weights)];
}

static int heaviest_first(const void *left, const void *right, void *order)
{
    ff_heap_order by = *(ff_heap_order *)order;
    return compare_falling(weight(left, by), weight(right, by));
}

static void sort_sites(ff_heap *heap, ff_heap_order order)
{
    guint kept = 0;
    for (guint i = 0; i < heap->sites->len; i++) {
        struct site *site = &g_array_index(heap->sites, struct site, i);
        save_peak(heap, site);
        if (site->stack)
            g_array_index(heap->sites, struct site, kept++) = *site;
    }
    g_array_sort_with_data(g_array_set_size(heap->sites, kept), heaviest_first, &order);
}

static bool keep_block(void *blocks, const struct heap_block *block)
{
    return g_array_append_vals(blocks, block, 1);
}

static ff_status follow(ff_heap *heap, const ff_heap_options *options, ff_error *error)
{
    ff_heap_summary *summary = &heap->summary;
    const struct heap_event *event;
    ff_status status;
    while ((status = heap_next(heap->model, summary->position, &event, error)) == FF_OK) {
        if (!heap_event_shows_in(heap->model, event, summary->image))
            continue;
        count_event(heap, event);
        if (options->address)
            heap_history_add(heap->blocks, options->address, event);
    }
    if (!options->address)
        heap_each_live_block(heap->model, summary->image, keep_block, heap->blocks);
    sort_sites(heap, options->order);
    summary->site_count = heap->sites->len;
    summary->block_count = heap->blocks->len;
    return status == FF_END ? FF_OK : status;
}

ff_status census_take(const struct view *view, const ff_heap_options *options, ff_heap **heap,
                      ff_error *error)
{
    ff_heap *opened = *heap = g_new0(ff_heap, 1);
    ff_heap_summary *summary = &opened->summary;
    opened->sites = g_array_new(FALSE, TRUE, sizeof(struct site));
    opened->blocks = g_array_new(FALSE, FALSE, sizeof(struct heap_block));
    summary->image = options->image;
    ff_status status = summary->image ? FF_OK : image_choose(view, NULL, &summary->image, error);
    const struct heap_options wanted = {.allocators = options->allocators, .only = summary->image};
    if (status == FF_OK)
        status = heap_open(view, &wanted, &opened->model, error);
    summary->position = MIN(options->before - 1, view->summary->instructions - 1) + 1;
    if (status == FF_OK)
        status = follow(opened, options, error);
    if (status != FF_OK)
        g_clear_pointer(heap, ff_heap_close);
    return status;
}

ff_status ff_heap_open(ff_trace *trace, const ff_heap_options *options, ff_heap **heap,
                       ff_error *error)
{
    g_autoptr(view_t) view = NULL;
    *heap = NULL;
    ff_status status = view_borrow(trace, &view, error);
    if (status == FF_OK)
        status = census_take(view, options ? options : &(ff_heap_options){0}, heap, error);
    if (status == FF_OK)
        (*heap)->own_view = g_steal_pointer(&view);
    return status;
}

void ff_heap_close(ff_heap *heap)
{
    if (!heap)
        return;
    heap_close(heap->model);
    view_close(heap->own_view);
    g_array_unref(heap->sites);
    g_array_unref(heap->blocks);
    g_free(heap);
}

const ff_heap_summary *ff_heap_summarize(const ff_heap *heap)
{
    return &heap->summary;
}

static ff_heap_stack show_stack(const struct probe_stack *stack)
{
    ff_heap_stack shown = {.is_cut = stack->is_cut};
    shown.frames = probe_stack_frames(stack, &shown.count);
    return shown;
}

static ff_heap_call show_call(const struct heap_call *call)
{
    return call->thread ? (ff_heap_call){call->thread, call->position, show_stack(call->stack)}
                        : (ff_heap_call){0};
}

const ff_heap_site *ff_heap_site_at(ff_heap *heap, size_t index)
{
    if (index >= heap->sites->len)
        return NULL;
    const struct site *site = &g_array_index(heap->sites, struct site, index);
    heap->site = (ff_heap_site){show_stack(site->stack), site->total, site->peak, site->live};
    return &heap->site;
}

const ff_heap_block *ff_heap_block_at(ff_heap *heap, size_t index)
{
    if (index >= heap->blocks->len)
        return NULL;
    const struct heap_block *block = &g_array_index(heap->blocks, struct heap_block, index);
    heap->block = (ff_heap_block){block->address, block->size, show_call(&block->allocated),
                                  show_call(&block->freed)};
    return &heap->block;
}
