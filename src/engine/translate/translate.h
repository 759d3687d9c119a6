/* translate.h: make the block that starts at an address. */
#pragma once

#include "engine/translate/request.h"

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
 * trace. */
struct block *translate(struct translate_request request, struct translate_error *error);
