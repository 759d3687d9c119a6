/* call_graph.h: the part of a profile's call graph that is worth showing. */
#pragma once

#include "analysis/profile/profile.h"

/* How many functions fit on one screen. */
enum { CALL_GRAPH_PICTURE_SIZE = 20, CALL_GRAPH_TREE_SIZE = 40 };

struct graph_edge {
    const struct profile_call *call;
    const struct profile_row *caller; /* not the call's own if functions between are left out */
};

struct call_graph {
    const struct profile *profile;
    GPtrArray *functions; /* of struct profile_row, by falling inclusive cost */
    GArray *edges;        /* of struct graph_edge, by falling weight */
    char *omitted;        /* a sentence about what was left out, or NULL */
};

/* Keeps at most `size` functions, or all if that is 0. It borrows the profile, which needs
 * PROFILE_WITNESSES if functions are to be joined through those that are left out. */
struct call_graph *call_graph_new(const struct profile *profile, uint64_t size);
void call_graph_free(struct call_graph *graph); /* accepts NULL */
typedef struct call_graph call_graph_t;         /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(call_graph_t, call_graph_free)

static inline bool graph_edge_is_direct(const struct graph_edge *edge)
{
    return edge->caller == edge->call->caller;
}

/* Whether more ran under it with no caller, as where threads begin, than under this call. */
static inline bool call_is_outweighed_by_roots(const struct profile_call *call)
{
    return call->callee->as_outermost > call->inclusive.instructions;
}

/* A percentage of the profile's instructions. */
double profile_share(const struct profile *profile, uint64_t instructions);
