/* foreign.h: what the commands that read other tracers' files share. */
#pragma once

#include "cli/cli.h"
#include "print/foreign/foreign.h"

/* ---- task_options.c ---- */

/* As typed. Each use may hold a list with commas. */
struct task_options {
    char **pids, **tids, **names;
    bool without_children;
};

/* Fills in a filter, to be cleared with task_filter_clear() whatever the result. */
ff_status task_options_parse(const struct task_options *options, struct task_filter *filter,
                             ff_error *error);
void task_filter_clear(struct task_filter *filter);
/* For our own traces, whose selection has room for one process and one thread. */
ff_status task_options_select(const struct task_options *options, struct selection *selection,
                              ff_error *error);

/* ---- foreign_messages.c ---- */

/* Call these around the reading of a trace. In between, an abort or a runaway allocation ends the
 * process with a message and EXIT_NEGATIVE, after `out` (which may be NULL) has been flushed. The
 * end warns of losses. */
void foreign_reading_begin(const char *path, struct writer *out);
void foreign_reading_end(const struct foreign_losses *losses);
