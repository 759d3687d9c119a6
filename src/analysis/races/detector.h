/* detector.h: one walk in search of races, and what it leaves for the next.
 *
 * Each write keeps its thread's clock, so any of them can turn out to be a release. A new access
 * that does not come after an earlier one is then either ordered by it, or races with it. */
#pragma once

#include "abi/general.h"
#include "analysis/findings/findings.h"
#include "analysis/races/roles.h"
#include "analysis/races/shadow.h"
#include "model/heap/heap.h"
#include "model/stack/stack.h"

/* What lasts from one walk to the next. The sites also learn which stores are atomic. */
struct race_search {
    const struct view *view;
    const char *const *allocators;
    struct spaces *spaces;
    GPtrArray *handoffs;
    struct roles *roles;
    struct sites *sites;
    struct fine_granules *fine;
    bool is_surveyed;      /* a walk has shown that nothing races in the other granules */
    GHashTable *locking;   /* the set of the C library's functions whose calls take locks */
    GHashTable *dealers;   /* by function: the one thread that got work there, or NULL */
    bool syncs_processes;  /* shared memory has a synchronisation word */
    bool has_learned;      /* of atomic stores or locking functions, since the walk began */
    GHashTable *conflicts; /* of the latest walk: a set of struct conflict */
};

/* The first race between two places in the source, or what looks like one. */
struct conflict {
    uint64_t places[2]; /* in rising order; they are the key */
    struct side {
        const ff_thread *thread;
        uint64_t position;
        struct site *site;
        unsigned traits;
    } earlier, later;
    struct span span; /* the bytes that both touched */
    uint64_t count;
    bool is_polled;
    struct heap_block block; /* that holds the bytes, if its number is not 0 */
};

/* The frames from one depth on, which all have one role. */
struct context {
    size_t depth;
    enum role role;
    unsigned traits;             /* of their accesses */
    const ff_function *function; /* the first */
    struct site *call;           /* of it, if its accesses count as the caller's; or NULL */
    uint64_t string_call;        /* the position of one that is under way, or 0 */
    struct span rivals;          /* in ROLE_TASK_WAIT: those of the tasks that it runs */
};

/* See units.c. All its times are positions. */
struct units {
    struct span rivals; /* empty unless a unit is being judged */
    uint64_t last_call_end, first_dealt;
    unsigned dealt; /* units of the construct so far */
    bool knows_its_number;
    struct modules *modules;
};

struct follower {
    const ff_thread *thread;
    const ff_image *space;
    const struct stack *stack; /* NULL before its start and after its end */
    struct runner *runner;
    uint64_t stack_pointer, first_stack_pointer;
    struct units units;
    struct context context;
    GArray *outer_contexts;
    struct site *syscall;  /* the instruction of its latest call, */
    uint64_t futex_waited; /* and the word that it waits on, or 0 */
};

static inline bool is_on_own_stack(const struct follower *follower, uint64_t address)
{
    return address < follower->first_stack_pointer && address + RED_ZONE >= follower->stack_pointer;
}

struct detector {
    struct race_search *search;
    struct follower *followers; /* by thread index */
    struct order *order;
    struct shadow shadow;
    struct heap *heap;         /* NULL if the program's allocator is not known */
    uint64_t quiet_until;      /* no call of calls.c begins or ends below it */
    GHashTable *write_holders; /* the set of read-write locks that a writer holds, by name */
};

/* ---- detector.c ---- */

/* Fills the search's `conflicts`. They are all there are unless `*has_missed`. */
ff_status detector_walk(struct race_search *search, bool *has_missed, ff_error *error);

/* ---- calls.c ---- */

ff_status calls_open(struct detector *detector, ff_error *error);
/* Applies those that begin or end before a position. */
ff_status calls_follow(struct detector *detector, uint64_t before, ff_error *error);

/* ---- contexts.c ---- */

void context_enter(struct detector *detector, struct follower *follower);
void context_leave(struct detector *detector, struct follower *follower);
/* For the allocator: passes over the thread's accesses until its innermost frame is left. The
 * context has no `call` if the C library makes it for itself. */
void context_hide(struct detector *detector, struct follower *follower);
/* For a string function: likewise, but only its loads. */
void context_scan(struct follower *follower, uint64_t position);
/* For each locked instruction. */
void context_note_lock(struct detector *detector, struct follower *follower);

/* ---- units.c ---- */

/* Just after a context is entered, and just before one is left. */
void units_enter(struct follower *follower, const struct context *outer);
void units_leave(struct race_search *search, struct follower *follower);

/* For whatever may order the running unit after others. */
static inline void units_order(struct follower *follower)
{
    follower->units.rivals = (struct span){0};
}

static inline bool units_rival(const struct follower *follower, epoch when)
{
    return span_has(follower->units.rivals, epoch_position(when)) &&
           epoch_slot(when) == follower->runner->slot;
}

/* Whether the address would be the same variable on another thread. */
bool units_share(struct detector *detector, struct follower *follower, uint64_t address);

/* ---- conflicts.c ---- */

/* Judges an access against the earlier ones, and notes it. Its clock and bytes are filled in. */
void conflicts_check(struct detector *detector, struct follower *follower, struct span span,
                     struct access access);
GHashTable *conflicts_new(void);

/* ---- report.c ---- */

/* Names the conflicts, oldest first, and appends the races among them to an array of ff_finding.
 * Their texts go into `texts`. A variable that turns out to be atomic is a lesson instead. */
ff_status report_conflicts(struct race_search *search, GArray *races, GStringChunk *texts,
                           ff_error *error);
