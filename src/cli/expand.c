/* expand.c: the `expand` command. */
#include "replay/expand.h"
#include "cli/region_options.h"

struct expansion {
    const struct view *view;
    struct expand_options options;
    uint64_t instructions;
};

static ff_status write_expansion(void *context, int output, ff_error *error)
{
    struct expansion *expansion = context;
    expansion->options.output = output;
    return expand_recording(expansion->view->trace, expansion->view->path, &expansion->options,
                            &expansion->instructions, error);
}

static int run(int argc, char **argv)
{
    struct region_options region = {0};
    const char *output = NULL;
    int level = FF_LEVEL_MEMORY;
    const struct cli_option rows[] = {
        {"output", 'o', OPTION_TEXT, &output, "FILE", "The trace to write"},
        {"level", 0, OPTION_CHOICE, &level, "flow|memory|full",
         "Instructions; and addresses (the default); and values"},
        OPTIONS_REGION(&region),
        {0},
    };
    const struct cli_syntax syntax = {&expand_command, rows, NULL, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];
    struct expand_options options = {.level = level, .progress = cli_progress, .warn = cli_note};
    if (!region_options_finish(&region, "expand", &options.region))
        return EXIT_ERROR;
    if (!output)
        return cli_fail("expand: name the file to write with -o");

    ff_error error;
    g_autoptr(view_t) view = NULL;
    ff_status status = cli_open_view(path, NULL, NEED_TABLES, &view, &error);
    if (status == FF_OK)
        status = cli_check_output(view, output, &error);
    struct expansion expansion = {view, options, 0};
    if (status == FF_OK)
        status = cli_write_file(output, write_expansion, &expansion, &error);
    if (status == FF_OK)
        cli_message("expanded %s instructions: %s", text_count(expansion.instructions).text,
                    output);
    return cli_exit_status(status, &error);
}

const struct command expand_command = {
    .name = "expand",
    .arguments = "FILE -o FILE [OPTION...]",
    .summary = "Replay a recording into a stored trace, whole or of a region",
    .details = "FILE must have been recorded with --level replay. A region is cut from the whole\n"
               "run; without one, the region that it was recorded with holds.",
    .example = "footfall expand run.trace --level flow -o flow.trace\n"
               "footfall expand run.trace --skip 1G --length 100M -o part.trace",
    .run = run,
};
