/* decoder.c: load a chunk's streams and read its events. */
#include "trace/decoder.h"

#include "trace/words.h"

#include <stdlib.h>

/* A run reads all its words before the decoder checks for the stream's end. */
#define STREAM_PADDING ((size_t)(BLOCK_MAX_WORDS + 1) * WORD_MAX_SIZE)

struct decoder *decoder_new(ff_trace *trace, ZSTD_DCtx *decompressor)
{
    struct decoder *decoder =
        calloc(1, sizeof *decoder + trace->place_count * sizeof(struct placement));
    if (decoder) {
        decoder->trace = trace;
        decoder->decompressor = decompressor;
    }
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    buffer_free(&decoder->stored);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&decoder->streams[stream]);
    free(decoder);
}

ff_status decoder_corrupt(const struct decoder *decoder, const char *what, ff_error *error)
{
    return trace_corrupt(decoder->trace, error, what, decoder->chunk->body.offset);
}

static ff_status load_stream(struct decoder *decoder, const struct chunk *chunk, enum stream stream,
                             ff_error *error)
{
    size_t offset = 0;
    for (enum stream before = 0; before < stream; before++)
        offset += chunk->stream_sizes[before];
    return trace_decompress(decoder->trace, decoder->decompressor, decoder->stored.data + offset,
                            chunk->stream_sizes[stream], STREAM_PADDING, chunk->body.offset,
                            &decoder->streams[stream], error);
}

static ff_status find_next_event(struct decoder *decoder, ff_error *error)
{
    struct parser *events = &decoder->events;
    decoder->before_event =
        parser_has_more(events) ? get_below(events, decoder->left + 1) : decoder->left;
    return events->bad ? decoder_corrupt(decoder, "malformed event", error) : FF_OK;
}

ff_status decoder_start(struct decoder *decoder, const struct chunk *chunk, ff_error *error)
{
    if (chunk->is_interleaved)
        return trace_corrupt(decoder->trace, error, "two chunks of one thread overlap",
                             chunk->body.offset);
    if (decoder->chunk != chunk) {
        decoder->chunk = NULL;
        decoder->has_runs_loaded = false;
        ff_status status = trace_read_body(decoder->trace, chunk->body, &decoder->stored, error);
        if (status == FF_OK)
            status = load_stream(decoder, chunk, STREAM_EVENTS, error);
        if (status != FF_OK)
            return status;
        decoder->chunk = chunk;
        decoder->has_moved_code =
            placements_find(decoder->trace, chunk->thread->image, decoder->placements);
    }
    const struct buffer *events = &decoder->streams[STREAM_EVENTS];
    decoder->events = parser_over(events->data, events->size);
    decoder->slices_begun = 0;
    decoder->left = chunk->counts.instructions;
    decoder->time = 0;
    decoder->has_started_runs = false;
    memset(decoder->values, 0, VALUE_REGISTERS_END * sizeof *decoder->values);
    return find_next_event(decoder, error);
}

ff_status decoder_start_runs(struct decoder *decoder, ff_error *error)
{
    for (enum stream stream = STREAM_PATHS; stream < STREAM_COUNT; stream++) {
        ff_status status =
            decoder->has_runs_loaded ? FF_OK : load_stream(decoder, decoder->chunk, stream, error);
        if (status != FF_OK)
            return status;
    }
    /* A fresh table stays untouched, which matters with a decoder for each of 1,000 threads. */
    size_t slots = __atomic_load_n(&decoder->trace->slots_used, __ATOMIC_RELAXED);
    if (decoder->word)
        memset(decoder->last_words, 0, slots * sizeof *decoder->last_words);
    decoder->has_runs_loaded = decoder->has_started_runs = true;
    decoder->path = decoder->streams[STREAM_PATHS].data;
    decoder->word = decoder->streams[STREAM_WORDS].data;
    decoder->next = decoder->previous = NULL;
    return FF_OK;
}

static void apply_state(struct decoder *decoder, const ff_event *state)
{
    if (state->data_size == REGISTER_FILE_SIZE)
        memcpy(decoder->values + VALUE_GENERAL, state->data, REGISTER_FILE_SIZE);
    decoder->values[VALUE_STACK] = state->fields[0];
    decoder->values[VALUE_FS] = state->fields[1];
    decoder->values[VALUE_GS] = state->fields[2];
}

static bool next_slice_starts_here(const struct decoder *decoder)
{
    const struct chunk *chunk = decoder->chunk;
    const uint64_t *starts = BUFFER_ITEMS(decoder->trace->slice_starts, uint64_t);
    return decoder->slices_begun < chunk->slice_count &&
           starts[chunk->first_slice + decoder->slices_begun] ==
               chunk->counts.instructions - decoder->left;
}

ff_status decoder_event(struct decoder *decoder, ff_event *event, ff_error *error)
{
    struct parser *events = &decoder->events;
    unsigned type = get_below(events, INPUT_END);
    events->bad |= type > EVENT_ACCESSES && type < INPUT_FIRST;
    *event = (ff_event){.type = type};
    if (type < EVENT_SLICE) {
        events->bad |= type > FF_EVENT_MEMORY;
        event->time = decoder->time += (uint64_t)get_signed(events);
        event->cpu = (uint32_t)get_number(events);
    }
    unsigned field_count = get_below(events, EVENT_MAX_FIELDS + 1);
    for (unsigned i = 0; i < field_count; i++)
        event->fields[i] = (uint64_t)get_signed(events);
    event->data = (const uint8_t *)get_string(events, &event->data_size);
    if (type == FF_EVENT_MEMORY && event->data_size)
        event->memory.size = event->data_size;

    if (!events->bad &&
        (type == EVENT_SLICE ? !next_slice_starts_here(decoder) : !decoder->slices_begun))
        return decoder_corrupt(decoder, "slices that disagree with the chunk's head", error);
    decoder->slices_begun += type == EVENT_SLICE;
    if (type == EVENT_STATE)
        apply_state(decoder, event);
    return find_next_event(decoder, error);
}
