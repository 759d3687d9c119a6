/* call_graph.c: prune a call graph to the functions that say the most about a run.
 *
 * A function earns its place by its own instructions or by where it divides them among its callees.
 * One that only passes everything on to a single callee is the first to go, and an indirect edge
 * then keeps that callee attached. */
#include "analysis/profile/call_graph.h"

#include "util/text.h"

enum { EDGES_PER_TEN_FUNCTIONS = 14 };

/* By row id. */
struct node {
    const struct profile_call *heaviest_in, *heaviest_out;
    bool shown;
};

double profile_share(const struct profile *profile, uint64_t instructions)
{
    return 100.0 * (double)instructions / (double)MAX(profile->total.instructions, 1);
}

static void keep_heavier(const struct profile_call **best, const struct profile_call *call)
{
    if (!*best || call->inclusive.instructions > (*best)->inclusive.instructions)
        *best = call;
}

static struct node *describe_nodes(const struct profile *profile)
{
    struct node *nodes = g_new0(struct node, profile->row_count + 1);
    for (guint i = 0; i < profile->edges->len; i++) {
        const struct profile_call *call = profile->edges->pdata[i];
        if (call->caller == call->callee)
            continue;
        keep_heavier(&nodes[call->callee->id].heaviest_in, call);
        keep_heavier(&nodes[call->caller->id].heaviest_out, call);
    }
    return nodes;
}

static double interest(const struct node *nodes, const struct profile_row *row)
{
    const struct node *node = &nodes[row->id];
    double inclusive = (double)row->inclusive.instructions, self = (double)row->self.instructions;
    double passed_on = node->heaviest_out ? (double)node->heaviest_out->inclusive.instructions : 0;
    if (!node->heaviest_in || g_str_equal(row->name, "main"))
        return inclusive;
    return MAX(MAX(self, inclusive - passed_on) + self + inclusive / 200,
               (double)row->as_outermost);
}

static int compare_interest(const void *left, const void *right, void *nodes)
{
    double first = interest(nodes, *(struct profile_row *const *)left);
    double second = interest(nodes, *(struct profile_row *const *)right);
    return (first < second) - (first > second);
}

static int compare_inclusive(const void *left, const void *right)
{
    uint64_t first = (*(struct profile_row *const *)left)->inclusive.instructions;
    uint64_t second = (*(struct profile_row *const *)right)->inclusive.instructions;
    return (first < second) - (first > second);
}

static int compare_weight(const void *left, const void *right)
{
    const struct profile_call *first = ((const struct graph_edge *)left)->call;
    const struct profile_call *second = ((const struct graph_edge *)right)->call;
    uint64_t one = MIN(first->weight, first->callee->inclusive.instructions);
    uint64_t other = MIN(second->weight, second->callee->inclusive.instructions);
    return (one < other) - (one > other);
}

/* The nearest shown function above a call, on a stack where that was made; or NULL. */
static const struct profile_row *shown_caller(const struct node *nodes,
                                              const struct profile_call *call)
{
    if (nodes[call->caller->id].shown)
        return call->caller;
    const struct profile_chain *chain = call->witness;
    while (chain && !nodes[chain->function->id].shown)
        chain = chain->outer;
    return chain ? chain->function : NULL;
}

/* Every function keeps its heaviest way in. The other edges compete for what room is left. */
static guint choose_edges(struct call_graph *graph, const struct node *nodes, uint64_t most)
{
    const struct profile *profile = graph->profile;
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(struct graph_edge));
    guint direct = 0;
    for (guint i = 0; i < profile->edges->len; i++) {
        const struct profile_call *call = profile->edges->pdata[i];
        const struct node *callee = &nodes[call->callee->id];
        if (!callee->shown)
            continue;
        struct graph_edge edge = {call, call->caller};
        if (call != callee->heaviest_in || call_is_outweighed_by_roots(call)) {
            if (nodes[call->caller->id].shown)
                g_array_append_val(others, edge);
        } else if ((edge.caller = shown_caller(nodes, call))) {
            g_array_append_val(graph->edges, edge);
            direct += graph_edge_is_direct(&edge);
        }
    }
    g_array_sort(others, compare_weight);
    guint added = (guint)MIN(others->len, most - MIN(most, graph->edges->len));
    g_array_append_vals(graph->edges, others->data, added);
    g_array_sort(graph->edges, compare_weight);
    return direct + added;
}

static char *describe_omissions(const struct call_graph *graph, guint edges_shown)
{
    const struct profile *profile = graph->profile;
    uint64_t unshown = profile->total.instructions;
    if (graph->functions->len == profile->functions->len && edges_shown == profile->edges->len)
        return NULL;
    for (guint i = 0; i < graph->functions->len; i++)
        unshown -= ((const struct profile_row *)graph->functions->pdata[i])->self.instructions;
    return g_strdup_printf(
        "Left out: %s of %s functions (%.1f%% of %s) and %s of %s edges.",
        text_count(profile->functions->len - graph->functions->len).text,
        text_count(profile->functions->len).text, profile_share(profile, unshown),
        profile->counts_only ? "calls" : "instructions",
        text_count(profile->edges->len - edges_shown).text, text_count(profile->edges->len).text);
}

struct call_graph *call_graph_new(const struct profile *profile, uint64_t size)
{
    struct call_graph *graph = g_new(struct call_graph, 1);
    *graph = (struct call_graph){
        .profile = profile,
        .functions = g_ptr_array_copy(profile->functions, NULL, NULL),
        .edges = g_array_new(FALSE, FALSE, sizeof(struct graph_edge)),
    };
    struct node *nodes = describe_nodes(profile);
    bool prunes = size > 0 && size < graph->functions->len;
    if (prunes) {
        g_ptr_array_sort_with_data(graph->functions, compare_interest, nodes);
        g_ptr_array_set_size(graph->functions, (int)size);
    }
    g_ptr_array_sort(graph->functions, compare_inclusive);
    for (guint i = 0; i < graph->functions->len; i++)
        nodes[((const struct profile_row *)graph->functions->pdata[i])->id].shown = true;
    uint64_t most_edges = prunes ? size * EDGES_PER_TEN_FUNCTIONS / 10 : UINT64_MAX;
    graph->omitted = describe_omissions(graph, choose_edges(graph, nodes, most_edges));
    g_free(nodes);
    return graph;
}

void call_graph_free(struct call_graph *graph)
{
    if (!graph)
        return;
    g_ptr_array_unref(graph->functions);
    g_array_unref(graph->edges);
    g_free(graph->omitted);
    g_free(graph);
}
