/* profile.h: who called whom, and what each function, module, line and call path cost. */
#pragma once

#include "model/stack/stack.h"

struct cost {
    uint64_t instructions;
    uint64_t accesses[3]; /* by ff_access_kind */
};

static inline void cost_add(struct cost *sum, const struct cost *more)
{
    sum->instructions += more->instructions;
    for (size_t i = 0; i < G_N_ELEMENTS(sum->accesses); i++)
        sum->accesses[i] += more->accesses[i];
}

static inline struct cost cost_minus(const struct cost *whole, const struct cost *part)
{
    struct cost rest = {.instructions = whole->instructions - part->instructions};
    for (size_t i = 0; i < G_N_ELEMENTS(rest.accesses); i++)
        rest.accesses[i] = whole->accesses[i] - part->accesses[i];
    return rest;
}

/* A function, a module, a source line or an opcode. Recursion is counted once in `inclusive`. */
struct profile_row {
    uint32_t id; /* unique in its profile, and below `row_count` */
    const char *name, *short_name;
    const char *module;          /* "" for a stand-in such as [unknown] or [signal] */
    const ff_function *function; /* NULL for those, a module, and one that is only inlined */
    ff_source_line line;         /* of a line only; {NULL, 0} for a function's unknown lines */
    struct cost self, inclusive;
    uint64_t inlined;      /* those of its own instructions that ran in inlined copies */
    uint64_t as_outermost; /* instructions that ran while it had no caller */
    uint64_t calls;        /* to a function or into a module; made by a line */
};

/* The functions of a stack, from the innermost outwards. */
struct profile_chain {
    struct profile_row *function;
    const struct profile_chain *outer; /* or NULL */
};

/* `count` is 0 if the call was made before the selection or the recording. */
struct profile_call {
    struct profile_row *caller, *callee;
    const ff_block *site; /* as in struct frame; always NULL in `edges` */
    unsigned site_index;
    uint64_t count;
    struct cost inclusive; /* of the calls made while the callee was not on the stack already */
    uint64_t weight; /* instructions under every one of the calls, so it can exceed the total */
    /* With PROFILE_WITNESSES: what was on the stack during one of the weightier calls, or NULL; and
     * what `weight` was after that call. */
    const struct profile_chain *witness;
    uint64_t witness_weight;
};

/* An instruction. A PLT stub's cost goes to the instruction that led there. */
struct profile_place {
    const ff_block *block; /* one of those that hold it */
    const ff_instruction *instruction;
    struct profile_row *function, *line;
    /* With PROFILE_INLINED: the inlined functions that it lies in, each once; and the innermost. */
    const struct profile_chain *inlined;
    struct profile_row *innermost;
    struct cost self;
};

/* A call path. Below PROFILE_EXACT_DEPTH, a recursive call is folded into the earlier one. */
struct profile_path {
    struct profile_row *function;    /* NULL for the root */
    uint64_t calls, self, inclusive; /* the last two are instructions */
    /* While gathering, so that a call that comes as it did last time needs no table: the callee
     * that this path last entered, the sibling that last came after it, and its own call. */
    struct profile_path *latest_child, *follower;
    const ff_function *code;
    struct profile_call *call;
    struct profile_path *parent, *first_child, *next_sibling;
    uint32_t depth;
};

enum { PROFILE_EXACT_DEPTH = 128, PROFILE_DEEPEST_PATH = 1024, PROFILE_MOST_PATHS = 1 << 20 };

/* What to gather besides functions and calls. */
enum {
    PROFILE_ACCESSES = 1,
    PROFILE_MODULES = 2,
    PROFILE_PLACES = 4,
    PROFILE_LINES = 8, /* implies PROFILE_PLACES */
    PROFILE_PATHS = 16,
    PROFILE_WITNESSES = 32,
    /* A function's row has all its copies, and none of what was inlined into them. It implies
     * PROFILE_PLACES. Calls and paths stay those of the machine code. */
    PROFILE_INLINED = 64,
};

/* Rows that cost nothing in the selection are left out. It borrows names from the view. */
struct profile {
    struct cost total;
    GPtrArray *functions, *modules, *lines; /* of struct profile_row, by falling self cost */
    GPtrArray *opcodes;                     /* likewise, from profile_mix() */
    GPtrArray
        *sites; /* of struct profile_call; with PROFILE_PLACES, one for each site and callee */
    GPtrArray *edges;          /* the same, summed for each caller and callee, by falling count */
    GPtrArray *places;         /* of struct profile_place: one for each mapping and address */
    struct profile_path *root; /* with PROFILE_PATHS */
    bool paths_cut;            /* past those limits, new paths count as their callers */
    bool counts_only;          /* from a text trace, where an entry stands for an instruction */
    uint32_t row_count;
    /* Private from here on. */
    GPtrArray *owned;
};

ff_status profile_gather(const struct view *view, unsigned details, struct profile **profile,
                         ff_error *error);
/* Only the total and `opcodes`, which are the instruction set's extensions if `by_extension`. */
ff_status profile_mix(const struct view *view, unsigned details, bool by_extension,
                      struct profile **profile, ff_error *error);
void profile_free(struct profile *profile); /* accepts NULL */
typedef struct profile profile_t;           /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_t, profile_free)

/* ---- Sets of threads, apart ---- */

/* For a stack walk that the caller makes, with the profiler as the visitor's state. It borrows
 * `part_of_thread`, which is by the threads' indexes. */
struct profiler *profiler_new(const struct view *view, unsigned details,
                              const uint32_t *part_of_thread, unsigned part_count);
extern const struct stack_visitor profiler_visitor;
/* Frees the profiler, and gives an array that owns a profile for each part. */
GPtrArray *profiler_finish(struct profiler *profiler);

/* Adds up the functions, edges and paths of profiles that have PROFILE_PATHS. */
struct profile *profile_sum(const struct view *view, const GPtrArray *profiles);
