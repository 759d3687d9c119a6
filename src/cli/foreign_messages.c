/* foreign_messages.c: tell of gaps in another tracer's file, and of damage that stops its reader.
 */
#include "cli/foreign.h"
#include "util/staging.h"

#include <signal.h>
#include <unistd.h>

static struct {
    const char *path;
    struct writer *out;
    struct sigaction earlier;
} reading;

/* libbabeltrace2 asserts on some impossible packet sizes. That is a plain call of abort() from its
 * own code, so the handler is not bound to signal-safe functions. */
static void report_abort(G_GNUC_UNUSED int number)
{
    if (reading.out)
        writer_flush(reading.out);
    staging_remove_all();
    cli_message("%s: libbabeltrace2 gave up on it; a stream is damaged", reading.path);
    _exit(EXIT_NEGATIVE);
}

void foreign_reading_begin(const char *path, struct writer *out)
{
    reading.path = path;
    reading.out = out;
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = report_abort}, &reading.earlier);
}

void foreign_reading_end(const struct foreign_losses *losses)
{
    sigaction(SIGABRT, &reading.earlier, NULL);
    if (losses->events || losses->packets)
        cli_message("warning: %s has gaps: its tracer dropped events (%s) or whole packets (%s)",
                    reading.path, text_count(losses->events).text,
                    text_count(losses->packets).text);
}
