/* sharing.c: the `sharing` command: the cache lines that threads fight over. */
#include "print/sharing.h"
#include "cli/cli.h"

enum { USUAL_LIMIT = 10 };

static int run(int argc, char **argv)
{
    uint64_t limit = USUAL_LIMIT;
    bool json = false;
    const struct cli_option options[] = {
        {"limit", 0, OPTION_COUNT, &limit, "N", "Cache lines to show (10)"},
        OPTION_JSON(&json),
        {0},
    };
    const struct cli_syntax syntax = {&sharing_command, options, NULL, 1, 1, false, NULL};
    char **operands = cli_parse(&syntax, argc, argv);

    g_autoptr(view_t) view = NULL;
    g_autoptr(sharing_t) sharing = NULL;
    struct writer *out = NULL;
    ff_error error;
    ff_status status = cli_open_view(operands[0], NULL, NEED_MEMORY_ONCE, &view, &error);
    if (status == FF_OK)
        status = view_need_level(view, FF_LEVEL_MEMORY, "sharing", &error);
    if (status == FF_OK)
        status = sharing_find(view, limit, &sharing, &error);
    if (status == FF_OK)
        status = cli_open_output(view, NULL, &out, &error);
    if (status == FF_OK && json)
        json_write(out, sharing_json(sharing));
    else if (status == FF_OK)
        sharing_print(out, view, sharing);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command sharing_command = {
    .name = "sharing",
    .arguments = "FILE [OPTION...]",
    .summary = "Show the cache lines that threads fight over",
    .details = "Sharing is false if they use different bytes of the line, and true if the same.",
    .example = "footfall sharing server.trace",
    .run = run,
};
