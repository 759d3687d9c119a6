/* buffer.h: a growing array that reports a failed allocation, as a library must. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

/* Returns the first of at least `size` free bytes at the end, or NULL. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);
bool buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_free(struct buffer *buffer);

static inline void buffer_end_at(struct buffer *buffer, const uint8_t *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

#define BUFFER_ITEMS(buffer, type) ((type *)(buffer).data)
#define BUFFER_COUNT(buffer, type) ((buffer).size / sizeof(type))
