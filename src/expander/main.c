/* main.c: replay a recording for the library. trace/recording/expander_call.h says how it is
 * called. */
#include "expander/jobs.h"
#include "trace/open.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static job *const jobs[] = {
    [JOB_EXPAND] = job_expand, [JOB_STREAM] = job_stream,   [JOB_CHECK] = job_check,
    [JOB_PROBE] = job_probe,   [JOB_EXAMINE] = job_examine, [JOB_PROBED_STREAM] = job_probed_stream,
};

/* A replay may go for minutes without a report, and would fill the disk for nobody. */
static void *end_with_caller(void *unused)
{
    struct pollfd socket = {.fd = EXPANDER_SOCKET}; /* a hang-up is always reported */
    if (TEMP_FAILURE_RETRY(poll(&socket, 1, -1)) > 0)
        _exit(EXIT_FAILURE);
    return unused;
}

int main(int argc, char **argv)
{
    size_t chosen = argc == 3 ? strtoul(argv[1], NULL, 10) : SIZE_MAX;
    if (chosen >= sizeof jobs / sizeof *jobs) {
        fputs("footfall: this is the expander, which only libfootfall can start\n", stderr);
        return EXIT_FAILURE;
    }
    for (int file = EXPANDER_RECORDING; file <= EXPANDER_PROBE_SOCKET; file++)
        fcntl(file, F_SETFD, FD_CLOEXEC);
    (void)signal(SIGXFSZ, SIG_IGN); /* the write then fails, with a message */
    pthread_t watcher;
    pthread_create(&watcher, NULL, end_with_caller, NULL);
    static ff_trace *trace; /* lives as long as the process */
    ff_error error;
    ff_status status = trace_open_descriptor(EXPANDER_RECORDING, argv[2], true, &trace, &error);
    if (status == FF_OK)
        status = jobs[chosen](trace, argv[2], &error);
    caller_report_status(status, &error);
    return EXIT_SUCCESS;
}
