/* origin.c: the `origin` command: where a value came from. */
#include "analysis/origin/answer.h"
#include "cli/story_options.h"
#include "model/values/values.h"

static ff_status explain(const struct view *view, const char *expression, uint64_t before,
                         const struct story_options *options, ff_error *error)
{
    g_autoptr(ff_state) state = NULL;
    g_autoptr(ff_origin) origin = NULL;
    struct writer *out = NULL;
    ff_status status = view_need_level(view, FF_LEVEL_FULL, "origin", error);
    if (status == FF_OK)
        status = state_open(view, &state, error);
    if (status == FF_OK)
        status = place_seek(state, expression, options->program, before, error);
    if (status != FF_OK)
        return status;
    modules_note_changes(state->modules, cli_note);
    status =
        origin_find(state, expression, (const char *const *)options->allocators, &origin, error);
    if (status == FF_OK)
        status = cli_open_output(view, NULL, &out, error);
    if (status == FF_OK && options->json)
        json_write(out, origin_json(origin, options->style));
    else if (status == FF_OK)
        origin_print(out, view, origin, options->style);
    return writer_finish(out, status, error);
}

static int run(int argc, char **argv)
{
    struct story_options options = {0};
    uint64_t before = UINT64_MAX;
    const struct cli_option rows[] = {
        {"before", 0, OPTION_NUMBER, &before, "POSITION", "Take the value here, not at the end"},
        {"tid", 0, OPTION_ID, &options.selection.tid, "TID", "Whose register or local it is"},
        OPTIONS_STORY(&options),
        {0},
    };
    const struct cli_syntax syntax = {&origin_command, rows, NULL, 2, 2, false, NULL};
    char **operands = cli_parse(&syntax, argc, argv);

    g_autoptr(view_t) view = NULL;
    ff_error error;
    ff_status status = cli_open_view(operands[0], &options.selection, NEED_STATE, &view, &error);
    if (status == FF_OK)
        status = explain(view, operands[1], before, &options, &error);
    return cli_exit_status(status, &error);
}

const struct command origin_command = {
    .name = "origin",
    .arguments = "FILE EXPRESSION [OPTION...]",
    .summary = "Follow a value back to where it came from",
    .details = "The expression is C over the program's variables, ADDRESS:SIZE, or a register.\n"
               "The trace must be recorded with --level replay or full.",
    .example = "footfall origin run.trace config.limit\n"
               "footfall origin run.trace '$rax' --before 1.5M --asm",
    .run = run,
};
