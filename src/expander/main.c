/* main.c: replay a recording for the library. trace/recording/expander_call.h says how it is
 * called. */
#include "replay/expand.h"
#include "trace/open.h"
#include "trace/recording/expander_call.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A replay may go for minutes without a report, and would fill the disk for nobody. */
static void *end_with_caller(void *unused)
{
    struct pollfd reports = {.fd = EXPANDER_REPORTS}; /* no reader left counts as an error */
    if (TEMP_FAILURE_RETRY(poll(&reports, 1, -1)) > 0)
        _exit(EXIT_FAILURE);
    return unused;
}

static void send_report(const struct expander_report *report)
{
    if (write(EXPANDER_REPORTS, report, sizeof *report) != sizeof *report)
        _exit(EXIT_FAILURE);
}

static void report_progress(uint64_t done, uint64_t total)
{
    send_report(&(struct expander_report){.done = done, .total = total});
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("footfall: this is the expander, which only libfootfall can start\n", stderr);
        return EXIT_FAILURE;
    }
    for (int file = EXPANDER_RECORDING; file <= EXPANDER_REPORTS; file++)
        fcntl(file, F_SETFD, FD_CLOEXEC);
    (void)signal(SIGXFSZ, SIG_IGN); /* the write then fails, with a message */
    pthread_t watcher;
    pthread_create(&watcher, NULL, end_with_caller, NULL);
    long level = strtol(argv[2], NULL, 10);
    const struct expand_options options = {
        .level = level < 0 ? FF_LEVEL_FLOW : (ff_level)level,
        .output = level < 0 ? -1 : EXPANDER_OUTPUT,
        .region = {.skip = strtoull(argv[3], NULL, 10), .length = strtoull(argv[4], NULL, 10)},
        .progress = report_progress};
    struct expander_report report = {.is_final = true};
    ff_trace *trace;
    uint64_t instructions;
    report.status = trace_open_descriptor(EXPANDER_RECORDING, argv[1], true, &trace, &report.error);
    if (report.status == FF_OK)
        report.status = expand_recording(trace, argv[1], &options, &instructions, &report.error);
    send_report(&report);
    return EXIT_SUCCESS;
}
