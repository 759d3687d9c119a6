/* probe_post.h: the shared memory in which replayers leave a probe's records for the expander.
 *
 * Only one replayer runs at a time, so they all fill the same ring of parcels, in order of
 * position.
 */
#pragma once

#include "trace/recording/probe_call.h"

enum { POST_PARCELS = 4 };

struct posted_parcel {
    uint32_t size;
    uint32_t asks; /* it ends with a question */
    _Alignas(64) uint8_t records[PROBE_PARCEL_SIZE];
};

struct probe_post {
    uint32_t filled, sent; /* counts of parcels; one that asks is sent once the answer is here */
    struct probe_answer answer;
    struct posted_parcel parcels[POST_PARCELS];
    _Alignas(64) uint8_t plan[]; /* a struct probe_plan */
};
