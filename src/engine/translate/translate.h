/* translate.h: make the block that starts at an address. */
#pragma once

#include "engine/cache/block.h"

enum translate_failure {
    TRANSLATE_NOT_EXECUTABLE,
    TRANSLATE_UNREADABLE, /* mapped, but past the end of its file */
    TRANSLATE_INVALID,
};

struct translate_error {
    enum translate_failure failure;
    uint64_t address;
};

/* Needs `cache_lock` and room in the cache. The block is in the cache and, if it records, in the
 * trace. `for_lookups` says that an indirect branch led here, and so probably will again. */
struct block *translate(uint64_t pc, unsigned variant, bool for_lookups,
                        struct translate_error *error);
