/* calls.c: the `calls` command: the call graph as a tree, DOT, SVG or JSON, or a list of calls. */
#include "print/calls.h"
#include "cli/cli.h"
#include "formats/pvtrace/pvtrace_reader.h"
#include "print/call_list.h"
#include "util/fail.h"
#include "util/privacy.h"

enum { FORMAT_UNSET = -1, FORMAT_TREE, FORMAT_DOT, FORMAT_SVG };

struct request {
    int format;
    bool json, all;
    uint64_t limit;
    const char *output, *image, *where;
    char **listed;
    struct selection selection;
};

static ff_status write_calls(struct writer *out, const struct profile *profile,
                             const struct request *request, ff_error *error)
{
    if (request->json) {
        json_write(out, calls_json(profile));
        return FF_OK;
    }
    uint64_t size = request->format == FORMAT_TREE ? CALL_GRAPH_TREE_SIZE : CALL_GRAPH_PICTURE_SIZE;
    g_autoptr(call_graph_t) graph = call_graph_new(profile, request->all     ? 0
                                                            : request->limit ? request->limit
                                                                             : size);
    g_autofree char *text = NULL;
    ff_status status = FF_OK;
    if (request->format == FORMAT_TREE)
        calls_write_tree(out, graph);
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
    privacy_add_source(path);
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
    ff_status status = cli_open_view(path, &request->selection, NEED_FLOW_ONCE, &view, error);
    if (status == FF_ERR_NOT_TRACE)
        g_strlcat(error->text, "; for pvtrace's trace.txt, add --image PROGRAM",
                  sizeof error->text);
    if (status == FF_OK)
        status = cli_open_output(view, request->output, out, error);
    if (status == FF_OK)
        status = profile_gather(view, PROFILE_WITNESSES, &profile, error);
    return status == FF_OK ? write_calls(*out, profile, request, error) : status;
}

static ff_status show_list(const char *path, const struct request *request, struct writer **out,
                           ff_error *error)
{
    g_autoptr(view_t) view = NULL;
    g_autoptr(ff_calls) calls = NULL;
    g_autofree char *names = g_strjoinv(",", request->listed);
    uint64_t count;
    ff_status status = cli_open_view(path, &request->selection, NEED_STATE, &view, error);
    if (status == FF_OK)
        status = call_list_open(view, names, request->where, &calls, error);
    if (status == FF_OK)
        status = cli_open_output(view, request->output, out, error);
    if (status == FF_OK)
        status = call_list_print(*out, view, calls, request->json, &count, error);
    if (status == FF_OK && ff_calls_undecided(calls))
        cli_message("calls left out because --where needs a value that is not known: %s",
                    text_count(ff_calls_undecided(calls)).text);
    else if (status == FF_OK && !count)
        cli_message("no such call was recorded");
    return status;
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
        {"list", 0, OPTION_TEXTS, &request.listed, "NAME[,NAME...]",
         "List each call of these, with its arguments and result"},
        {"where", 0, OPTION_TEXT, &request.where, "CONDITION",
         "Only those, as in 'arg0 == 0x10' or 'result < 0'"},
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
    if (request.where && !request.listed)
        return cli_fail("calls: --where needs --list");
    if (request.listed && (request.format != FORMAT_UNSET || request.limit || request.image))
        return cli_fail("calls: --format, --limit and --image are for the graph, not for --list");
    if (request.format == FORMAT_UNSET)
        request.format = format_by_name(request.output);

    ff_error error;
    struct writer *out = NULL;
    ff_status status = (request.listed  ? show_list
                        : request.image ? show_text_trace
                                        : show_trace)(path, &request, &out, &error);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command calls_command = {
    .name = "calls",
    .arguments = "FILE [OPTION...]",
    .summary = "Show the call graph, with exact counts, or list calls with their values",
    .example = "footfall calls ls.trace\n"
               "footfall calls ls.trace --format svg -o calls.svg\n"
               "footfall calls ls.trace --list malloc --where 'arg0 > 4096'\n"
               "footfall calls trace.txt --image ./demo --format dot",
    .run = run,
};
