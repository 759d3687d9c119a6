/* call_graph_dot.c: write a call graph in Graphviz's language, and have Graphviz draw it. */
#include "print/calls.h"
#include "render/dot.h"
#include "util/fail.h"

#include <inttypes.h>

enum {
    LONGEST_LABEL = 32,  /* characters */
    LONGEST_NAME = 2000, /* Graphviz refuses strings of 16 KiB */
    MOST_DRAWN = 2000,   /* functions; past that, a layout takes Graphviz many minutes */
};

/* A node is named after its function, as in pvtrace. Namesakes are numbered. */
static char *node_name(GHashTable *taken, const struct profile_row *row)
{
    g_autofree char *base = dot_escape(row->name, LONGEST_NAME, false);
    char *name = g_hash_table_contains(taken, base) ? g_strdup_printf("%s #%u", base, row->id)
                                                    : g_strdup(base);
    g_hash_table_add(taken, name);
    return name;
}

/* "libz+0x4a10" for "libz.so.1.2.13+0x4a10", which would make most boxes twice as wide. */
static char *node_label(const struct profile_row *row)
{
    const char *suffix = strstr(row->module, ".so"), *offset = strrchr(row->name, '+');
    if (!suffix || !offset || *row->function->symbol)
        return dot_escape(row->short_name, LONGEST_LABEL, true);
    g_autofree char *name =
        g_strdup_printf("%.*s%s", (int)(suffix - row->module), row->module, offset);
    return dot_escape(name, LONGEST_LABEL, true);
}

static void append_node(GString *dot, const struct profile *profile, const struct profile_row *row,
                        const char *name, bool calls)
{
    g_autofree char *label = node_label(row);
    g_autofree char *full = dot_escape(row->name, LONGEST_NAME, true);
    g_autofree char *module = dot_escape(row->module, LONGEST_NAME, true);
    double self = profile_share(profile, row->self.instructions);
    g_string_append_printf(dot, "  \"%s\" [shape=%s label=\"%s", name,
                           calls ? "rectangle" : "ellipse", label);
    if (!profile->counts_only && calls)
        g_string_append_printf(dot, "\\n%.1f%% (self %.1f%%)",
                               profile_share(profile, row->inclusive.instructions), self);
    else if (!profile->counts_only)
        g_string_append_printf(dot, "\\n%.1f%%", self);
    g_string_append_printf(dot, "\" tooltip=\"%s\\n%s\" fillcolor=\"0.07 %.2f 1\" id=\"row%u\"]\n",
                           full, module, MIN(0.04 + self / 25, 0.7), row->id);
}

static void append_edge(GString *dot, const struct profile *profile, const struct graph_edge *edge,
                        char *const *names)
{
    const struct profile_call *call = edge->call;
    uint64_t weight = MIN(call->weight, call->callee->inclusive.instructions);
    g_string_append_printf(dot, "  \"%s\" -> \"%s\" [", names[edge->caller->id],
                           names[call->callee->id]);
    if (!graph_edge_is_direct(edge))
        g_string_append(dot, "style=dashed");
    else if (call->count == 0)
        g_string_append(dot, "style=dotted");
    else
        g_string_append_printf(dot, "label=\"%" PRIu64 " calls\"", call->count);
    g_string_append_printf(dot, " penwidth=%.1f]\n", 1 + profile_share(profile, weight) / 50);
}

char *call_graph_dot(const struct call_graph *graph)
{
    const struct profile *profile = graph->profile;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char **names = g_new0(char *, profile->row_count + 1);
    bool *calls = g_new0(bool, profile->row_count + 1);
    for (guint i = 0; i < profile->edges->len; i++)
        calls[((const struct profile_call *)profile->edges->pdata[i])->caller->id] = true;

    GString *dot = g_string_new(
        "digraph calls {\n"
        "  graph [fontname=Helvetica fontsize=12 nodesep=0.15 ranksep=0.45 tooltip=\" \"]\n"
        "  node [fontname=Helvetica fontsize=12 style=filled color=gray30 height=0.3 "
        "margin=\"0.08,0.03\"]\n"
        "  edge [fontname=Helvetica fontsize=10 color=gray45 arrowsize=0.7]\n");
    if (graph->omitted)
        g_string_append_printf(dot, "  label=\"\\n%s Dashed edges pass through them.\"\n",
                               graph->omitted);
    if (graph->functions->len <= CALL_GRAPH_PICTURE_SIZE)
        g_string_append(dot, "  size=\"15,9\"\n"); /* at most 1440 by 864 pixels */
    for (guint i = 0; i < graph->functions->len; i++) {
        const struct profile_row *row = graph->functions->pdata[i];
        names[row->id] = node_name(taken, row);
        append_node(dot, profile, row, names[row->id], calls[row->id]);
    }
    for (guint i = 0; i < graph->edges->len; i++)
        append_edge(dot, profile, &g_array_index(graph->edges, struct graph_edge, i), names);
    g_free(names);
    g_free(calls);
    return g_string_free(g_string_append(dot, "}\n"), FALSE);
}

ff_status call_graph_svg(const struct call_graph *graph, char **svg, ff_error *error)
{
    *svg = NULL;
    if (graph->functions->len > MOST_DRAWN)
        return FAIL(error, FF_ERR_LIMIT,
                    "%u functions are too many to draw (at most %d); use --limit, or --format dot",
                    graph->functions->len, MOST_DRAWN);
    g_autofree char *dot = call_graph_dot(graph);
    return dot_draw_svg(dot, svg, error);
}
