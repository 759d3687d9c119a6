#include "engine/log/slots.h"

#include "engine/base/support.h"
#include "engine/log/messages.h"

#include <sys/mman.h>

#define MAX_QUEUED_SMALL 64
#define PATIENCE_MS 100

/* Slots open as they are first used. What stays closed between their buffers is the guards. */
static bool is_open[CHANNEL_MAX_SLOTS];

bool slots_attach(int channel_id)
{
    long address = raw_syscall(SYS_shmat, channel_id, NULL, 0);
    if (raw_failed(address))
        return false;
    engine.channel = (struct channel *)address;
    engine.channel_id = channel_id;
    engine.level = engine.channel->settings.level;
    engine.logs_runs = engine.channel->settings.logs_runs;
    engine.has_inputs = engine.logs_inputs = engine.channel->settings.logs_inputs;
    size_t size = engine.channel->settings.size,
           header = channel_header_size(&engine.channel->settings);
    raw_syscall(SYS_madvise, address, size, MADV_DONTDUMP);
    return raw_syscall(SYS_mprotect, address + header, size - header, PROT_NONE) == 0;
}

static void open_range(void *start, void *end)
{
    if (raw_syscall(SYS_mprotect, start, (char *)end - (char *)start, PROT_READ | PROT_WRITE) != 0)
        engine_fail("cannot open a log buffer: the process has too many mappings");
}

/* A thread that has filled one slot will use as much of the next, and pages cost less in bulk. */
static void open_slot(const struct slot_buffers *buffers, const struct thread_log *before)
{
    open_range(buffers->events, buffers->paths_end);
    open_range(buffers->words, buffers->words_end);
    if (!before->wants_large)
        return;
    raw_syscall(SYS_madvise, buffers->paths,
                (before->path - before->buffers.paths) * sizeof *before->path, MADV_POPULATE_WRITE);
    raw_syscall(SYS_madvise, buffers->words, before->word - before->buffers.words,
                MADV_POPULATE_WRITE);
}

static bool try_class(struct thread *thread, enum slot_class class)
{
    struct channel *channel = engine.channel;
    const struct slot_shape *shape = &channel->settings.shapes[class];
    for (uint32_t slot = shape->first; slot < shape->first + shape->count; slot++) {
        uint32_t owner = __atomic_load_n(&channel->slots[slot].owner, __ATOMIC_RELAXED);
        if (owner || !__atomic_compare_exchange_n(&channel->slots[slot].owner, &owner,
                                                  thread->process->image + 1, false,
                                                  __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        struct thread_log *log = &thread->log;
        channel->slots[slot].thread = log->index;
        log->slot = slot;
        struct slot_buffers buffers = channel_slot(&channel->settings, channel, slot);
        if (!is_open[slot])
            open_slot(&buffers, log);
        is_open[slot] = true;
        log->buffers = buffers;
        log->event = log->buffers.events;
        log->path = log->buffers.paths;
        log->word = log->buffers.words;
        return log->has_slot = true;
    }
    return false;
}

static uint32_t queued(enum slot_class class)
{
    int32_t count = __atomic_load_n(&engine.channel->queued[class], __ATOMIC_ACQUIRE);
    return count > 0 ? (uint32_t)count : 0;
}

bool slot_take(struct thread *thread)
{
    struct channel *channel = engine.channel;
    while (recorder_is_listening()) {
        uint32_t releases = __atomic_load_n(&channel->slot_releases, __ATOMIC_ACQUIRE);
        /* Large slots that blocked threads hold may never come back, so wait only for others. */
        uint32_t coming = queued(SLOT_LARGE);
        if (thread->log.wants_large && coming < channel->settings.most_queued &&
            try_class(thread, SLOT_LARGE))
            return true;
        if (!(thread->log.wants_large && coming) && queued(SLOT_SMALL) < MAX_QUEUED_SMALL &&
            try_class(thread, SLOT_SMALL))
            return true;
        futex_wait(&channel->slot_releases, releases, PATIENCE_MS);
    }
    return false;
}

void slot_publish(struct thread *thread)
{
    const struct thread_log *log = &thread->log;
    if (!log->has_slot)
        return;
    /* Odd while it changes, so that a kill between the stores cannot leave a mixture. */
    struct slot_state *state = &engine.channel->slots[log->slot];
    __atomic_store_n(&state->events_size, 1, __ATOMIC_RELEASE);
    __atomic_store_n(&state->path_count, log->path - log->buffers.paths, __ATOMIC_RELEASE);
    __atomic_store_n(&state->word_count,
                     (log->word - log->buffers.words) / raw_word_size(engine.level),
                     __ATOMIC_RELEASE);
    __atomic_store_n(&state->events_size, log->event - log->buffers.events, __ATOMIC_RELEASE);
}

void (*slot_before_hand_in)(void);

void slot_hand_in(struct thread *thread)
{
    if (!thread->log.has_slot)
        return;
    if (slot_before_hand_in)
        slot_before_hand_in();
    slot_publish(thread);
    thread->log.has_slot = false;
    message_send(MESSAGE_CHUNK, &thread->log.slot, sizeof thread->log.slot);
    channel_count_queued(&engine.channel->settings, engine.channel, thread->log.slot, 1);
}

bool slot_is_scarce(const struct thread *thread)
{
    const struct channel *channel = engine.channel;
    const struct slot_shape *shapes = channel->settings.shapes;
    if (!thread->log.has_slot)
        return false;
    if (channel_slot_class(&channel->settings, thread->log.slot) == SLOT_SMALL)
        return thread->log.slot - shapes[SLOT_SMALL].first >= shapes[SLOT_SMALL].count / 8 * 7;
    uint32_t held = 0;
    for (uint32_t slot = 0; slot < shapes[SLOT_LARGE].count; slot++)
        held += __atomic_load_n(&channel->slots[slot].owner, __ATOMIC_RELAXED) != 0;
    return held > shapes[SLOT_LARGE].count / 2 + 1 && !queued(SLOT_LARGE);
}
