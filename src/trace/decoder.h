/* decoder.h: walk one chunk from its start: runs up to the next event, then that event. */
#pragma once

#include "trace/placement.h"
#include "trace/raw.h"

/* A batch ends once it passes one of these; its arrays have room for one more block. */
enum {
    BATCH_RUNS = 256,
    BATCH_ACCESSES = 1024,
    BATCH_REGISTERS = 128,
    BATCH_VALUE_BYTES = 32768,
};

/* Accesses still to be handed out, of a rep or an EVENT_ACCESSES. */
struct repetition {
    struct repeated_accesses left;
    const struct block *block;
    uint64_t stack_pointer;
    const uint8_t *values[2]; /* of the next element, at level full */
};

struct output {
    unsigned want;
    uint64_t address_mask;
    size_t run_count, access_count, register_count, value_size;
    struct repetition repetition;
    ff_run runs[BATCH_RUNS];
    ff_access accesses[BATCH_ACCESSES + BLOCK_MAX_ACCESSES];
    ff_value values[BATCH_ACCESSES + BLOCK_MAX_ACCESSES];
    ff_registers registers[BATCH_REGISTERS + FF_MAX_BLOCK_INSTRUCTIONS + 1];
    uint8_t value_bytes[BATCH_VALUE_BYTES + BLOCK_MAX_VALUE_BYTES + 8];
};

struct decoder {
    ff_trace *trace;
    ZSTD_DCtx *decompressor;
    const struct chunk *chunk;
    struct buffer stored, streams[STREAM_COUNT];
    bool has_runs_loaded, has_started_runs;

    struct parser events;
    uint32_t slices_begun;
    uint64_t before_event; /* instructions up to the next event, or to the chunk's end */
    uint64_t left;         /* instructions in the rest of the chunk */
    uint64_t time;

    const uint8_t *path, *word;
    const struct block *next; /* NULL if not known yet */
    const struct block *previous;
    unsigned previous_count;
    uint64_t values[VALUE_COUNT];
    uint64_t last_words[SLOT_COUNT];

    bool has_moved_code; /* in the chunk's process */
    struct placement placements[];
};

struct decoder *decoder_new(ff_trace *trace, ZSTD_DCtx *decompressor);
void decoder_free(struct decoder *decoder);

/* Goes to the start of a chunk; cheap if it is the one already loaded. */
ff_status decoder_start(struct decoder *decoder, const struct chunk *chunk, ff_error *error);
ff_status decoder_corrupt(const struct decoder *decoder, const char *what, ff_error *error);

/* Decompresses the paths and words, which only runs need. */
ff_status decoder_start_runs(struct decoder *decoder, ff_error *error);

/* Takes the next event, once `before_event` is 0. EVENT_STATE is applied and also returned. */
ff_status decoder_event(struct decoder *decoder, ff_event *event, ff_error *error);

/* Passes over `skip` instructions, then adds up to `count` to `output`; their sum is at most
 * `before_event`. Stops early when the batch is full. A window that ends inside a run uses the
 * whole run up, so the decoder must be started again after it. */
ff_status decoder_runs(struct decoder *decoder, uint64_t skip, uint64_t count,
                       struct output *output, uint64_t *decoded, ff_error *error);

/* The fastest path of decoder_runs, below level full: adds whole, ordinary runs (see stride.h) of
 * up to `limit` instructions in all, and returns how many that was. */
uint64_t decoder_sweep(struct decoder *decoder, uint64_t limit, struct output *output,
                       bool with_accesses);

/* What a word is predicted from, and where in a sweep's frames it goes. */
struct listed_word {
    uint16_t slot, place;
};

/* Returns false if the stream ends first. The bits above ADDRESS_MASK are left to the users. */
bool decoder_read_words(struct decoder *decoder, const struct listed_word *listed, size_t count,
                        uint64_t *frames);

/* The slow path of decoder_runs: instructions `first` to `end` of a run whose values are known. */
void output_add_run(struct output *output, const struct block *block, unsigned first, unsigned end,
                    const uint64_t *values);
/* Adds as many of the repetition's accesses as fit to the last run. */
void output_add_repetition(struct output *output);

/* Reads a path entry that has PATH_IS_ID. Branching on the size beats computing it. */
static inline uint32_t take_block_id(const uint8_t **path)
{
    uint32_t entry;
    memcpy(&entry, *path, sizeof entry);
    if (!(entry & 64)) {
        *path += 2;
        return (entry & 63) | (entry >> 2 & 0x3fc0);
    }
    if (!(entry & 32)) {
        *path += 3;
        return (entry & 31) | (entry >> 3 & 0x1fffe0);
    }
    *path += 4;
    return path_entry_id(entry);
}

static inline uint64_t formula_value(const struct formula *formula, const uint64_t *values)
{
    return values[formula->base] + values[formula->index] * (uint64_t)formula->scale +
           (uint64_t)formula->offset;
}

static inline uint64_t stop_stack_pointer(const struct stop *stop, const uint64_t *values)
{
    return values[stop->stack_value] + (uint64_t)stop->stack_offset;
}
