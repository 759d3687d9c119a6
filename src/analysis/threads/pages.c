/* pages.c: a record for each page that threads may share. */
#include "analysis/threads/pages.h"

#include <sched.h>
#include <sys/mman.h>

#define NAME_MULTIPLIER 0x9e3779b97f4a7c15ULL

struct space_use {
    bool matters, maps_shared;
    unsigned unended_threads;
};

static bool may_be_written(const struct space *space, const struct map_change *change)
{
    return change->protection == UNKNOWN_PROTECTION || change->protection & PROT_WRITE ||
           incident_overlapping(space->protections, change->at.when, MOMENT_NEVER, change->at.span,
                                false);
}

static bool maps_shared_memory(const struct space *space)
{
    for (guint i = 0; space->changes && i < space->changes->len; i++) {
        const struct map_change *change = &g_array_index(space->changes, struct map_change, i);
        if (change->content == FF_MAP_SHARED && may_be_written(space, change))
            return true;
    }
    return false;
}

/* A space that only reads a shared object matters too, if some other can write one. */
static bool maps_any_object(const struct space *space)
{
    for (guint i = 0; space->changes && i < space->changes->len; i++)
        if (g_array_index(space->changes, struct map_change, i).content == FF_MAP_SHARED)
            return true;
    return false;
}

static bool processes_share_memory(const struct spaces *spaces)
{
    const ff_image *image;
    for (uint32_t i = 0; (image = ff_trace_image(spaces->view->trace, i)); i++)
        if (spaces->view->summary->processes > 1 && maps_shared_memory(space_of(spaces, image)))
            return true;
    return false;
}

bool pages_may_be_shared(const struct spaces *spaces)
{
    const ff_summary *summary = spaces->view->summary;
    return summary->threads > summary->processes || processes_share_memory(spaces);
}

struct pages *pages_new(const struct spaces *spaces, struct page_kind kind)
{
    struct pages *pages = g_new0(struct pages, 1);
    pages->spaces = spaces;
    pages->kind = kind;
    pages->uses = g_new0(struct space_use, spaces->count);
    pages->by_number = g_hash_table_new(NULL, NULL);
    pages->shared = g_hash_table_new(NULL, NULL);
    bool is_shared = processes_share_memory(spaces);
    const ff_image *image;
    for (uint32_t i = 0; (image = ff_trace_image(spaces->view->trace, i)); i++) {
        struct space_use *use = &pages->uses[i];
        use->maps_shared = maps_any_object(space_of(spaces, image)) ||
                           (image->origin == FF_IMAGE_FORK && image->parent &&
                            pages->uses[image_space(image->parent)->index].maps_shared);
        use->matters = is_shared && use->maps_shared;
    }
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(spaces->view->trace, i)); i++)
        pages->uses[image_space(thread->image)->index].unended_threads++;
    return pages;
}

static void free_page(const struct pages *pages, struct page *page)
{
    pages->kind.finish(page);
    g_free(page);
}

static void free_table(const struct pages *pages, GHashTable *table, bool is_shared)
{
    GHashTableIter entries;
    void *page;
    g_hash_table_iter_init(&entries, table);
    while (g_hash_table_iter_next(&entries, NULL, &page))
        if (((struct page *)page)->is_shared == is_shared)
            free_page(pages, page);
    g_hash_table_unref(table);
}

void pages_free(struct pages *pages)
{
    free_table(pages, pages->by_number, false);
    free_table(pages, pages->shared, true);
    g_free(pages->uses);
    g_free(pages);
}

bool pages_matter(const struct pages *pages, const ff_image *space)
{
    return pages->uses[space->index].matters;
}

static uint64_t name_of(uint64_t owner, uint64_t offset)
{
    return (owner * NAME_MULTIPLIER >> 16) * SPACE_PAGE + offset - offset % SPACE_PAGE;
}

static struct page *new_page(const struct pages *pages, uint64_t name, bool is_shared)
{
    struct page *page = g_malloc0(pages->kind.size);
    *page = (struct page){name, is_shared};
    pages->kind.start(pages->kind.context, page);
    return page;
}

/* NULL if the address is not in shared memory. */
static struct page *shared_page(struct pages *pages, const ff_image *space, uint64_t address,
                                uint64_t position)
{
    if (!pages->uses[space->index].maps_shared)
        return NULL;
    struct origin origin = spot_origin(
        pages->spaces, &(struct spot){space, moment_before(position), span_at(address, 1)});
    if (!origin_is(origin, FF_MAP_SHARED))
        return NULL;
    struct object_name object = origin.change->object;
    uint64_t name = name_of(object.inode ? object.inode * NAME_MULTIPLIER + object.device
                                         : (uintptr_t)origin.change,
                            origin.offset);
    struct page *page = g_hash_table_lookup(pages->shared, (void *)name);
    if (!page)
        g_hash_table_insert(pages->shared, (void *)name, page = new_page(pages, name, true));
    return page;
}

struct page *pages_look_up(struct pages *pages, const ff_image *space, uint64_t address,
                           uint64_t position)
{
    uint64_t number = page_number(space, address);
    struct page *page = g_hash_table_lookup(pages->by_number, (void *)number);
    if (!page) {
        page = shared_page(pages, space, address, position);
        if (!page)
            page = new_page(pages, name_of(space->index, address), false);
        g_hash_table_insert(pages->by_number, (void *)number, page);
    }
    pages->recent[number % RECENT_PAGES].number = number;
    pages->recent[number % RECENT_PAGES].page = page;
    return page;
}

static void visit_number(struct pages *pages, uint64_t number, struct span span,
                         page_visitor *visit, void *context)
{
    struct page *page = g_hash_table_lookup(pages->by_number, (void *)number);
    uint64_t start = number % ((uint64_t)1 << PAGE_NUMBER_BITS) * SPACE_PAGE;
    if (page)
        visit(context, page, span_common(span, span_at(start, SPACE_PAGE)));
}

void pages_each(struct pages *pages, const ff_image *space, struct span span, page_visitor *visit,
                void *context)
{
    span.end = MIN(span.end, FF_ALL_MEMORY);
    if (span.start >= span.end)
        return;
    uint64_t first = page_number(space, span.start), last = page_number(space, span.end - 1);
    if (last - first <= g_hash_table_size(pages->by_number)) {
        for (uint64_t number = first; number <= last; number++)
            visit_number(pages, number, span, visit, context);
        return;
    }
    guint count;
    g_autofree void **numbers = g_hash_table_get_keys_as_array(pages->by_number, &count);
    for (guint i = 0; i < count; i++)
        if (first <= (uint64_t)numbers[i] && (uint64_t)numbers[i] <= last)
            visit_number(pages, (uint64_t)numbers[i], span, visit, context);
}

struct dropping {
    struct pages *pages;
    const ff_image *space;
};

static void drop_page(void *context, struct page *page, struct span part)
{
    const struct dropping *dropping = context;
    uint64_t number = page_number(dropping->space, part.start);
    dropping->pages->recent[number % RECENT_PAGES].number = 0;
    g_hash_table_remove(dropping->pages->by_number, (void *)number);
    if (!page->is_shared)
        free_page(dropping->pages, page);
}

void pages_drop(struct pages *pages, const ff_image *space, struct span span)
{
    if (pages_matter(pages, space))
        pages_each(pages, space, span, drop_page, &(struct dropping){pages, space});
}

void pages_follow(struct pages *pages, const ff_batch *batch)
{
    const ff_event *event = batch->event;
    const ff_thread *thread = batch->thread;
    const ff_image *space = image_space(thread->image);
    struct space_use *use = &pages->uses[space->index];
    if (event->type == FF_EVENT_THREAD_START) {
        use->matters |= thread->tid != thread->image->pid;
    } else if (event->type == FF_EVENT_SPAWN) {
        use->matters |= (event->spawn.clone_flags & CLONE_THREAD) != 0;
    } else if (event->type == FF_EVENT_THREAD_END && --use->unended_threads == 0) {
        pages_drop(pages, space, SPAN_OF_ALL);
    } else if (event->type == FF_EVENT_MAP && event->map.content != FF_MAP_OBJECT_CHANGED) {
        pages_drop(pages, space, span_at(event->map.address, event->map.size));
    }
}
