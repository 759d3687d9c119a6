/* intake.c: take the engines' messages from the ring, check them, and make jobs of them. */
#include "channel/raw_syscall.h"
#include "record/recorder.h"
#include "trace/bytes.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <unistd.h>

#define LIST_BATCH_SIZE (512 << 10) /* a reader decompresses this much to get at one block */
#define IDLE_MS 1000
#define MOST_STUCK_TICKS 5

static bool encode_list_job(struct recorder *recorder, struct encoder *encoder, struct job *job)
{
    (void)recorder;
    bool encoded =
        encode_list(encoder, job->list.type, &job->list.items, job->list.count, &job->record);
    buffer_free(&job->list.items);
    return encoded;
}

static void flush_list(struct recorder *recorder, enum record_type type, struct buffer *items,
                       size_t *count)
{
    if (!*count)
        return;
    struct job *job = g_new0(struct job, 1);
    *job = (struct job){.encode = encode_list_job, .list = {type, *items, *count}};
    pipeline_add(recorder, job);
    *items = (struct buffer){0};
    *count = 0;
}

static void flush_lists(struct recorder *recorder)
{
    flush_list(recorder, RECORD_CODE, &recorder->code, &recorder->code_count);
    flush_list(recorder, RECORD_LINKS, &recorder->links, &recorder->link_count);
    recorder->last_link_target = 0;
}

static bool add_block(struct recorder *recorder, const uint8_t *description, size_t size)
{
    uint8_t *room = buffer_reserve(&recorder->code, MAX_NUMBER_SIZE + size + 1);
    if (!room || recorder->numbers[MESSAGE_BLOCK] + 1 == LIMIT_BLOCKS)
        return false;
    buffer_end_at(&recorder->code, put_string(room, description, size));
    recorder->code_count++;
    if (recorder->code.size > LIST_BATCH_SIZE)
        flush_lists(recorder);
    return true;
}

static bool add_link(struct recorder *recorder, struct message_link link)
{
    uint8_t *out = buffer_reserve(&recorder->links, 2 * MAX_NUMBER_SIZE + 1);
    if (!out || link.source >= recorder->numbers[MESSAGE_BLOCK])
        return false;
    out = put_signed(out, (int32_t)(link.target - recorder->last_link_target));
    out = put_signed(out, (int32_t)(link.source - link.target));
    *out++ = (uint8_t)link.after;
    buffer_end_at(&recorder->links, out);
    recorder->last_link_target = link.target;
    recorder->link_count++;
    return true;
}

static void release_slot(struct recorder *recorder, uint32_t slot)
{
    struct channel *channel = recorder->channel;
    channel->slots[slot].events_size = 0;
    __atomic_store_n(&channel->slots[slot].owner, 0, __ATOMIC_SEQ_CST);
    __atomic_store_n(&recorder->slot_is_queued[slot], false, __ATOMIC_SEQ_CST);
}

static void wake_slot_takers(struct channel *channel)
{
    __atomic_add_fetch(&channel->slot_releases, 1, __ATOMIC_SEQ_CST);
    futex_wake(&channel->slot_releases, INT_MAX);
}

static bool encode_chunk_job(struct recorder *recorder, struct encoder *encoder, struct job *job)
{
    bool packed = encoder_pack_chunk(encoder, &job->chunk.raw, &job->instructions);
    release_slot(recorder, job->chunk.slot);
    channel_count_queued(&recorder->settings, recorder->channel, job->chunk.slot, -1);
    wake_slot_takers(recorder->channel);
    return packed && encode_packed_chunk(encoder, &job->record);
}

static uint32_t slot_count(const struct recorder *recorder)
{
    const struct slot_shape *last = &recorder->settings.shapes[SLOT_CLASSES - 1];
    return last->first + last->count;
}

static bool add_chunk(struct recorder *recorder, uint32_t slot)
{
    if (slot >= slot_count(recorder))
        return false;
    struct slot_state state = recorder->channel->slots[slot];
    struct slot_buffers buffers = channel_slot(&recorder->settings, recorder->channel, slot);
    size_t words_size = (size_t)state.word_count * raw_word_size(recorder->settings.level);
    if (state.thread >= recorder->numbers[MESSAGE_THREAD] ||
        state.events_size > buffers.events_end - buffers.events ||
        state.path_count > buffers.paths_end - buffers.paths ||
        words_size > (size_t)(buffers.words_end - buffers.words))
        return false;

    flush_lists(recorder);
    struct job *job = g_new0(struct job, 1);
    *job = (struct job){.encode = encode_chunk_job, .is_chunk = true, .chunk.slot = slot};
    job->chunk.raw =
        (struct raw_chunk){state.thread,      buffers.events,   buffers.words,   buffers.paths,
                           state.events_size, state.word_count, state.path_count};
    /* Its last release may still be under way. */
    while (__atomic_exchange_n(&recorder->slot_is_queued[slot], true, __ATOMIC_SEQ_CST))
        g_thread_yield();
    pipeline_add(recorder, job);
    return true;
}

static bool add_thread(struct recorder *recorder, struct message_thread message)
{
    struct buffer record = {0};
    if (!image_at(recorder, message.image))
        return false;
    pipeline_add_record(recorder,
                        encode_thread(recorder->encoder, image_at(recorder, message.image)->in_file,
                                      message.tid, &record),
                        &record);
    return true;
}

/* The fixed-size messages. */
union payload {
    uint8_t bytes[MESSAGE_MAX_SIZE + 1];
    struct message_thread thread;
    struct message_link link;
    struct message_exit exit;
    struct message_question question;
    uint32_t number;
};

static bool take_message(struct recorder *recorder, uint32_t type, const union payload *payload,
                         size_t size)
{
    switch (type) {
    case MESSAGE_BLOCK:
        return add_block(recorder, payload->bytes, size);
    case MESSAGE_IMAGE:
        return images_add(recorder, payload->bytes, size);
    case MESSAGE_THREAD:
        return add_thread(recorder, payload->thread);
    case MESSAGE_MAPPING:
        return modules_add_mapping(recorder, payload->bytes, size);
    case MESSAGE_QUESTION:
        functions_answer(recorder, payload->question);
        return true;
    case MESSAGE_LINK:
        return add_link(recorder, payload->link);
    case MESSAGE_CHUNK:
        return add_chunk(recorder, payload->number);
    case MESSAGE_CHILD:
        watch_process(recorder, (int32_t)payload->number);
        return true;
    case MESSAGE_EXIT:
        return images_note_exit(recorder, payload->exit);
    case MESSAGE_UNTRACED:
        return images_expect_untraced(recorder, payload->bytes, size);
    case MESSAGE_EXEC_FAILED:
        return images_cancel_untraced(recorder, payload->number);
    case MESSAGE_KEPT:
        return inputs_add_kept(recorder, payload->bytes, size);
    case MESSAGE_FALLBACK:
        return inputs_add_fallback(recorder, payload->bytes, size);
    case MESSAGE_CUT_OFF:
        recorder_mark_incomplete(recorder, "%s", (const char *)payload->bytes);
        __attribute__((fallthrough));
    case MESSAGE_WARNING:
        recorder_warn(recorder, "%s", (const char *)payload->bytes);
        return true;
    default:
        return false;
    }
}

void intake_drain(struct recorder *recorder)
{
    static union payload payload; /* under the recorder's lock */
    struct channel *channel = recorder->channel;
    uint32_t head = __atomic_load_n(&channel->ring_head, __ATOMIC_ACQUIRE);
    while (recorder->ring_tail != head && !recorder->has_given_up) {
        struct message_header header;
        ring_get(channel, recorder->ring_tail, &header, sizeof header);
        bool is_sound = header.size <= MESSAGE_MAX_SIZE &&
                        message_ring_size(header.size) <= head - recorder->ring_tail;
        if (is_sound) {
            ring_get(channel, recorder->ring_tail + sizeof header, &payload, header.size);
            payload.bytes[header.size] = 0;
        }
        if (!is_sound || !take_message(recorder, header.type, &payload, header.size)) {
            recorder_mark_incomplete(recorder, "the program overwrote the engine's memory");
            recorder_give_up(recorder);
            break;
        }
        if (header.type < MESSAGE_NUMBERED)
            recorder->numbers[header.type]++;
        recorder->ring_tail += message_ring_size(header.size);
    }
    __atomic_store_n(&channel->ring_tail, recorder->ring_tail, __ATOMIC_SEQ_CST);
    if (__atomic_exchange_n(&channel->tail_waiters, 0, __ATOMIC_SEQ_CST))
        futex_wake(&channel->ring_tail, INT_MAX);
}

/* The holder died between any two stores, so the numbers are put right from the recorder's own. */
static void break_ring_lock(struct recorder *recorder, uint32_t name)
{
    struct channel *channel = recorder->channel;
    if ((__atomic_load_n(&channel->ring_lock, __ATOMIC_SEQ_CST) & ~RING_CONTENDED) != name)
        return;
    intake_drain(recorder);
    memcpy(channel->numbers, recorder->numbers, sizeof channel->numbers);
    __atomic_store_n(&channel->ring_lock, 0, __ATOMIC_SEQ_CST);
    futex_wake(&channel->ring_lock, INT_MAX);
}

/* A process that is killed while it announces itself is not watched yet. */
static void check_unnumbered_holder(struct recorder *recorder)
{
    uint32_t name =
        __atomic_load_n(&recorder->channel->ring_lock, __ATOMIC_SEQ_CST) & ~RING_CONTENDED;
    if (name <= RING_HELD_BY_PID)
        return;
    struct pollfd process = {.fd = pidfd_open((pid_t)(name - RING_HELD_BY_PID), 0),
                             .events = POLLIN};
    if (process.fd < 0 ? errno == ESRCH : poll(&process, 1, 0) == 1)
        break_ring_lock(recorder, name);
    if (process.fd >= 0)
        close(process.fd);
}

/* A holder that is stopped, or died unwatched, may never let go, and the process that would wake it
 * may be waiting for the ring. Ticks are counted, not time, as the recorder is stopped at times. */
static void check_stuck_holder(struct recorder *recorder)
{
    gint64 now = g_get_monotonic_time();
    if (!(__atomic_load_n(&recorder->channel->ring_lock, __ATOMIC_SEQ_CST) & RING_CONTENDED) ||
        recorder->stuck_tail != recorder->ring_tail) {
        recorder->stuck_tail = recorder->ring_tail;
        recorder->stuck_ticks = 0;
    } else if (now - recorder->last_stuck_tick >= (gint64)IDLE_MS * 1000) {
        recorder->last_stuck_tick = now;
        recorder->stuck_ticks++;
    }
    if (recorder->stuck_ticks == MOST_STUCK_TICKS && !recorder->has_given_up) {
        const char *why = "a process was stopped in mid-message, so the rest ran unrecorded";
        recorder_mark_incomplete(recorder, "%s", why);
        recorder_warn(recorder, "%s", why);
        recorder_give_up(recorder);
    }
}

void *intake_thread(void *argument)
{
    struct recorder *recorder = argument;
    for (bool is_finishing = false; !is_finishing;) {
        uint32_t rung = __atomic_load_n(&recorder->channel->doorbell, __ATOMIC_SEQ_CST);
        g_mutex_lock(&recorder->lock);
        intake_drain(recorder);
        check_unnumbered_holder(recorder);
        check_stuck_holder(recorder);
        is_finishing = recorder->is_finishing;
        g_mutex_unlock(&recorder->lock);
        if (!is_finishing)
            futex_wait(&recorder->channel->doorbell, rung, IDLE_MS);
    }
    return NULL;
}

void intake_salvage(struct recorder *recorder, uint32_t image)
{
    break_ring_lock(recorder, image + 1);
    for (uint32_t slot = 0; slot < slot_count(recorder); slot++) {
        const struct slot_state *state = &recorder->channel->slots[slot];
        if (state->owner != image + 1 ||
            __atomic_load_n(&recorder->slot_is_queued[slot], __ATOMIC_SEQ_CST) ||
            __atomic_load_n(&state->owner, __ATOMIC_SEQ_CST) != image + 1)
            continue;
        bool is_published = state->events_size && state->events_size % 2 == 0;
        if (is_published && add_chunk(recorder, slot))
            channel_count_queued(&recorder->settings, recorder->channel, slot, 1);
        else
            release_slot(recorder, slot);
    }
    wake_slot_takers(recorder->channel);
}
