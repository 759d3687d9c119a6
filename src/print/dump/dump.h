/* dump.h: the two forms of `dump` for footfall's own traces. */
#pragma once

#include "model/event_names.h"
#include "model/walk/walk.h"
#include "render/json.h"
#include "util/text.h"

/* `want` is as for walk_steps(). */
ff_status dump_view(const struct view *view, unsigned want, bool json, struct writer *out,
                    ff_error *error);

/* ---- Between the files of this folder ---- */

struct dump {
    const struct view *view;
    struct writer *out;
    bool json;
    /* By block id, then by instruction: the part of its line that is the same every time. */
    struct placed_note **descriptions;
};

/* Makes the description of the step's instruction. Free with g_free. */
typedef char *dump_describer(const struct view *view, const struct step *step);
const char *dump_description(struct dump *dump, const struct step *step, dump_describer *describe);

void dump_text_step(struct dump *dump, const struct step *step);
void dump_json_step(struct dump *dump, const struct step *step);

/* The words that both forms use. */
extern const char *const dump_register_names[16];
const char *dump_map_content(const ff_event *event);
const char *dump_memory_source(const ff_event *event);
