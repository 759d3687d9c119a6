#include "trace/recording/recording.h"

#include "trace/trace.h"

const struct recording *trace_recording(const ff_trace *trace)
{
    return &trace->recording;
}

bool trace_is_all_replayed(const ff_trace *trace)
{
    return trace->summary.is_replay && !trace->fallbacks.size &&
           !trace_needs_replay_to_count(trace);
}

uint64_t trace_logged_instructions(const ff_trace *trace)
{
    return trace_position_of_order(trace, UINT64_MAX);
}

const ff_image *trace_space_of(const ff_image *image)
{
    return &((const struct image *)image)->space->public;
}

const ff_mapping *trace_original_of(const ff_mapping *mapping)
{
    return &((const struct mapping *)mapping)->original->public;
}

uint64_t trace_fallback_order(const ff_image *space)
{
    const struct image *image = (const struct image *)space;
    return image->fallback ? image->fallback->order : UINT64_MAX;
}

bool trace_chunk_fell_back(const struct chunk *chunk)
{
    return chunk->first_order >= trace_fallback_order(trace_space_of(chunk->thread->image));
}

const ff_fallback *ff_trace_fallback(const ff_trace *trace, uint32_t index)
{
    return index < BUFFER_COUNT(trace->fallbacks, void *)
               ? &BUFFER_ITEMS(trace->fallbacks, struct fallback *)[index]->public
               : NULL;
}

void trace_place_fallbacks(ff_trace *trace)
{
    for (size_t i = 0; i < BUFFER_COUNT(trace->fallbacks, void *); i++) {
        struct fallback *fallback = BUFFER_ITEMS(trace->fallbacks, struct fallback *)[i];
        fallback->public.position = trace_position_of_order(trace, fallback->order);
    }
}

/* Chunks come in the order of their records, so `next` moves along with the file. */
static bool is_taken_over(const ff_trace *trace, uint32_t type, size_t *next,
                          uint64_t *instructions)
{
    *instructions = 0;
    if (type == RECORD_CHUNK) {
        const struct chunk *chunk = &BUFFER_ITEMS(trace->chunks, struct chunk)[(*next)++];
        *instructions = chunk->counts.instructions;
        return trace_chunk_fell_back(chunk);
    }
    if (type == RECORD_CODE || type == RECORD_LINKS)
        return trace->fallbacks.size > 0;
    return trace_is_table_record(type);
}

ff_status trace_copy_stored_records(ff_trace *trace, uint32_t *blocks,
                                    void (*take)(void *context, const struct buffer *record,
                                                 uint64_t instructions),
                                    void *context, ff_error *error)
{
    struct buffer record = {0};
    ff_status status = FF_OK;
    size_t next_chunk = 0;
    *blocks = trace->fallbacks.size ? trace->block_count : 0;
    for (uint64_t offset = sizeof(struct file_header), instructions;
         status == FF_OK && offset < trace->whole_size; offset += record.size) {
        struct record_header header;
        status = trace_read_at(trace, &header, sizeof header, offset, error);
        size_t size = sizeof header + (size_t)header.head_size + header.body_size;
        if (status == FF_OK && (size > trace->whole_size - offset ||
                                (header.type == RECORD_CHUNK &&
                                 next_chunk == BUFFER_COUNT(trace->chunks, struct chunk))))
            status = trace_corrupt(trace, error, "the file changed while it was open", offset);
        bool is_taken =
            status == FF_OK && is_taken_over(trace, header.type, &next_chunk, &instructions);
        record.size = 0;
        if (is_taken)
            status = buffer_reserve(&record, size)
                         ? trace_read_at(trace, record.data, size, offset, error)
                         : trace_out_of_memory(error);
        record.size = size;
        if (is_taken && status == FF_OK)
            take(context, &record, instructions);
    }
    buffer_free(&record);
    return status;
}
