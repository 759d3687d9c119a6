/* probe.h: one forward pass that reports each entry to chosen functions, and each return from them.
 *
 * It covers every process and thread, whatever the view selects, and keeps nothing that it has
 * reported but the stacks. The trace must be a recording, for which NEED_STATE is enough, or of
 * level full. Several probes and walks may be under way at once. */
#pragma once

#include "abi/peek.h"
#include "model/select.h"

/* ---- What to report ---- */

/* A function, by its first instruction, however that is reached: by a call, a tail call or the PLT.
 * An IFUNC stands for the implementation that it chose. Of points that come to share an address,
 * as memcpy and memmove do, only one is reported. */
struct probe_point {
    const ff_module *module;
    uint64_t address; /* as in the ELF file */
    unsigned wants;   /* PROBE_STACK, PROBE_VECTORS; or PROBE_BRIEF */
    const struct peek *peeks;
    unsigned peek_count;
    const void *user;
};

/* Appends to an array of probe_point a copy of `like` for each function of that name, as
 * ff_find_symbol() takes it. Returns how many there are. */
unsigned probe_points_add(GArray *points, const struct view *view, const char *name,
                          struct probe_point like);

/* ---- What is reported ---- */

/* Equal stacks are equal pointers. They live as long as their probe. */
struct probe_stack {
    uint32_t id; /* dense, from 0 */
    bool is_cut; /* it has outer frames that are not known */
};

/* Innermost first, inlined ones included. The first is the probed function's own. */
const ff_frame *probe_stack_frames(const struct probe_stack *stack, size_t *count);

struct probe_call {
    const struct probe_point *point;
    const ff_thread *thread;
    uint64_t position;               /* of its first instruction, which tells it from all others */
    uint64_t general[16];            /* the registers before that */
    const struct probe_stack *stack; /* NULL without PROBE_STACK */
    /* The position of the thread's innermost probed call that it is made in, or PROBE_NO_CALL. */
    uint64_t outer;
};

#define PROBE_NO_CALL UINT64_MAX

/* A call that is left by longjmp or an exception has no return, nor has one in a forked child that
 * began in its parent. Functions that tail-called each other return at one position, inner first.
 */
struct probe_hit {
    bool is_return;
    const struct probe_call *call;
    const ff_thread *thread;
    uint64_t position;      /* of the first instruction, or of the `ret` */
    ff_registers registers; /* before the first, or after the second; xmm with PROBE_VECTORS */
    bool has_x87;           /* a stored trace does not hold them */
    uint8_t x87[2][16];
    const struct peeked *peeked; /* one for each of the point's peeks */
};

/* Copies from what was peeked at the hit. Returns how many of the leading bytes are known. */
size_t probe_hit_read(const struct probe_hit *hit, uint64_t address, size_t size, void *bytes);

/* ---- The pass ---- */

struct probe;

/* The points, with their peeks, are borrowed. If `image` is not NULL, the hits of programs other
 * than the one that it runs may be left out, which saves replaying them. */
ff_status probe_open_for(const struct view *view, const ff_image *image,
                         const struct probe_point *points, size_t count, struct probe **probe,
                         ff_error *error);

static inline ff_status probe_open(const struct view *view, const struct probe_point *points,
                                   size_t count, struct probe **probe, ff_error *error)
{
    return probe_open_for(view, NULL, points, count, probe, error);
}

void probe_close(struct probe *probe); /* accepts NULL */

/* Saves a replay, if `walked` is streamed and whole: its next walk then brings the hits too. Call
 * it before the first hit, and ask for one only while the hits have not come as far as the end of
 * that walk's current batch. So that none need be waited for in vain, some hits then have no
 * `call`, and only say that no other lies below their position. */
void probe_share_replay(struct probe *probe, struct view *walked);

/* In order of position, and FF_END after the last. The hit lives until the next call. */
ff_status probe_next(struct probe *probe, const struct probe_hit **hit, ff_error *error);
