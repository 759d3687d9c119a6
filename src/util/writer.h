/* writer.h: fast buffered output, to standard output or to a file that appears only when whole.
 *
 * Writes return nothing. The first failure is kept and later bytes are dropped, so a long loop
 * asks writer_failed() now and then, and writer_finish() reports the cause. */
#pragma once

#include <footfall/footfall.h>
#include <string.h>

#define WRITER_MAX_RESERVE ((size_t)1 << 17)

struct writer {
    char *next, *end;
    void (*before_terminal_write)(void); /* may be set, to make way on standard output */
    /* Private from here on. */
    char *buffer, *name;
    int file, failure;
    struct staging *staging;
};

/* NULL or "-" is standard output. Devices and pipes are written directly. */
ff_status writer_open(const char *path, struct writer **writer, ff_error *error);

/* For a file that belongs to a staging of the caller's. */
ff_status writer_open_staged(struct staging *staging, const char *name, struct writer **writer,
                             ff_error *error);

/* Frees the writer (NULL is accepted), and keeps the file only if `status` is FF_OK and every
 * write worked. Returns `status`, or else the writer's own failure. */
ff_status writer_finish(struct writer *writer, ff_status status, ff_error *error);

/* Unbuffered. Returns 0, or the errno of the failure. */
int write_all(int file, const char *bytes, size_t size);

void writer_flush(struct writer *writer);
void writer_bytes(struct writer *writer, const void *bytes, size_t size);
void writer_printf(struct writer *writer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* A name from the traced program, made safe for a terminal. */
void writer_safe(struct writer *writer, const char *bytes);
/* Two hexadecimal digits for each byte, in address order. */
void writer_hex_bytes(struct writer *writer, const uint8_t *bytes, size_t size);

static inline bool writer_failed(const struct writer *writer)
{
    return writer->failure != 0;
}

/* For hot loops: reserve room once, fill it with the put_ functions, and commit their result. */
static inline char *writer_reserve(struct writer *writer, size_t size)
{
    if (__builtin_expect((size_t)(writer->end - writer->next) < size, 0))
        writer_flush(writer);
    return writer->next;
}

static inline void writer_commit(struct writer *writer, char *end)
{
    writer->next = end;
}

/* The put_ functions for numbers need this much room, and may scribble on all of it. */
#define PUT_NUMBER_ROOM 24

static inline char *put_bytes(char *out, const void *bytes, size_t size)
{
    memcpy(out, bytes, size);
    return out + size;
}

static inline char *put_text(char *out, const char *text)
{
    return put_bytes(out, text, strlen(text));
}

static inline char *put_decimal(char *out, uint64_t value)
{
    size_t length = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        length++;
    for (size_t i = length; i-- > 0; value /= 10)
        out[i] = (char)('0' + value % 10);
    return out + length;
}

/* Spreads the nibbles over bytes and turns all eight into digits at once. */
static inline char *put_eight_hex_digits(char *out, uint32_t value)
{
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
    uint64_t letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
    uint64_t digits = __builtin_bswap64(nibbles + 0x3030303030303030 + letters * ('a' - '9' - 1));
    return put_bytes(out, &digits, sizeof digits);
}

/* Lower case, without 0x, padded with zeros to `least_digits` (at most 16). */
static inline char *put_hex(char *out, uint64_t value, unsigned least_digits)
{
    unsigned digits = (67 - (unsigned)__builtin_clzll(value | 1)) / 4;
    if (digits < least_digits)
        digits = least_digits;
    value <<= 64 - 4 * digits;
    put_eight_hex_digits(out, (uint32_t)(value >> 32));
    if (digits > 8)
        put_eight_hex_digits(out + 8, (uint32_t)value);
    return out + digits;
}

static inline void writer_char(struct writer *writer, char character)
{
    *writer_reserve(writer, 1) = character;
    writer->next++;
}

static inline void writer_text(struct writer *writer, const char *text)
{
    writer_bytes(writer, text, strlen(text));
}

static inline void writer_decimal(struct writer *writer, uint64_t value)
{
    writer_commit(writer, put_decimal(writer_reserve(writer, PUT_NUMBER_ROOM), value));
}

static inline void writer_hex(struct writer *writer, uint64_t value, unsigned least_digits)
{
    writer_commit(writer, put_hex(writer_reserve(writer, PUT_NUMBER_ROOM), value, least_digits));
}
