/* expand.c: the `expand` command. */
#include "replay/expand.h"
#include "cli/region_options.h"
#include "util/fail.h"
#include "util/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static ff_status expand_into(const struct view *view, const char *path,
                             struct expand_options *options, ff_error *error)
{
    uint64_t instructions = 0;
    options->output = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (options->output < 0)
        return FAIL(error, FF_ERR_IO, "cannot write %s: %s", path, strerror(errno));
    ff_status status = expand_recording(view->trace, view->path, options, &instructions, error);
    off_t size = lseek(options->output, 0, SEEK_CUR);
    if (close(options->output) != 0 && status == FF_OK)
        return FAIL(error, FF_ERR_IO, "cannot write %s: %s", path, strerror(errno));
    if (status == FF_OK && size >= 0)
        cli_message("expanded %s instructions into %s", text_count(instructions).text,
                    text_size((uint64_t)size).text);
    return status;
}

/* A file takes its name only once it is whole. */
static ff_status write_expansion(const struct view *view, const char *path,
                                 struct expand_options *options, ff_error *error)
{
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return expand_into(view, path, options, error);
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    struct staging *staging;
    cli_clean_up_on_signals();
    ff_status status = staging_open(folder, &staging, error);
    if (status != FF_OK)
        return status;
    status = expand_into(view, staging_path(staging, name), options, error);
    if (status == FF_OK)
        return staging_commit(staging, error);
    staging_discard(staging);
    return status;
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
    if (!output || strcmp(output, "-") == 0)
        return cli_fail("expand: name the file to write with -o");

    ff_error error;
    g_autoptr(view_t) view = NULL;
    ff_status status = cli_open_view(path, NULL, NEED_TABLES, &view, &error);
    if (status == FF_OK)
        status = cli_check_output(view, output, &error);
    if (status == FF_OK)
        status = write_expansion(view, output, &options, &error);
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
