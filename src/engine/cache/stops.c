#include "engine/cache/stops.h"

#include "engine/cache/code_map.h"

enum { BUCKETS = 1 << 13, MOST_STOPS = 1 << 22 };

static struct stop *buckets[BUCKETS], *stops;
static size_t stop_count;

struct brief_entry *next_brief_entry;

static struct stop *find(uint64_t address)
{
    struct stop *stop = stop_count ? buckets[input_mix(0, address) % BUCKETS] : NULL;
    while (stop && stop->address != address)
        stop = stop->next;
    return stop;
}

const struct stop *stop_at(uint64_t address)
{
    static const struct stop none;
    const struct stop *stop = find(address);
    return stop ? stop : &none;
}

/* Blocks that hold the address, or end just before it, were translated without the stop. */
static struct stop *prepare(uint64_t address)
{
    code_map_drop_blocks(address - 1, address + 1);
    struct stop *stop = find(address), **bucket = &buckets[input_mix(0, address) % BUCKETS];
    if (stop)
        return stop;
    if (!stops)
        stops = must_map_memory(MOST_STOPS * sizeof *stops);
    if (stop_count == MOST_STOPS)
        engine_fail("the functions are called from more than %d places", MOST_STOPS);
    stops[stop_count] = (struct stop){.address = address, .next = *bucket};
    return *bucket = &stops[stop_count++];
}

static bool has_point(uint64_t address)
{
    const struct stop *stop = stop_at(address);
    return stop->entry_of || stop->is_brief;
}

void stops_add_entry(uint64_t address, const struct planned_point *point, bool was_chosen)
{
    if (has_point(address))
        return;
    struct stop *stop = prepare(address);
    stop->entry_of = point;
    stop->was_chosen = was_chosen;
}

void stops_add_brief(uint64_t address, uint32_t point)
{
    if (has_point(address))
        return;
    struct stop *stop = prepare(address);
    stop->is_brief = true;
    stop->brief_point = point;
}

void stops_add_return_address(uint64_t address)
{
    if (!stop_at(address)->is_return_address)
        prepare(address)->is_return_address = true;
}

void stops_add_stub(uint64_t address)
{
    prepare(address)->is_stub = true;
}

void stops_remove(uint64_t start, uint64_t end)
{
    for (size_t i = 0; i < stop_count; i++)
        if (stops[i].address - start < end - start)
            stops[i] = (struct stop){.address = stops[i].address, .next = stops[i].next};
}
