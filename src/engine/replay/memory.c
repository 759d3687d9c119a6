#include "engine/replay/memory.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/code.h"
#include "engine/run/memory/areas.h"

#include <errno.h>
#include <sys/mman.h>

#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

bool replay_reserve(uint64_t address, uint64_t size)
{
    long result =
        raw_syscall(SYS_mmap, address, size, PROT_NONE, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0);
    if (raw_failed(result) && result != -EEXIST)
        engine_fail("cannot reserve the program's memory at %#lx (%lu bytes): %s", address, size,
                    strerrordesc_np((int)-result));
    return !raw_failed(result);
}

static void map(uint64_t address, uint64_t size, int protection)
{
    long result = raw_syscall(SYS_mmap, address, size, protection, PRIVATE | MAP_FIXED, -1, 0);
    if (size && raw_failed(result))
        engine_fail("cannot map the program's memory at %#lx (%lu bytes): %s", address, size,
                    strerrordesc_np((int)-result));
    code_map_drop_blocks(address, address + size);
}

static void note_area(uint64_t address, uint64_t size, bool is_shadow)
{
    areas_set((struct area){address, address + size, .flags = AREA_WRITABLE,
                            .kind = is_shadow ? AREA_SHARED : AREA_ANONYMOUS});
}

/* What was one mapping in the recording may be several here, and the kernel moves one at a time. */
static void move(uint64_t from, uint64_t size, uint64_t to)
{
    while (size) {
        uint64_t part = size;
        while (raw_failed(
            raw_syscall(SYS_mremap, from, part, part, MREMAP_MAYMOVE | MREMAP_FIXED, to)))
            if (!(part = PAGE_DOWN(part / 2)))
                engine_fail("cannot move the program's memory from %#lx to %#lx", from, to);
        map(from, part, PROT_READ | PROT_WRITE);
        from += part;
        to += part;
        size -= part;
    }
}

static void change_mapping(const ff_event *event)
{
    uint64_t address = event->map.address, size = event->map.size;
    switch (event->map.content) {
    case FF_MAP_MOVED:
        move(event->map.offset, size, address);
        break;
    case FF_MAP_ZERO:
        map(address, size, PROT_READ | PROT_WRITE);
        break;
    default: /* the events that follow say what is there */
        return;
    }
    note_area(address, size, false); /* a shadow that moves is made anew */
}

static void put_bytes(uint64_t address, const uint8_t *data, size_t size)
{
    if (!guest_write(address, data, size))
        engine_fail("the log has bytes for %#lx, where it has mapped nothing", address);
    code_map_drop_blocks(address, address + size);
}

static void set_code(const struct feed_event *event, const uint8_t *data)
{
    const uint64_t *fields = event->fields;
    code_map_set((struct code_range){
        .start = fields[0],
        .end = fields[1],
        .protection = (int)fields[2],
        .is_aliased = fields[3],
        .is_selected = fields[FEED_CODE_IS_SELECTED],
        .mapping = fields[4] ? code_adopt_mapping((uint32_t)fields[4] - 1,
                                                  fields[FEED_CODE_ORIGINAL_START], fields[0])
                             : 0});
    for (size_t i = 0; i < event->data_size / sizeof(uint64_t); i++)
        code_map_add_entry_point(((const uint64_t *)data)[i]);
}

void replay_change_memory(const struct feed_event *event, const uint8_t *data)
{
    const uint64_t *fields = event->fields;
    ff_event public;
    memcpy(public.fields, fields, sizeof public.fields);
    lock_acquire(&cache_lock);
    switch (event->type) {
    case FF_EVENT_MAP:
        change_mapping(&public);
        break;
    case FF_EVENT_MEMORY:
        if (!public.memory.tid)
            put_bytes(public.memory.address, data, event->data_size);
        break;
    case INPUT_BYTES:
    case INPUT_RESULT:
        put_bytes(fields[0], data, event->data_size);
        break;
    case INPUT_ZERO:
        map(fields[0], fields[1], PROT_READ | PROT_WRITE);
        note_area(fields[0], fields[1], fields[2]);
        break;
    case FEED_UNMAP:
        map(fields[0], fields[1], PROT_NONE);
        areas_remove(fields[0], fields[0] + fields[1]);
        break;
    case INPUT_CODE:
        set_code(event, data);
        break;
    case INPUT_PROTECT:
        code_map_protect(fields[0], fields[1], (int)fields[2]);
        break;
    default:
        break;
    }
    lock_release(&cache_lock);
}

size_t replay_read(uint64_t address, size_t size, uint8_t *into, bool *is_shadow)
{
    size_t done = 0;
    *is_shadow = false;
    FOR_AREAS (part, address, address + size) {
        if (part.start != address + done || (*is_shadow = part.kind == AREA_SHARED) ||
            !guest_read(into + done, part.start, area_size(&part)))
            break;
        done += area_size(&part);
    }
    return done;
}

bool replay_write(uint64_t address, const uint8_t *bytes, size_t size)
{
    lock_acquire(&cache_lock);
    bool is_programs = areas_are_writable(address, address + size);
    if (is_programs)
        put_bytes(address, bytes, size);
    lock_release(&cache_lock);
    return is_programs;
}
