/* state.h: the memory and registers of one image at any moment of a trace.
 *
 * A byte is either right or unavailable. Failures are kept in the history: see history_status(). */
#pragma once

#include "model/space/program.h"
#include "model/state/history.h"

struct state {
    struct history *history;
    struct program *program;
    const ff_image *space;
    moment now;
    /* Private from here on. */
    struct cached_page *pages;
    struct register_window *window;
};

/* Below level full, everything is unavailable. */
ff_status state_open(const struct view *view, const ff_image *image, struct state **state,
                     ff_error *error);
void state_close(struct state *state); /* accepts NULL */
typedef struct state state_t;          /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(state_t, state_close)

/* ---- state.c: memory ---- */

void state_move(struct state *state, moment when);
/* The same, into another space of the same program: a parent before the fork. */
void state_enter(struct state *state, const ff_image *space, moment when);

/* Returns how many of the first bytes are known. `known` may be NULL. */
size_t state_read(struct state *state, uint64_t address, size_t size, uint8_t *bytes, bool *known);

/* ---- state_threads.c ---- */

/* What a thread is doing now. */
struct whereabouts {
    enum {
        THREAD_NOWHERE,  /* none of its instructions is in the trace */
        THREAD_BEFORE,   /* it will run `instruction` next */
        THREAD_WAITING,  /* inside the system call that `instruction` made */
        THREAD_SIGNALED, /* it has got `signal`, or will before it runs again */
        THREAD_FINISHED, /* `instruction` was its last */
    } kind;
    uint64_t instruction; /* a position; in THREAD_SIGNALED, that of the signal */
    const struct wait *wait;
    const struct signal_mark *signal;
};

struct whereabouts state_whereabouts(struct state *state, const ff_thread *thread);
bool state_thread_exists(const struct state *state, const ff_thread *thread);

/* A waiting thread is shown as it was at its system call instruction. */
bool state_registers(struct state *state, const ff_thread *thread, ff_registers *registers);
/* Those before the instruction at `position`; quick if it is near the last one asked for. */
bool state_registers_at(struct state *state, uint64_t position, ff_registers *registers);

/* Where a thread keeps byte `offset` of a module's thread-local block. */
bool state_thread_local(struct state *state, const ff_thread *thread,
                        const struct loaded_module *loaded, uint64_t offset, uint64_t *address);

void register_window_free(struct register_window *window); /* accepts NULL */
