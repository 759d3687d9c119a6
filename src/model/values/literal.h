/* literal.h: characters and strings as GDB writes them, and as C reads them. */
#pragma once

#include "symbols/declarations/types.h"

#include <glib.h>

enum {
    MOST_ELEMENTS = 200, /* GDB's "print elements" */
    MOST_REPEATS = 10,   /* and "print repeats" */
};

/* The bytes that a literal in an expression stands for, given `length` characters with its quotes.
 */
GString *literal_parse(const char *quoted, size_t length);

/* 'a', or L'\n' */
void literal_append_character(GString *text, const struct type *type, uint32_t code);

/* "ab", 'c' <repeats 30 times>... With `goes_on`, there is more than these `count` characters. */
void literal_append_string(GString *text, const struct type *character, const uint8_t *bytes,
                           size_t count, bool goes_on);
