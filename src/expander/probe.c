/* probe.c: the jobs that pass the replayers' records of calls on. */
#include "channel/probe_post.h"
#include "channel/raw_syscall.h"
#include "expander/jobs.h"
#include "util/fail.h"

#include <errno.h>
#include <glib.h>
#include <sys/shm.h>

#define PATIENCE_MS 100

struct relay {
    struct probe_post *post;
    int socket;
    uint32_t sent; /* the post's own count is for replayers to read, and they can write it too */
    bool must_end;
};

static void send_parcel(struct relay *relay)
{
    struct probe_post *post = relay->post;
    struct posted_parcel *parcel = &post->parcels[relay->sent++ % POST_PARCELS];
    const struct parcel_head head = {__atomic_exchange_n(&parcel->size, 0, __ATOMIC_SEQ_CST),
                                     __atomic_exchange_n(&parcel->asks, false, __ATOMIC_SEQ_CST)};
    if (head.size && head.size <= sizeof parcel->records) {
        caller_send_on(relay->socket, &head, sizeof head);
        caller_send_on(relay->socket, parcel->records, head.size);
        if (head.asks)
            caller_receive_on(relay->socket, &post->answer, sizeof post->answer);
    }
    __atomic_store_n(&post->sent, relay->sent, __ATOMIC_SEQ_CST);
    futex_wake(&post->sent, 1);
}

static void *relay_parcels(void *data)
{
    struct relay *relay = data;
    while (!__atomic_load_n(&relay->must_end, __ATOMIC_SEQ_CST)) {
        if (__atomic_load_n(&relay->post->filled, __ATOMIC_SEQ_CST) == relay->sent)
            futex_wait(&relay->post->filled, relay->sent, PATIENCE_MS);
        else
            send_parcel(relay);
    }
    /* The replayers have ended. Parcels that they did not get to are empty. */
    for (unsigned i = 0; i < POST_PARCELS; i++)
        send_parcel(relay);
    return NULL;
}

static ff_status replay_with_relay(ff_trace *trace, const char *name, struct expand_options options,
                                   struct relay *relay, ff_error *error)
{
    const struct probe_plan *plan = (const struct probe_plan *)relay->post->plan;
    options.program = ff_trace_image(trace, plan->program - 1);
    GThread *thread = g_thread_new("relay", relay_parcels, relay);
    ff_status status = expand_recording(trace, name, &options, &(uint64_t){0}, error);
    __atomic_store_n(&relay->must_end, true, __ATOMIC_SEQ_CST);
    futex_wake(&relay->post->filled, 1);
    g_thread_join(thread);
    return status;
}

static ff_status replay_with_probes(ff_trace *trace, const char *name,
                                    struct expand_options options, int socket, ff_error *error)
{
    uint32_t size;
    caller_receive_on(socket, &size, sizeof size);
    options.has_probes = true;
    options.post_id = shmget(IPC_PRIVATE, sizeof(struct probe_post) + size, IPC_CREAT | 0600);
    struct relay relay = {shmat(options.post_id, NULL, 0), .socket = socket};
    ff_status status = FF_OK;
    if ((intptr_t)relay.post == -1)
        status = FAIL(error, FF_ERR_NOMEM, "cannot create shared memory: %s", strerror(errno));
    shmctl(options.post_id, IPC_RMID, NULL);
    if (status == FF_OK) {
        caller_receive_on(socket, relay.post->plan, size);
        status = replay_with_relay(trace, name, options, &relay, error);
    }
    caller_send_on(socket, &(struct parcel_head){0}, sizeof(struct parcel_head));
    return status;
}

ff_status job_probe(ff_trace *trace, const char *name, ff_error *error)
{
    const struct expand_options silent = {.output = -1};
    return replay_with_probes(trace, name, silent, EXPANDER_SOCKET, error);
}

ff_status job_probed_stream(ff_trace *trace, const char *name, ff_error *error)
{
    return replay_with_probes(trace, name, options_of_output(true), EXPANDER_PROBE_SOCKET, error);
}
