/* pass.h: what the two ways of probing share. Private to this folder. */
#pragma once

#include "model/probe/probe.h"

struct interned_stack {
    struct probe_stack public;
    struct probe *probe;
    const void *key;
    size_t key_size;
    GArray *frames; /* of ff_frame; NULL until it is described */
};

/* The first member of each way's own state. */
struct probe {
    const struct view *view;
    const ff_image *program; /* the only one that is wanted, or NULL */
    const struct probe_point *points;
    size_t point_count;
    /* Fills in `hit`. A return's call must have been taken out of `open_calls`. */
    ff_status (*next)(struct probe *probe, ff_error *error);
    /* NULL if each stack is described as it is interned. */
    void (*describe)(struct probe *probe, struct interned_stack *stack);
    void (*share_replay)(struct probe *probe, struct view *walked); /* NULL if it has none */
    void (*close)(struct probe *probe);

    struct probe_hit hit;
    struct peeked peeked[PROBE_MOST_PEEKS];
    GHashTable *open_calls; /* by position */
    GHashTable *stacks;
};

/* ---- pass.c ---- */

/* It is in `open_calls`, and its stack is yet to be set. */
struct probe_call *probe_enter(struct probe *probe, const struct probe_point *point,
                               const ff_thread *thread, uint64_t position,
                               const uint64_t general[16], uint64_t outer);

/* A new table from each name of the points' functions, as PLT stubs have it, to its point. */
GHashTable *probe_points_by_name(const struct probe *probe);

/* The key is any bytes that tell one stack from another. */
struct interned_stack *probe_intern(struct probe *probe, const void *key, size_t size, bool is_cut);

/* ---- plan.c ---- */

/* A new struct probe_plan, with what follows it. */
GByteArray *probe_make_plan(const struct probe *probe);

/* ---- stored.c and replayed.c: each allocates its state, with a copy of `base` ---- */

ff_status probe_open_stored(const struct probe *base, struct probe **probe, ff_error *error);
struct probe *probe_new_replayed(const struct probe *base);
