/* cache_shape.h: the geometry of a cache or a TLB, as users give it. */
#pragma once

#include <footfall/footfall.h>

/* Sizes are in bytes. A TLB is a cache whose lines are pages, so its size is its reach. */
struct cache_shape {
    uint64_t size, ways, line;
};

#define CACHE_DEFAULT_L1 ((struct cache_shape){32 << 10, 8, 64})
#define CACHE_DEFAULT_LL ((struct cache_shape){8 << 20, 16, 64})

/* These read cachegrind's "SIZE,WAYS,LINE", and "ENTRIES,WAYS,PAGE". A shape that cannot exist is
 * refused with the nearest that can. `option` names it in the message. */
ff_status cache_shape_parse(const char *option, const char *text, struct cache_shape *shape,
                            ff_error *error);
ff_status tlb_shape_parse(const char *option, const char *text, struct cache_shape *shape,
                          ff_error *error);
