/* motion.h: step and continue through a trace, in either direction, until something stops it. */
#pragma once

#include "model/state/state.h"

/* Numbered as in GDB's Z packets. */
enum trap_kind { TRAP_BREAK, TRAP_HARDWARE_BREAK, TRAP_WRITE, TRAP_READ, TRAP_ACCESS, TRAP_KINDS };

struct stop {
    enum {
        STOP_STEP,
        STOP_TRAP,
        STOP_SIGNAL,
        STOP_BEGINNING,
        STOP_END,
    } reason;
    moment when;
    const ff_thread *thread;
    enum trap_kind trap;
    uint64_t address; /* that was watched */
    uint64_t signal;
};

struct motion {
    struct state *state;
    struct stop stop;          /* the latest, where the state is */
    GArray *traps[TRAP_KINDS]; /* of struct span */
};

struct resume {
    bool backward, step;
    const ff_thread *thread; /* the one that steps */
    bool alone;              /* other threads cause no stop */
};

/* Starts before the image's first instruction. */
void motion_init(struct motion *motion, struct state *state);
void motion_clear(struct motion *motion);

void motion_add_trap(struct motion *motion, enum trap_kind kind, struct span span);
void motion_remove_trap(struct motion *motion, enum trap_kind kind, struct span span);

/* Stays where it is if the history is interrupted or fails. */
void motion_resume(struct motion *motion, const struct resume *resume);

/* To the image's first instruction from `position` on, or else to its end. */
void motion_jump(struct motion *motion, uint64_t position);
