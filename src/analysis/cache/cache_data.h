/* cache_data.h: put misses down to the data that they touched. */
#pragma once

#include "analysis/cache/cache_counts.h"
#include "model/select.h"

struct cache_data;

/* `allocators` is as in struct heap_options. */
ff_status cache_data_open(const struct view *view, unsigned part_count,
                          const char *const *allocators, struct cache_data **data, ff_error *error);
void cache_data_close(struct cache_data *data); /* accepts NULL */

/* Where to add the misses of an access. Positions must not fall. */
ff_status cache_data_find(struct cache_data *data, unsigned part, const ff_thread *thread,
                          uint64_t position, uint64_t address, struct cache_counts **counts,
                          ff_error *error);

/* The same for fetches. */
struct cache_counts *cache_data_of_code(struct cache_data *data, unsigned part);

enum datum_kind {
    DATUM_VARIABLE,
    DATUM_BLOCKS, /* all that one stack allocated */
    DATUM_AREA,   /* what has no name of its own, such as "[stack]" */
};

struct datum {
    enum datum_kind kind;
    char *name;                /* NULL for DATUM_BLOCKS */
    const ff_module *module;   /* of a variable */
    const ff_frame *allocated; /* of DATUM_BLOCKS; innermost first */
    size_t depth;
    struct cache_counts counts; /* only the misses */
    GPtrArray *fields;          /* of struct datum, in the same order as rows; may be empty */
};

/* A part's struct datum, with the most misses in `cache` first. Together they have every miss.
 * Ask once the simulation is over. They live as long as `data`. */
const GPtrArray *cache_data_rows(struct cache_data *data, unsigned part, enum cache_name cache);

/* Why heap blocks are not told apart, in a sentence; or NULL if they are. */
const char *cache_data_gap(const struct cache_data *data);
