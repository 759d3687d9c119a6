#include "engine/cache/code_map.h"

#include "engine/cache/cache.h"
#include "engine/log/code.h"
#include "engine/log/inputs.h"

#include <string.h>
#include <sys/mman.h>

#define MAX_RANGES (1 << 20)
#define MAX_ENTRY_POINTS 4096

/* By address, and disjoint. */
static struct code_range *ranges;
static size_t range_count;
static bool all_is_exposed;

/* 0 marks a free place. */
static uint64_t entry_points[MAX_ENTRY_POINTS];
static size_t entry_point_count;

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0, high = range_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct code_range *code_map_find(uint64_t address)
{
    size_t index = first_ending_after(address);
    return index < range_count && ranges[index].start <= address ? &ranges[index] : NULL;
}

static void insert(size_t index, struct code_range range)
{
    if (!ranges)
        ranges = must_map_memory(MAX_RANGES * sizeof *ranges);
    if (range_count == MAX_RANGES)
        engine_fail("the program has more than %d executable or shared mappings", MAX_RANGES);
    memmove(ranges + index + 1, ranges + index, (range_count++ - index) * sizeof *ranges);
    ranges[index] = range;
}

/* Returns the index of the first range from `address` on. */
static size_t split_at(uint64_t address)
{
    size_t index = first_ending_after(address);
    if (index == range_count || ranges[index].start >= address)
        return index;
    insert(index, ranges[index]);
    ranges[index].end = ranges[index + 1].start = address;
    return index + 1;
}

void code_map_drop_blocks(uint64_t start, uint64_t end)
{
    for (size_t i = first_ending_after(start); i < range_count && ranges[i].start < end; i++)
        if (ranges[i].protection & PROT_EXEC)
            cache_drop_range(ranges[i].start > start ? ranges[i].start : start,
                             ranges[i].end < end ? ranges[i].end : end);
}

void code_map_remove(uint64_t start, uint64_t end)
{
    size_t first = split_at(start), last = split_at(end);
    if (first == last)
        return;
    LOG_INPUT(current_thread(), INPUT_CODE, start, end);
    code_map_drop_blocks(start, end);
    memmove(ranges + first, ranges + last, (range_count - last) * sizeof *ranges);
    range_count -= last - first;
    for (size_t i = 0; i < entry_point_count; i++)
        if ((entry_points[i] & ~ENTRY_IS_RESOLVER) - start < end - start)
            entry_points[i] = 0;
}

static bool is_worth_keeping(const struct code_range *range)
{
    return range->protection & PROT_EXEC || range->is_aliased || range->mapping;
}

void code_map_set(struct code_range range)
{
    code_map_remove(range.start, range.end);
    if (!is_worth_keeping(&range))
        return;
    insert(first_ending_after(range.start), range);
    LOG_INPUT(current_thread(), INPUT_CODE, range.start, range.end, range.protection,
              range.is_aliased, code_original_of(range.mapping));
}

void code_map_protect(uint64_t start, uint64_t end, int protection)
{
    LOG_INPUT(current_thread(), INPUT_PROTECT, start, end, protection);
    split_at(end);
    size_t index = split_at(start);
    for (uint64_t address = start; address < end;) {
        if (index == range_count || ranges[index].start > address) {
            uint64_t next =
                index < range_count && ranges[index].start < end ? ranges[index].start : end;
            if (protection & PROT_EXEC)
                insert(index++, (struct code_range){
                                    .start = address, .end = next, .protection = protection});
            address = next;
            continue;
        }
        struct code_range *range = &ranges[index];
        address = range->end;
        if (range->protection & PROT_EXEC && range->protection != protection)
            cache_drop_range(range->start, range->end);
        range->protection = protection;
        if (is_worth_keeping(range))
            index++;
        else
            code_map_remove(range->start, range->end);
    }
}

void code_map_expose(uint64_t start, uint64_t end)
{
    for (size_t i = first_ending_after(start); i < range_count && ranges[i].start < end; i++) {
        if (!ranges[i].is_exposed)
            code_map_drop_blocks(ranges[i].start, ranges[i].end);
        ranges[i].is_exposed = true;
    }
}

void code_map_expose_all(void)
{
    if (!all_is_exposed)
        code_map_drop_blocks(0, UINT64_MAX);
    all_is_exposed = true;
}

bool code_map_window(uint64_t pc, size_t size, struct code_window *window)
{
    const struct code_range *range = code_map_find(pc);
    if (!range || !(range->protection & PROT_EXEC))
        return false;
    *window = (struct code_window){range->end, range->start, range->mapping, false};
    for (; range < ranges + range_count && range->start == window->executable_end &&
           range->start < pc + size && range->protection & PROT_EXEC;
         range++) {
        window->executable_end = range->end;
        window->can_change |= range->is_aliased || range->is_exposed || all_is_exposed ||
                              range->protection & PROT_WRITE;
    }
    return true;
}

void code_map_add_entry_point(uint64_t entry)
{
    uint64_t address = entry & ~ENTRY_IS_RESOLVER;
    if (!address || code_map_entry_point(address))
        return;
    code_map_drop_blocks(address, address + 1); /* they would run past it unseen */
    size_t i = 0;
    while (i < entry_point_count && entry_points[i])
        i++;
    if (i == MAX_ENTRY_POINTS)
        engine_fail("--function matches more than %d functions", MAX_ENTRY_POINTS);
    entry_points[i] = entry;
    entry_point_count += i == entry_point_count;
}

void code_map_remove_entry_point(uint64_t entry)
{
    for (size_t i = 0; i < entry_point_count; i++)
        if (entry_points[i] == entry)
            entry_points[i] = 0;
}

uint64_t code_map_entry_point(uint64_t address)
{
    for (size_t i = 0; i < entry_point_count; i++)
        if ((entry_points[i] & ~ENTRY_IS_RESOLVER) == address)
            return entry_points[i];
    return 0;
}
