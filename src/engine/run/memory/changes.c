#include "engine/run/memory/changes.h"

#include "engine/cache/cache.h"
#include "engine/run/memory/areas.h"

#include <string.h>
#include <sys/mman.h>

#define MOST_PAGES ((uint64_t)16 << 20) /* in use or not */
#define BATCH_PAGES 4096
/* Changes this close are one range: what lies between was most likely written too. */
#define LONGEST_GAP 64

struct watched_area {
    uint64_t start, end;
    bool is_compared;
};

struct reporter {
    void (*report)(void *context, uint64_t address, uint64_t size, bool is_readable);
    void *context;
    uint64_t start, end; /* of the range that is still growing */
};

/* Only the top of the main stack is mapped, and mincore refuses a range with a hole. */
static void find_resident(uint64_t start, uint64_t pages, uint8_t *is_resident)
{
    if (raw_syscall(SYS_mincore, start, pages * PAGE, is_resident) == 0)
        return;
    uint64_t refused = 0, accepted = pages;
    while (accepted - refused > 1) {
        uint64_t middle = (refused + accepted) / 2;
        if (raw_syscall(SYS_msync, start + middle * PAGE, (pages - middle) * PAGE, MS_ASYNC) == 0)
            accepted = middle;
        else
            refused = middle;
    }
    memset(is_resident, 0, accepted);
    if (accepted < pages && raw_syscall(SYS_mincore, start + accepted * PAGE,
                                        (pages - accepted) * PAGE, is_resident + accepted) != 0)
        memset(is_resident + accepted, 1, pages - accepted);
}

static bool is_compared(const struct area *area)
{
    return area->kind == AREA_ANONYMOUS || area->kind == AREA_FILE;
}

static bool list_areas(struct changes *changes)
{
    uint64_t count = 0, pages = 0;
    FOR_AREAS (part, 0, UINT64_MAX) {
        count++;
        pages += part.flags & AREA_WRITABLE && is_compared(&part) ? area_size(&part) / PAGE : 0;
    }
    *changes = (struct changes){.size = count * sizeof *changes->areas + pages};
    if (areas_are_incomplete || pages > MOST_PAGES || !(changes->areas = map_memory(changes->size)))
        return false;
    changes->was_resident = (uint8_t *)(changes->areas + count);
    FOR_AREAS (part, 0, UINT64_MAX)
        if (part.flags & AREA_WRITABLE)
            changes->areas[changes->area_count++] =
                (struct watched_area){part.start, part.end, is_compared(&part)};
    return true;
}

static uint64_t compared_pages(const struct watched_area *area)
{
    return area->is_compared ? (area->end - area->start) / PAGE : 0;
}

void changes_abandon(struct changes *changes)
{
    raw_syscall(SYS_munmap, changes->areas, changes->size);
    if (changes->copies)
        raw_syscall(SYS_munmap, changes->copies, changes->copies_size);
}

/* Pages that are not resident are left so: a write would make them resident. */
bool changes_watch(struct changes *changes, uint64_t most_bytes)
{
    lock_acquire(&cache_lock);
    bool is_listed = list_areas(changes);
    lock_release(&cache_lock);
    if (!is_listed)
        return false;

    const struct watched_area *end = changes->areas + changes->area_count;
    uint8_t *resident = changes->was_resident;
    for (const struct watched_area *area = changes->areas; area < end; area++) {
        find_resident(area->start, compared_pages(area), resident);
        for (uint64_t i = 0; i < compared_pages(area); i++)
            changes->copies_size += (*resident++ &= 1) * PAGE;
    }
    if (changes->copies_size > most_bytes ||
        !(changes->copies = map_memory(changes->copies_size))) {
        changes_abandon(changes);
        return false;
    }

    uint8_t *copy = changes->copies;
    resident = changes->was_resident;
    for (const struct watched_area *area = changes->areas; area < end; area++) {
        for (uint64_t i = 0; i < compared_pages(area); i++, resident++) {
            *resident = *resident && guest_read(copy, area->start + i * PAGE, PAGE);
            copy += *resident * PAGE;
        }
    }
    return true;
}

static void flush(struct reporter *reporter)
{
    if (reporter->end)
        reporter->report(reporter->context, reporter->start, reporter->end - reporter->start, true);
    reporter->end = 0;
}

static void add(struct reporter *reporter, uint64_t address, uint64_t size)
{
    if (address > reporter->end + LONGEST_GAP)
        flush(reporter);
    if (!reporter->end)
        reporter->start = address;
    reporter->end = address + size;
}

static void compare_page(struct reporter *reporter, uint64_t address, const uint8_t *copy)
{
    uint8_t now[PAGE];
    if (!guest_read(now, address, PAGE)) {
        add(reporter, address, PAGE);
    } else if (memcmp(now, copy, PAGE) != 0) {
        for (uint64_t i = 0; i < PAGE; i++)
            if (now[i] != copy[i])
                add(reporter, address + i, 1);
    }
}

void changes_report(struct changes *changes,
                    void (*report)(void *context, uint64_t address, uint64_t size,
                                   bool is_readable),
                    void *context)
{
    struct reporter reporter = {.report = report, .context = context};
    const uint8_t *was_resident = changes->was_resident, *copy = changes->copies;
    uint8_t is_resident[BATCH_PAGES] = {0};
    for (size_t index = 0; index < changes->area_count; index++) {
        const struct watched_area *area = &changes->areas[index];
        uint64_t pages = compared_pages(area);
        if (!area->is_compared)
            report(context, area->start, area->end - area->start, false);
        for (uint64_t i = 0; i < pages; i++) {
            uint64_t address = area->start + i * PAGE;
            if (i % BATCH_PAGES == 0)
                find_resident(address, pages - i < BATCH_PAGES ? pages - i : BATCH_PAGES,
                              is_resident);
            if (*was_resident++) {
                compare_page(&reporter, address, copy);
                copy += PAGE;
            } else if (is_resident[i % BATCH_PAGES] & 1) {
                add(&reporter, address, PAGE);
            }
        }
        flush(&reporter);
    }
    changes_abandon(changes);
}
