/* probe.c: the job that replays silently, and passes the replayers' records of calls on. */
#include "channel/probe_post.h"
#include "channel/raw_syscall.h"
#include "expander/jobs.h"
#include "replay/expand.h"
#include "util/fail.h"

#include <errno.h>
#include <glib.h>
#include <sys/shm.h>
#include <sys/socket.h>

#define PATIENCE_MS 100

struct relay {
    struct probe_post *post;
    bool must_end;
};

static void send_parcel(struct probe_post *post)
{
    uint32_t size = __atomic_exchange_n(&post->size, 0, __ATOMIC_SEQ_CST);
    if (!size || size > sizeof post->parcel)
        return;
    caller_send(&size, sizeof size);
    caller_send(post->parcel, size);
}

static void *relay_parcels(void *data)
{
    struct relay *relay = data;
    struct probe_post *post = relay->post;
    while (!__atomic_load_n(&relay->must_end, __ATOMIC_SEQ_CST)) {
        uint32_t state = __atomic_load_n(&post->state, __ATOMIC_SEQ_CST);
        if (state == POST_FILLING) {
            futex_wait(&post->state, state, PATIENCE_MS);
            continue;
        }
        send_parcel(post);
        if (state == POST_ASKS)
            caller_receive(&post->answer, sizeof post->answer);
        __atomic_store_n(&post->state, POST_FILLING, __ATOMIC_SEQ_CST);
        futex_wake(&post->state, 1);
    }
    return NULL;
}

static ff_status replay_with_post(ff_trace *trace, const char *name, int post_id,
                                  struct probe_post *post, ff_error *error)
{
    /* With room for a parcel or two, the replayer need not wait for the library. */
    setsockopt(EXPANDER_SOCKET, SOL_SOCKET, SO_SNDBUF, &(int){2 * PROBE_PARCEL_SIZE}, sizeof(int));
    struct relay relay = {.post = post};
    GThread *thread = g_thread_new("relay", relay_parcels, &relay);
    const struct expand_options options = {.output = -1, .has_probes = true, .post_id = post_id};
    ff_status status = expand_recording(trace, name, &options, &(uint64_t){0}, error);
    __atomic_store_n(&relay.must_end, true, __ATOMIC_SEQ_CST);
    futex_wake(&post->state, 1);
    g_thread_join(thread);
    send_parcel(post);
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
