/* branches.h: a branch predictor like cachegrind's.
 *
 * A conditional branch has a two-bit counter, chosen by its address and the latest outcomes. An
 * indirect one is expected to go where it went last. */
#pragma once

#include "analysis/cache/tally.h"

enum { PREDICTOR_ADDRESS_BITS = 7, PREDICTOR_HISTORY_BITS = 7, PREDICTOR_TARGETS = 512 };

/* Starts as zeros. */
struct predictor {
    uint8_t counters[1 << (PREDICTOR_ADDRESS_BITS + PREDICTOR_HISTORY_BITS)];
    uint64_t targets[PREDICTOR_TARGETS];
    unsigned history;
    /* The latest run's last instruction. Only the next run shows where it went. */
    struct {
        struct tally *tally; /* NULL if there is none */
        unsigned instruction;
        uint64_t address, next_position;
        const ff_thread *thread;
    } open;
};

/* Takes an event, or a batch of runs with their and adds to their mispredictions. */
void predictor_feed(struct predictor *predictor, const ff_batch *batch,
                    struct tally *const *of_runs);
