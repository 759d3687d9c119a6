/* handshake.h: what a guest writes to its standard output once it is ready for its stretch.
 * It then reads its standard input, and touches no memory until that ends. */
#pragma once

#include <stdint.h>

struct handshake {
    uint64_t pid, fs_base;
    uint64_t entry;      /* of the code that gives every register a known value */
    uint64_t begin, end; /* the first instruction of the stretch, and the first after it */
};
