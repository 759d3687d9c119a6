/* cache_data.h: put misses down to the data that they touched. */
#pragma once

#include "analysis/cache/data_fields.h"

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

/* A part's struct data_row, with the most misses in `cache` first. Together they have every miss.
 * Ask once the simulation is over. They live as long as `data`. */
const GPtrArray *cache_data_rows(struct cache_data *data, unsigned part, enum cache_name cache);

/* Why some or all heap blocks are not told apart; or NULL. */
const char *cache_data_gap(const struct cache_data *data);
