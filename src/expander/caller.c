/* caller.c: the expander's end of the sockets. */
#include "expander/jobs.h"

#include <stdlib.h>
#include <unistd.h>

void caller_send_on(int socket, const void *bytes, size_t size)
{
    if (!expander_send(socket, bytes, size))
        _exit(EXIT_FAILURE);
}

void caller_receive_on(int socket, void *bytes, size_t size)
{
    if (!expander_receive(socket, bytes, size))
        _exit(EXIT_FAILURE);
}

void caller_send(const void *bytes, size_t size)
{
    caller_send_on(EXPANDER_SOCKET, bytes, size);
}

void caller_receive(void *bytes, size_t size)
{
    caller_receive_on(EXPANDER_SOCKET, bytes, size);
}

void caller_report_progress(uint64_t done, uint64_t total)
{
    const struct expander_report report = {.done = done, .total = total};
    caller_send(&report, sizeof report);
}

void caller_report_status(ff_status status, const ff_error *error)
{
    struct expander_report report = {.is_final = true, .status = status};
    if (status != FF_OK)
        report.error = *error;
    caller_send(&report, sizeof report);
}
