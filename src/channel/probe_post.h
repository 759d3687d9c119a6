/* probe_post.h: the shared memory in which replayers leave a probe's records for the expander.
 *
 * Only one replayer runs at a time, so they all fill the same parcel, in order of position. */
#pragma once

#include "trace/recording/probe_call.h"

enum { POST_FILLING, POST_FULL, POST_ASKS };

struct probe_post {
    uint32_t state; /* the replayer waits until it is POST_FILLING again */
    uint32_t size;
    struct probe_answer answer;
    _Alignas(64) uint8_t parcel[PROBE_PARCEL_SIZE];
    _Alignas(64) uint8_t plan[]; /* a struct probe_plan */
};
