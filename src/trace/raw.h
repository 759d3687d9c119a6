/* raw.h: a chunk as the engine logs it, before it is packed.
 *
 * Paths: a 32-bit entry for each run of a block, and one before it with the block's id wherever
 * the reader cannot follow a link. Words: 6 bytes of value (8 at level full) and 2 of slot. */
#pragma once

#include "trace/format.h"

/* The low byte is all that is stored; the others let the recorder count by adding. */
static inline uint32_t raw_run(unsigned instructions, const unsigned accesses[3], bool calls)
{
    return instructions | accesses[FF_LOAD] << 8 | accesses[FF_STORE] << 16 |
           accesses[FF_MODIFY] << 24 | (uint32_t)calls << 31;
}

#define RAW_RUN_MAX_ACCESSES 127 /* of each kind */
#define PATH_IS_ID 128

/* Already in its stored form: the first byte starts 10, 110 or 111 for 2, 3 or 4 bytes. */
static inline uint32_t raw_block_id(uint32_t id)
{
    if (id < 1 << 14)
        return 0x80 | (id & 63) | (id >> 6) << 8;
    return (id < 1 << 21 ? 0xc0 : 0xe0) | (id & 31) | (id >> 5) << 8;
}

static inline unsigned path_entry_size(uint8_t first)
{
    return (0x43221111U >> (first >> 5) * 4) & 15;
}

static inline uint32_t path_entry_id(uint32_t entry)
{
    unsigned size = path_entry_size((uint8_t)entry);
    unsigned low_bits = size == 2 ? 6 : 5;
    uint32_t high = entry >> 8 & (0xffffffU >> (4 - size) * 8);
    return (entry & ((1U << low_bits) - 1)) | high << low_bits;
}

static inline unsigned raw_word_size(ff_level level)
{
    return level == FF_LEVEL_FULL ? 10 : 8;
}

/* Followed by its fields, then its data, padded to 8 bytes. */
struct raw_event {
    uint16_t type, field_count;
    uint32_t cpu;
    uint32_t path_entries; /* logged before it */
    uint32_t data_size;
    uint64_t time; /* for INPUT_CHECK: the instructions before it that have no path entries */
};

static inline size_t raw_event_size(size_t field_count, size_t data_size)
{
    return sizeof(struct raw_event) + field_count * 8 + ((data_size + 7) & ~(size_t)7);
}

/* An entry's low byte is negative if it starts an id. `count` is that of one buffer at most. */
static inline uint64_t raw_count_instructions(const uint32_t *paths, size_t count)
{
    typedef int32_t lanes __attribute__((vector_size(16), aligned(4), may_alias));
    lanes sums = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        lanes high = *(const lanes *)(paths + i) << 24;
        sums += (high >> 24) & ~(high >> 31);
    }
    uint64_t sum = (uint64_t)sums[0] + sums[1] + sums[2] + sums[3];
    for (; i < count; i++)
        sum += paths[i] & PATH_IS_ID ? 0 : paths[i] & 127;
    return sum;
}

struct raw_chunk {
    uint32_t thread;
    const uint8_t *events, *words;
    const uint32_t *paths;
    size_t events_size, word_count, path_count;
};
