/* origin.h: where a value came from, and why a program crashed, as text and as JSON. */
#pragma once

#include "model/select.h"
#include "render/json.h"

#include <footfall/origin.h>

/* How much of each step to show. */
struct story_style {
    bool has_instructions;
    bool has_stacks; /* JSON always has */
    bool is_whole;   /* else text leaves out the middle of a long story */
};

/* ---- origin_text.c ---- */

void origin_print(struct writer *out, const struct view *view, const ff_origin *origin,
                  struct story_style style);
void crash_print(struct writer *out, const struct view *view, const ff_crash *crash,
                 struct story_style style);

/* ---- origin_json.c ---- */

json_t *origin_json(const ff_origin *origin, struct story_style style);
json_t *crash_json(const ff_crash *crash, struct story_style style);
