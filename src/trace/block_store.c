/* block_store.c: find blocks and their links, loading each record when it is first needed. */
#include "trace/block.h"
#include "trace/bytes.h"
#include "trace/stride.h"

#include <inttypes.h>

#define MIN_DESCRIPTION_SIZE 9 /* as a string */

static struct list *code_holding(const ff_trace *trace, uint32_t id)
{
    struct list *lists = BUFFER_ITEMS(trace->code, struct list);
    size_t low = 0, high = BUFFER_COUNT(trace->code, struct list) - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (lists[middle].first + lists[middle].count <= id)
            low = middle + 1;
        else
            high = middle;
    }
    return &lists[low];
}

static ff_status index_code(ff_trace *trace, struct list *list, const struct buffer *plain,
                            ff_error *error)
{
    if (list->count > plain->size / MIN_DESCRIPTION_SIZE)
        return trace_corrupt(trace, error, "too many blocks", list->body.offset);
    const uint8_t **items = trace_allocate(trace, list->count * sizeof *items + plain->size);
    if (!items)
        return trace_out_of_memory(error);
    struct parser parser =
        parser_over(memcpy(items + list->count, plain->data, plain->size), plain->size);
    for (uint32_t i = 0; i < list->count && !parser.bad; i++) {
        items[i] = parser.next;
        get_string(&parser, NULL);
    }
    if (parser.bad)
        return trace_corrupt(trace, error, "malformed code", list->body.offset);
    list->items = items;
    list->end = parser.end;
    return FF_OK;
}

ff_status block_load_code(ff_trace *trace, struct list *code, ff_error *error)
{
    if (code->items)
        return FF_OK;
    struct buffer plain = {0};
    ff_status status = trace_load_body(trace, code->body, &plain, error);
    if (status == FF_OK && code->is_damaged)
        status =
            trace_corrupt(trace, error, "the file changed while it was open", code->body.offset);
    if (status == FF_OK)
        status = index_code(trace, code, &plain, error);
    buffer_free(&plain);
    return status;
}

static struct parser description_of(const struct list *code, uint32_t id)
{
    struct parser item = {.next = code->items[id - code->first], .end = code->end};
    size_t size;
    const char *description = get_string(&item, &size);
    return parser_over(description, size);
}

struct mapping *block_stored_mapping(const ff_trace *trace, const struct list *code, uint32_t id)
{
    struct parser description = description_of(code, id);
    get_number(&description);
    uint32_t number = get_below(&description, BUFFER_COUNT(trace->mappings, void *) + 1);
    return number ? BUFFER_ITEMS(trace->mappings, struct mapping *)[number - 1] : NULL;
}

static ff_status load_locked(ff_trace *trace, uint32_t id, ff_error *error)
{
    struct list *list = code_holding(trace, id);
    ff_status status = block_load_code(trace, list, error);
    if (!list->items)
        return status;
    struct block *block;
    status = block_compile(trace, id, description_of(list, id), &block);
    if (status == FF_ERR_NOMEM)
        return trace_out_of_memory(error);
    if (status != FF_OK)
        return trace_corrupt(trace, error, "malformed block", list->body.offset);
    __atomic_store_n(&trace->blocks[id], block, __ATOMIC_RELEASE);
    return FF_OK;
}

ff_status block_load(ff_trace *trace, uint32_t id, const struct block **block, ff_error *error)
{
    if (id >= trace->block_count)
        return FAIL(error, FF_ERR_CORRUPT, "%s: there is no block %" PRIu32, trace->path, id);
    if ((*block = __atomic_load_n(&trace->blocks[id], __ATOMIC_ACQUIRE)))
        return FF_OK;
    pthread_mutex_lock(&trace->lock);
    ff_status status = trace->blocks[id] ? FF_OK : load_locked(trace, id, error);
    *block = trace->blocks[id];
    pthread_mutex_unlock(&trace->lock);
    return status;
}

static ff_status parse_links(ff_trace *trace, const struct list *list, const struct buffer *plain,
                             uint32_t *first_links, ff_error *error)
{
    struct parser parser = parser_over(plain->data, plain->size);
    uint32_t target = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        target += (uint32_t)get_signed(&parser);
        uint32_t source = target + (uint32_t)get_signed(&parser);
        struct link link = {.target = target, .after = get_byte(&parser)};
        if (parser.bad || source >= trace->block_count)
            return trace_corrupt(trace, error, "malformed link", list->body.offset);
        link.next = first_links[source];
        if (!buffer_append(&trace->links, &link, sizeof link))
            return trace_out_of_memory(error);
        first_links[source] = BUFFER_COUNT(trace->links, struct link);
    }
    return FF_OK;
}

ff_status block_add_links(ff_trace *trace, const struct list *list, uint32_t *first_links,
                          ff_error *error)
{
    struct buffer plain = {0};
    ff_status status = trace_load_body(trace, list->body, &plain, error);
    if (status == FF_OK)
        status = parse_links(trace, list, &plain, first_links, error);
    buffer_free(&plain);
    return status;
}

static ff_status load_links_locked(ff_trace *trace, ff_error *error)
{
    uint32_t *first_links = trace_allocate(trace, trace->block_count * sizeof *first_links);
    if (!first_links)
        return trace_out_of_memory(error);
    const struct list *lists = BUFFER_ITEMS(trace->link_lists, struct list);
    ff_status status = FF_OK;
    trace->links.size = 0;
    for (size_t i = 0; status == FF_OK && i < BUFFER_COUNT(trace->link_lists, struct list); i++)
        status = block_add_links(trace, &lists[i], first_links, error);
    if (status == FF_OK)
        __atomic_store_n(&trace->first_links, first_links, __ATOMIC_RELEASE);
    return status;
}

ff_status block_load_links(ff_trace *trace, ff_error *error)
{
    if (__atomic_load_n(&trace->first_links, __ATOMIC_ACQUIRE))
        return FF_OK;
    pthread_mutex_lock(&trace->lock);
    ff_status status = trace->first_links ? FF_OK : load_links_locked(trace, error);
    pthread_mutex_unlock(&trace->lock);
    return status;
}

static void remember_link(const ff_trace *trace, struct block *from, unsigned count,
                          const struct block *to)
{
    __atomic_store_n(&from->stops[count].next, to, __ATOMIC_RELEASE);
    if (trace->summary.level != FF_LEVEL_FULL)
        __atomic_store_n(&block_stride(from, count)->next, to, __ATOMIC_RELEASE);
}

ff_status block_follow(ff_trace *trace, const struct block *from, unsigned count,
                       const struct block **block, ff_error *error)
{
    ff_status status = block_load_links(trace, error);
    if (status != FF_OK)
        return status;
    const struct link *links = BUFFER_ITEMS(trace->links, struct link);
    for (uint32_t i = trace->first_links[from->public.id]; i; i = links[i - 1].next) {
        if (links[i - 1].after != count)
            continue;
        status = block_load(trace, links[i - 1].target, block, error);
        if (status == FF_OK)
            remember_link(trace, trace->blocks[from->public.id], count, *block);
        return status;
    }
    return FAIL(error, FF_ERR_CORRUPT, "%s: block %" PRIu32 " has no link after %u", trace->path,
                from->public.id, count);
}
