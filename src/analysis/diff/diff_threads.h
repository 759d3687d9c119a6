/* diff_threads.h: compare a pair of threads. Private to diff.c. */
#pragma once

#include "analysis/diff/diff_match.h"
#include "analysis/diff/diff_track.h"
#include "analysis/diff/difference.h"

struct comparison {
    const struct view *views[2];
    struct track tracks[2];
    struct matcher matcher;
    struct flow_graph *graph;
    struct diff_result *result;
    GHashTable *sites; /* index + 1 of a difference, by node and cause */

    /* The latest instruction that both ran. */
    struct flow_node *latest;
    struct diff_place latest_place;
    uint64_t latest_positions[2];

    /* Since the latest call or return. */
    struct routine {
        bool tested_bits; /* and made no access after that */
        bool rounded_bits;
        bool saw_wide_stack_access;
    } routine;
};

/* From where the tracks stand to their ends. */
void compare_threads(struct comparison *comparison);
