#include "trace/recording/examiner.h"

#include "trace/recording/expander_call.h"
#include "trace/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

struct examiner {
    struct expander expander;
    int file; /* where it writes each excerpt */
};

static ff_status start(ff_trace *trace, ff_error *error)
{
    struct examiner started = {.file = memfd_create("excerpt", MFD_CLOEXEC)};
    if (started.file < 0)
        return FAIL(error, FF_ERR_IO, "cannot replay %s: %s", trace->path, strerror(errno));
    ff_status status =
        (trace->examiner = malloc(sizeof started))
            ? expander_start(trace, JOB_EXAMINE, started.file, -1, &started.expander, error)
            : trace_out_of_memory(error);
    if (status == FF_OK) {
        *trace->examiner = started;
    } else {
        close(started.file);
        free(trace->examiner);
        trace->examiner = NULL;
    }
    return status;
}

/* Needs the trace's `replay_lock`. `query` may be NULL. */
static ff_status exchange(ff_trace *trace, struct question question,
                          const struct access_query *query, void *answer, size_t size,
                          ff_error *error)
{
    /* Ctrl-C at an interpreter's prompt kills it, and a fork of this process needs its own. */
    if (trace->examiner && !expander_listens(&trace->examiner->expander))
        trace_close_examiner(trace);
    ff_status status = trace->examiner ? FF_OK : start(trace, error);
    if (status != FF_OK)
        return status;
    const struct expander *expander = &trace->examiner->expander;
    question.is_sparing = trace->examines_sparingly;
    expander_send(expander->socket, &question, sizeof question);
    expander_send(expander->socket, query, query ? sizeof *query : 0);
    status = expander_await(expander, error);
    if (status == FF_OK && !expander_receive(expander->socket, answer, size))
        return expander_await(expander, error); /* which says that it has gone */
    return status;
}

static ff_status ask(ff_trace *trace, struct question question, const struct access_query *query,
                     void *answer, size_t size, ff_error *error)
{
    pthread_mutex_lock(&trace->replay_lock);
    ff_status status = exchange(trace, question, query, answer, size, error);
    pthread_mutex_unlock(&trace->replay_lock);
    return status;
}

void examine_sparingly(ff_trace *trace, bool is_on)
{
    pthread_mutex_lock(&trace->replay_lock);
    trace->examines_sparingly = is_on;
    pthread_mutex_unlock(&trace->replay_lock);
}

ff_status examine_page(ff_trace *trace, struct log_place place, uint64_t address,
                       struct examined_page *page, ff_error *error)
{
    struct question question = {ASK_PAGE, place.space->index, place.position, place.events,
                                .subject = address};
    return ask(trace, question, NULL, page, sizeof *page, error);
}

ff_status examine_registers(ff_trace *trace, struct log_place place, const ff_thread *thread,
                            struct all_registers *registers, ff_error *error)
{
    struct question question = {ASK_REGISTERS, place.space->index, place.position, place.events,
                                .subject = thread->index};
    return ask(trace, question, NULL, registers, sizeof *registers, error);
}

ff_status examine_accesses(ff_trace *trace, const ff_image *space, const struct access_query *query,
                           uint64_t *position, ff_error *error)
{
    return ask(trace, (struct question){ASK_ACCESSES, .space = space->index}, query, position,
               sizeof *position, error);
}

/* The expander's file is about to be used again. */
static ff_status copy_excerpt(const ff_trace *trace, uint64_t size, int *copy, ff_error *error)
{
    off_t done = 0;
    *copy = memfd_create("excerpt", MFD_CLOEXEC);
    while (*copy >= 0 && (uint64_t)done < size &&
           sendfile(*copy, trace->examiner->file, &done, size - (uint64_t)done) > 0)
        continue;
    if ((uint64_t)done == size)
        return FF_OK;
    ff_status status =
        FAIL(error, FF_ERR_IO, "cannot keep a part of %s: %s", trace->path, strerror(errno));
    close(*copy);
    return status;
}

ff_status examine_excerpt(ff_trace *trace, const ff_image *space, uint64_t from, uint64_t end,
                          ff_level level, ff_trace **excerpt, ff_error *error)
{
    uint64_t size = 0;
    int file;
    *excerpt = NULL;
    pthread_mutex_lock(&trace->replay_lock);
    ff_status status = exchange(trace,
                                (struct question){ASK_EXCERPT, space->index, from, ALL_EVENTS,
                                                  .subject = end, .level = level},
                                NULL, &size, sizeof size, error);
    if (status == FF_OK)
        status = copy_excerpt(trace, size, &file, error);
    pthread_mutex_unlock(&trace->replay_lock);
    return status == FF_OK ? trace_open_excerpt(trace, file, from, excerpt, error) : status;
}

void trace_close_examiner(ff_trace *trace)
{
    struct examiner *examiner = trace->examiner;
    if (!examiner)
        return;
    /* It then waits for its replayers, so that none outlives the trace. */
    if (expander_listens(&examiner->expander)) {
        expander_send(examiner->expander.socket, &(struct question){.kind = ASK_TO_END},
                      sizeof(struct question));
        expander_await(&examiner->expander, NULL);
    }
    expander_stop(&examiner->expander);
    close(examiner->file);
    free(examiner);
    trace->examiner = NULL;
}
