/* areas.c: play a space's changes forward into a sorted list of areas. */
#include "model/space/areas.h"

#include <elf.h>
#include <sys/syscall.h>

enum {
    STACK_ROOM = 128 << 20,   /* the least that Linux leaves below the stack */
    ARGUMENTS_ROOM = 8 << 20, /* more than execve accepts */
};

struct areas {
    const struct space *space;
    struct modules *modules;
    guint next_change;
    moment now;
    bool keeps_removed;
    uint64_t heap_start;
    /* Of struct area, by address and apart. */
    GArray *named;  /* modules and the first stack */
    GArray *mapped; /* what system calls made */
};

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

static void place_stack(struct areas *areas, const struct spaces *spaces, const ff_image *image)
{
    uint64_t top = space_of(spaces, image_executed(image))->first_stack_pointer;
    if (!top)
        top = image_auxv(image, AT_RANDOM);
    if (top < STACK_ROOM)
        return;
    uint64_t end = top + ARGUMENTS_ROOM;
    place_area(areas->named,
               &(struct area){.kind = AREA_STACK, top - STACK_ROOM, top, .anchor = top});
    place_area(areas->named, &(struct area){.kind = AREA_ARGUMENTS, top, end, .anchor = top});
}

/* Those that came, or went, after `since`; and at the start, those that were there all along. */
static void place_modules(struct areas *areas, moment since)
{
    for (guint i = 0; i < areas->modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(areas->modules, i);
        struct area area = {.kind = AREA_MODULE,
                            .start = loaded->span.start,
                            .end = page_above(loaded->span.end),
                            .anchor = loaded->bias,
                            .module = loaded->module};
        bool came = (!since || loaded->loaded > since) && loaded->loaded <= areas->now;
        bool went =
            !areas->keeps_removed && loaded->unloaded > since && loaded->unloaded <= areas->now;
        if (went)
            area.kind = AREA_NONE;
        if ((came || went) && area.start < area.end)
            place_area(areas->named, &area);
    }
}

static void apply(struct areas *areas, const struct map_change *change)
{
    struct span span = change->at.span;
    struct area area = {AREA_MAPPED, span.start,         span.end,       change->base,
                        NULL,        change->asked_size, change->ordinal};
    /* What an exec maps is known as modules, and a fixed mapping is a part of what was reserved. */
    if (change->at.syscall == NO_SYSCALL || change->kind == CHANGE_DISCARDED ||
        (change->kind == CHANGE_UNMAPPED && areas->keeps_removed) ||
        (change->is_fixed && areas_find(areas, span.start)))
        return;
    if (change->kind == CHANGE_UNMAPPED) {
        area.kind = AREA_NONE;
    } else if (change->at.syscall == SYS_brk) {
        areas->heap_start = areas->heap_start ? areas->heap_start : span.start;
        area = (struct area){AREA_HEAP, areas->heap_start, span.end, .anchor = areas->heap_start};
    }
    if (area.start < area.end)
        place_area(areas->mapped, &area);
}

/* Times tell what came before a fork even where a region leaves the fork itself out. */
static void inherit(struct areas *areas, const struct space *parent, const ff_image *child)
{
    for (guint i = 0; parent->changes && i < parent->changes->len; i++) {
        const struct map_change *change = &g_array_index(parent->changes, struct map_change, i);
        if (change->time <= child->time)
            apply(areas, change);
    }
}

struct areas *areas_new(struct spaces *spaces, const ff_image *image)
{
    struct areas *areas = g_new(struct areas, 1);
    *areas = (struct areas){
        .space = space_of(spaces, image),
        .modules = modules_of(spaces, image),
        .named = g_array_new(FALSE, FALSE, sizeof(struct area)),
        .mapped = g_array_new(FALSE, FALSE, sizeof(struct area)),
    };
    place_stack(areas, spaces, image);
    g_autoptr(GPtrArray) lineage = image_lineage(image);
    for (guint i = 1; i < lineage->len; i++)
        inherit(areas, space_of(spaces, lineage->pdata[i - 1]), lineage->pdata[i]);
    return areas;
}

void areas_free(struct areas *areas)
{
    modules_free(areas->modules);
    g_array_unref(areas->named);
    g_array_unref(areas->mapped);
    g_free(areas);
}

static uint64_t advance(struct areas *areas, moment when)
{
    const GArray *changes = areas->space->changes;
    moment since = areas->now;
    areas->now = MAX(since, when);
    place_modules(areas, since);
    for (; changes && areas->next_change < changes->len; areas->next_change++) {
        const struct map_change *change =
            &g_array_index(changes, struct map_change, areas->next_change);
        if (change->at.when > when)
            return moment_position(change->at.when);
        apply(areas, change);
    }
    return UINT64_MAX;
}

uint64_t areas_advance(struct areas *areas, uint64_t position)
{
    return advance(areas, moment_before(position));
}

void areas_accumulate(struct areas *areas)
{
    areas->keeps_removed = true;
    advance(areas, MOMENT_NEVER);
}

const struct area *areas_find(const struct areas *areas, uint64_t address)
{
    const struct area *area = find_area(areas->mapped, address);
    return area ? area : find_area(areas->named, address);
}

const char *areas_label(const struct areas *areas, uint64_t address)
{
    static const char *const labels[] = {[AREA_STACK] = "stack",
                                         [AREA_ARGUMENTS] = "stack",
                                         [AREA_HEAP] = "heap",
                                         [AREA_MAPPED] = "mapped"};
    const struct area *area = find_area(areas->named, address);
    if (area && area->kind == AREA_MODULE)
        return module_name(area->module);
    area = areas_find(areas, address);
    return area ? labels[area->kind] : "other";
}
