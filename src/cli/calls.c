/* calls.c: the `calls` command: the call graph as a tree, DOT, SVG or JSON. */
#include "analysis/profile/call_graph.h"
#include "cli/profile.h"
#include "util/fail.h"

enum { FORMAT_UNSET = -1, FORMAT_TREE, FORMAT_DOT, FORMAT_SVG };
enum { DEEPEST_INDENT = 60 };

struct request {
    int format;
    bool json, all;
    uint64_t limit;
    const char *output, *image;
    struct selection selection;
};

/* ---- JSON ---- */

static json_t *calls_json(const struct profile *profile)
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
            json_pack("{so so sI si si}", "caller", cli_json_text(call->caller->name), "callee",
                      cli_json_text(call->callee->name), "count", (json_int_t)call->count,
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

static void write_line(struct writer *out, const struct profile *profile,
                       const struct tree_line *line, const char *note)
{
    const struct profile_call *call = line->edge ? line->edge->call : NULL;
    const struct profile_row *function = line->function;
    uint64_t calls = call ? call->count : profile->counts_only ? function->calls : 0;
    writer_printf(out, "%13s  ", calls ? text_count(calls).text : "");
    if (!profile->counts_only)
        writer_printf(
            out, "%8.1f%%  ",
            profile_share(profile, call ? MIN(call->weight, function->inclusive.instructions)
                                        : function->inclusive.instructions));
    writer_printf(out, "%*s%s", 2 * (int)MIN(line->depth, DEEPEST_INDENT), "",
                  call && !graph_edge_is_direct(line->edge) ? "... " : "");
    if (line->depth > DEEPEST_INDENT)
        writer_printf(out, "[depth %u] ", line->depth);
    cli_write_safe(out, function->short_name);
    writer_printf(out, "%s\n", note);
}

static void write_subtree(struct writer *out, const struct profile *profile,
                          struct tree_node *nodes, const struct profile_row *root)
{
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(struct tree_line));
    g_array_append_vals(waiting, &(struct tree_line){.function = root}, 1);
    while (waiting->len > 0) {
        struct tree_line line = g_array_index(waiting, struct tree_line, waiting->len - 1);
        struct tree_node *node = &nodes[line.function->id];
        bool expands = !node->listed && (!line.edge || line.edge == node->way_in);
        g_array_set_size(waiting, waiting->len - 1);
        write_line(out, profile, &line,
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

static void write_tree(struct writer *out, const struct call_graph *graph)
{
    const struct profile *profile = graph->profile;
    struct tree_node *nodes = g_new0(struct tree_node, profile->row_count + 1);
    for (guint i = 0; i < graph->edges->len; i++) {
        struct graph_edge *edge = &g_array_index(graph->edges, struct graph_edge, i);
        struct tree_node *caller = &nodes[edge->caller->id];
        struct tree_node *callee = &nodes[edge->call->callee->id];
        caller->callees = g_slist_prepend(caller->callees, edge);
        if (caller != callee &&
            (!callee->way_in ||
             edge->call->inclusive.instructions > callee->way_in->call->inclusive.instructions))
            callee->way_in = edge;
    }
    writer_printf(out, "%13s  %sFUNCTION\n", "CALLS", profile->counts_only ? "" : "INCLUSIVE  ");
    for (int takes_cycles = 0; takes_cycles < 2; takes_cycles++) {
        for (guint i = 0; i < graph->functions->len; i++) {
            const struct profile_row *row = graph->functions->pdata[i];
            if (!nodes[row->id].listed && (takes_cycles || !nodes[row->id].way_in))
                write_subtree(out, profile, nodes, row);
        }
    }
    for (uint32_t i = 0; i < profile->row_count; i++)
        g_slist_free(nodes[i].callees);
    g_free(nodes);
    if (graph->omitted)
        writer_printf(out, "\n%s\n'...' stands for some of them; --all keeps everything.\n",
                      graph->omitted);
}

/* ---- The command ---- */

static ff_status write_calls(struct writer *out, const struct profile *profile,
                             const struct request *request, ff_error *error)
{
    if (request->json) {
        cli_write_json(out, calls_json(profile));
        return FF_OK;
    }
    uint64_t size = request->format == FORMAT_TREE ? CALL_GRAPH_TREE_SIZE : CALL_GRAPH_PICTURE_SIZE;
    g_autoptr(call_graph_t) graph = call_graph_new(profile, request->all     ? 0
                                                            : request->limit ? request->limit
                                                                             : size);
    g_autofree char *text = NULL;
    ff_status status = FF_OK;
    if (request->format == FORMAT_TREE)
        write_tree(out, graph);
    else if (request->format == FORMAT_DOT)
        text = call_graph_dot(graph);
    else
        status = call_graph_svg(graph, &text, error);
    if (text)
        writer_text(out, text);
    return status;
}

static int format_by_name(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path ? path : "", -1);
    if (g_str_has_suffix(lower, ".dot") || g_str_has_suffix(lower, ".gv"))
        return FORMAT_DOT;
    return g_str_has_suffix(lower, ".svg") ? FORMAT_SVG : FORMAT_TREE;
}

static ff_status show_text_trace(const char *path, const struct request *request,
                                 struct writer **out, ff_error *error)
{
    const struct selection *selection = &request->selection;
    if (selection->from || selection->count || selection_filters(selection))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "calls: nothing can be selected in pvtrace's trace.txt");
    g_autoptr(profile_t) profile = NULL;
    ff_status status = cli_check_output(&(struct view){.path = path}, request->output, error);
    if (status == FF_OK &&
        cli_check_output(&(struct view){.path = request->image}, request->output, error) != FF_OK)
        status = FAIL(error, FF_ERR_ARGUMENT, "%s is the program itself; name another output",
                      request->output);
    if (status == FF_OK)
        status = cli_open_output(NULL, request->output, out, error);
    if (status == FF_OK)
        status = profile_read_pvtrace(path, request->image, &profile, error);
    return status == FF_OK ? write_calls(*out, profile, request, error) : status;
}

static ff_status show_trace(const char *path, const struct request *request, struct writer **out,
                            ff_error *error)
{
    g_autoptr(view_t) view = NULL;
    g_autoptr(profile_t) profile = NULL;
    ff_status status = cli_open_view(path, &request->selection, &view, error);
    if (status == FF_ERR_NOT_TRACE)
        g_strlcat(error->text, "; for pvtrace's trace.txt, add --image PROGRAM",
                  sizeof error->text);
    if (status == FF_OK)
        status = cli_open_output(view, request->output, out, error);
    if (status == FF_OK)
        status = profile_gather(view, 0, &profile, error);
    return status == FF_OK ? write_calls(*out, profile, request, error) : status;
}

static int run(int argc, char **argv)
{
    struct request request = {.format = FORMAT_UNSET};
    const struct cli_option options[] = {
        {"format", 'f', OPTION_CHOICE, &request.format, "tree|dot|svg",
         "By default a tree, or as the output's name ends"},
        {"limit", 0, OPTION_COUNT, &request.limit, "N",
         "Functions to show (40 in a tree, 20 in a picture)"},
        {"all", 0, OPTION_FLAG, &request.all, NULL, "Show every function and edge, as --json does"},
        {"image", 0, OPTION_TEXT, &request.image, "PROGRAM",
         "FILE is pvtrace's trace.txt, written by PROGRAM"},
        OPTION_JSON(&request.json),
        OPTION_OUTPUT(&request.output),
        {0},
    };
    const struct cli_syntax syntax = {&calls_command, options, &request.selection, 1, 1,
                                      false,          NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];
    if (request.json && request.format > FORMAT_TREE)
        return cli_fail("calls: choose either --json or --format");
    if (request.format == FORMAT_UNSET)
        request.format = format_by_name(request.output);

    ff_error error;
    struct writer *out = NULL;
    ff_status status = request.image ? show_text_trace(path, &request, &out, &error)
                                     : show_trace(path, &request, &out, &error);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command calls_command = {
    .name = "calls",
    .arguments = "FILE [OPTION...]",
    .summary = "Show the call graph, with exact counts",
    .example = "footfall calls ls.trace\n"
               "footfall calls ls.trace --format svg -o calls.svg\n"
               "footfall calls trace.txt --image ./demo --format dot",
    .run = run,
};
