/* ring.h: copy into and out of a circular buffer, across its wrap-around. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline size_t ring_part_before_wrap(size_t capacity, uint32_t at, size_t size)
{
    size_t room = capacity - at % capacity;
    return size < room ? size : room;
}

static inline void ring_copy_in(uint8_t *ring, size_t capacity, uint32_t at, const void *data,
                                size_t size)
{
    size_t first = ring_part_before_wrap(capacity, at, size);
    memcpy(ring + at % capacity, data, first);
    memcpy(ring, (const uint8_t *)data + first, size - first);
}

static inline void ring_copy_out(const uint8_t *ring, size_t capacity, uint32_t at, void *data,
                                 size_t size)
{
    size_t first = ring_part_before_wrap(capacity, at, size);
    memcpy(data, ring + at % capacity, first);
    memcpy((uint8_t *)data + first, ring, size - first);
}
