/* probe.c: the job that replays silently, and passes the replayers' records of calls on. */
#include "channel/probe_post.h"
#include "channel/raw_syscall.h"
#include "expander/jobs.h"
#include "replay/expand.h"
#include "util/fail.h"

#include <errno.h>
#include <glib.h>
#include <sys/shm.h>

#define PATIENCE_MS 100

struct relay {
    struct probe_post *post;
    uint32_t sent; /* the post's own count is for replayers to read, and they can write it too */
    bool must_end;
};

static void send_parcel(struct relay *relay)
{
    struct probe_post *post = relay->post;
    struct posted_parcel *parcel = &post->parcels[relay->sent++ % POST_PARCELS];
    uint32_t size = __atomic_exchange_n(&parcel->size, 0, __ATOMIC_SEQ_CST);
    if (size && size <= sizeof parcel->records) {
        caller_send(&size, sizeof size);
        caller_send(parcel->records, size);
        if (__atomic_exchange_n(&parcel->asks, false, __ATOMIC_SEQ_CST))
            caller_receive(&post->answer, sizeof post->answer);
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

static ff_status replay_with_post(ff_trace *trace, const char *name, int post_id,
                                  struct probe_post *post, ff_error *error)
{
    const struct probe_plan *plan = (const struct probe_plan *)post->plan;
    struct relay relay = {.post = post};
    GThread *thread = g_thread_new("relay", relay_parcels, &relay);
    const struct expand_options options = {.output = -1,
                                           .has_probes = true,
                                           .post_id = post_id,
                                           .program = ff_trace_image(trace, plan->program - 1)};
    ff_status status = expand_recording(trace, name, &options, &(uint64_t){0}, error);
    __atomic_store_n(&relay.must_end, true, __ATOMIC_SEQ_CST);
    futex_wake(&post->filled, 1);
    g_thread_join(thread);
    return status;
}

ff_status job_probe(ff_trace *trace, const char *name, ff_error *error)
{
    uint32_t size;
    caller_receive(&size, sizeof size);
    int id = shmget(IPC_PRIVATE, sizeof(struct probe_post) + size, IPC_CREAT | 0600);
    struct probe_post *post = shmat(id, NULL, 0);
    ff_status status = FF_OK;
    if ((intptr_t)post == -1)
        status = FAIL(error, FF_ERR_NOMEM, "cannot create shared memory: %s", strerror(errno));
    shmctl(id, IPC_RMID, NULL);
    if (status == FF_OK) {
        caller_receive(post->plan, size);
        status = replay_with_post(trace, name, id, post, error);
    }
    caller_send(&(uint32_t){0}, sizeof(uint32_t));
    return status;
}
