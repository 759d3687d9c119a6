/* Runs in the traced process too: no heap and no errno. */
#include "channel/channel.h"

#include "channel/raw_syscall.h"
#include "channel/ring.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

/* Larger chunks compress better, and take longer to seek into. */
static const struct slot_shape shapes[][SLOT_CLASSES] = {
    [FF_LEVEL_FLOW] = {{.events_size = MIB, .paths_size = 16 * MIB, .words_size = 2 * MIB},
                       {.events_size = 64 * KIB, .paths_size = 128 * KIB, .words_size = 16 * KIB}},
    [FF_LEVEL_MEMORY] = {{.events_size = MIB, .paths_size = 4 * MIB, .words_size = 12 * MIB},
                         {.events_size = 64 * KIB,
                          .paths_size = 64 * KIB,
                          .words_size = 128 * KIB}},
    [FF_LEVEL_FULL] = {{.events_size = 4 * MIB, .paths_size = 2 * MIB, .words_size = 12 * MIB},
                       {.events_size = 64 * KIB, .paths_size = 32 * KIB, .words_size = 160 * KIB}},
};

static size_t slot_size(const struct slot_shape *shape)
{
    return (size_t)shape->events_size + shape->paths_size + shape->words_size + 2 * CHANNEL_GUARD;
}

static void limit_size(uint32_t *size, uint32_t least, uint64_t most)
{
    most &= ~(CHANNEL_PAGE - 1);
    if (*size > most)
        *size = most > least ? most : least;
}

void channel_plan(struct channel_settings *settings, const uint32_t counts[SLOT_CLASSES],
                  uint64_t largest)
{
    const struct slot_shape *small = &shapes[settings->level][SLOT_SMALL];
    uint32_t first = 0;
    settings->stored_blocks = (uint64_t)STORED_MOST_BLOCKS * counts[SLOT_SMALL] / CHANNEL_MAX_SLOTS;
    settings->size = channel_header_size(settings);
    for (enum slot_class class = 0; class < SLOT_CLASSES; class ++) {
        struct slot_shape *shape = &settings->shapes[class];
        *shape = shapes[settings->level][class];
        limit_size(&shape->events_size, small->events_size, largest);
        /* Files that were read pack as well in short chunks, and fewer bytes wait in memory. */
        if (!settings->logs_runs)
            limit_size(&shape->events_size, small->events_size, MIB);
        limit_size(&shape->paths_size, small->paths_size, largest);
        limit_size(&shape->words_size, small->words_size, largest);
        shape->first = first;
        shape->count = counts[class];
        if (shape->count > CHANNEL_MAX_SLOTS - first)
            shape->count = CHANNEL_MAX_SLOTS - first;
        shape->offset = settings->size;
        first += shape->count;
        settings->size += slot_size(shape) * shape->count;
    }
}

enum slot_class channel_slot_class(const struct channel_settings *settings, uint32_t slot)
{
    return slot < settings->shapes[SLOT_SMALL].first ? SLOT_LARGE : SLOT_SMALL;
}

void channel_count_queued(const struct channel_settings *settings, struct channel *channel,
                          uint32_t slot, int change)
{
    __atomic_add_fetch(&channel->queued[channel_slot_class(settings, slot)], change,
                       __ATOMIC_SEQ_CST);
}

struct slot_buffers channel_slot(const struct channel_settings *settings, struct channel *channel,
                                 uint32_t slot)
{
    const struct slot_shape *shape = &settings->shapes[channel_slot_class(settings, slot)];
    uint8_t *events = (uint8_t *)channel + shape->offset + (slot - shape->first) * slot_size(shape);
    uint8_t *paths = events + shape->events_size;
    uint8_t *words = paths + shape->paths_size + CHANNEL_GUARD;
    return (struct slot_buffers){events,
                                 paths,
                                 (uint32_t *)paths,
                                 (uint32_t *)(paths + shape->paths_size),
                                 words,
                                 words + shape->words_size};
}

void ring_put(struct channel *channel, uint32_t at, const void *data, size_t size)
{
    ring_copy_in(channel->ring, RING_SIZE, at, data, size);
}

void ring_get(const struct channel *channel, uint32_t at, void *data, size_t size)
{
    ring_copy_out(channel->ring, RING_SIZE, at, data, size);
}

void channel_ring_doorbell(struct channel *channel)
{
    __atomic_add_fetch(&channel->doorbell, 1, __ATOMIC_SEQ_CST);
    futex_wake(&channel->doorbell, 1);
}

bool channel_clock_avoids_rdtsc;

uint64_t channel_clock(void)
{
    struct timespec now = {0};
    if (channel_clock_avoids_rdtsc)
        raw_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    else
        clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
