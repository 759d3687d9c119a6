/* report.c: the `report` command. */
#include "report/report.h"
#include "cli/cli.h"
#include "model/heap/heap.h"

static ff_status write_report(struct writer *out, const struct view *view,
                              const struct report_options *options, ff_error *error)
{
    json_auto_t *data = json_object();
    ff_status status = report_gather(view, options, data, error);
    if (status == FF_OK)
        report_write_page(out, data);
    return status;
}

static int run(int argc, char **argv)
{
    const char *output = NULL;
    const char *const *suppression_files = NULL;
    struct report_options request = {0};
    struct selection selection = {0};
    const struct cli_option options[] = {
        OPTION_OUTPUT(&output),
        OPTION_SOURCE_FOLDER(&request.source_folder),
        {"checks", 0, OPTION_CHOICE, &request.checks, "auto|always|never",
         "Look for heap errors and races (auto: in a short run)"},
        {"suppressions", 0, OPTION_TEXTS, &suppression_files, "FILE", "As for check and races"},
        {"allocator", 0, OPTION_TEXTS, &request.allocators, "FUNCTION=LIKE", HEAP_ALLOCATOR_HELP},
        {0},
    };
    const struct cli_syntax syntax = {&report_command, options, &selection, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];
    if (!output)
        return cli_fail("report: name the page with -o PAGE.html");

    ff_error error;
    struct writer *out = NULL;
    g_autoptr(ff_suppressions) suppressions = NULL;
    g_autoptr(view_t) view = NULL;
    ff_status status = ff_suppressions_read(suppression_files, &suppressions, &error);
    request.suppressions = suppressions;
    if (status == FF_OK)
        status = cli_open_view(path, &selection, NEED_MEMORY_ONCE, &view, &error);
    if (status == FF_OK)
        status = cli_open_output(view, output, &out, &error);
    if (status == FF_OK)
        status = write_report(out, view, &request, &error);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command report_command = {
    .name = "report",
    .arguments = "FILE -o PAGE.html [OPTION...]",
    .summary = "Write one HTML page with errors, a flame graph, misses and hot source",
    .details = "The page works offline, and holds the source of the hottest functions. Its call\n"
               "graph needs Graphviz when it is written.",
    .example = "footfall report ls.trace -o ls.html",
    .run = run,
};
