/* checksum.h: the two checksums of a record. */
#pragma once

#include "trace/format.h"

#include <xxhash.h>

static inline uint64_t checksum_body(const void *body, size_t size)
{
    return XXH3_64bits(body, size);
}

static inline uint32_t checksum_head(const struct record_header *header, const void *head)
{
    size_t skipped = sizeof header->head_check;
    uint64_t seed = XXH3_64bits((const char *)header + skipped, sizeof *header - skipped);
    return (uint32_t)XXH3_64bits_withSeed(head, header->head_size, seed);
}
