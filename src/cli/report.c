/* report.c: the `report` command. */
#include "report/report.h"
#include "cli/cli.h"

static ff_status write_report(struct writer *out, const struct view *view, ff_error *error)
{
    json_auto_t *data = json_object();
    ff_status status = report_gather(view, cli_note, data, error);
    if (status == FF_OK)
        report_write_page(out, data);
    return status;
}

static int run(int argc, char **argv)
{
    const char *output = NULL;
    struct selection selection = {0};
    const struct cli_option options[] = {OPTION_OUTPUT(&output), {0}};
    const struct cli_syntax syntax = {&report_command, options, &selection, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];
    if (!output)
        return cli_fail("report: name the page with -o PAGE.html");

    ff_error error;
    struct writer *out = NULL;
    g_autoptr(view_t) view = NULL;
    ff_status status = cli_open_view(path, &selection, NEED_MEMORY, &view, &error);
    if (status == FF_OK)
        status = cli_open_output(view, output, &out, &error);
    if (status == FF_OK)
        status = write_report(out, view, &error);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command report_command = {
    .name = "report",
    .arguments = "FILE -o PAGE.html [OPTION...]",
    .summary = "Write one HTML page with a flame graph, call graph and memory charts",
    .details = "The page works offline. Its call graph needs Graphviz when it is written.",
    .example = "footfall report ls.trace -o ls.html",
    .run = run,
};
