/* decode_sweep.c: decode many ordinary runs at once. Reading spends its time here.
 *
 * A loop over the few words or accesses of one run ends at a point that the processor cannot
 * guess. So the walk along the path only lists that work, with wide stores that may write too
 * much, and one long loop then does each kind of it for all the runs. */
#include "trace/decoder.h"
#include "trace/raw.h"
#include "trace/stride.h"
#include "trace/vector.h"

#define RARELY(condition) __builtin_expect(!!(condition), 0)

typedef uint64_t value_pair __attribute__((vector_size(2 * sizeof(uint64_t))));
/* Two accesses, a run's listed words, or a group of terms. */
typedef uint32_t lanes __attribute__((vector_size(32), aligned(4), may_alias));
typedef float float_lanes __attribute__((vector_size(sizeof(lanes))));

struct sweep {
    size_t word_count, term_count;
    struct listed_word words[BATCH_RUNS * STRIDE_MAX_WORDS];
    struct term terms[BATCH_ACCESSES + STRIDE_MAX_SITES + TERM_GROUP];
    uint64_t frames[BATCH_RUNS * (FRAME_WORDS + STRIDE_MAX_WORDS)];
};

/* Where the next run's work goes. */
struct listing {
    lanes places;         /* in each: that of its first access, and above it that of its frame */
    value_pair constants; /* up to FRAME_STACK */
    uint64_t *frame;
    struct listed_word *word;
    struct term *term;
    ff_access *access;
};

/* The last step for a run, as it moves on to the next frame. */
SPECIALISED void list_words(struct listing *at, const struct stride *stride, bool with_accesses)
{
    const lanes steps = (lanes){0, 1, 2, 3, 4, 5, 6, 7} * 0x10001 + (FRAME_WORDS << 16);
    /* `first_slot`, `frame_size` and `sites`. As a float they are loaded straight into all lanes.
     */
    float fields;
    memcpy(&fields, (const char *)stride + offsetof(struct stride, first_slot), sizeof fields);
    lanes all =
        (lanes)(float_lanes){fields, fields, fields, fields, fields, fields, fields, fields};
    *(lanes *)at->word = (all & 0xffff) + steps + (at->places & 0xffff0000);
    at->places += (all & 0xff0000) | (with_accesses ? all >> 24 : (lanes){0});
    at->frame += stride->frame_size;
    at->word += (size_t)stride->frame_size - FRAME_WORDS;
}

SPECIALISED void copy_templates(const struct listing *at, const ff_access *templates, size_t first)
{
    lanes base = at->places & (lanes){0, 0xffff0000, 0, 0, 0, 0xffff0000, 0, 0};
#pragma GCC unroll 4
    for (size_t i = first; i < first + TEMPLATE_GROUP; i += 2)
        *(lanes *)(at->access + i) = *(const lanes *)(templates + i) + base;
}

SPECIALISED void copy_terms(const struct listing *at, const struct term *terms, size_t first)
{
    *(lanes *)(at->term + first) =
        *(const lanes *)(terms + first) + (at->places & (lanes){-1, 0, -1, 0, -1, 0, -1, 0});
}

SPECIALISED void list_accesses(struct listing *at, const struct block *block,
                               const struct stride *stride, uint64_t stack_pointer, uint64_t shift)
{
    size_t sites = stride->sites, terms = stride->terms;
    memcpy(at->frame, &at->constants, sizeof at->constants);
    /* Volatile, or the compiler gathers these into a vector, which is slower. */
    ((volatile uint64_t *)at->frame)[FRAME_STACK] = stack_pointer;
    ((volatile uint64_t *)at->frame)[FRAME_SHIFT] = shift;
    copy_templates(at, block_templates(block), 0);
    copy_terms(at, block_first_terms(block), 0);
    if (RARELY(sites > TEMPLATE_GROUP)) {
        size_t done = TEMPLATE_GROUP;
        do
            copy_templates(at, block_templates(block), done);
        while ((done += TEMPLATE_GROUP) < sites);
        for (done = TERM_GROUP; RARELY(done < terms); done += TERM_GROUP)
            copy_terms(at, block->terms, done);
    }
    at->access += sites;
    at->term += terms;
}

/* Returns NULL unless the next run is ordinary and its block is known. Moves `path` to its count.
 */
SPECIALISED const struct stride *find_stride(struct block *const *blocks, uint32_t block_count,
                                             const uint8_t **path, const struct block **block,
                                             size_t *count)
{
    if ((*count = **path) & PATH_IS_ID) {
        uint32_t id = take_block_id(path);
        if (RARELY(id >= block_count))
            return NULL;
        *block = __atomic_load_n(&blocks[id], __ATOMIC_ACQUIRE);
        *count = **path;
    }
    if (RARELY(!*block || (uint32_t)*count - 1 >= (*block)->public.count))
        return NULL;
    const struct stride *stride = block_stride(*block, *count);
    return RARELY(!stride->frame_size) ? NULL : stride;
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
                               struct sweep *sweep, bool with_accesses, bool has_moved)
{
    struct block *const *blocks = decoder->trace->blocks;
    uint32_t block_count = decoder->trace->block_count;
    const uint8_t *path = decoder->path;
    const struct block *block = decoder->next;
    ff_run *run = output->runs + output->run_count;
    uint64_t stack_pointer = decoder->values[VALUE_STACK], left = limit;
    struct listing at = {.constants = {0, decoder->values[VALUE_FS]},
                         .frame = sweep->frames,
                         .word = sweep->words,
                         .term = sweep->terms,
                         .places = (lanes){0} + (uint32_t)output->access_count,
                         .access = output->accesses + output->access_count};

    while (run < output->runs + BATCH_RUNS && at.access < output->accesses + BATCH_ACCESSES) {
        const uint8_t *after = path;
        size_t count;
        const struct stride *stride = find_stride(blocks, block_count, &after, &block, &count);
        if (RARELY(!stride || count > left))
            break;
        path = after + 1;
        left -= count;
        size_t sites = with_accesses ? stride->sites : 0;
        if (with_accesses)
            list_accesses(&at, block, stride, stack_pointer,
                          has_moved ? decoder->placements[block->place].shift : 0);
        list_words(&at, stride, with_accesses);
        stack_pointer += (uint64_t)stride->stack_offset;
        put_run(run++, block, stack_pointer, count, sites);
        block = __atomic_load_n(&stride->next, __ATOMIC_ACQUIRE);
    }

    sweep->word_count = (size_t)(at.word - sweep->words);
    sweep->term_count = (size_t)(at.term - sweep->terms);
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
    size_t first_access = output->access_count;
    uint64_t taken = !with_accesses ? walk_path(decoder, limit, output, &sweep, false, false)
                     : decoder->has_moved_code
                         ? walk_path(decoder, limit, output, &sweep, true, true)
                         : walk_path(decoder, limit, output, &sweep, true, false);
    if (decoder_read_words(decoder, sweep.words, sweep.word_count, sweep.frames))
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
