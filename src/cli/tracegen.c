/* tracegen.c: the `tracegen` command: record and export in one go, with that tool's flags. */
#include "formats/ctf/tracegen.h"
#include "cli/cli.h"
#include "formats/formats.h"
#include "formats/tracers/superblocks.h"
#include "record/record.h"
#include "util/staging.h"

#include <stdio.h>
#include <unistd.h>

enum answer { YES, NO };

struct request {
    const char *directory;
    int trace_mem, trace_superblocks; /* enum answer */
    char **argv;
};

static ff_status log_superblocks(G_GNUC_UNUSED void *state, const ff_batch *batch,
                                 G_GNUC_UNUSED ff_error *error)
{
    char *lines = g_malloc(batch->run_count * SUPERBLOCK_LINE_ROOM + 1);
    char *end = lines;
    for (size_t i = 0; i < batch->run_count; i++)
        end = put_superblock_line(end, &batch->runs[i]);
    int failure = write_all(STDERR_FILENO, lines, (size_t)(end - lines));
    g_free(lines);
    return failure ? FF_END : FF_OK;
}

static ff_status convert(const struct request *request, const char *trace, ff_error *error)
{
    g_autoptr(view_t) view = NULL;
    ff_status status = view_open(trace, NULL, &view, error);
    if (status != FF_OK)
        return status;
    if (!view->summary->complete)
        cli_message("warning: the trace is not complete: %s", view->summary->incomplete);
    if (request->trace_superblocks == YES)
        status = walk_batches(view, 0, log_superblocks, NULL, error);
    if (status == FF_OK) /* again, as the program may have made files of those names */
        status = tracegen_check_directory(request->directory, error);
    if (status != FF_OK)
        return status;
    view->progress = cli_progress;
    struct export_job job = {view, request->directory, .share_directory = true, .note = cli_note};
    return export_run(request->trace_mem == YES ? &tracegen_exporter : &empty_tracegen_exporter,
                      &job, error);
}

/* Saves a run that may not be repeatable. */
static void keep_recording(const char *trace, const char *directory)
{
    g_autofree char *name = g_strdup_printf(".tracegen-%d.trace", getpid());
    g_autofree char *kept = g_build_filename(directory, name, NULL);
    if (rename(trace, kept) == 0)
        cli_message("the recording is kept as %s, for 'footfall export --format tracegen'", kept);
}

/* Returns 0, or one of record's own statuses after a message. */
static int record_and_convert(const struct request *request, const char *trace, int *wait_status)
{
    g_autoptr(GString) pattern = g_string_new(trace);
    g_string_replace(pattern, "%", "%%", 0);
    const struct record_options options = {
        .argv = request->argv,
        .output = pattern->str,
        .level = request->trace_mem == YES ? FF_LEVEL_MEMORY : FF_LEVEL_FLOW,
        .warn = cli_note,
    };
    struct record_result result;
    ff_error error;
    int failure = record_program(&options, &result, &error);
    if (failure) {
        cli_note(error.text);
        return failure;
    }
    *wait_status = result.wait_status;
    cli_clean_up_on_signals();
    if (convert(request, trace, &error) == FF_OK)
        return 0;
    cli_note(error.text);
    keep_recording(trace, request->directory);
    return RECORD_FAILED;
}

static int run(int argc, char **argv)
{
    struct request request = {.directory = ".", .trace_mem = YES, .trace_superblocks = NO};
    const char *function = NULL;
    int ignored_choice = 0;
    bool quiet = false;
    const struct cli_option rows[] = {
        {"output-dir", 0, OPTION_TEXT, &request.directory, "DIR",
         "An existing directory for metadata and stream; default ."},
        {"trace-mem", 0, OPTION_CHOICE, &request.trace_mem, "yes|no",
         "Write instructions and accesses; default yes"},
        {"trace-superblocks", 0, OPTION_CHOICE, &request.trace_superblocks, "yes|no",
         "Print an SB line for each block on standard error; default no"},
        {"fnname", 0, OPTION_TEXT, &function, "NAME", "Ignored, as it is by tracegen"},
        {"tool", 0, OPTION_CHOICE, &ignored_choice, "tracegen", "Ignored"},
        {"trace-children", 0, OPTION_CHOICE, &ignored_choice, "yes", "Children are always traced"},
        {"quiet", 'q', OPTION_FLAG, &quiet, NULL, "Ignored; there is no banner"},
        {0},
    };
    const struct cli_syntax syntax = {&tracegen_command, rows, NULL, 1, CLI_ANY_NUMBER, true, NULL};
    request.argv = cli_parse(&syntax, argc, argv);

    struct staging *scratch;
    ff_error error;
    if (tracegen_check_directory(request.directory, &error) != FF_OK ||
        staging_open(request.directory, &scratch, &error) != FF_OK) {
        cli_note(error.text);
        return RECORD_FAILED;
    }
    int wait_status = 0;
    int failure = record_and_convert(&request, staging_path(scratch, "trace"), &wait_status);
    staging_discard(scratch);
    cli_progress_clear();
    if (failure)
        return failure;
    record_exit_like(wait_status);
}

const struct command tracegen_command = {
    .name = "tracegen",
    .arguments = "[OPTION...] PROGRAM [ARGUMENT...]",
    .summary = "Stand in for valgrind --tool=tracegen",
    .details = "Records the program, then writes DIR/metadata and DIR/stream in tracegen's CTF\n"
               "layout. footfall ends as the program did; its own failures are those of record.",
    .example = "footfall tracegen --output-dir=ls.ctf ls /usr",
    .run = run,
};
