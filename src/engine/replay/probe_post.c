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

static struct posted_parcel *open_parcel(void)
{
    return &post->parcels[post->filled % POST_PARCELS];
}

/* Waits for the answer, or else only for a parcel to fill next. */
static void hand_over(bool asks)
{
    open_parcel()->asks = asks;
    uint32_t filled = __atomic_add_fetch(&post->filled, 1, __ATOMIC_SEQ_CST), sent;
    futex_wake(&post->filled, 1);
    while (filled - (sent = __atomic_load_n(&post->sent, __ATOMIC_SEQ_CST)) >=
           (asks ? 1 : POST_PARCELS)) {
        if (!recorder_is_listening())
            raw_syscall(SYS_exit_group, 1);
        futex_wait(&post->sent, sent, PATIENCE_MS);
    }
}

struct probe_record *post_reserve(void)
{
    if (open_parcel()->size > PROBE_PARCEL_SIZE - LONGEST_RECORD)
        hand_over(false);
    return (struct probe_record *)(open_parcel()->records + open_parcel()->size);
}

void post_commit(struct probe_record *record, const void *end)
{
    record->size = ((uint32_t)((const uint8_t *)end - (uint8_t *)record) + 7) & ~7U;
    open_parcel()->size += record->size;
}

static void end_parcel_with(struct probe_record last)
{
    struct probe_record *record = post_reserve();
    *record = last;
    post_commit(record, record + 1);
    hand_over(last.kind == RECORD_QUESTION);
}

void post_progress(uint64_t position)
{
    end_parcel_with((struct probe_record){.kind = RECORD_PROGRESS, .address = position});
}

const struct probe_answer *post_ask(struct probe_record question)
{
    end_parcel_with(question);
    return &post->answer;
}
