/* profile_gather.h: what the files that make a profile share. Private to them. */
#pragma once

#include "analysis/profile/profile.h"
#include "model/walk/stack_walk.h"

enum { RECENT_CALLS = 1 << 14, RECENT_PATHS = 1 << 16 };

enum stand_in { STAND_IN_UNKNOWN, STAND_IN_SIGNAL, STAND_IN_COROUTINE, STAND_IN_COUNT };

struct gatherer {
    struct profile *profile;
    const struct view *view; /* NULL for a text trace */
    unsigned details;
    GPtrArray *rows_by_function, *loose_paths;
    GHashTable *rows_by_module, *rows_by_line, *rows_by_source, *calls, *places, *paths, *chains;
    struct profile_row *stand_ins[STAND_IN_COUNT];
    GPtrArray *block_places; /* by id, an array with each instruction's place; or NULL */
    /* Small caches in front of the hash tables, which every call would otherwise go through. */
    struct profile_call *recent_calls[RECENT_CALLS];
    struct profile_path *recent_paths[RECENT_PATHS];
};

/* What is kept for each frame. */
struct activation {
    struct profile_row *function;
    struct profile_row *module, *line; /* NULL if the frame does not keep one on the stack */
    struct profile_call *call;         /* NULL if no caller is known */
    struct profile_path *path;
    const struct profile_chain *inlined; /* the inlined functions that made the call */
    const struct profile_chain *chain;   /* up to this frame, once one was needed */
    struct cost start;                   /* the thread's total when it was entered */
};

struct thread_profile {
    struct cost total;
    struct activation *activations;
    size_t capacity;
    GArray *active; /* of uint32_t by row id: how often each is on the stack */
    struct profile_place *latest_place;
    bool has_begun;
    /* While the recording is inside calls that were made before it began: */
    GHashTable *credited;              /* the inclusive cost that each row has from this thread */
    struct profile_path *unknown_path; /* stands for the callers that are yet to be found */
    unsigned found_depth;
    struct profile_call orphan; /* the outermost call, until it is known whose it was */
};

static inline uint32_t *times_on_stack(struct thread_profile *thread, const struct profile_row *row)
{
    if (G_UNLIKELY(row->id >= thread->active->len))
        g_array_set_size(thread->active, row->id + 1);
    return &g_array_index(thread->active, uint32_t, row->id);
}

static inline uint32_t hash_pair(const void *first, const void *second)
{
    return (uint32_t)(((uintptr_t)first * 31 + (uintptr_t)second) * 0x9e3779b97f4a7c15 >> 32);
}

/* profile_gather.c */
extern const struct stack_visitor profile_visitor; /* its state is a gatherer */
/* Adds to a row's inclusive cost. */
void credit_row(struct thread_profile *thread, struct profile_row *row, const struct cost *cost);

/* profile_rows.c */
struct gatherer *gatherer_new(const struct view *view, unsigned details);
/* Frees the gatherer. Gives the profile if `status` is FF_OK, and returns that. */
ff_status gatherer_finish(struct gatherer *gatherer, ff_status status, struct profile **profile);
/* Zeroed memory, and memory from g_malloc, that lives as long as the profile. */
void *profile_allocate(struct profile *profile, size_t size);
void *profile_keep(struct profile *profile, void *memory);
struct profile_row *row_new(struct profile *profile, GPtrArray *list, const char *name,
                            const char *module);
struct profile_row *function_row(struct gatherer *gatherer, const ff_function *function);
struct profile_row *inlined_row(struct gatherer *gatherer, const struct source_function *source,
                                const ff_module *module);
struct profile_row *module_row(struct gatherer *gatherer, const ff_module *module);
struct profile_row *line_row(struct gatherer *gatherer, const ff_source_line *line,
                             const struct profile_row *function);
struct profile_row *stand_in_row(struct gatherer *gatherer, enum stand_in which);
/* The gatherer's own row for a function or stand-in of any profile. */
struct profile_row *twin_row(struct gatherer *gatherer, const struct profile_row *row);
struct profile_call *call_record(struct gatherer *gatherer, struct profile_row *caller,
                                 struct profile_row *callee, const ff_block *site,
                                 unsigned site_index);
void call_add(struct profile_call *sum, const struct profile_call *more);

/* profile_places.c */
GHashTable *place_table_new(void);
struct profile_place *place_of(struct gatherer *gatherer, const ff_block *block, unsigned index,
                               struct profile_row *function);
void charge_places(struct gatherer *gatherer, struct thread_profile *thread,
                   struct profile_row *function, const ff_batch *batch);
/* Moves the cost of inlined code from the functions that hold it to those that it came from. */
void places_finish(const struct profile *profile);

/* profile_paths.c */
GHashTable *path_table_new(void);
struct profile_path *path_enter(struct gatherer *gatherer, struct thread_profile *thread,
                                const struct stack *stack);
/* Adds a path of any profile, with all that it leads to. */
void path_merge_under(struct gatherer *gatherer, struct profile_path *parent,
                      const struct profile_path *loose);
void paths_finish(struct gatherer *gatherer);

/* profile_witnesses.c */
GHashTable *chain_table_new(void);
/* Equal chains are equal pointers. A function does not follow itself. */
const struct profile_chain *chain_extend(struct gatherer *gatherer,
                                         const struct profile_chain *outer,
                                         struct profile_row *function);
/* Makes the outermost `depth` frames of the thread the call's witness. */
void witness_call(struct gatherer *gatherer, struct thread_profile *thread, size_t depth,
                  struct profile_call *call);
