#include "engine/replay/probe_post.h"

#include "channel/probe_post.h"
#include "engine/log/messages.h"

#define PATIENCE_MS 100
#define LONGEST_RECORD                                                                             \
    (sizeof(struct probe_record) + sizeof(struct probe_moment) + sizeof(struct probe_vectors) +    \
     PROBE_MOST_PEEKS * sizeof(struct peeked) + PROBE_MOST_FRAMES * sizeof(uint32_t) +             \
     PROBE_MOST_PEEKED)

static struct probe_post *post;

const struct probe_plan *post_attach(int id)
{
    long address = raw_syscall(SYS_shmat, id, NULL, 0);
    if (raw_failed(address))
        return NULL;
    post = (struct probe_post *)address;
    return (const struct probe_plan *)post->plan;
}

static void hand_over(uint32_t state)
{
    __atomic_store_n(&post->state, state, __ATOMIC_SEQ_CST);
    futex_wake(&post->state, 1);
    while (__atomic_load_n(&post->state, __ATOMIC_SEQ_CST) != POST_FILLING) {
        if (!recorder_is_listening())
            raw_syscall(SYS_exit_group, 1);
        futex_wait(&post->state, state, PATIENCE_MS);
    }
}

struct probe_record *post_reserve(void)
{
    if (post->size > sizeof post->parcel - LONGEST_RECORD)
        hand_over(POST_FULL);
    return (struct probe_record *)(post->parcel + post->size);
}

void post_commit(struct probe_record *record, const void *end)
{
    record->size = ((uint32_t)((const uint8_t *)end - (uint8_t *)record) + 7) & ~7U;
    post->size += record->size;
}

const struct probe_answer *post_ask(struct probe_record question)
{
    struct probe_record *record = post_reserve();
    *record = question;
    post_commit(record, record + 1);
    hand_over(POST_ASKS);
    return &post->answer;
}
