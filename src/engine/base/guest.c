/* guest.c: read and write the program's memory, as its kernel would see it. */
#include "engine/base/shadow.h"
#include "engine/base/switch.h"

#include <string.h>

static bool copy(uint8_t *bytes, uint64_t address, size_t size, bool writes)
{
    for (uint64_t end = address + size, stop; address != end; address = stop) {
        const struct shadow *shadow = shadow_within(address, end);
        stop = !shadow                   ? end
               : shadow->start > address ? shadow->start
               : shadow->end < end       ? shadow->end
                                         : end;
        void *place = (void *)(shadow ? shadow_source_of(address) : address);
        if (!guarded_copy(writes ? place : bytes, writes ? bytes : place, stop - address))
            return false;
        bytes += stop - address;
    }
    return true;
}

bool guest_read(void *into, uint64_t address, size_t size)
{
    return copy(into, address, size, false);
}

bool guest_read_for(void *context, void *into, uint64_t address, size_t size)
{
    (void)context;
    return guest_read(into, address, size);
}

bool guest_write(uint64_t address, const void *from, size_t size)
{
    return copy((uint8_t *)from, address, size, true);
}

bool guest_read_string(char *into, uint64_t address, size_t capacity)
{
    enum { PIECE = 256 }; /* divides a page, so no piece faults past the string's end */
    size_t done = 0;
    while (done < capacity - 1) {
        size_t size = PIECE - (address + done) % PIECE;
        if (size > capacity - 1 - done)
            size = capacity - 1 - done;
        if (!guest_read(into + done, address + done, size))
            break;
        if (memchr(into + done, 0, size))
            return true;
        done += size;
    }
    into[done] = 0;
    return false;
}
