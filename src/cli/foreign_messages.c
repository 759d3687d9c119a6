/* foreign_messages.c: tell of gaps in another tracer's file, and of damage that stops its reader.
 */
#include "cli/foreign.h"
#include "util/staging.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_MEMORY ((rlim_t)4 << 30)

static struct {
    const char *path;
    struct writer *out;
    struct sigaction earlier;
    struct rlimit earlier_limit;
    guint log_handler;
} reading;

static _Noreturn void give_up(const char *cause)
{
    if (reading.out)
        writer_flush(reading.out);
    staging_remove_all();
    cli_message("%s: %s", reading.path, cause);
    _exit(EXIT_NEGATIVE);
}

/* libbabeltrace2 asserts on some impossible packet sizes. That is a plain call of abort() from its
 * own code, so the handler is not bound to signal-safe functions. */
static void report_abort(G_GNUC_UNUSED int number)
{
    give_up("libbabeltrace2 gave up on it; a stream is damaged");
}

static void report_no_memory(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                             G_GNUC_UNUSED const char *message, G_GNUC_UNUSED void *data)
{
    setrlimit(RLIMIT_DATA, &reading.earlier_limit);
    give_up("reading it needs too much memory; a length in a stream is probably damaged");
}

/* libbabeltrace2 makes all of a sequence's elements before it reads one, so a damaged length in a
 * tiny file would take all the machine's memory. */
static void limit_memory(void)
{
    g_autofree char *sizes = NULL;
    unsigned long pages = 0;
    if (g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL))
        pages = strtoul(sizes, NULL, 10);
    getrlimit(RLIMIT_DATA, &reading.earlier_limit);
    struct rlimit limit = reading.earlier_limit;
    limit.rlim_cur = MIN(limit.rlim_cur, pages * (rlim_t)getpagesize() + MOST_MEMORY);
    setrlimit(RLIMIT_DATA, &limit);
    reading.log_handler =
        g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, report_no_memory, NULL);
}

void foreign_reading_begin(const char *path, struct writer *out)
{
    reading.path = path;
    reading.out = out;
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = report_abort}, &reading.earlier);
    limit_memory();
}

void foreign_reading_end(const struct foreign_losses *losses)
{
    sigaction(SIGABRT, &reading.earlier, NULL);
    setrlimit(RLIMIT_DATA, &reading.earlier_limit);
    g_log_remove_handler("GLib", reading.log_handler);
    if (losses->events || losses->packets)
        cli_message("warning: %s has gaps: its tracer dropped events (%s) or whole packets (%s)",
                    reading.path, text_count(losses->events).text,
                    text_count(losses->packets).text);
}
