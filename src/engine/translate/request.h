/* request.h: what the dispatcher asks of the translator. */
#pragma once

#include "engine/cache/block.h"

/* Which block is wanted, and how the thread came there. It will probably come that way again. */
struct translate_request {
    uint64_t pc;
    unsigned variant;
    struct placement placement;
    unsigned approach, distance;
};
