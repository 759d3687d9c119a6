/* info.c: the `info` command, which answers from the trace's tables without decoding it. */
#include "print/info.h"
#include "cli/cli.h"

static int run(int argc, char **argv)
{
    bool json = false, all = false, counts = false, finds_undescribed = false;
    const struct cli_option options[] = {
        OPTION_JSON(&json),
        {"all", 0, OPTION_FLAG, &all, NULL, "List every process, thread and module"},
        {"count", 0, OPTION_FLAG, &counts, NULL, "Replay a recording, for the counts that need it"},
        {"undescribed", 0, OPTION_FLAG, &finds_undescribed, NULL,
         "Find the instructions whose accesses were not recorded"},
        {0},
    };
    const struct cli_syntax syntax = {&info_command, options, NULL, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];

    ff_error error;
    g_autoptr(view_t) view = NULL;
    g_autoptr(GArray) undescribed = NULL;
    struct writer *out = NULL;
    ff_status status = view_open(path, NULL, &view, &error);
    if (status == FF_OK && (counts || finds_undescribed)) {
        ff_trace_on_progress(view->trace, cli_progress);
        status = view_replay(view, &(ff_replay_options){.level = FF_LEVEL_MEMORY}, &error);
    }
    if (status == FF_OK && finds_undescribed) {
        view->progress = cli_progress;
        status = view_need_level(view, FF_LEVEL_MEMORY, "--undescribed", &error);
        if (status == FF_OK)
            status = undescribed_find(view, &undescribed, &error);
    }
    if (status == FF_OK)
        status = cli_open_output(view, NULL, &out, &error);
    if (status == FF_OK && json)
        json_write(out, info_json(view, undescribed));
    else if (status == FF_OK)
        info_write_text(view, undescribed, all, out);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command info_command = {
    .name = "info",
    .arguments = "FILE [OPTION...]",
    .summary = "Show what a trace holds: totals, processes, threads and modules",
    .example = "footfall info ls.trace\n"
               "footfall info ls.trace --json",
    .run = run,
};
