/* crash.c: the `crash` command: why a program died. */
#include "analysis/crash/crash.h"
#include "cli/story_options.h"

static ff_status explain(const struct view *view, const ff_image *image,
                         const struct story_options *options, ff_error *error)
{
    g_autoptr(ff_state) state = NULL;
    g_autoptr(ff_crash) crash = NULL;
    struct writer *out = NULL;
    ff_status status = state_open(view, &state, error);
    if (status == FF_OK)
        status = crash_find(state, image, (const char *const *)options->allocators, &crash, error);
    if (status == FF_OK && view->summary->level != FF_LEVEL_FULL)
        cli_message("values are not recorded at this level; record with --level replay to learn "
                    "which was bad, and where it came from");
    if (status == FF_OK)
        status = cli_open_output(view, NULL, &out, error);
    if (status == FF_OK && options->json)
        json_write(out, crash_json(crash, options->style));
    else if (status == FF_OK)
        crash_print(out, view, crash, options->style);
    return writer_finish(out, status, error);
}

static int run(int argc, char **argv)
{
    struct story_options options = {0};
    const struct cli_option rows[] = {OPTIONS_STORY(&options), {0}};
    const struct cli_syntax syntax = {&crash_command, rows, NULL, 1, 1, false, NULL};
    char **operands = cli_parse(&syntax, argc, argv);

    g_autoptr(view_t) view = NULL;
    const ff_image *image;
    ff_error error;
    ff_status status = cli_open_view(operands[0], &options.selection, NEED_STATE, &view, &error);
    if (status == FF_OK)
        status = image_choose(view, options.program, &image, &error);
    if (status != FF_OK)
        return cli_exit_status(status, &error);
    image = image_that_crashed(view, options.program);
    if (image)
        return cli_exit_status(explain(view, image, &options, &error), &error);
    cli_message(options.program || options.selection.pid ? "no process that you chose crashed"
                                                         : "no process crashed");
    return EXIT_NEGATIVE;
}

const struct command crash_command = {
    .name = "crash",
    .arguments = "FILE [OPTION...]",
    .summary = "Explain why the program crashed",
    .details =
        "Finds the process that died of a fault or an abort, and follows the bad value back.\n"
        "Exits with 1 if nothing crashed.",
    .example = "footfall crash run.trace\n"
               "footfall crash make.trace --program cc1 --json",
    .run = run,
};
