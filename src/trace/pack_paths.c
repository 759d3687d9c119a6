/* pack_paths.c: keep the stored bytes of each path entry, and add up the rest. */
#include "trace/pack.h"

#include <string.h>

uint8_t *pack_paths(const uint32_t *paths, size_t count, uint8_t *out, struct counts *counts)
{
    struct counts sum = *counts;
    for (size_t i = 0; i < count; i++) {
        uint32_t entry = paths[i];
        memcpy(out, &entry, sizeof entry);
        out += path_entry_size((uint8_t)entry);
        entry = entry & PATH_IS_ID ? 0 : entry;
        sum.instructions += entry & 255;
        sum.loads += entry >> 8 & 255;
        sum.stores += entry >> 16 & 255;
        sum.modifies += entry >> 24 & 127;
        sum.calls += entry >> 31;
    }
    *counts = sum;
    return out;
}
