#include "engine/run/memory/areas.h"

#include <string.h>
#include <sys/mman.h>

bool areas_are_incomplete;

/* By address, and disjoint. */
static struct area *areas;
static size_t count, capacity;

static size_t index_from(uint64_t address)
{
    const struct area *first = areas;
    for (size_t left = count; left;) {
        size_t half = left / 2;
        bool is_beyond = first[half].end <= address;
        first += is_beyond ? half + 1 : 0;
        left = is_beyond ? left - half - 1 : half;
    }
    return (size_t)(first - areas);
}

static void grow(void)
{
    size_t old_size = capacity * sizeof *areas;
    capacity = capacity ? 4 * capacity : 1024;
    struct area *larger = must_map_memory(capacity * sizeof *areas);
    if (areas) {
        memcpy(larger, areas, old_size);
        raw_syscall(SYS_munmap, areas, old_size);
    }
    areas = larger;
}

static struct area cut_to(struct area area, uint64_t start, uint64_t end)
{
    if (start > area.start) {
        area.offset += area.kind == AREA_ANONYMOUS ? 0 : start - area.start;
        area.start = start;
    }
    area.end = end < area.end ? end : area.end;
    return area;
}

static bool continues(const struct area *low, const struct area *high)
{
    return low->end == high->start && low->kind == high->kind && low->flags == high->flags &&
           is_same_object(low->object, high->object) &&
           (low->kind == AREA_ANONYMOUS || low->offset + area_size(low) == high->offset);
}

/* Neighbours that are alike become one, as in the kernel, which keeps the list short. */
static void replace(uint64_t start, uint64_t end, const struct area *with)
{
    size_t first = index_from(start ? start - 1 : 0), last = first;
    while (last < count && areas[last].start <= end)
        last++;
    struct area candidates[3], parts[3];
    size_t candidate_count = 0, part_count = 0;
    if (first < last && areas[first].start < start)
        candidates[candidate_count++] = cut_to(areas[first], 0, start);
    if (with)
        candidates[candidate_count++] = *with;
    if (first < last && areas[last - 1].end > end)
        candidates[candidate_count++] = cut_to(areas[last - 1], end, UINT64_MAX);
    for (size_t i = 0; i < candidate_count; i++) {
        if (part_count && continues(&parts[part_count - 1], &candidates[i]))
            parts[part_count - 1].end = candidates[i].end;
        else
            parts[part_count++] = candidates[i];
    }

    if (count + COUNT_OF(parts) > capacity)
        grow();
    if (first + part_count != last)
        memmove(areas + first + part_count, areas + last, (count - last) * sizeof *areas);
    memcpy(areas + first, parts, part_count * sizeof *areas);
    count += first + part_count - last;
}

void areas_set(struct area area)
{
    if (area.start < area.end)
        replace(area.start, area.end, &area);
}

void areas_remove(uint64_t start, uint64_t end)
{
    if (start < end)
        replace(start, end, NULL);
}

void areas_change_flags(uint64_t start, uint64_t end, unsigned cleared, unsigned set)
{
    FOR_AREAS (part, start, end) {
        part.flags = (uint8_t)((part.flags & ~cleared) | set);
        areas_set(part);
    }
}

bool areas_find(uint64_t start, uint64_t end, struct area *part)
{
    size_t index = index_from(start);
    if (start >= end || index == count || areas[index].start >= end)
        return false;
    *part = cut_to(areas[index], start, end);
    return true;
}

bool areas_are_writable(uint64_t start, uint64_t end)
{
    uint64_t covered = 0;
    FOR_AREAS (part, start, end)
        covered += part.flags & AREA_WRITABLE ? area_size(&part) : 0;
    return covered == end - start;
}
