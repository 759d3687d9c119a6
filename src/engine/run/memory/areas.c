#include "engine/run/memory/areas.h"

#include <string.h>
#include <sys/mman.h>

bool areas_are_incomplete;

/* By address, and disjoint. The free places are a gap where the last change was, since the next is
 * mostly beside it. */
static struct area *places;
static size_t count, capacity, gap;

static struct area *at(size_t index)
{
    return &places[index < gap ? index : index + capacity - count];
}

static void move_gap(size_t index)
{
    size_t width = capacity - count;
    if (index < gap)
        memmove(places + index + width, places + index, (gap - index) * sizeof *places);
    else if (index > gap)
        memmove(places + gap, places + gap + width, (index - gap) * sizeof *places);
    gap = index;
}

/* Of the first area that ends after the address. */
static size_t index_from(uint64_t address)
{
    size_t first = 0;
    for (size_t left = count; left;) {
        size_t half = left / 2;
        bool is_beyond = at(first + half)->end <= address;
        first += is_beyond ? half + 1 : 0;
        left = is_beyond ? left - half - 1 : half;
    }
    return first;
}

static void grow(void)
{
    move_gap(count);
    size_t old_size = capacity * sizeof *places;
    capacity = capacity ? 4 * capacity : 1024;
    struct area *larger = must_map_memory(capacity * sizeof *places);
    if (places) {
        memcpy(larger, places, count * sizeof *places);
        raw_syscall(SYS_munmap, places, old_size);
    }
    places = larger;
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
    while (last < count && at(last)->start <= end)
        last++;
    struct area candidates[3], parts[3];
    size_t candidate_count = 0, part_count = 0;
    if (first < last && at(first)->start < start)
        candidates[candidate_count++] = cut_to(*at(first), 0, start);
    if (with)
        candidates[candidate_count++] = *with;
    if (first < last && at(last - 1)->end > end)
        candidates[candidate_count++] = cut_to(*at(last - 1), end, UINT64_MAX);
    for (size_t i = 0; i < candidate_count; i++) {
        if (part_count && continues(&parts[part_count - 1], &candidates[i]))
            parts[part_count - 1].end = candidates[i].end;
        else
            parts[part_count++] = candidates[i];
    }

    if (count + COUNT_OF(parts) > capacity)
        grow();
    move_gap(last);
    memcpy(places + first, parts, part_count * sizeof *places);
    gap = first + part_count;
    count += gap - last;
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
    if (start >= end || index == count || at(index)->start >= end)
        return false;
    *part = cut_to(*at(index), start, end);
    return true;
}

bool areas_are_writable(uint64_t start, uint64_t end)
{
    uint64_t covered = 0;
    FOR_AREAS (part, start, end)
        covered += part.flags & AREA_WRITABLE ? area_size(&part) : 0;
    return covered == end - start;
}
