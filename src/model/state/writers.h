/* writers.h: the parts of the search behind ff_state_writes(). Private to this folder. */
#pragma once

#include "model/state/state.h"

/* A write, while the search still needs to know where and when it was. */
struct touch {
    ff_write write;
    struct span wanted;  /* the range, as this thread addresses it */
    struct span touched; /* all that it touched */
    moment first, last;  /* of its facts */
    bool is_perhaps;     /* a system call that is a writer only if the bytes changed */
    bool has_old, has_new;
    uint8_t old[FF_MAX_WRITE_SIZE], new[FF_MAX_WRITE_SIZE];
};

/* Where the bytes are during one stage of the search: at one address of one space, or in a shared
 * object, at any address of any space. */
struct target {
    struct spot spot;     /* `when` is how far back the search has come */
    struct origin shared; /* without a change if the bytes are private */
    GArray *spans;        /* of struct span: the addresses to look at */
};

struct inquiry {
    ff_state *state;
    struct history *history;
    unsigned flags;
    uint64_t limit;
    moment floor; /* at and before it, the bytes were something else */
    struct target target;
    GArray *touches; /* newest first */
    guint listed;    /* of them; the rest are new mappings, which only an older write lets in */
    bool is_settled; /* a write has been found, so older doubts do not matter */
    struct touch doubt;
};

/* ---- touch.c ---- */

/* Sets the target's `shared` and `spans` from its spot. */
void target_aim(const struct spaces *spaces, struct target *target);
/* A search for the facts that may touch it. */
struct search target_search(const struct target *target, bool loads, moment after, moment until);
/* Whether a thread that touches `span` at `when` reaches the target. `*wanted` is then the whole
 * target as that thread addresses it. */
bool target_reached(const struct spaces *spaces, const struct target *target,
                    const ff_thread *thread, moment when, struct span span, struct span *wanted);

struct touch touch_of_fact(const struct history *history, const struct fact *fact,
                           struct span wanted);
struct touch touch_of_incident(const struct history *history, const struct incident *incident,
                               struct span wanted);
/* Finds its instruction and its values. */
void touch_complete(ff_state *state, struct touch *touch, unsigned flags);

enum comparison { BYTES_SAME, BYTES_DIFFER, BYTES_UNKNOWN };
/* The spot's bytes against what they were at `earlier`. */
enum comparison compare_bytes(ff_state *state, struct spot spot, moment earlier);

/* ---- writer_doubts.c: each leaves an earlier verdict alone ---- */

/* The touch may have written, or may not. */
void doubt_touch(struct inquiry *inquiry, const struct touch *suspect, ff_doubt doubt);
/* What can write to the target at any moment. */
void doubt_target(struct inquiry *inquiry);
/* The space's doubts above `after`, up to where the search has come. */
void doubt_interval(struct inquiry *inquiry, moment after);
/* Whether the newest write is really the last, in time and by the bytes that are there now. */
void doubt_newest(struct inquiry *inquiry, const struct touch *newest, moment asked);
/* Whether a write that the trace puts after `asked` may really have come before. */
void doubt_future(struct inquiry *inquiry, moment asked);

/* The doubt in words. Free with g_free. */
char *doubt_reason(const struct inquiry *inquiry);
