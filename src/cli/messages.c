/* messages.c: everything that goes to standard error: messages, and the progress line. */
#include "cli/cli.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { FIRST_DELAY = 500000, REFRESH_DELAY = 100000 }; /* microseconds */

static GMutex lock;
static bool progress_shown;
static gint64 progress_due;

void cli_progress(uint64_t done, uint64_t total)
{
    if (total == 0 || !g_mutex_trylock(&lock))
        return;
    gint64 now = g_get_monotonic_time();
    if (progress_due == 0) {
        progress_due = isatty(STDERR_FILENO) ? now + FIRST_DELAY : G_MAXINT64;
    } else if (now >= progress_due) {
        (void)fprintf(stderr, ERASE_LINE "footfall: %.0f%%", 100.0 * (double)done / (double)total);
        progress_shown = true;
        progress_due = now + REFRESH_DELAY;
    }
    g_mutex_unlock(&lock);
}

void cli_progress_clear(void)
{
    g_mutex_lock(&lock);
    if (progress_shown)
        (void)fputs(ERASE_LINE, stderr);
    progress_shown = false;
    g_mutex_unlock(&lock);
}

void cli_note(const char *message)
{
    g_autofree char *safe = text_safe(message);
    cli_progress_clear();
    (void)fprintf(stderr, "footfall: %s\n", safe);
}

static G_GNUC_PRINTF(1, 0) void print_message(const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    cli_note(message);
}

void cli_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

int cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    return EXIT_ERROR;
}

int cli_exit_status(ff_status status, const ff_error *error)
{
    if (status == FF_OK || status == FF_END)
        return 0;
    cli_note(error->text);
    return status == FF_ERR_CORRUPT ? EXIT_NEGATIVE : EXIT_ERROR;
}
