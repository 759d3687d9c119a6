/* stored_code.h: what code the trace holds already, as the engines of one recording share it.
 *
 * An engine looks here before it describes a mapping, a block or a link, and uses the number of one
 * that is the same. Entries are added with the ring held, after their message, so a chunk that uses
 * one follows its record. They never change, so looking needs no lock. The recorder reads none. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define STORED_MAPPINGS 16384
#define STORED_BUCKETS (1U << 19)
#define STORED_TRANSLATION_BUCKETS (1U << 16)
#define STORED_MOST_BLOCKS (1U << 20)
#define STORED_LINKS_PER_BLOCK 2
#define STORED_TRANSLATION_BYTES_PER_BLOCK 96 /* few blocks are run by many processes */

struct digest {
    uint64_t low, high;
};

/* The first mapping of a range of a file. */
struct stored_mapping {
    struct digest range;
    uint64_t start;
    uint32_t number;
};

/* References to blocks and links count from 1. */
struct stored_block {
    struct digest description;
    uint32_t address; /* its low bits */
    uint32_t next_in_bucket, first_link;
    uint16_t first_slot;
    uint8_t variant;
};

struct stored_link {
    uint32_t target;
    uint32_t next : 24, after : 8;
};

/* Followed by room for the links, then for the translations of engine/translate/reuse.h. */
struct stored_code {
    uint32_t mapping_count, link_count;
    uint32_t next_slot; /* only the trace's size depends on it, so races do no harm */
    struct stored_mapping mappings[STORED_MAPPINGS];
    uint32_t translations_size;
    uint32_t buckets[STORED_BUCKETS], translation_buckets[STORED_TRANSLATION_BUCKETS];
    struct stored_block blocks[]; /* by id */
};

static inline struct stored_link *stored_links(struct stored_code *code, uint32_t blocks)
{
    return (struct stored_link *)(code->blocks + blocks);
}

static inline uint8_t *stored_translations(struct stored_code *code, uint32_t blocks)
{
    return (uint8_t *)(stored_links(code, blocks) + (size_t)blocks * STORED_LINKS_PER_BLOCK);
}

static inline size_t stored_code_size(uint32_t blocks)
{
    return sizeof(struct stored_code) +
           blocks *
               (sizeof(struct stored_block) + STORED_LINKS_PER_BLOCK * sizeof(struct stored_link) +
                STORED_TRANSLATION_BYTES_PER_BLOCK);
}
