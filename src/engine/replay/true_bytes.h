/* true_bytes.h: read a replay's memory where it is sure to be the program's. A shadow is not: it
 * holds only what the program has loaded, and that may be out of date. */
#pragma once

#include "channel/feed.h"

void true_bytes_follow(const struct feed_event *event);

/* As a peek_source's `read`. */
uint32_t true_bytes_read(void *context, uint64_t address, uint32_t size, uint8_t *into,
                         bool *is_unmapped);
