/* catalog.c: parse record heads into the trace's tables, and hand those out. */
#include "trace/bytes.h"
#include "trace/trace.h"

#define LIMIT_AUXV 256
#define LIMIT_INSTRUCTIONS (1ULL << 62)
#define FREE_LIST_ITEMS (1 << 24)

static void *item_at(const struct buffer *table, uint64_t index)
{
    return index < BUFFER_COUNT(*table, void *) ? BUFFER_ITEMS(*table, void *)[index] : NULL;
}

static void *last_item(const struct buffer *table)
{
    return item_at(table, BUFFER_COUNT(*table, void *) - 1);
}

static void *get_reference(struct parser *head, const struct buffer *table)
{
    void *item = item_at(table, get_number(head));
    head->bad |= !item;
    return item;
}

/* Copies `item`, whose first field is its index, to the end of the table. */
static ff_status add_item(ff_trace *trace, struct buffer *table, const struct parser *head,
                          const void *item, size_t size)
{
    if (head->bad)
        return FF_ERR_CORRUPT;
    uint32_t *copy = trace_allocate(trace, size);
    if (!copy)
        return FF_ERR_NOMEM;
    memcpy(copy, item, size);
    *copy = BUFFER_COUNT(*table, void *);
    return buffer_append(table, &copy, sizeof copy) ? FF_OK : FF_ERR_NOMEM;
}

static const char *get_name(struct parser *head)
{
    const char *name = get_string(head, NULL);
    return name[0] ? name : NULL;
}

static void get_recording(struct parser *head, struct recording *recording)
{
    recording->inputs = get_below(head, INPUTS_BESIDE_RUNS + 1);
    recording->cpu.signature = (uint32_t)get_number(head);
    for (enum cpu_word word = 0; word < CPU_WORDS; word++)
        recording->cpu.features[word] = (uint32_t)get_number(head);
    recording->region.function = get_name(head);
    recording->region.module = get_name(head);
    recording->region.skip = get_number(head);
    recording->region.length = get_number(head);
    recording->region.marks = get_below(head, MARKS_IGNORE + 1);
}

static ff_status add_start(ff_trace *trace, struct parser *head, struct body body)
{
    (void)body;
    ff_summary *summary = &trace->summary;
    summary->level = get_below(head, FF_LEVEL_FULL + 1);
    summary->start_time = get_number(head);
    summary->host = get_string(head, NULL);
    summary->region = get_string(head, NULL);
    if (parser_has_more(head))
        get_recording(head, &trace->recording);
    summary->has_chaos = parser_has_more(head);
    summary->chaos_seed = summary->has_chaos ? get_number(head) : 0;
    head->bad |= trace->recording.inputs && summary->level != FF_LEVEL_FULL;
    summary->is_replay = trace->recording.inputs == INPUTS_ALONE;
    trace->started = true;
    return FF_OK;
}

static ff_status add_end(ff_trace *trace, struct parser *head, struct body body)
{
    (void)body;
    trace->summary.duration = get_number(head);
    trace->summary.dropped_instructions = get_number(head);
    trace->summary.incomplete = get_string(head, NULL);
    trace->marks_matter = parser_has_more(head) && get_number(head);
    trace->ended = true;
    return FF_OK;
}

static void join_address_space(struct image *image)
{
    const struct image *parent = (const struct image *)image->public.parent;
    image->space = image->public.origin == FF_IMAGE_VFORK ? parent->space : image;
    image->forked_from = image->public.origin == FF_IMAGE_FORK ? parent->space : NULL;
}

static ff_status add_image(ff_trace *trace, struct parser *head, struct body body)
{
    (void)body;
    ff_image image = {.origin = get_below(head, FF_IMAGE_EXEC + 1)};
    if (image.origin != FF_IMAGE_FIRST)
        image.parent = get_reference(head, &trace->images);
    image.pid = (int32_t)get_number(head);
    image.ppid = (int32_t)get_number(head);
    image.time = get_number(head);
    image.path = get_string(head, NULL);
    image.name = get_string(head, NULL);
    image.arguments = get_string(head, &image.arguments_size);
    image.untraced = get_string(head, NULL);
    image.auxv_count = get_below(head, LIMIT_AUXV);
    uint64_t *auxv = trace_allocate(trace, image.auxv_count * 2 * sizeof *auxv);
    if (!auxv)
        return FF_ERR_NOMEM;
    for (size_t i = 0; i < image.auxv_count * 2; i++)
        auxv[i] = get_number(head);
    image.auxv = auxv;
    trace->summary.processes += !head->bad && image.origin != FF_IMAGE_EXEC;
    ff_status status = add_item(trace, &trace->images, head, &(struct image){.public = image},
                                sizeof(struct image));
    if (status == FF_OK)
        join_address_space(last_item(&trace->images));
    return status;
}

static ff_status add_thread(ff_trace *trace, struct parser *head, struct body body)
{
    (void)body;
    ff_thread thread = {.image = get_reference(head, &trace->images)};
    thread.tid = (int32_t)get_number(head);
    if (head->bad || !thread.image)
        return FF_ERR_CORRUPT;
    trace->summary.threads +=
        thread.image->origin != FF_IMAGE_EXEC || thread.tid != thread.image->pid;
    return add_item(trace, &trace->threads, head, &thread, sizeof thread);
}

static ff_status add_exit(ff_trace *trace, struct parser *head, struct body body)
{
    (void)body;
    ff_image *image = get_reference(head, &trace->images);
    if (!image)
        return FF_ERR_CORRUPT;
    image->ended = true;
    image->wait_status = (int32_t)get_number(head);
    return FF_OK;
}

static ff_status add_module(ff_trace *trace, struct parser *head, struct body body)
{
    struct module module = {.body = body, .public.path = get_string(head, NULL)};
    module.public.build_id = (const uint8_t *)get_string(head, &module.public.build_id_size);
    module.symbol_count = get_below(head, LIMIT_BODY_SIZE);
    if (trace->summary.format_version > 1)
        module.public.content_hash = get_number(head);
    return add_item(trace, &trace->modules, head, &module, sizeof module);
}

static ff_status add_any_mapping(ff_trace *trace, struct parser *head, const struct mapping *parsed)
{
    ff_status status = add_item(trace, &trace->mappings, head, parsed, sizeof *parsed);
    if (status != FF_OK)
        return status;
    struct mapping *mapping = last_item(&trace->mappings);
    if (!mapping->original)
        mapping->original = mapping;
    else if (!mapping->original->place)
        mapping->original->place = trace->place_count++;
    struct image *space = ((const struct image *)mapping->public.image)->space;
    *(space->last_mapping ? &space->last_mapping->next : &space->first_mapping) = mapping;
    space->last_mapping = mapping;
    return FF_OK;
}

static ff_status add_mapping(ff_trace *trace, struct parser *head, struct body body)
{
    (void)body;
    ff_mapping mapping = {.image = get_reference(head, &trace->images)};
    mapping.module = get_reference(head, &trace->modules);
    mapping.start = get_number(head);
    mapping.end = get_number(head);
    mapping.file_offset = get_number(head);
    mapping.bias = get_number(head);
    return add_any_mapping(trace, head, &(struct mapping){.public = mapping});
}

static ff_status add_repeat(ff_trace *trace, struct parser *head, struct body body)
{
    (void)body;
    const ff_image *image = get_reference(head, &trace->images);
    struct mapping *original = get_reference(head, &trace->mappings);
    if (!original || original != original->original)
        return FF_ERR_CORRUPT;
    struct mapping repeat = {.public = original->public, .original = original};
    uint64_t shift = get_number(head) - original->public.start;
    repeat.public.image = image;
    repeat.public.start += shift;
    repeat.public.end += shift;
    repeat.public.bias += shift;
    return add_any_mapping(trace, head, &repeat);
}

static ff_status add_kept(ff_trace *trace, struct parser *head, struct body body)
{
    struct kept_piece piece = {.body = body, .id = get_number(head)};
    piece.file_size = get_below(head, LIMIT_INSTRUCTIONS);
    piece.piece = get_below(head, (piece.file_size + KEPT_PIECE_SIZE - 1) / KEPT_PIECE_SIZE);
    piece.path = get_string(head, NULL);
    if (head->bad)
        return FF_ERR_CORRUPT;
    trace->summary.kept_size += body.size;
    return buffer_append(&trace->kept_pieces, &piece, sizeof piece) ? FF_OK : FF_ERR_NOMEM;
}

static ff_status add_fallback(ff_trace *trace, struct parser *head, struct body body)
{
    (void)body;
    const struct image *image = get_reference(head, &trace->images);
    struct fallback *fallback = trace_allocate(trace, sizeof *fallback);
    if (!fallback)
        return FF_ERR_NOMEM;
    fallback->order = get_number(head);
    fallback->public.reason = get_string(head, NULL);
    if (head->bad || !image || image->space->fallback)
        return FF_ERR_CORRUPT;
    fallback->public.image = &image->public;
    image->space->fallback = fallback;
    return buffer_append(&trace->fallbacks, &fallback, sizeof fallback) ? FF_OK : FF_ERR_NOMEM;
}

/* Blocks and links size tables, so a small file may not claim very many. The allowance is for code
 * that is translated again and again, whose descriptions compress to almost nothing. */
static uint32_t get_list_count(struct parser *head, struct body body, uint32_t so_far)
{
    uint64_t most = FREE_LIST_ITEMS + (body.offset + body.size) * 8;
    return get_below(head, (most < LIMIT_BLOCKS ? most : LIMIT_BLOCKS) - so_far);
}

static ff_status add_code(ff_trace *trace, struct parser *head, struct body body)
{
    struct list list = {.body = body, .first = trace->block_count};
    list.count = get_list_count(head, body, trace->block_count);
    if (head->bad)
        return FF_ERR_CORRUPT;
    if (!buffer_append(&trace->code, &list, sizeof list))
        return FF_ERR_NOMEM;
    trace->block_count += list.count;
    return FF_OK;
}

static ff_status add_links(ff_trace *trace, struct parser *head, struct body body)
{
    struct list list = {.body = body, .count = get_list_count(head, body, trace->link_count)};
    trace->link_count += list.count;
    return buffer_append(&trace->link_lists, &list, sizeof list) ? FF_OK : FF_ERR_NOMEM;
}

static ff_status add_slices(ff_trace *trace, struct parser *head, struct chunk *chunk)
{
    struct slice slice = {.chunk = BUFFER_COUNT(trace->chunks, struct chunk)};
    uint64_t room = LIMIT_INSTRUCTIONS - trace->summary.instructions;
    chunk->first_slice = BUFFER_COUNT(trace->slice_starts, uint64_t);
    do {
        uint64_t step = get_number(head), start = chunk->counts.instructions;
        head->bad |= __builtin_add_overflow(slice.order, step, &slice.order);
        slice.instructions = get_below(head, room - start);
        slice.index_in_chunk = chunk->slice_count++;
        if (slice.index_in_chunk == 0)
            chunk->first_order = slice.order;
        chunk->counts.instructions += slice.instructions;
        if (!buffer_append(&trace->slices, &slice, sizeof slice) ||
            !buffer_append(&trace->slice_starts, &start, sizeof start))
            return FF_ERR_NOMEM;
    } while (parser_has_more(head));
    return head->bad ? FF_ERR_CORRUPT : FF_OK;
}

static ff_status add_chunk(ff_trace *trace, struct parser *head, struct body body)
{
    struct chunk chunk = {.body = body, .thread = get_reference(head, &trace->threads)};
    if (!chunk.thread)
        return FF_ERR_CORRUPT;
    struct counts *counts = &chunk.counts;
    counts->loads = get_number(head);
    counts->stores = get_number(head);
    counts->modifies = get_number(head);
    counts->calls = get_number(head);
    counts->syscalls = get_number(head);
    counts->signals = get_number(head);
    uint32_t left = body.size;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        left -= chunk.stream_sizes[stream] = get_below(head, left + 1);

    size_t slices_before = trace->slices.size;
    ff_status status = add_slices(trace, head, &chunk);
    if (status == FF_OK && !buffer_append(&trace->chunks, &chunk, sizeof chunk))
        status = FF_ERR_NOMEM;
    if (status != FF_OK) {
        trace->slices.size = slices_before;
        return status;
    }
    ff_summary *summary = &trace->summary;
    if (!trace->lender || !(trace->source || trace->is_excerpt || trace->lender->is_window))
        chunk.thread->instructions += counts->instructions;
    summary->chunks++;
    summary->instructions += counts->instructions;
    summary->loads += counts->loads;
    summary->stores += counts->stores;
    summary->modifies += counts->modifies;
    summary->calls += counts->calls;
    summary->syscalls += counts->syscalls;
    summary->signals += counts->signals;
    return FF_OK;
}

static const struct {
    ff_status (*add)(ff_trace *trace, struct parser *head, struct body body);
    bool has_text, has_body;
} record_types[] = {
    [RECORD_START] = {add_start, true, false},       [RECORD_IMAGE] = {add_image, true, false},
    [RECORD_THREAD] = {add_thread, false, false},    [RECORD_EXIT] = {add_exit, false, false},
    [RECORD_MODULE] = {add_module, true, true},      [RECORD_MAPPING] = {add_mapping, false, false},
    [RECORD_CODE] = {add_code, false, true},         [RECORD_LINKS] = {add_links, false, true},
    [RECORD_CHUNK] = {add_chunk, false, true},       [RECORD_END] = {add_end, true, false},
    [RECORD_REPEAT] = {add_repeat, false, false},    [RECORD_KEPT] = {add_kept, true, true},
    [RECORD_FALLBACK] = {add_fallback, true, false},
};

bool trace_is_table_record(uint32_t type)
{
    return (type >= RECORD_IMAGE && type <= RECORD_MAPPING) || type == RECORD_REPEAT;
}

ff_status trace_add_record(ff_trace *trace, const struct record_header *header, const uint8_t *head,
                           struct body body)
{
    uint32_t type = header->type;
    if (type < RECORD_START || type >= RECORD_TYPE_COUNT || trace->ended ||
        trace->started == (type == RECORD_START) || (body.size && !record_types[type].has_body))
        return FF_ERR_CORRUPT;
    if (trace->lender && trace_is_table_record(type))
        return FF_OK;
    if (record_types[type].has_text) {
        uint8_t *kept = trace_allocate(trace, header->head_size);
        if (!kept)
            return FF_ERR_NOMEM;
        head = memcpy(kept, head, header->head_size);
    }
    struct parser parser = parser_over(head, header->head_size);
    ff_status status = record_types[type].add(trace, &parser, body);
    return status == FF_OK && parser.bad ? FF_ERR_CORRUPT : status;
}

const ff_image *ff_trace_image(const ff_trace *trace, uint32_t index)
{
    return item_at(&trace->images, index);
}

const ff_thread *ff_trace_thread(const ff_trace *trace, uint32_t index)
{
    return item_at(&trace->threads, index);
}

const ff_module *ff_trace_module(const ff_trace *trace, uint32_t index)
{
    return item_at(&trace->modules, index);
}

const ff_mapping *ff_trace_mapping(const ff_trace *trace, uint32_t index)
{
    return item_at(&trace->mappings, index);
}
