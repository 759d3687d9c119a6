#include "trace/pack.h"

#include "trace/inputs.h"
#include "trace/words.h"

/* A packed event is at most twice its raw size, because each 8 raw bytes become at most 10. */
#define EVENT_GROWTH 2
#define PACK_OVERRUN 64 /* the loops write whole vectors */

struct event_packing {
    uint8_t *events, *paths;
    size_t path_entries;
    uint64_t time;
};

static bool count_event(struct packer *packer, unsigned type, const uint64_t *fields)
{
    packer->counts.syscalls += type == FF_EVENT_SYSCALL;
    packer->counts.signals += type == FF_EVENT_SIGNAL;
    if (type == EVENT_ACCESSES) {
        struct repeated_accesses repeated;
        memcpy(&repeated, fields, sizeof repeated);
        count_repeated(&packer->counts, &repeated);
    }
    if (type != EVENT_SLICE)
        return packer->slices.size > 0;
    struct packed_slice slice = {.order = fields[0]};
    return buffer_append(&packer->slices, &slice, sizeof slice);
}

/* Returns the instructions in the entries up to `end`, plus `unlogged`. */
static uint64_t pack_paths_until(struct packer *packer, const struct raw_chunk *chunk,
                                 struct event_packing *at, size_t end, uint64_t unlogged)
{
    uint64_t before = packer->counts.instructions;
    packer->counts.instructions += unlogged;
    at->paths = pack_paths(chunk->paths + at->path_entries, end - at->path_entries, at->paths,
                           &packer->counts);
    at->path_entries = end;
    uint64_t instructions = packer->counts.instructions - before;
    size_t slices = BUFFER_COUNT(packer->slices, struct packed_slice);
    if (slices)
        BUFFER_ITEMS(packer->slices, struct packed_slice)[slices - 1].instructions += instructions;
    return instructions;
}

/* Returns the event's raw size, or 0 if it is malformed. */
static size_t pack_event(struct packer *packer, const struct raw_chunk *chunk, size_t offset,
                         struct event_packing *at)
{
    struct raw_event event;
    uint64_t fields[EVENT_MAX_FIELDS] = {0};
    if (chunk->events_size - offset < sizeof event)
        return 0;
    const uint8_t *raw = chunk->events + offset;
    memcpy(&event, raw, sizeof event);
    size_t size = raw_event_size(event.field_count, event.data_size);
    if (event.field_count > EVENT_MAX_FIELDS || size > chunk->events_size - offset ||
        event.path_entries < at->path_entries || event.path_entries > chunk->path_count ||
        (offset == 0 && event.path_entries))
        return 0;
    size_t fields_size = event.field_count * sizeof *fields;
    memcpy(fields, raw + sizeof event, fields_size);

    uint64_t instructions = pack_paths_until(packer, chunk, at, event.path_entries,
                                             event.type == INPUT_CHECK ? event.time : 0);
    if (!count_event(packer, event.type, fields))
        return 0;
    uint8_t *out = put_number(put_number(at->events, instructions), event.type);
    if (event.type < EVENT_SLICE) {
        out = put_number(put_signed(out, (int64_t)(event.time - at->time)), event.cpu);
        at->time = event.time;
    }
    unsigned kept_fields =
        event.type == EVENT_SLICE ? 0 : event.field_count; /* it is in the head */
    out = put_number(out, kept_fields);
    for (unsigned i = 0; i < kept_fields; i++)
        out = put_signed(out, (int64_t)fields[i]);
    at->events = put_string(out, raw + sizeof event + fields_size, event.data_size);
    return size;
}

bool packer_pack(struct packer *packer, ff_level level, const struct raw_chunk *chunk)
{
    const size_t bounds[STREAM_COUNT] = {
        [STREAM_EVENTS] = chunk->events_size * EVENT_GROWTH,
        [STREAM_PATHS] = chunk->path_count * sizeof *chunk->paths,
        [STREAM_WORDS] = chunk->word_count * WORD_MAX_SIZE,
    };
    struct buffer *streams = packer->streams;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        streams[stream].size = 0;
        if (!buffer_reserve(&streams[stream], bounds[stream] + PACK_OVERRUN))
            return false;
    }
    packer->slices.size = 0;
    packer->counts = (struct counts){0};

    struct event_packing at = {.events = streams[STREAM_EVENTS].data,
                               .paths = streams[STREAM_PATHS].data};
    for (size_t offset = 0, size; offset < chunk->events_size; offset += size)
        if (!(size = pack_event(packer, chunk, offset, &at)))
            return false;
    pack_paths_until(packer, chunk, &at, chunk->path_count, 0);
    buffer_end_at(&streams[STREAM_EVENTS], at.events);
    buffer_end_at(&streams[STREAM_PATHS], at.paths);
    buffer_end_at(&streams[STREAM_WORDS],
                  pack_words(packer, level, chunk, streams[STREAM_WORDS].data));
    return packer->slices.size > 0;
}

void packer_release(struct packer *packer)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&packer->streams[stream]);
    buffer_free(&packer->slices);
}
