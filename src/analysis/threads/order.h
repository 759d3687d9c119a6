/* order.h: what each thread is known to come after, as vector clocks.
 *
 * Time is the trace's position, so a clock need not tick: any instruction can be a point that
 * another thread comes after. A clock changes only when its thread learns something, and is copied
 * then if others hold it. */
#pragma once

#include "analysis/threads/handoffs.h"

/* An instruction of a thread: its position, and the thread's slot in the clocks. 0 is none. A
 * thread that comes after the end of another may take over its slot. */
typedef uint64_t epoch;

enum {
    SLOT_BITS = 16,
    SPARE_SLOT = 0, /* no thread has it */
};

static inline epoch epoch_at(uint64_t position, unsigned slot)
{
    return (position + 1) << SLOT_BITS | slot;
}

static inline uint64_t epoch_position(epoch when)
{
    return (when >> SLOT_BITS) - 1;
}

static inline unsigned epoch_slot(epoch when)
{
    return when & ((1U << SLOT_BITS) - 1);
}

struct clock {
    const ff_thread *thread; /* whose it is; NULL for a channel's */
    uint32_t holders, size;
    epoch known[]; /* by slot: the latest that it comes after */
};

static inline struct clock *clock_hold(struct clock *clock)
{
    clock->holders++;
    return clock;
}

static inline void clock_drop(struct clock *clock)
{
    if (clock && --clock->holders == 0)
        g_free(clock);
}

/* A thread, as far as the walk has got. */
struct runner {
    struct clock *clock;
    unsigned slot;
    epoch latest; /* its last instruction */
    /* Private from here on. */
    uint64_t instructions;
    guint next_handoff;
};

static inline bool runner_comes_after(const struct runner *runner, epoch when)
{
    /* Without branches, as it is asked for every access and the reasons vary. */
    unsigned slot = epoch_slot(when), is_in_clock = slot < runner->clock->size;
    epoch known = runner->clock->known[slot * is_in_clock];
    return (slot == runner->slot) | (is_in_clock & (when <= known));
}

/* From now on it comes after `when`, and after all that `clock` does, unless that is NULL. */
void runner_learn(struct runner *runner, const struct clock *clock, epoch when);

struct order;

/* `handoffs` is from handoffs_load(), and is borrowed. */
struct order *order_new(const GPtrArray *handoffs);
void order_free(struct order *order);

/* Takes every batch in order, before anything else is done with it, and applies the handoffs.
 * Returns the batch's thread, or NULL if there are more threads at once than slots. */
struct runner *order_follow(struct order *order, const ff_batch *batch);
ff_status order_overflowed(ff_error *error);

/* For channels of the caller's own. A runner gives all up to its latest instruction. */
void order_give(struct order *order, const struct runner *runner, uint64_t channel);
void order_take(struct order *order, struct runner *runner, uint64_t channel);
