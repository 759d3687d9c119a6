/* answer.h: what an origin or a crash is built with. All its parts are freed together. */
#pragma once

#include "analysis/origin/trail.h"

struct answer {
    ff_state *state;
    const char *const *allocators; /* as in heap_options */
    bool passes_heap, reads_freed; /* whether any of its trails did */
    /* Private from here on. */
    const ff_thread *thread; /* where the state was */
    moment when;
    GPtrArray *parts;
    ff_stacks *stacks;
    struct window window;
    struct io_log *io;
};

/* ---- answer.c ---- */

/* Failures are kept in the history until answer_end(). */
void answer_begin(struct answer *answer, ff_state *state, const char *const *allocators);
/* Puts the state back. Returns the parts, for g_ptr_array_unref(). */
GPtrArray *answer_end(struct answer *answer);

/* Takes over what g_free frees. Accepts NULL. */
void *answer_keep(struct answer *answer, void *part);
/* The same for an array's elements. */
void *answer_keep_array(struct answer *answer, GArray *array, size_t *count);

/* It lives until the next. NULL after a failure. */
const ff_stack *answer_look_at_stack(struct answer *answer, struct mark mark);
/* A copy, from frame `first` outwards. */
ff_stack answer_keep_stack(struct answer *answer, const ff_stack *stack, size_t first);
ff_origin_input answer_keep_input(struct answer *answer, const struct datum *datum);

const struct io_log *answer_io(struct answer *answer);

/* ---- story.c ---- */

/* Fills in the steps. */
void story_tell(struct answer *answer, const struct trail *trail, ff_origin *origin);

/* ---- origin.c ---- */

/* Fills in all but `value`. */
void origin_follow(struct answer *answer, const struct datum *datum, bool is_bad_pointer,
                   ff_origin *origin);

/* ff_origin_find(), with the values of --allocator. */
ff_status origin_find(ff_state *state, const char *expression, const char *const *allocators,
                      ff_origin **origin, ff_error *error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_origin, ff_origin_free)
