#include "engine/replay/true_bytes.h"

#include "engine/base/thread.h"

enum { MOST_SHADOWS = 1 << 20 };

static struct span {
    uint64_t start, end;
} * shadows;
static size_t shadow_count;

static void add(uint64_t start, uint64_t end)
{
    if (!shadows)
        shadows = must_map_memory(MOST_SHADOWS * sizeof *shadows);
    if (shadow_count == MOST_SHADOWS)
        engine_fail("the program has more than %d shared mappings", MOST_SHADOWS);
    if (start < end)
        shadows[shadow_count++] = (struct span){start, end};
}

static void cut_out(uint64_t start, uint64_t end)
{
    for (size_t i = shadow_count; i-- > 0;) {
        struct span old = shadows[i];
        if (old.end <= start || old.start >= end)
            continue;
        shadows[i] = shadows[--shadow_count];
        add(old.start, start);
        add(end, old.end);
    }
}

void true_bytes_follow(const struct feed_event *event)
{
    const uint64_t *fields = event->fields;
    bool is_map =
        event->type == FF_EVENT_MAP && (fields[2] == FF_MAP_ZERO || fields[2] == FF_MAP_MOVED);
    if (is_map || event->type == INPUT_ZERO || event->type == FEED_UNMAP)
        cut_out(fields[0], fields[0] + fields[1]);
    if (event->type == INPUT_ZERO && fields[2])
        add(fields[0], fields[0] + fields[1]);
}

uint32_t true_bytes_read(void *context, uint64_t address, uint32_t size, uint8_t *into,
                         bool *is_unmapped)
{
    (void)context;
    for (size_t i = 0; i < shadow_count; i++)
        if (shadows[i].start <= address && address < shadows[i].end)
            return 0;
    *is_unmapped = !guest_read(into, address, size);
    return *is_unmapped ? 0 : size;
}
