/* recall.h: work out what some bytes held at a moment. Commands use state.h, which caches it. */
#pragma once

#include "model/space/program.h"
#include "model/state/history.h"

enum byte_state { BYTE_PENDING, BYTE_KNOWN, BYTE_UNAVAILABLE };

struct recall {
    const ff_image *space;
    moment when;
    uint64_t address;
    size_t size; /* at most a page */
    uint8_t *bytes;
    uint8_t *states; /* enum byte_state; only pending bytes are worked on, and none stays so */
};

/* Returns false if the answer holds for this moment only, even though no fact or event that the
 * trace holds touches those bytes before the next. */
bool recall_bytes(struct history *history, const struct program *program,
                  const struct recall *recall);

/* change_covering() for the mappings of a space, and of its parents before it was forked. */
const struct map_change *recall_mapping(const struct history *history, const ff_image *space,
                                        moment when, uint64_t address, uint64_t *end);

/* Moves to the parent at the moment of the fork. False if there is none, or that is not known. */
bool recall_parent(const struct history *history, const ff_image **space, moment *when);
