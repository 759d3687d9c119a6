/* layout.c: rebuild address spaces from modules, the auxiliary vector and system calls. */
#include "model/space/layout.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    STACK_ROOM = 128 << 20,   /* the least that Linux leaves below the stack */
    ARGUMENTS_ROOM = 8 << 20, /* more than execve accepts */
    LOADER_ROOM = 1 << 20,    /* from the loader's base to its entry point */
};

struct change {
    uint64_t position, time;
    const ff_image *image;
    struct area area; /* AREA_NONE removes */
    bool is_fixed;    /* made with MAP_FIXED */
};

struct thread_calls {
    uint64_t arguments[4]; /* of its latest system call */
    GHashTable *sizes;     /* how many mappings it has made of each size */
};

struct layout_history {
    const struct view *view;
    GArray *changes;
    struct thread_calls *threads;
    GHashTable *first_stack_pointers; /* by image */
    GHashTable *extents;              /* struct area by module, as in its file */
};

struct layout {
    const struct layout_history *history;
    const ff_image *image;
    guint next_change;
    uint64_t heap_start;
    GArray *lasting, *changing; /* of struct area, by address and apart */
};

static uint64_t page_above(uint64_t address)
{
    return (address + LAYOUT_PAGE - 1) & -(uint64_t)LAYOUT_PAGE;
}

static uint64_t auxiliary_value(const ff_image *image, uint64_t type)
{
    for (size_t i = 0; i < image->auxv_count; i++)
        if (image->auxv[2 * i] == type)
            return image->auxv[2 * i + 1];
    return 0;
}

static bool is_forked(const ff_image *image)
{
    return image->parent && (image->origin == FF_IMAGE_FORK || image->origin == FF_IMAGE_VFORK);
}

const ff_image *layout_origin(const ff_image *image)
{
    while (is_forked(image))
        image = image->parent;
    return image;
}

/* ---- History ---- */

struct layout_history *layout_history_new(const struct view *view)
{
    struct layout_history *history = g_new(struct layout_history, 1);
    *history = (struct layout_history){
        .view = view,
        .changes = g_array_new(FALSE, FALSE, sizeof(struct change)),
        .threads = g_new0(struct thread_calls, trace_thread_count(view->trace)),
        .first_stack_pointers = g_hash_table_new(NULL, NULL),
        .extents = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return history;
}

void layout_history_free(struct layout_history *history)
{
    for (uint32_t i = trace_thread_count(history->view->trace); i-- > 0;)
        g_clear_pointer(&history->threads[i].sizes, g_hash_table_unref);
    g_free(history->threads);
    g_array_unref(history->changes);
    g_hash_table_unref(history->first_stack_pointers);
    g_hash_table_unref(history->extents);
    g_free(history);
}

static void add_change(struct layout_history *history, const ff_batch *batch, struct area area,
                       bool is_fixed)
{
    area.end = page_above(area.end);
    struct change change = {batch->position, batch->event->time, batch->thread->image, area,
                            is_fixed};
    if (area.start < area.end || area.kind == AREA_HEAP)
        g_array_append_val(history->changes, change);
}

static struct area mapped_area(struct thread_calls *thread, uint64_t start, uint64_t size)
{
    if (!thread->sizes)
        thread->sizes = g_hash_table_new(NULL, NULL);
    gsize ordinal = GPOINTER_TO_SIZE(g_hash_table_lookup(thread->sizes, GSIZE_TO_POINTER(size)));
    g_hash_table_insert(thread->sizes, GSIZE_TO_POINTER(size), GSIZE_TO_POINTER(ordinal + 1));
    return (struct area){AREA_MAPPED, start, start + size, start, NULL, size, ordinal};
}

static void add_result(struct layout_history *history, const ff_batch *batch)
{
    struct thread_calls *thread = &history->threads[batch->thread->index];
    const uint64_t *arguments = thread->arguments;
    uint64_t number = batch->event->syscall_return.number;
    uint64_t result = batch->event->syscall_return.result;
    if (number == SYS_munmap || number == SYS_mremap)
        add_change(history, batch,
                   (struct area){.start = arguments[0], .end = arguments[0] + arguments[1]}, false);
    if (number == SYS_mmap)
        add_change(history, batch, mapped_area(thread, result, arguments[1]),
                   arguments[3] & MAP_FIXED);
    if (number == SYS_mremap)
        add_change(history, batch, mapped_area(thread, result, arguments[2]), false);
    if (number == SYS_brk)
        add_change(history, batch, (struct area){.kind = AREA_HEAP, .start = result, .end = result},
                   false);
}

/* A recording that is limited to a region may first show a thread long after its start. */
static bool is_entry_point(const ff_image *image, uint64_t address)
{
    uint64_t loader = auxiliary_value(image, AT_BASE);
    return loader ? address - loader < LOADER_ROOM : address == auxiliary_value(image, AT_ENTRY);
}

void layout_history_add(struct layout_history *history, const ff_batch *batch)
{
    const ff_event *event = batch->event;
    const ff_image *image = batch->thread->image;
    uint64_t *arguments = history->threads[batch->thread->index].arguments;
    if (!event)
        return;
    if (event->type == FF_EVENT_SYSCALL)
        memcpy(arguments, event->syscall.arguments, sizeof history->threads->arguments);
    if (event->type == FF_EVENT_SYSCALL_RETURN && event->syscall_return.result >= 0)
        add_result(history, batch);
    if (event->type == FF_EVENT_THREAD_START && is_entry_point(image, event->resume.address))
        g_hash_table_insert(history->first_stack_pointers, (void *)image,
                            GSIZE_TO_POINTER(event->resume.stack_pointer));
}

/* ---- Sorted areas ---- */

static guint first_ending_after(const GArray *areas, uint64_t address)
{
    guint low = 0, high = areas->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(areas, struct area, middle).end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static const struct area *find_area(const GArray *areas, uint64_t address)
{
    guint index = first_ending_after(areas, address);
    if (index == areas->len || g_array_index(areas, struct area, index).start > address)
        return NULL;
    return &g_array_index(areas, struct area, index);
}

static void place_area(GArray *areas, const struct area *placed)
{
    guint index = first_ending_after(areas, placed->start);
    while (index < areas->len && g_array_index(areas, struct area, index).start < placed->end) {
        struct area below = g_array_index(areas, struct area, index), above = below;
        g_array_remove_index(areas, index);
        below.end = placed->start;
        above.start = placed->end;
        if (below.start < below.end)
            g_array_insert_val(areas, index++, below);
        else if (placed->kind == AREA_NONE)
            above.anchor = above.start; /* programs align a mapping by cutting its head off */
        if (above.start < above.end)
            g_array_insert_val(areas, index, above);
    }
    if (placed->kind != AREA_NONE)
        g_array_insert_vals(areas, index, placed, 1);
}

/* ---- One image ---- */

static struct area module_area(struct layout_history *history, const ff_mapping *mapping)
{
    struct area *extent = g_hash_table_lookup(history->extents, mapping->module);
    if (!extent) {
        extent = g_new0(struct area, 1);
        if (symbolizer_extent(history->view->symbols, mapping->module, &extent->start,
                              &extent->end))
            extent->kind = AREA_MODULE;
        g_hash_table_insert(history->extents, (void *)mapping->module, extent);
    }
    struct area area = {
        AREA_MODULE, mapping->start, mapping->end, mapping->bias, mapping->module, 0, 0};
    if (extent->kind == AREA_MODULE) {
        area.start = mapping->bias + extent->start;
        area.end = page_above(mapping->bias + extent->end);
    }
    return area;
}

static void place_stack(struct layout *layout)
{
    const ff_image *origin = layout_origin(layout->image);
    uint64_t top =
        GPOINTER_TO_SIZE(g_hash_table_lookup(layout->history->first_stack_pointers, origin));
    if (!top)
        top = auxiliary_value(origin, AT_RANDOM);
    if (top < STACK_ROOM)
        return;
    uint64_t end = top + ARGUMENTS_ROOM;
    place_area(layout->lasting,
               &(struct area){.kind = AREA_STACK, top - STACK_ROOM, top, .anchor = top});
    place_area(layout->lasting, &(struct area){.kind = AREA_ARGUMENTS, top, end, .anchor = top});
}

struct layout *layout_new(struct layout_history *history, const ff_image *image)
{
    struct layout *layout = g_new(struct layout, 1);
    *layout = (struct layout){
        .history = history,
        .image = image,
        .lasting = g_array_new(FALSE, FALSE, sizeof(struct area)),
        .changing = g_array_new(FALSE, FALSE, sizeof(struct area)),
    };
    place_stack(layout);
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(history->view->trace, i)); i++) {
        if (!image_has_mapping(image, mapping))
            continue;
        struct area area = module_area(history, mapping);
        if (area.start < area.end)
            place_area(layout->lasting, &area);
    }
    return layout;
}

void layout_free(struct layout *layout)
{
    g_array_unref(layout->lasting);
    g_array_unref(layout->changing);
    g_free(layout);
}

static bool applies_to(const struct change *change, const ff_image *image)
{
    if (change->image == image)
        return true;
    for (; is_forked(image); image = image->parent)
        if (change->image == image->parent)
            return change->time <= image->time;
    return false;
}

static void apply(struct layout *layout, const struct change *change)
{
    struct area area = change->area;
    if (change->is_fixed && layout_find(layout, area.start))
        return; /* a part of what was reserved before */
    if (area.kind == AREA_HEAP) {
        if (!layout->heap_start)
            layout->heap_start = area.start;
        area.start = area.anchor = layout->heap_start;
    }
    if (area.start < area.end)
        place_area(layout->changing, &area);
}

/* The image's next change, which stays the next; or NULL. */
static const struct change *next_change(struct layout *layout)
{
    const GArray *changes = layout->history->changes;
    for (; layout->next_change < changes->len; layout->next_change++) {
        const struct change *change = &g_array_index(changes, struct change, layout->next_change);
        if (applies_to(change, layout->image))
            return change;
    }
    return NULL;
}

uint64_t layout_advance(struct layout *layout, uint64_t position)
{
    for (const struct change *change; (change = next_change(layout)); layout->next_change++) {
        if (change->position > position && change->image == layout->image)
            return change->position;
        apply(layout, change);
    }
    return UINT64_MAX;
}

void layout_accumulate(struct layout *layout)
{
    for (const struct change *change; (change = next_change(layout)); layout->next_change++)
        if (change->area.kind != AREA_NONE)
            apply(layout, change);
}

const struct area *layout_find(const struct layout *layout, uint64_t address)
{
    const struct area *area = find_area(layout->changing, address);
    return area ? area : find_area(layout->lasting, address);
}

const char *layout_label(const struct layout *layout, uint64_t address)
{
    static const char *const labels[] = {[AREA_STACK] = "stack",
                                         [AREA_ARGUMENTS] = "stack",
                                         [AREA_HEAP] = "heap",
                                         [AREA_MAPPED] = "mapped"};
    const struct area *area = find_area(layout->lasting, address);
    if (area && area->kind == AREA_MODULE)
        return module_name(area->module);
    area = layout_find(layout, address);
    return area ? labels[area->kind] : "other";
}
