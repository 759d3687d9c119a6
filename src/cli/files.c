/* files.c: open a command's trace and its output. */
#include "cli/cli.h"
#include "trace/recording/recording.h"
#include "util/fail.h"
#include "util/privacy.h"
#include "util/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The two traces of a diff mostly lack the same things. */
static void note_once(const char *message)
{
    if (!g_quark_try_string(message))
        cli_note(g_intern_string(message));
}

static ff_status replay_for(struct view *view, enum cli_need need, ff_error *error)
{
    const struct selection *selection = &view->selection;
    bool has_events = view->summary->instructions != FF_UNKNOWN_COUNT && !selection->function &&
                      !selection->module;
    if (need == NEED_TABLES || (need == NEED_EVENTS && has_events) ||
        (need == NEED_STATE && trace_is_all_replayed(view->trace)))
        return FF_OK;
    ff_replay_options options = {.level = MIN((ff_level)need, FF_LEVEL_FULL)};
    if (need == NEED_SELECTED && !selection_filters(selection)) {
        options.from = selection->from;
        options.count = selection->count;
    }
    ff_status status = need == NEED_FLOW_ONCE     ? view_stream(view, FF_LEVEL_FLOW, error)
                       : need == NEED_MEMORY_ONCE ? view_stream(view, FF_LEVEL_MEMORY, error)
                                                  : view_replay(view, &options, error);
    const ff_summary *summary = view->summary;
    if (status == FF_OK && summary->is_replay && summary->region[0] && !summary->instructions)
        cli_message("warning: no instruction of %s is in its region, %s; 'footfall expand' can "
                    "cut another",
                    view->path, summary->region);
    return status;
}

ff_status cli_open_view(const char *path, const struct selection *selection, enum cli_need need,
                        struct view **view, ff_error *error)
{
    ff_status status = view_open(path, selection, view, error);
    if (status != FF_OK)
        return status;
    privacy_add_source(path);
    (*view)->progress = cli_progress;
    (*view)->note = note_once;
    if (!(*view)->summary->complete)
        cli_message("warning: %s is not complete: %s", path, (*view)->summary->incomplete);
    ff_trace_on_progress((*view)->trace, cli_progress);
    return replay_for(*view, need, error);
}

ff_status cli_check_output(const struct view *view, const char *path, ff_error *error)
{
    struct stat input, output;
    if (view && path && stat(view->path, &input) == 0 && stat(path, &output) == 0 &&
        input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        return FAIL(error, FF_ERR_ARGUMENT, "%s is the trace itself; name another output", path);
    return FF_OK;
}

ff_status cli_open_output(const struct view *view, const char *path, struct writer **out,
                          ff_error *error)
{
    *out = NULL;
    cli_clean_up_on_signals();
    ff_status status = cli_check_output(view, path, error);
    if (status == FF_OK)
        status = writer_open(path, out, error);
    if (status == FF_OK)
        (*out)->before_terminal_write = cli_progress_clear;
    return status;
}

static ff_status fill_file(const char *path, const char *name, cli_filler *fill, void *context,
                           ff_error *error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ff_status status = file >= 0 ? fill(context, file, error) : FF_OK;
    if ((file < 0 || close(file) != 0) && status == FF_OK)
        return FAIL(error, FF_ERR_IO, "cannot write %s: %s", name, strerror(errno));
    return status;
}

ff_status cli_write_file(const char *path, cli_filler *fill, void *context, ff_error *error)
{
    if (!*path || strcmp(path, "-") == 0)
        return FAIL(error, FF_ERR_ARGUMENT, "a trace needs a file or a FIFO; name one with -o");
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return fill_file(path, path, fill, context, error); /* a pipe or a device */
    g_autofree char *resolved = realpath(path, NULL); /* replace a link's target, not the link */
    const char *target = resolved ? resolved : path;
    g_autofree char *folder = g_path_get_dirname(target), *name = g_path_get_basename(target);
    struct staging *staging;
    cli_clean_up_on_signals();
    ff_status status = staging_open(folder, &staging, error);
    if (status != FF_OK)
        return status;
    status = fill_file(staging_path(staging, name), path, fill, context, error);
    if (status == FF_OK)
        return staging_commit(staging, error);
    staging_discard(staging);
    return status;
}

static void clean_up_and_die(int number)
{
    staging_remove_all();
    (void)raise(number);
}

void cli_clean_up_on_signals(void)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGABRT};
    const struct sigaction clean_up = {.sa_handler = clean_up_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        struct sigaction old;
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &clean_up, NULL);
    }
    (void)signal(SIGXFSZ, SIG_IGN); /* the write then fails, with a message */
}
