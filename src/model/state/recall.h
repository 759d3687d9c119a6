/* recall.h: work out what some bytes held at a moment. Commands use state.h, which caches it. */
#pragma once

#include "model/space/modules.h"
#include "model/state/history.h"

enum byte_state { BYTE_PENDING, BYTE_KNOWN, BYTE_UNAVAILABLE };

struct recall {
    struct spot at; /* at most a page */
    uint8_t *bytes;
    uint8_t *states; /* enum byte_state; only pending bytes are worked on, and none stays so */
};

/* Returns false if the answer holds for this moment only, even though no fact, change or doubt
 * touches those bytes before the next. */
bool recall_bytes(struct history *history, const struct modules *modules,
                  const struct recall *recall);

/* Settles those that a stretch which is decoded already tells. Returns whether that was all. */
bool recall_from_decoded(struct history *history, const struct recall *recall);
