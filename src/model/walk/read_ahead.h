/* read_ahead.h: visit a walk's batches in order, while another thread decodes those to come. */
#pragma once

#include "model/walk/walk.h"

/* Both functions get the same state. */
struct reader {
    /* Optional. Runs on the thread that decodes, writes at most `note_size` bytes for each run, and
     * returns how many it wrote. */
    size_t (*take_notes)(void *state, const ff_batch *batch, void *notes);
    size_t note_size;
    /* Runs on the calling thread. Returns as a walk_visitor does. */
    ff_status (*visit)(void *state, const ff_batch *batch, const void *notes, bool is_selected,
                       ff_error *error);
};

/* Takes all that is left of a walk, which was opened with that view and `want`. Returns FF_OK at
 * the end. */
ff_status read_ahead(const struct view *view, struct walk *walk, unsigned want,
                     const struct reader *reader, void *state, ff_error *error);
