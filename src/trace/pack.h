/* pack.h: turn a raw chunk into the three byte streams that zstd gets, and count what it holds. */
#pragma once

#include "trace/buffer.h"
#include "trace/raw.h"

#define PREFETCH_DISTANCE 1024 /* another core wrote the raw chunk, so it comes from afar */

struct packed_slice {
    uint64_t order, instructions;
};

struct packer {
    struct buffer streams[STREAM_COUNT];
    struct buffer slices; /* of struct packed_slice */
    struct counts counts;
    uint64_t last_words[SLOT_COUNT]; /* zeros between chunks */
};

/* The raw chunk is in memory that the traced program can write, so nothing in it is trusted. */
bool packer_pack(struct packer *packer, ff_level level, const struct raw_chunk *chunk);
void packer_release(struct packer *packer);

/* The loops that take the time. Each returns the next free byte of `out`. */
uint8_t *pack_paths(const uint32_t *paths, size_t count, uint8_t *out, struct counts *counts);
uint8_t *pack_paths_portably(const uint32_t *paths, size_t count, uint8_t *out,
                             struct counts *counts);
uint8_t *pack_words(struct packer *packer, ff_level level, const struct raw_chunk *chunk,
                    uint8_t *out);
