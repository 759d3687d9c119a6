/* lttng_writer.c: an LTTng session: a kernel trace of system calls and a user-space trace of
 * functions. */
#include "formats/lttng/lttng_kernel.h"
#include "formats/lttng/lttng_ust.h"

struct session {
    const struct export_job *job;
    struct kernel_trace kernel;
    struct ust_modules modules;
    bool stream_failed;
    ff_status status; /* of the streams that are finished */
    ff_error *error;
};

struct streams {
    struct kernel_thread kernel;
    struct ust_thread ust;
};

static void begin_thread(void *state, struct track *track)
{
    struct session *session = state;
    struct streams *streams = track->user = g_new0(struct streams, 1);
    lttng_stream_open(&streams->kernel.stream, session->job, "kernel/channel0",
                      track->thread->index);
    lttng_stream_open(&streams->ust.stream, session->job, "ust/channel0", track->thread->index);
    streams->kernel.trace = &session->kernel;
    streams->ust.announced = g_hash_table_new(NULL, NULL);
    lttng_ust_begin(&session->modules, &streams->ust, track);
}

static void end_thread(void *state, struct track *track)
{
    struct session *session = state;
    g_autofree struct streams *streams = g_steal_pointer(&track->user);
    session->status =
        ctf_stream_finish(streams->kernel.stream.ctf, session->status, session->error);
    session->status = ctf_stream_finish(streams->ust.stream.ctf, session->status, session->error);
    g_hash_table_unref(streams->ust.announced);
}

static void open_frame(void *state, struct track *track, const struct frame *frame)
{
    struct session *session = state;
    struct streams *streams = track->user;
    lttng_ust_enter(&session->modules, &streams->ust, track, frame);
    session->stream_failed |= ctf_stream_failed(streams->ust.stream.ctf);
}

static void close_frame(G_GNUC_UNUSED void *state, struct track *track, const struct frame *frame)
{
    lttng_ust_exit(&((struct streams *)track->user)->ust, track, frame);
}

static void write_event(void *state, struct track *track, const ff_event *event)
{
    struct session *session = state;
    struct streams *streams = track->user;
    lttng_kernel_event(&streams->kernel, track, event);
    session->stream_failed |= ctf_stream_failed(streams->kernel.stream.ctf);
}

static bool has_failed(void *state)
{
    const struct session *session = state;
    return session->stream_failed || session->status != FF_OK;
}

static ff_status write_metadata(const struct export_job *job, const GString *kernel,
                                ff_error *error)
{
    g_autoptr(GString) ust = lttng_ust_metadata(job->view);
    ff_status status = ctf_write_metadata(job->directory, "kernel/metadata", kernel->str, error);
    if (status == FF_OK)
        status = ctf_write_metadata(job->directory, "ust/metadata", ust->str, error);
    return status;
}

static ff_status export_lttng(const struct export_job *job, ff_error *error)
{
    static const struct timeline_visitor visitor = {begin_thread, open_frame, close_frame,
                                                    write_event,  end_thread, has_failed};
    struct session session = {.job = job, .error = error};
    kernel_trace_init(&session.kernel, job->view);
    ust_modules_init(&session.modules, job->view->trace);
    ff_status status = timeline_walk(job, true, &visitor, &session, error);
    if (status == FF_OK)
        status = session.status;
    if (status == FF_OK)
        status = kernel_trace_write_switches(&session.kernel, job, error);
    if (status == FF_OK)
        status = write_metadata(job, session.kernel.metadata, error);
    kernel_trace_clear(&session.kernel);
    ust_modules_clear(&session.modules);
    return status;
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    enum { USUAL_EVENT_SIZE = 61 };
    return (counts->calls + counts->syscalls) * 2 * USUAL_EVENT_SIZE;
}

const struct exporter lttng_exporter = {
    .name = "lttng",
    .summary = "System calls and functions as LTTng has them, for Trace Compass",
    .least_level = FF_LEVEL_FLOW,
    .need = EXPORT_FLOW,
    .writes_directory = true,
    .estimate = estimate,
    .run = export_lttng,
};
