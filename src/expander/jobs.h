/* jobs.h: what the expander can be asked to do. trace/recording/expander_call.h lists the jobs. */
#pragma once

#include "replay/expand.h"
#include "trace/recording/expander_call.h"

/* `name` is the recording's, for messages. Its status goes into the last report. */
typedef ff_status job(ff_trace *trace, const char *name, ff_error *error);

job job_expand, job_stream, job_check, job_probe, job_examine, job_probed_stream;

/* Those that the caller asks for next, to write a trace with. */
struct expand_options options_of_output(bool is_streamed);

/* These end the process if the caller has gone. */
void caller_send_on(int socket, const void *bytes, size_t size);
void caller_receive_on(int socket, void *bytes, size_t size);
void caller_send(const void *bytes, size_t size);
void caller_receive(void *bytes, size_t size);
void caller_report_progress(uint64_t done, uint64_t total);
void caller_report_status(ff_status status, const ff_error *error);
