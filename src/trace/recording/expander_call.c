#include "trace/recording/expander_call.h"

#include "trace/trace.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPANDER_FROM_LIBRARY "../libexec/footfall/footfall-expander"

/* It lies at a fixed place from the file that this code is in: the library, or a program. */
static void find_expander(char path[PATH_MAX])
{
    Dl_info unused;
    struct link_map *self = NULL;
    char file[PATH_MAX] = "";
    dladdr1((void *)find_expander, &unused, (void **)&self, RTLD_DL_LINKMAP);
    if (!realpath(self && self->l_name[0] ? self->l_name : "/proc/self/exe", file))
        file[0] = 0;
    snprintf(path, PATH_MAX, "%s/%s", dirname(file), EXPANDER_FROM_LIBRARY);
}

/* `given` becomes its descriptors from EXPANDER_RECORDING on. */
static ff_status spawn(const ff_trace *trace, enum expander_job job, const int *given, int count,
                       pid_t *child, ff_error *error)
{
    char path[PATH_MAX], number[12];
    find_expander(path);
    snprintf(number, sizeof number, "%d", job);
    char *arguments[] = {path, number, trace->path, NULL};

    /* First out of the way, since one descriptor may have the number that is meant for another. */
    int spare = EXPANDER_RECORDING + count;
    for (int i = 0; i < count; i++)
        spare = given[i] >= spare ? given[i] + 1 : spare;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(&actions, given[i], spare + i);
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(&actions, spare + i, EXPANDER_RECORDING + i);
    posix_spawn_file_actions_addclosefrom_np(&actions, EXPANDER_RECORDING + count);
    int failure = posix_spawn(child, path, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure ? FAIL(error, FF_ERR_IO, "cannot run %s: %s", path, strerror(failure)) : FF_OK;
}

ff_status expander_start(const ff_trace *trace, enum expander_job job, int file, int probe_socket,
                         struct expander *expander, ff_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, FF_ERR_IO, "cannot replay %s: %s", trace->path, strerror(errno));
    *expander = (struct expander){.trace = trace, .caller = getpid(), .socket = ends[0]};
    const int given[] = {trace->file, ends[1], file, probe_socket};
    int count = 2 + (file >= 0) + (probe_socket >= 0);
    ff_status status = spawn(trace, job, given, count, &expander->pid, error);
    close(ends[1]);
    if (status != FF_OK)
        close(ends[0]);
    return status;
}

ff_status expander_await(const struct expander *expander, ff_error *error)
{
    const ff_trace *trace = expander->trace;
    for (struct expander_report report;
         expander_receive(expander->socket, &report, sizeof report);) {
        if (report.is_final)
            return report.status == FF_OK ? FF_OK
                                          : FAIL(error, report.status, "%s", report.error.text);
        if (trace->progress)
            trace->progress(report.done, report.total);
    }
    return FAIL(error, FF_ERR_IO, "the replay of %s was killed", trace->path);
}

bool expander_listens(const struct expander *expander)
{
    struct pollfd socket = {.fd = expander->socket}; /* a hang-up is always reported */
    return expander->caller == getpid() && poll(&socket, 1, 0) <= 0;
}

void expander_stop(const struct expander *expander)
{
    if (expander->caller == getpid()) {
        shutdown(expander->socket, SHUT_RDWR); /* a fork may have a copy */
        TEMP_FAILURE_RETRY(waitpid(expander->pid, NULL, 0));
    }
    close(expander->socket);
}

bool expander_send(int socket, const void *bytes, size_t size)
{
    for (ssize_t sent; size; size -= (size_t)sent, bytes = (const char *)bytes + sent)
        if ((sent = TEMP_FAILURE_RETRY(send(socket, bytes, size, MSG_NOSIGNAL))) <= 0)
            return false;
    return true;
}

bool expander_receive(int socket, void *bytes, size_t size)
{
    for (ssize_t got; size; size -= (size_t)got, bytes = (char *)bytes + got)
        if ((got = TEMP_FAILURE_RETRY(recv(socket, bytes, size, 0))) <= 0)
            return false;
    return true;
}

/* One more instruction at each end keeps the events that mark the cut out of the window. */
ff_replay_options expander_window(const ff_trace *trace, ff_replay_options wanted)
{
    uint64_t margin = wanted.from > 0;
    bool has_end = wanted.count && wanted.count < trace->summary.instructions;
    return (ff_replay_options){wanted.level, wanted.from - margin,
                               has_end ? wanted.count + margin + 1 : 0};
}

ff_status expander_create_file(int *file, ff_error *error)
{
    const char *folder = secure_getenv("TMPDIR");
    char path[PATH_MAX];
    folder = folder && folder[0] ? folder : P_tmpdir;
    snprintf(path, sizeof path, "%s/footfall-XXXXXX", folder);
    if ((*file = mkostemp(path, O_CLOEXEC)) < 0)
        return FAIL(error, FF_ERR_IO, "cannot create a file in %s (TMPDIR) to replay into: %s",
                    folder, strerror(errno));
    unlink(path);
    return FF_OK;
}
