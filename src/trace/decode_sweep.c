/* decode_sweep.c: decode many ordinary runs at once. Reading spends its time here.
 *
 * A loop over the few words or accesses of one run ends at a point that the processor cannot
 * guess. So the walk along the path only lists that work, with wide stores that may write too
 * much, and one long loop then does each kind of it for all the runs. */
#include "trace/decoder.h"
#include "trace/raw.h"
#include "trace/stride.h"
#include "trace/vector.h"
#include "trace/words.h"

#define RARELY(condition) __builtin_expect(!!(condition), 0)

typedef uint64_t value_pair __attribute__((vector_size(2 * sizeof(uint64_t))));
typedef uint64_t access_pair __attribute__((vector_size(2 * sizeof(ff_access))));
typedef uint32_t word_group __attribute__((vector_size(STRIDE_MAX_WORDS * sizeof(uint32_t))));

struct sweep {
    size_t word_count, term_count;
    uint32_t words[BATCH_RUNS * STRIDE_MAX_WORDS]; /* a slot, and above it a place in `frames` */
    struct term terms[BATCH_ACCESSES + STRIDE_MAX_SITES];
    uint64_t frames[BATCH_RUNS * (FRAME_WORDS + STRIDE_MAX_WORDS)];
};

/* Where the next run's work goes. */
struct listing {
    word_group frame_lanes; /* the frame's place, in the upper half of each lane */
    value_pair constants;   /* up to FRAME_STACK */
    uint64_t *frame;
    uint32_t *word;
    ff_access *access;
};

SPECIALISED void list_words(struct listing *at, const struct stride *stride)
{
    const word_group steps = (word_group){0, 1, 2, 3, 4, 5, 6, 7} * 0x10001 + (FRAME_WORDS << 16);
    uint32_t slot_and_words;
    memcpy(&slot_and_words, (const char *)stride + offsetof(struct stride, first_slot), 4);
    word_group lanes = (word_group){0} + slot_and_words;
    word_group listed = (lanes & 0xffff) + steps + at->frame_lanes;
    size_t count = stride->words;
    memcpy(at->word, &listed, sizeof listed);
    at->frame_lanes += (lanes & 0xff0000) + (FRAME_WORDS << 16);
    at->frame += FRAME_WORDS + count;
    at->word += count;
}

SPECIALISED void copy_group(const struct listing *at, const ff_access *templates, size_t first)
{
    access_pair base = (access_pair)(at->frame_lanes & (word_group){0, -1, 0, 0, 0, -1, 0, 0});
#pragma GCC unroll 4
    for (size_t i = 0; i < TEMPLATE_GROUP; i += 2) {
        access_pair pair;
        memcpy(&pair, templates + first + i, sizeof pair);
        pair += base;
        memcpy(at->access + first + i, &pair, sizeof pair);
    }
}

SPECIALISED void list_terms(struct sweep *sweep, const struct term *terms, size_t count,
                            size_t first_access, size_t frame)
{
    struct term *listed = sweep->terms + sweep->term_count;
    sweep->term_count += count;
    for (size_t i = 0; i < count; i++)
        listed[i] =
            (struct term){terms[i].site + first_access, terms[i].index + frame, terms[i].scale};
}

SPECIALISED void list_accesses(struct listing *at, const ff_access *templates, size_t count,
                               uint64_t stack_pointer, uint64_t shift)
{
    memcpy(at->frame, &at->constants, sizeof at->constants);
    at->frame[FRAME_STACK] = stack_pointer;
    at->frame[FRAME_SHIFT] = shift;
    copy_group(at, templates, 0);
    for (size_t done = TEMPLATE_GROUP; RARELY(done < count); done += TEMPLATE_GROUP)
        copy_group(at, templates, done);
    at->access += count;
}

/* Returns NULL unless the next run is ordinary and its block is known. Moves `path` to its count.
 */
SPECIALISED const struct stride *find_stride(const ff_trace *trace, const uint8_t **path,
                                             const struct block **block, size_t *count)
{
    if ((*count = **path) & PATH_IS_ID) {
        uint32_t id = take_block_id(path);
        if (RARELY(id >= trace->block_count))
            return NULL;
        *block = __atomic_load_n(&trace->blocks[id], __ATOMIC_ACQUIRE);
        *count = **path;
    }
    if (RARELY(!*block || (uint32_t)*count - 1 >= (*block)->public.count))
        return NULL;
    const struct stride *stride = block_stride(*block, *count);
    return RARELY(!stride->is_ordinary) ? NULL : stride;
}

SPECIALISED void put_run(ff_run *run, const struct block *block, uint64_t stack_pointer,
                         uint64_t count, uint64_t accesses)
{
    uint64_t tail = count << 16 | accesses << 32; /* one store in place of three */
    run->block = &block->public;
    run->stack_pointer = stack_pointer;
    memcpy((char *)run + offsetof(ff_run, first), &tail, sizeof tail);
}

/* Adds the runs, and their accesses as templates. Returns how many instructions it took. */
SPECIALISED uint64_t walk_path(struct decoder *decoder, uint64_t limit, struct output *output,
                               struct sweep *sweep, bool with_accesses)
{
    const uint8_t *path = decoder->path;
    const struct block *block = decoder->next;
    ff_run *run = output->runs + output->run_count;
    uint64_t stack_pointer = decoder->values[VALUE_STACK], left = limit;
    struct listing at = {.constants = {0, decoder->values[VALUE_FS]},
                         .frame = sweep->frames,
                         .word = sweep->words,
                         .access = output->accesses + output->access_count};

    while (run < output->runs + BATCH_RUNS && at.access < output->accesses + BATCH_ACCESSES) {
        const uint8_t *after = path;
        size_t count;
        const struct stride *stride = find_stride(decoder->trace, &after, &block, &count);
        if (RARELY(!stride || count > left))
            break;
        path = after + 1;
        left -= count;
        size_t sites = with_accesses ? stride->sites : 0;
        if (with_accesses && RARELY(stride->terms))
            list_terms(sweep, block->terms, stride->terms, at.access - output->accesses,
                       at.frame - sweep->frames);
        if (with_accesses)
            list_accesses(&at, block_templates(block), sites, stack_pointer,
                          decoder->placements[block->place].shift);
        list_words(&at, stride);
        stack_pointer += (uint64_t)stride->stack_offset;
        put_run(run++, block, stack_pointer, count, sites);
        block = __atomic_load_n(&stride->next, __ATOMIC_ACQUIRE);
    }

    sweep->word_count = (size_t)(at.word - sweep->words);
    if (left == limit)
        return 0;
    decoder->path = path;
    decoder->next = block;
    decoder->previous = (const struct block *)run[-1].block;
    decoder->previous_count = run[-1].count;
    decoder->values[VALUE_STACK] = stack_pointer;
    output->run_count = (size_t)(run - output->runs);
    output->access_count = (size_t)(at.access - output->accesses);
    return limit - left;
}

/* Returns false if the stream ends first. The bits above ADDRESS_MASK are left to the users. */
SPECIALISED bool read_words(struct decoder *decoder, struct sweep *sweep)
{
    const struct buffer *stream = &decoder->streams[STREAM_WORDS];
    const uint8_t *word = decoder->word, *end = stream->data + stream->size;
    for (size_t i = 0, count = sweep->word_count; i < count && word <= end; i++) {
        uint32_t listed = sweep->words[i];
        sweep->frames[listed >> 16] = decoder->last_words[(uint16_t)listed] +=
            (uint64_t)word_get(&word, false);
    }
    decoder->word = word;
    return word <= end;
}

SPECIALISED void finish_addresses(struct output *output, size_t first, const struct sweep *sweep)
{
    ff_access *accesses = output->accesses;
#pragma GCC unroll 4
    for (ff_access *at = accesses + first, *end = accesses + output->access_count; at < end; at++)
        at->address =
            (at->address + sweep->frames[at->address >> TEMPLATE_BASE_SHIFT]) & ADDRESS_MASK;
    for (size_t i = 0, count = sweep->term_count; i < count; i++) {
        const struct term *term = &sweep->terms[i];
        uint64_t *address = &accesses[term->site].address;
        *address = (*address + sweep->frames[term->index] * (uint64_t)term->scale) & ADDRESS_MASK;
    }
}

SPECIALISED uint64_t sweep_runs(struct decoder *decoder, uint64_t limit, struct output *output,
                                bool with_accesses)
{
    struct sweep sweep; /* too large to clear */
    sweep.term_count = 0;
    size_t first_access = output->access_count;
    uint64_t taken = with_accesses ? walk_path(decoder, limit, output, &sweep, true)
                                   : walk_path(decoder, limit, output, &sweep, false);
    if (read_words(decoder, &sweep))
        finish_addresses(output, first_access, &sweep);
    return taken;
}

FOR_VECTOR_CPU static uint64_t sweep_on_vector_cpu(struct decoder *decoder, uint64_t limit,
                                                   struct output *output, bool with_accesses)
{
    return sweep_runs(decoder, limit, output, with_accesses);
}

static uint64_t sweep_portably(struct decoder *decoder, uint64_t limit, struct output *output,
                               bool with_accesses)
{
    return sweep_runs(decoder, limit, output, with_accesses);
}

uint64_t decoder_sweep(struct decoder *decoder, uint64_t limit, struct output *output,
                       bool with_accesses)
{
    return (is_vector_cpu() ? sweep_on_vector_cpu : sweep_portably)(decoder, limit, output,
                                                                    with_accesses);
}
