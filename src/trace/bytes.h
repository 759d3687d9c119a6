/* bytes.h: the format's numbers and strings. Uses no library, so the engine can include it. */
#pragma once

#include "trace/format.h"

#include <string.h>

#define MAX_NUMBER_SIZE 10

static inline uint64_t zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
    return (int64_t)((value >> 1) ^ -(value & 1));
}

static inline int64_t sign_extend_48(uint64_t value)
{
    return (int64_t)(value << 16) >> 16;
}

/* The writers return the next free byte; the caller has made room. */

static inline uint8_t *put_number(uint8_t *out, uint64_t value)
{
    for (; value >= 128; value >>= 7)
        *out++ = (uint8_t)(value | 128);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint8_t *put_signed(uint8_t *out, int64_t value)
{
    return put_number(out, zigzag(value));
}

/* The zero byte at the end lets a reader use text where it lies. */
static inline uint8_t *put_string(uint8_t *out, const void *data, size_t size)
{
    out = put_number(out, size);
    if (size)
        memcpy(out, data, size);
    out[size] = 0;
    return out + size + 1;
}

static inline uint8_t *put_formula(uint8_t *out, struct formula formula)
{
    out = put_number(put_number(out, formula.base), formula.index);
    if (formula.index)
        out = put_signed(out, formula.scale);
    return put_signed(out, formula.offset);
}

/* Reading past the end, or a number past its bound, gives zeros and sets `bad`. */
struct parser {
    const uint8_t *next, *end;
    bool bad;
};

static inline struct parser parser_over(const void *data, size_t size)
{
    return (struct parser){.next = data, .end = (const uint8_t *)data + size};
}

static inline bool parser_has_more(const struct parser *parser)
{
    return !parser->bad && parser->next < parser->end;
}

static inline uint8_t get_byte(struct parser *parser)
{
    if (parser->next < parser->end)
        return *parser->next++;
    parser->bad = true;
    return 0;
}

static inline uint64_t get_number(struct parser *parser)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = get_byte(parser);
        value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return value;
    }
    parser->bad = true;
    return 0;
}

static inline uint64_t get_below(struct parser *parser, uint64_t bound)
{
    uint64_t value = get_number(parser);
    if (value < bound)
        return value;
    parser->bad = true;
    return 0;
}

static inline int64_t get_signed(struct parser *parser)
{
    return unzigzag(get_number(parser));
}

static inline const char *get_string(struct parser *parser, size_t *size_out)
{
    uint64_t size = get_number(parser);
    const char *text = (const char *)parser->next;
    if (parser->bad || size >= (uint64_t)(parser->end - parser->next) || text[size]) {
        parser->bad = true;
        text = "";
        size = 0;
    } else {
        parser->next += size + 1;
    }
    if (size_out)
        *size_out = size;
    return text;
}

static inline struct formula get_formula(struct parser *parser)
{
    struct formula formula = {0};
    formula.base = get_below(parser, VALUE_COUNT);
    formula.index = get_below(parser, VALUE_COUNT);
    formula.scale = formula.index ? (int32_t)get_signed(parser) : 0;
    formula.offset = get_signed(parser);
    return formula;
}
