#include "record/program.h"

#include "record/options.h"
#include "util/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELPERS_FROM_PROGRAM "../libexec/footfall"

/* As execvp: a file that is there but cannot run is reported only if no later one can. */
static int search_path(const char *name, struct launch_plan *plan)
{
    const char *path = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(path ? path : "/bin:/usr/bin", ":", 0);
    int result = -ENOENT;
    for (char **folder = folders; *folder && name[0]; folder++) {
        g_autofree char *candidate = g_strconcat(**folder ? *folder : ".", "/", name, NULL);
        int attempt = launch_plan(AT_FDCWD, candidate, 0, plan);
        if (attempt == -EACCES)
            result = attempt;
        else if ((attempt != -ENOENT && attempt != -ENOTDIR) || plan->missing)
            return attempt;
    }
    return result;
}

int program_find(char *const *argv, struct program *program, ff_error *error)
{
    struct launch_plan *plan = &program->plan;
    const char *name = argv[0];
    program->argv = argv;
    int result = strchr(name, '/') ? launch_plan(AT_FDCWD, name, 0, plan) : search_path(name, plan);
    if (result == 0 && !plan->untraced)
        return 0;
    if (result == 0)
        describe_failure(error, "cannot record %s: %s", name, plan->untraced);
    else if (plan->missing)
        describe_failure(error, "cannot run %s: its interpreter %s: %s%s", name, plan->missing,
                         strerror(-result),
                         g_str_has_suffix(plan->missing, "\r") ? " (the script has CRLF line ends)"
                                                               : "");
    else if (result == -ENOEXEC)
        describe_failure(error, "cannot run %s: it is neither an ELF program nor a #! script",
                         name);
    else
        describe_failure(error, "cannot run %s: %s", name, strerror(-result));
    return result == -ENOENT ? RECORD_NOT_FOUND : RECORD_CANNOT_RUN;
}

int program_find_helper(const char *name, char path[PATH_MAX], ff_error *error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    bool is_helper = g_str_has_suffix(folder, &HELPERS_FROM_PROGRAM[2]);
    g_autofree char *relative =
        g_build_filename(is_helper ? "." : HELPERS_FROM_PROGRAM, name, NULL);
    g_autofree char *helper = g_canonicalize_filename(relative, self ? folder : NULL);
    if (g_strlcpy(path, helper, PATH_MAX) < PATH_MAX && access(path, X_OK) == 0)
        return 0;
    describe_failure(error, "cannot run %s: %s", helper, strerror(errno));
    return RECORD_FAILED;
}

static long exec_engine(const char *path, char *const *argv, char *const *envp)
{
    return execve(path, argv, envp);
}

int program_fork(struct program *program, const char *engine, int channel_id, const sigset_t *mask,
                 const struct sigaction *child_action, ff_error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || (program->pid = fork()) < 0) {
        describe_failure(error, "cannot start a process: %s", strerror(errno));
        return RECORD_FAILED;
    }
    if (program->pid > 0) {
        close(ends[0]);
        launch_abandon(&program->plan);
        program->go_ahead = ends[1];
        return 0;
    }

    char go;
    close(ends[1]);
    if (read(ends[0], &go, 1) != 1)
        _exit(RECORD_FAILED);
    sigaction(SIGCHLD, child_action, NULL);
    struct handover handover = {.channel_id = channel_id, .parent_image = -1};
    memcpy(&handover.signal_mask, mask, sizeof handover.signal_mask);
    launch_exec(engine, &program->plan, handover, program->argv, environ,
                g_malloc(launch_scratch_size(program->argv, environ)), exec_engine);
    fprintf(stderr, "footfall: cannot run the engine %s: %s\n", engine, strerror(errno));
    _exit(RECORD_FAILED);
}

void program_release(struct program *program, bool run)
{
    bool released = run && write(program->go_ahead, "", 1) == 1;
    close(program->go_ahead);
    if (!released && !run)
        waitpid(program->pid, NULL, 0);
}
