#include "engine/replay/lane.h"

#include "engine/base/thread.h"
#include "engine/log/messages.h"

#define PATIENCE_MS 100

static struct feed_lane *lanes, *lane;
static uint32_t tail;

bool lane_attach(int feed_id, uint32_t index)
{
    long address = raw_syscall(SYS_shmat, feed_id, NULL, 0);
    if (raw_failed(address))
        return false;
    lanes = (struct feed_lane *)address;
    lane_move_to(index);
    return true;
}

void lane_move_to(uint32_t index)
{
    lane = &lanes[index % FEED_LANES];
    tail = 0;
}

/* Waking the feeder for each event would cost more than most events do. */
static void publish_tail(uint32_t head)
{
    __atomic_store_n(&lane->tail, tail, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&lane->feeder_waits, __ATOMIC_SEQ_CST) &&
        head - tail <= __atomic_load_n(&lane->feeder_wants, __ATOMIC_SEQ_CST)) {
        __atomic_store_n(&lane->feeder_waits, 0, __ATOMIC_SEQ_CST);
        futex_wake(&lane->tail, 1);
    }
}

void lane_next(struct feed_event *event, const uint8_t **data)
{
    static _Alignas(8) uint8_t bytes[FEED_MAX_DATA];
    publish_tail(__atomic_load_n(&lane->head, __ATOMIC_SEQ_CST));
    while (__atomic_load_n(&lane->head, __ATOMIC_SEQ_CST) == tail) {
        if (!recorder_is_listening())
            raw_syscall(SYS_exit_group, 1);
        __atomic_store_n(&lane->replayer_waits, 1, __ATOMIC_SEQ_CST);
        futex_wait(&lane->head, tail, PATIENCE_MS);
    }
    ring_copy_out(lane->ring, FEED_RING_SIZE, tail, event, sizeof *event);
    if (event->data_size > FEED_MAX_DATA)
        engine_fail("the replayed program overwrote the replayer's memory");
    ring_copy_out(lane->ring, FEED_RING_SIZE, tail + sizeof *event, bytes, event->data_size);
    tail += sizeof *event + event->data_size;
    __atomic_store_n(&lane->position, event->position - event->gap, __ATOMIC_RELAXED);
    *data = bytes;
}

struct feed_answers *lane_answers(void)
{
    return &lane->answers;
}

void lane_report_failure(const char *text)
{
    memcpy(lane->failure, text, strnlen(text, sizeof lane->failure - 1));
}

void lane_name_child(uint32_t index, int32_t pid)
{
    __atomic_store_n(&lanes[index % FEED_LANES].pid, pid, __ATOMIC_SEQ_CST);
}
