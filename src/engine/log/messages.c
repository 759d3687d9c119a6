#include "engine/log/messages.h"

#include "engine/base/switch.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>

#define PATIENCE_MS 100
#define SIGNAL_TRAVEL_NS 200000

bool recorder_is_listening(void)
{
    struct channel *channel = engine.channel;
    int holder = __atomic_load_n(&channel->recorder_alive.__data.__lock, __ATOMIC_RELAXED);
    return holder & FUTEX_TID_MASK &&
           !__atomic_load_n(&channel->recorder_gave_up, __ATOMIC_RELAXED);
}

uint64_t trace_time(void)
{
    return channel_clock() - engine.channel->settings.start_time;
}

/* The kernel gives the segment's creator as the caller's pid namespace sees it. */
bool shares_recorder_pids(void)
{
    static bool shares; /* as last seen, since a change of user can forbid the question */
    struct shmid_ds segment = {0};
    if (raw_syscall(SYS_shmctl, engine.channel_id, IPC_STAT, &segment) == 0)
        shares = segment.shm_cpid == engine.channel->settings.recorder_pid;
    shares &= raw_syscall(SYS_getppid) != 0;
    return shares;
}

/* It guards no message, so anyone may lift it. */
static void lift_fence(struct channel *channel)
{
    uint32_t holder = __atomic_load_n(&channel->ring_lock, __ATOMIC_RELAXED);
    while ((holder & ~RING_CONTENDED) == RING_FENCE &&
           !__atomic_compare_exchange_n(&channel->ring_lock, &holder, 0, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    futex_wake(&channel->ring_lock, INT_MAX);
}

static void wait_for_ring(struct channel *channel, uint32_t holder)
{
    if ((holder & ~RING_CONTENDED) == RING_FENCE) {
        struct timespec patience = {.tv_nsec = PATIENCE_MS * 1000000L};
        if (raw_syscall(SYS_futex, &channel->ring_lock, FUTEX_WAIT, holder, &patience) ==
            -ETIMEDOUT)
            lift_fence(channel); /* the sender has stopped itself too */
        return;
    }
    futex_wait(&channel->ring_lock, holder,
               holder & RING_HELD_BY_PID ? PATIENCE_MS / 10 : PATIENCE_MS);
    if (holder & RING_HELD_BY_PID &&
        __atomic_load_n(&channel->ring_lock, __ATOMIC_RELAXED) == holder)
        channel_ring_doorbell(channel); /* the recorder does not know of that process yet */
}

/* The lock names its holder's image, so the recorder can break it if that process is killed. */
static bool lock_ring(struct channel *channel)
{
    const struct process *process = current_thread()->process;
    uint32_t name = process->image + 1;
    if (!name)
        name = RING_HELD_BY_PID | (shares_recorder_pids() ? (uint32_t)process->pid : 0);
    for (uint32_t mark = 0; recorder_is_listening(); mark = RING_CONTENDED) {
        uint32_t seen = 0;
        if (__atomic_compare_exchange_n(&channel->ring_lock, &seen, name | mark, false,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return true;
        uint32_t contended = seen | RING_CONTENDED;
        if (__atomic_compare_exchange_n(&channel->ring_lock, &seen, contended, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            wait_for_ring(channel, contended);
    }
    return false;
}

static void unlock_ring(struct channel *channel)
{
    if (__atomic_exchange_n(&channel->ring_lock, 0, __ATOMIC_RELEASE) & RING_CONTENDED)
        futex_wake(&channel->ring_lock, 1);
}

/* Waits until the recorder has taken everything before `wanted`. */
static bool wait_for_tail(struct channel *channel, uint32_t wanted)
{
    for (;;) {
        uint32_t tail = __atomic_load_n(&channel->ring_tail, __ATOMIC_ACQUIRE);
        if ((int32_t)(tail - wanted) >= 0)
            return true;
        if (!recorder_is_listening())
            return false;
        __atomic_store_n(&channel->tail_waiters, 1, __ATOMIC_SEQ_CST);
        channel_ring_doorbell(channel);
        futex_wait(&channel->ring_tail, tail, PATIENCE_MS);
    }
}

bool ring_hold(void)
{
    return lock_ring(engine.channel);
}

/* A message may lie in the ring unread, so the recorder is woken at each half of it. */
uint32_t ring_send(enum message_type type, const void *payload, size_t size, const void *more,
                   size_t more_size)
{
    struct channel *channel = engine.channel;
    struct message_header header = {type, size + more_size};
    uint32_t total = message_ring_size(header.size), head = channel->ring_head;
    if (!wait_for_tail(channel, head + total - RING_SIZE))
        return 0;
    ring_put(channel, head, &header, sizeof header);
    ring_put(channel, head + sizeof header, payload, size);
    if (more_size)
        ring_put(channel, head + sizeof header + size, more, more_size);
    __atomic_store_n(&channel->ring_head, head + total, __ATOMIC_RELEASE);
    if (head / (RING_SIZE / 2) != (head + total) / (RING_SIZE / 2))
        channel_ring_doorbell(channel);
    return type < MESSAGE_NUMBERED ? channel->numbers[type]++ : 0;
}

void ring_release(void)
{
    unlock_ring(engine.channel);
}

void ring_release_after_mapping(bool needs_file, struct mapping_reply *reply)
{
    struct channel *channel = engine.channel;
    uint32_t end = channel->ring_head;
    if (!channel->settings.by_function && !channel->settings.by_module) {
        unlock_ring(channel);
        if (needs_file)
            wait_for_tail(channel, end);
        return;
    }
    const struct mapping_reply *shared = &channel->mapping_reply;
    if (wait_for_tail(channel, end) && shared->entry_count <= CHANNEL_MAX_ENTRY_POINTS)
        memcpy(reply, shared,
               offsetof(struct mapping_reply, entries) + shared->entry_count * sizeof(uint64_t));
    unlock_ring(channel);
}

uint64_t message_ask(struct message_question question)
{
    struct channel *channel = engine.channel;
    if (!ring_hold())
        return 0;
    ring_send(MESSAGE_QUESTION, &question, sizeof question, NULL, 0);
    uint64_t reply = wait_for_tail(channel, channel->ring_head) ? channel->function_reply : 0;
    ring_release();
    return reply;
}

uint32_t message_send(enum message_type type, const void *payload, size_t size)
{
    if (!ring_hold())
        return 0;
    uint32_t number = ring_send(type, payload, size, NULL, 0);
    ring_release();
    if (type != MESSAGE_LINK && type != MESSAGE_THREAD)
        channel_ring_doorbell(engine.channel);
    return number;
}

long syscall_with_ring_held(long number, const uint64_t arguments[6])
{
    bool is_held = lock_ring(engine.channel);
    if (is_held)
        __atomic_store_n(&engine.channel->ring_lock, RING_FENCE, __ATOMIC_SEQ_CST);
    long result = guest_syscall(number, arguments);
    if (is_held) {
        raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = SIGNAL_TRAVEL_NS}, NULL);
        lift_fence(engine.channel);
    }
    return result;
}

void message_warn(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    message_send(MESSAGE_WARNING, text, strlen(text));
}
