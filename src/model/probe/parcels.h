/* parcels.h: get a probe's records from a replay, and answer its questions. Private to this folder.
 */
#pragma once

#include "model/probe/frame_sites.h"

struct probe_parcel {
    uint32_t size;
    uint32_t site_count; /* the stacks in it can have no others */
    _Alignas(8) uint8_t records[];
};

struct parcels;

/* Takes over the plan. A silent replay starts with the first parcels_next(). */
struct parcels *parcels_new(struct frame_sites *sites, GByteArray *plan);
void parcels_close(struct parcels *parcels);

/* In place of that replay. Returns where a socket waits for a stream to take it, or NULL. */
int *parcels_await_stream(struct parcels *parcels);

/* The parcel lives until the next call. After the last it is NULL, with FF_END. If a stream's
 * replay fails, only the stream says so. */
ff_status parcels_next(struct parcels *parcels, const struct probe_parcel **parcel,
                       ff_error *error);
/* Ends the replay, and fails, as a parcel is malformed. */
ff_status parcels_refuse(struct parcels *parcels, ff_error *error);
