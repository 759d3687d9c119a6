/* calls.c: a call graph as JSON, or as a tree. */
#include "print/calls.h"

#include "print/profile.h"
#include "render/table.h"
#include "util/text.h"

enum { DEEPEST_INDENT = 60 };

/* ---- JSON ---- */

json_t *calls_json(const struct profile *profile)
{
    json_t *functions = json_array(), *edges = json_array(), *uncounted = json_array();
    for (guint i = 0; i < profile->functions->len; i++) {
        json_t *row = profile_row_json(profile->functions->pdata[i], false);
        if (profile->counts_only) {
            json_object_del(row, "self");
            json_object_del(row, "inclusive");
        }
        json_array_append_new(functions, row);
    }
    for (guint i = 0; i < profile->edges->len; i++) {
        const struct profile_call *call = profile->edges->pdata[i];
        json_array_append_new(
            call->count ? edges : uncounted,
            json_pack("{so so sI si si}", "caller", json_from_text(call->caller->name), "callee",
                      json_from_text(call->callee->name), "count", (json_int_t)call->count,
                      "caller_id", call->caller->id, "callee_id", call->callee->id));
    }
    return json_pack("{so so so}", "edges", edges, "uncounted_edges", uncounted, "functions",
                     functions);
}

/* ---- The tree: each function's callees are listed once, under its heaviest caller ---- */

struct tree_node {
    GSList *callees; /* of struct graph_edge */
    const struct graph_edge *way_in;
    bool listed;
};

struct tree_line {
    const struct profile_row *function;
    const struct graph_edge *edge; /* NULL for a root */
    unsigned depth;
};

static void add_line(struct table *table, const struct profile *profile,
                     const struct tree_line *line, const char *note)
{
    const struct profile_call *call = line->edge ? line->edge->call : NULL;
    const struct profile_row *function = line->function;
    uint64_t calls = call ? call->count : profile->counts_only ? function->calls : 0;
    uint64_t inclusive = function->inclusive.instructions;
    table_text(table, calls ? text_count(calls).text : "");
    if (!profile->counts_only)
        table_printf(table, "%.1f%%",
                     profile_share(profile, call ? MIN(call->weight, inclusive) : inclusive));
    struct short_text depth = {""};
    if (line->depth > DEEPEST_INDENT)
        g_snprintf(depth.text, sizeof depth.text, "[depth %u] ", line->depth);
    table_printf(table, "%*s%s%s%s%s", 2 * (int)MIN(line->depth, DEEPEST_INDENT), "",
                 call && !graph_edge_is_direct(line->edge) ? "... " : "", depth.text,
                 function->short_name, note);
}

static void add_subtree(struct table *table, const struct profile *profile, struct tree_node *nodes,
                        const struct profile_row *root)
{
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(struct tree_line));
    g_array_append_vals(waiting, &(struct tree_line){.function = root}, 1);
    while (waiting->len > 0) {
        struct tree_line line = g_array_index(waiting, struct tree_line, waiting->len - 1);
        struct tree_node *node = &nodes[line.function->id];
        bool expands = !node->listed && (!line.edge || line.edge == node->way_in);
        g_array_set_size(waiting, waiting->len - 1);
        add_line(table, profile, &line,
                 expands || !node->callees ? ""
                 : node->listed            ? " (see above)"
                                           : " (see below)");
        node->listed = node->listed || expands;
        for (const GSList *link = node->callees; expands && link; link = link->next) {
            const struct graph_edge *edge = link->data;
            g_array_append_vals(waiting,
                                &(struct tree_line){edge->call->callee, edge, line.depth + 1}, 1);
        }
    }
}

void calls_write_tree(struct writer *out, const struct call_graph *graph)
{
    const struct profile *profile = graph->profile;
    struct tree_node *nodes = g_new0(struct tree_node, profile->row_count + 1);
    for (guint i = 0; i < graph->edges->len; i++) {
        struct graph_edge *edge = &g_array_index(graph->edges, struct graph_edge, i);
        struct tree_node *caller = &nodes[edge->caller->id];
        struct tree_node *callee = &nodes[edge->call->callee->id];
        caller->callees = g_slist_prepend(caller->callees, edge);
        if (caller != callee && !call_is_outweighed_by_roots(edge->call) &&
            (!callee->way_in ||
             edge->call->inclusive.instructions > callee->way_in->call->inclusive.instructions))
            callee->way_in = edge;
    }
    struct table *table =
        table_new(profile->counts_only ? "CALLS|<FUNCTION" : "CALLS|INCLUSIVE|<FUNCTION");
    for (int takes_cycles = 0; takes_cycles < 2; takes_cycles++) {
        for (guint i = 0; i < graph->functions->len; i++) {
            const struct profile_row *row = graph->functions->pdata[i];
            if (!nodes[row->id].listed && (takes_cycles || !nodes[row->id].way_in))
                add_subtree(table, profile, nodes, row);
        }
    }
    for (uint32_t i = 0; i < profile->row_count; i++)
        g_slist_free(nodes[i].callees);
    g_free(nodes);
    table_finish(table, out);
    if (graph->omitted)
        writer_printf(out, "\n%s\n'...' stands for some of them; --all keeps everything.\n",
                      graph->omitted);
}
