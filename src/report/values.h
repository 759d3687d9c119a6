/* values.h: the names, numbers and tables that the page's data is made of. */
#pragma once

#include "model/select.h"

#include <jansson.h>

/* Both make the text safe and take NULL for "". A long name is cut. */
json_t *name_json(const char *bytes);
json_t *sentence_json(const char *bytes);
json_t *count_json(uint64_t count);

/* "list.c:12", or else the module's name. Free with g_free. */
char *frame_place(const ff_frame *frame);

static inline const char *frame_short_name(const ff_frame *frame)
{
    return frame->inlined ? frame->name : frame->function->short_name;
}

/* A table with no rows yet, of `count` in all. `keys` has spaces between them. */
json_t *page_table(const char *keys, uint64_t count);
/* Adds a row: `first`, whose reference it takes, and then the figures. Returns the row. */
json_t *page_table_add(json_t *table, json_t *first, const uint64_t *figures, size_t count);
