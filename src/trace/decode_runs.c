/* decode_runs.c: follow the path stream through the blocks. */
#include "trace/decoder.h"
#include "trace/raw.h"
#include "trace/vector.h"
#include "trace/words.h"

#define AFTER_SWEEP FF_MAX_BLOCK_INSTRUCTIONS /* the least that any run fits in */

enum detail { NOTHING, RUNS, ACCESSES };

SPECIALISED const uint8_t *compute_values(const struct block *block, const struct stop *stop,
                                          const uint8_t *word, uint64_t *restrict last_words,
                                          uint64_t *restrict values, bool full)
{
    const uint16_t *slots = block->slots;
    for (unsigned i = 0, count = stop->words; i < count; i++) {
        uint64_t value = last_words[slots[i]] + (uint64_t)word_get(&word, full);
        values[VALUE_WORDS + i] = last_words[slots[i]] = full ? value : value & ADDRESS_MASK;
    }
    for (unsigned i = 0, count = stop->derivations; i < count; i++) {
        const struct derivation *how = &block->derivations[i];
        uint64_t bits = formula_value(&how->formula, values) & how->mask;
        uint64_t negative = bits & how->sign ? ~0ULL : 0;
        values[VALUE_DERIVED + i] = (((bits ^ negative) & how->mask) >> how->shift) ^ negative;
    }
    return word;
}

/* Assignments read the registers as they were when the block started. */
SPECIALISED void update_registers(const struct block *block, const struct stop *stop,
                                  uint64_t *values, bool full)
{
    uint64_t stack_pointer = stop_stack_pointer(stop, values);
    if (full) {
        uint64_t assigned[BLOCK_MAX_ASSIGNMENTS];
        unsigned count = stop->assignments;
        for (unsigned i = 0; i < count; i++)
            assigned[i] = values[block->assignments[i].from];
        for (unsigned i = 0; i < count; i++)
            values[block->assignments[i].to] = assigned[i];
    }
    values[VALUE_STACK] = stack_pointer;
}

/* Takes whole, ordinary runs of known blocks, and leaves anything else to decode_slowly.
 * Returns how many instructions it took. */
SPECIALISED uint64_t decode_quickly(struct decoder *decoder, uint64_t limit, struct output *output,
                                    enum detail detail, bool full)
{
    const uint8_t *path = decoder->path, *word = decoder->word;
    const struct buffer *words = &decoder->streams[STREAM_WORDS];
    const uint8_t *words_end = words->data + words->size;
    const struct block *block = decoder->next, *previous = decoder->previous;
    struct block *const *blocks = decoder->trace->blocks;
    uint32_t block_count = decoder->trace->block_count;
    unsigned previous_count = decoder->previous_count;
    ff_run *run = output->runs + output->run_count;
    ff_access *access = output->accesses + output->access_count;
    uint64_t *values = decoder->values, left = limit;

    while (run < output->runs + BATCH_RUNS && access < output->accesses + BATCH_ACCESSES &&
           word <= words_end) {
        const uint8_t *after = path;
        if (*after & PATH_IS_ID) {
            uint32_t id = take_block_id(&after);
            block = id < block_count ? __atomic_load_n(&blocks[id], __ATOMIC_ACQUIRE) : NULL;
        }
        unsigned count = *after; /* 0 in the padding after the stream */
        if (!block || count - 1 >= block->public.count || count > left)
            break;
        const struct stop *stop = &block->stops[count];
        if (detail == ACCESSES && stop->varies)
            break;

        path = after + 1;
        left -= count;
        values[VALUE_SHIFT] = decoder->placements[block->place].shift;
        word = compute_values(block, stop, word, decoder->last_words, values, full);
        unsigned sites = detail == ACCESSES ? stop->sites : 0;
        for (const struct site *site = block->sites, *end = site + sites; site < end; site++) {
            uint64_t address = formula_value(&site->address, values);
            access->address = full ? address : address & ADDRESS_MASK;
            memcpy((char *)access++ + offsetof(ff_access, size), &site->fixed, sizeof site->fixed);
        }
        update_registers(block, stop, values, full);
        if (detail != NOTHING)
            *run++ = (ff_run){&block->public, values[VALUE_STACK], 0, count, sites};
        previous = block;
        previous_count = count;
        block = __atomic_load_n(&stop->next, __ATOMIC_ACQUIRE);
    }

    decoder->path = path;
    decoder->word = word;
    decoder->next = block;
    decoder->previous = previous;
    decoder->previous_count = previous_count;
    output->run_count = (size_t)(run - output->runs);
    output->access_count = (size_t)(access - output->accesses);
    return limit - left;
}

SPECIALISED uint64_t choose_loop(struct decoder *decoder, uint64_t limit, struct output *output,
                                 enum detail detail)
{
    bool full = decoder->trace->summary.level == FF_LEVEL_FULL;
    switch (detail) {
    case NOTHING:
        return full ? decode_quickly(decoder, limit, output, NOTHING, true)
                    : decode_quickly(decoder, limit, output, NOTHING, false);
    case RUNS:
        return full ? decode_quickly(decoder, limit, output, RUNS, true)
                    : decode_quickly(decoder, limit, output, RUNS, false);
    default:
        return full ? decode_quickly(decoder, limit, output, ACCESSES, true)
                    : decode_quickly(decoder, limit, output, ACCESSES, false);
    }
}

FOR_VECTOR_CPU static uint64_t decode_on_vector_cpu(struct decoder *decoder, uint64_t limit,
                                                    struct output *output, enum detail detail)
{
    return choose_loop(decoder, limit, output, detail);
}

static uint64_t decode_one_by_one(struct decoder *decoder, uint64_t limit, struct output *output,
                                  enum detail detail)
{
    return is_vector_cpu() ? decode_on_vector_cpu(decoder, limit, output, detail)
                           : choose_loop(decoder, limit, output, detail);
}

/* Sweeps as far as it can. What ends a sweep tends to come again soon, and a short sweep is slow,
 * so the next few runs are taken one by one. */
static uint64_t decode_quickly_as(struct decoder *decoder, uint64_t limit, struct output *output,
                                  enum detail detail)
{
    if (decoder->trace->summary.level == FF_LEVEL_FULL)
        return decode_one_by_one(decoder, limit, output, detail);
    size_t run_count = output->run_count;
    uint64_t taken = decoder_sweep(decoder, limit, output, detail == ACCESSES);
    if (detail == NOTHING)
        output->run_count = run_count;
    uint64_t left = limit - taken;
    return taken +
           decode_one_by_one(decoder, left < AFTER_SWEEP ? left : AFTER_SWEEP, output, detail);
}

static ff_status find_next_block(struct decoder *decoder, ff_error *error)
{
    while (*decoder->path & PATH_IS_ID) {
        uint32_t id = take_block_id(&decoder->path);
        ff_status status = block_load(decoder->trace, id, &decoder->next, error);
        if (status != FF_OK)
            return status;
    }
    if (decoder->next)
        return FF_OK;
    if (!decoder->previous)
        return decoder_corrupt(decoder, "a run of no block", error);
    return block_follow(decoder->trace, decoder->previous, decoder->previous_count, &decoder->next,
                        error);
}

/* Takes one run, and outputs what lies between `skip` and `end` of it. */
static ff_status decode_slowly(struct decoder *decoder, uint64_t skip, uint64_t end,
                               struct output *output, unsigned *taken, ff_error *error)
{
    ff_status status = find_next_block(decoder, error);
    if (status != FF_OK)
        return status;
    const struct block *block = decoder->next;
    const struct buffer *words = &decoder->streams[STREAM_WORDS];
    unsigned count = *decoder->path;
    if (!block || count - 1 >= block->public.count || count > decoder->before_event ||
        decoder->word > words->data + words->size)
        return decoder_corrupt(decoder, "a run that does not fit its block or chunk", error);

    const struct stop *stop = &block->stops[count];
    bool full = decoder->trace->summary.level == FF_LEVEL_FULL;
    decoder->path++;
    decoder->values[VALUE_SHIFT] = decoder->placements[block->place].shift;
    decoder->word =
        compute_values(block, stop, decoder->word, decoder->last_words, decoder->values, full);
    if (skip < count && skip < end)
        output_add_run(output, block, skip, end < count ? end : count, decoder->values);
    update_registers(block, stop, decoder->values, full);
    decoder->previous = block;
    decoder->previous_count = *taken = count;
    decoder->next = __atomic_load_n(&stop->next, __ATOMIC_ACQUIRE);
    return FF_OK;
}

static bool output_is_full(const struct output *output)
{
    return output->run_count >= BATCH_RUNS || output->access_count >= BATCH_ACCESSES ||
           output->register_count >= BATCH_REGISTERS || output->value_size >= BATCH_VALUE_BYTES ||
           output->repetition.left.count;
}

ff_status decoder_runs(struct decoder *decoder, uint64_t skip, uint64_t count,
                       struct output *output, uint64_t *decoded, ff_error *error)
{
    ff_status status = decoder->has_started_runs ? FF_OK : decoder_start_runs(decoder, error);
    bool plain = !(output->want & (FF_WANT_VALUES | FF_WANT_REGISTERS));
    enum detail detail = output->want & FF_WANT_ACCESSES ? ACCESSES : RUNS;
    uint64_t done = 0, end = skip + count;

    while (status == FF_OK && done < end && !output_is_full(output)) {
        uint64_t taken = 0;
        if (done < skip)
            taken = decode_quickly_as(decoder, skip - done, output, NOTHING);
        else if (plain)
            taken = decode_quickly_as(decoder, end - done, output, detail);
        if (!taken) {
            unsigned in_run = 0;
            status = decode_slowly(decoder, done < skip ? skip - done : 0, end - done, output,
                                   &in_run, error);
            taken = in_run;
        }
        done += taken;
        decoder->before_event -= taken;
        decoder->left -= taken;
    }
    const struct buffer *words = &decoder->streams[STREAM_WORDS];
    if (status == FF_OK && decoder->word > words->data + words->size)
        return decoder_corrupt(decoder, "too few words", error);
    *decoded = (done < end ? done : end) - skip;
    return status;
}
