/* who.h: the answer of `who`, as text and as JSON. */
#pragma once

#include "model/select.h"
#include "util/writer.h"

#include <footfall/state.h>

struct who_answer {
    const struct view *view;
    const char *name;
    const ff_image *image;
    ff_range range;
    const ff_writes *writes;
    GPtrArray *stacks; /* for each write: an array of ff_frame, which may be shared; or NULL */
};

void who_print_text(struct writer *out, const struct who_answer *answer);
void who_print_json(struct writer *out, const struct who_answer *answer, bool with_reads);
