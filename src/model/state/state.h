/* state.h: what lies behind footfall/state.h, for those who also move between positions.
 *
 * Failures are kept in the history: see history_status(). */
#pragma once

#include "abi/all_registers.h"
#include "model/space/modules.h"
#include "model/state/history.h"

#include <footfall/state.h>

struct ff_state {
    struct history *history;
    const ff_thread *thread;
    struct modules *modules; /* of the thread's image */
    moment now;
    /* Private from here on. */
    struct view *own_view;
    struct memory_cache *cache;
    struct register_window *window;
    GHashTable *variables; /* by what the user typed */
};

/* ---- state.c ---- */

/* ff_state_open() for a view, which is borrowed. */
ff_status state_open(const struct view *view, ff_state **state, ff_error *error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_state, ff_state_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_writes, ff_writes_free)

/* ff_state_seek() to any moment. */
void state_move(ff_state *state, const ff_thread *thread, moment when);

/* Saves memory while the questions go only forwards: see examine_sparingly(). */
void state_spare_checkpoints(const ff_state *state, bool spares);

/* For a question that cannot be answered: the history's failure, if it has had one, or else
 * FF_ERR_UNAVAILABLE with this message. */
ff_status state_lacks(const ff_state *state, ff_error *error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static inline struct spot state_spot(const ff_state *state, struct span span)
{
    return (struct spot){image_space(state->thread->image), state->now, span};
}

/* ---- state_memory.c ---- */

/* Reads in any space and at any moment, without moving the state. Returns how many of the first
 * bytes are known. `known` may be NULL. */
size_t state_read_at(ff_state *state, struct spot spot, uint8_t *bytes, bool *known);
/* Whether it is sure that nothing is mapped there now. */
bool state_is_unmapped(const ff_state *state, uint64_t address);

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

struct whereabouts state_whereabouts(ff_state *state, const ff_thread *thread);
/* Whether it is one of the current image's, and has started and not ended. */
bool state_thread_exists(const ff_state *state, const ff_thread *thread);

/* Of the state's thread. Those that are not among state_register_set() are zero. */
ff_status state_all_registers(ff_state *state, struct all_registers *registers, ff_error *error);
enum register_set state_register_set(const ff_state *state);

void register_window_free(struct register_window *window); /* accepts NULL */

/* ---- thread_local.c ---- */

/* Where the state's thread keeps byte `offset` of a module's thread-local block. */
bool state_thread_local(ff_state *state, const struct loaded_module *loaded, uint64_t offset,
                        uint64_t *address);

/* ---- variable.c ---- */

#define VARIABLE_KINDS (FF_SYMBOL_KIND(FF_SYMBOL_OBJECT) | FF_SYMBOL_KIND(FF_SYMBOL_TLS))

/* A variable as the user named it. */
struct variable {
    char *name;       /* without offset and size */
    GArray *matches;  /* of ff_match; NULL for an address */
    uint64_t offset;  /* or the address */
    uint64_t size;    /* 0 if none was given */
    ff_status status; /* of parsing it */
    ff_error error;
};

/* It lives as long as the state, and is given even on failure: with an empty array of matches if
 * the only fault is that no symbol has the name. */
ff_status state_parse_variable(ff_state *state, const char *text, const struct variable **variable,
                               ff_error *error);

struct loaded_symbol {
    const struct loaded_module *loaded;
    const ff_symbol *symbol;
};

/* A new array of the matches that the name may mean now. */
GArray *variable_candidates(const ff_state *state, const struct variable *variable);
/* As ff_state_variable(). `candidates` is NULL for an address. */
ff_status variable_range(ff_state *state, const struct variable *variable, const GArray *candidates,
                         ff_range *range, ff_error *error);

/* `usual` if it has the symbol; else the first selected image that does, if any. */
const ff_image *variable_home(const struct view *view, const struct variable *variable,
                              const ff_image *usual);

/* ---- static_locals.c ---- */

/* Appends an ff_match for each of the module's that NAME or FUNCTION::NAME fits. */
void add_static_locals(const struct view *view, const ff_module *module, const char *wanted,
                       GArray *matches);
