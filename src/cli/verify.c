/* verify.c: the `verify` command. */
#include "cli/cli.h"
#include "model/walk/walk.h"
#include "print/info.h"

static void write_verdict(const struct view *view, struct writer *out)
{
    const ff_summary *summary = view->summary;
    writer_safe(out, view->path);
    writer_text(out, summary->is_replay ? ": ok, replayed " : ": ok, ");
    if (summary->instructions != FF_UNKNOWN_COUNT)
        writer_printf(out, "%s instructions in ", text_count(summary->instructions).text);
    else
        writer_text(out, "the whole run in ");
    writer_printf(out, "%s\n", text_size(summary->file_size).text);
    if (summary->complete)
        return;
    writer_text(out, "The file is whole, but the recording is not complete: ");
    writer_safe(out, summary->incomplete);
    writer_char(out, '\n');
}

static int run(int argc, char **argv)
{
    const struct cli_syntax syntax = {&verify_command, NULL, NULL, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];

    ff_error error;
    g_autoptr(view_t) view = NULL;
    g_autoptr(GArray) undescribed = NULL;
    struct writer *out = NULL;
    ff_status status = view_open(path, NULL, &view, &error);
    if (status == FF_OK) {
        ff_trace_on_progress(view->trace, cli_progress);
        status = ff_trace_verify(view->trace, walk_worker_count(), &error);
    }
    if (status == FF_OK && !view->summary->is_replay)
        status = undescribed_find(view, &undescribed, &error);
    if (status == FF_OK)
        status = cli_open_output(view, NULL, &out, &error);
    if (status == FF_OK)
        write_verdict(view, out);
    if (status == FF_OK && undescribed)
        info_write_undescribed(view, undescribed, out);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command verify_command = {
    .name = "verify",
    .arguments = "FILE",
    .summary = "Check every byte of a trace and decode all of it",
    .details =
        "Exits with 0 if the file is whole, 1 if it is damaged or cut short, and 2 if it is\n"
        "not a trace. Lists any instruction whose accesses could not be recorded.\n"
        "A recording at level replay is run again, and checked against its log.",
    .example = "footfall verify ls.trace",
    .run = run,
};
