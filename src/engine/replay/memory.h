/* memory.h: the replayed program's memory.
 *
 * All of it is private and writable, since the log says where the program faulted. Whatever it ever
 * maps is reserved from the start, so the replayer's own memory stays out of its way. */
#pragma once

#include "channel/feed.h"

/* False if the replayer's own memory is there. */
bool replay_reserve(uint64_t address, uint64_t size);

/* Acts on an event, if it is one that changes memory or the map of code. */
void replay_change_memory(const struct feed_event *event, const uint8_t *data);

/* Reads as many of the first bytes as are sure to be the program's. The replayer's own are not. Nor
 * are a shadow's, which holds only what the program last loaded: `*is_shadow` says if one is next.
 */
size_t replay_read(uint64_t address, size_t size, uint8_t *into, bool *is_shadow);
/* False unless the program has mapped all of the range. */
bool replay_write(uint64_t address, const uint8_t *bytes, size_t size);
