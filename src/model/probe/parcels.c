/* A stream's replayer must never wait for the probe's user, who may be waiting for its next chunk.
 * So a thread then takes each parcel as it comes. The queue stays short, since the replayer does
 * wait for the stream's reader. */
#include "model/probe/parcels.h"

#include "trace/recording/expander_call.h"
#include "util/fail.h"

#include <sys/socket.h>
#include <unistd.h>

struct parcels {
    struct frame_sites *sites;
    GByteArray *plan;
    struct probe_parcel *latest;
    bool has_ended, is_malformed;
    int socket; /* -1 before there is a replay */

    struct expander expander; /* of a silent replay */

    int far_socket; /* -1 once a stream has taken it */
    GThread *receiver;
    GAsyncQueue *queue; /* its last item is this structure itself */
};

struct parcels *parcels_new(struct frame_sites *sites, GByteArray *plan)
{
    struct parcels *parcels = g_new(struct parcels, 1);
    *parcels = (struct parcels){sites, plan, .socket = -1, .far_socket = -1};
    return parcels;
}

static void send_plan(const struct parcels *parcels)
{
    uint32_t size = parcels->plan->len;
    expander_send(parcels->socket, &size, sizeof size);
    expander_send(parcels->socket, parcels->plan->data, size);
}

/* Takes the question off the parcel's end. False if it is malformed. */
static bool answer(struct parcels *parcels, struct probe_parcel *parcel)
{
    struct probe_record question;
    if (parcel->size < sizeof question)
        return false;
    parcel->size -= sizeof question;
    memcpy(&question, parcel->records + parcel->size, sizeof question);
    const ff_thread *thread = ff_trace_thread(parcels->sites->view->trace, question.thread);
    if (!thread)
        return false;
    struct probe_answer answer = frame_sites_answer(parcels->sites, thread->image, &question);
    expander_send(parcels->socket, &answer, sizeof answer);
    return true;
}

/* NULL at the end. */
static struct probe_parcel *receive(struct parcels *parcels)
{
    struct parcel_head head;
    if (!expander_receive(parcels->socket, &head, sizeof head) || !head.size ||
        head.size > PROBE_PARCEL_SIZE)
        return NULL;
    g_autofree struct probe_parcel *parcel = g_malloc(sizeof *parcel + head.size);
    *parcel = (struct probe_parcel){head.size, parcels->sites->all->len};
    if (!expander_receive(parcels->socket, parcel->records, head.size))
        return NULL;
    parcels->is_malformed = head.asks && !answer(parcels, parcel);
    return parcels->is_malformed ? NULL : g_steal_pointer(&parcel);
}

static void *receive_all(void *data)
{
    struct parcels *parcels = data;
    send_plan(parcels);
    for (struct probe_parcel *parcel; (parcel = receive(parcels));)
        g_async_queue_push(parcels->queue, parcel);
    shutdown(parcels->socket, SHUT_RDWR);
    g_async_queue_push(parcels->queue, parcels);
    return NULL;
}

int *parcels_await_stream(struct parcels *parcels)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    parcels->socket = ends[0];
    parcels->far_socket = ends[1];
    parcels->queue = g_async_queue_new();
    parcels->receiver = g_thread_new("probe", receive_all, parcels);
    return &parcels->far_socket;
}

static void stop_receiver(struct parcels *parcels)
{
    shutdown(parcels->socket, SHUT_RDWR);
    g_thread_join(parcels->receiver);
    for (void *item; (item = g_async_queue_try_pop(parcels->queue)) && item != parcels;)
        g_free(item);
    g_async_queue_unref(parcels->queue);
    close(parcels->socket);
    if (parcels->far_socket >= 0)
        close(g_steal_fd(&parcels->far_socket));
}

static void stop(struct parcels *parcels)
{
    if (!parcels->has_ended && parcels->receiver)
        stop_receiver(parcels);
    else if (!parcels->has_ended && parcels->socket >= 0)
        expander_stop(&parcels->expander);
    parcels->has_ended = true;
}

void parcels_close(struct parcels *parcels)
{
    stop(parcels);
    g_byte_array_unref(parcels->plan);
    g_free(parcels->latest);
    g_free(parcels);
}

ff_status parcels_refuse(struct parcels *parcels, ff_error *error)
{
    stop(parcels);
    return FAIL(error, FF_ERR_CORRUPT, "%s: the replayed program overwrote the replayer's memory",
                parcels->sites->view->path);
}

static ff_status start_silent_replay(struct parcels *parcels, ff_error *error)
{
    const ff_trace *trace = parcels->sites->view->trace;
    ff_status status = expander_start(trace, JOB_PROBE, -1, -1, &parcels->expander, error);
    if (status == FF_OK) {
        parcels->socket = parcels->expander.socket;
        send_plan(parcels);
    }
    return status;
}

static ff_status finish(struct parcels *parcels, ff_error *error)
{
    if (parcels->is_malformed)
        return parcels_refuse(parcels, error);
    ff_status status = parcels->receiver ? FF_OK : expander_await(&parcels->expander, error);
    stop(parcels);
    return status == FF_OK ? FF_END : status;
}

ff_status parcels_next(struct parcels *parcels, const struct probe_parcel **parcel, ff_error *error)
{
    g_clear_pointer(&parcels->latest, g_free);
    *parcel = NULL;
    if (parcels->has_ended)
        return FF_END;
    ff_status status = parcels->socket < 0 ? start_silent_replay(parcels, error) : FF_OK;
    if (status != FF_OK)
        return status;
    void *next = parcels->receiver ? g_async_queue_pop(parcels->queue) : receive(parcels);
    if (!next || next == parcels)
        return finish(parcels, error);
    *parcel = parcels->latest = next;
    return FF_OK;
}
