/* flow_graph.h: the instructions that any of several traces ran, and which followed which.
 *
 * An instruction is one node wherever its module was loaded and however blocks divide it. A call
 * leads to the instruction after it, and a return leads nowhere. */
#pragma once

#include <footfall/footfall.h>
#include <glib.h>

/* What an instruction does to the low bits of a register, which may hold an address. */
enum bit_use { BITS_UNUSED, BITS_TESTED, BITS_ROUNDED };

struct flow_node {
    uint64_t key;
    uint8_t kind, length;
    uint8_t bit_use;
    uint8_t alignment_bits; /* N if it rounds down to a multiple of 2^N; else 0 */
    /* Private from here on. */
    bool is_explored, reaches_call;
    uint32_t visit, path_index;
    struct flow_node *near[2]; /* successors */
    GHashTable *far;           /* any more */
    struct flow_node *parent, *meeting;
};

/* The nodes of as much of a block as ever ran. */
struct flow_block {
    unsigned count;
    bool uses_bits;
    struct flow_node *nodes[];
};

struct flow_graph;
struct flow_trace; /* one trace's part in a graph, which owns it */

struct flow_graph *flow_graph_new(void);
void flow_graph_free(struct flow_graph *graph);
struct flow_trace *flow_graph_add_trace(struct flow_graph *graph, const ff_trace *trace);

/* Must see all of the trace's batches, in order, before anything is asked of the graph. */
void flow_trace_add(struct flow_trace *trace, const ff_batch *batch);
/* By block id. */
struct flow_block *const *flow_trace_blocks(const struct flow_trace *trace);

/* The first node that every way from this one to its function's end goes through, or NULL if
 * there is none. In a loop that was never left, it is the node itself. */
struct flow_node *flow_graph_meeting(struct flow_graph *graph, struct flow_node *node);
/* Whether a call can come between the node and its function's end. */
bool flow_graph_reaches_call(struct flow_graph *graph, struct flow_node *node);

static inline bool flow_node_calls(const struct flow_node *node)
{
    return node->kind == FF_INSTRUCTION_CALL || node->kind == FF_INSTRUCTION_CALL_INDIRECT;
}
