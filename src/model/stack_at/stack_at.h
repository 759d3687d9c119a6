/* stack_at.h: the two ways to <footfall/stacks.h>. Private to this folder. */
#pragma once

#include "model/select.h"

#include <footfall/stacks.h>

/* ---- followed.c: by the call-stack model, through a stored trace or an excerpt ---- */

struct followed;

/* The model starts at position `from`. */
ff_status followed_open(ff_trace *trace, ff_symbolizer *symbolizer, uint64_t from,
                        struct followed **opened, ff_error *error);
void followed_close(struct followed *followed); /* accepts NULL */

/* Appends to an array of ff_frame. `*since` is where the outermost frame was first seen. */
ff_status followed_stack(struct followed *followed, uint64_t position, GArray *frames,
                         ff_stack_base *base, uint64_t *since, ff_error *error);

/* ---- replayed.c: in a recording, by following an excerpt and unwinding what is older ---- */

struct replayed_stacks;

struct replayed_stacks *replayed_stacks_new(ff_symbolizer *symbolizer);
void replayed_stacks_free(struct replayed_stacks *stacks); /* accepts NULL */

/* `thread` runs the instruction at `position`. */
ff_status replayed_stack(struct replayed_stacks *stacks, const ff_thread *thread, uint64_t position,
                         GArray *frames, ff_stack_base *base, ff_error *error);
