/* records.h: take a trace apart into its records, change them, and put it together again.
 *
 * A change to a zstd frame hardly ever gets past zstd, so frames are held decompressed. */
#pragma once

#include "trace/format.h"

#include <glib.h>

/* Part 0 is the head, without the sizes of a chunk's frames. The others are the frames. */
struct plain_record {
    uint32_t type;
    unsigned part_count;
    GByteArray *parts[1 + STREAM_COUNT];
};

/* An array of struct plain_record, as far as the bytes make sense. */
GArray *records_split(const uint8_t *data, size_t size);
/* A file with the right sizes and checksums. */
GByteArray *records_join(const GArray *records);

/* Changes one record's head, type or place, or one of its frames. */
typedef void bytes_mutator(GByteArray *bytes, GRand *random);
void records_mutate(GArray *records, bytes_mutator *mutate, GRand *random);

void append_number(GByteArray *bytes, uint64_t number);
void append_string(GByteArray *bytes, const void *data, size_t size);
/* Puts `number` in the place of the one that starts at `offset`. */
void replace_number(GByteArray *bytes, size_t offset, uint64_t number);
/* Where the number after the first `count` starts. */
size_t skip_numbers(const GByteArray *bytes, unsigned count);
