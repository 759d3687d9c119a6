#include "engine/run/syscall/inquiry.h"

#include "engine/cache/cache.h"
#include "engine/run/memory/areas.h"
#include "engine/run/syscall/files.h"

#include <string.h>

/* The table's size is a power of two. The kernel leaves a bit beyond it alone, and clears or
 * refuses one inside it, unless that descriptor is ready. */
static uint32_t descriptor_room(uint32_t count)
{
    enum { SMALLEST = 64, LARGEST = 1 << 15 };
    uint64_t set[LARGEST / 64 + 1];
    for (uint32_t size = SMALLEST; size <= LARGEST; size *= 2) {
        if (size >= count)
            return count;
        memset(set, 0, size / 8);
        set[size / 64] = 1;
        if (raw_syscall(SYS_pselect6, size + 1, NULL, NULL, set, &(struct timespec){0}, NULL) ==
                0 &&
            set[size / 64])
            return size;
    }
    return 0;
}

static bool is_writable(uint64_t address, uint64_t size)
{
    lock_acquire(&cache_lock);
    bool answer = areas_are_writable(address, address + size);
    lock_release(&cache_lock);
    return answer;
}

const struct syscall_system inquiry_system = {descriptor_room, descriptor_flags, is_writable};
