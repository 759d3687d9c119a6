/* hit.c: what a probe reports, as a machine to read values from. */
#include "analysis/calls/callee.h"

static size_t read_memory(void *hit, uint64_t address, size_t size, G_GNUC_UNUSED unsigned unit,
                          void *bytes)
{
    return hit ? probe_hit_read(hit, address, size, bytes) : 0;
}

static bool is_unmapped(void *context, uint64_t address)
{
    const struct probe_hit *hit = context;
    for (unsigned i = 0; hit && i < hit->call->point->peek_count; i++)
        if (hit->peeked[i].is_unmapped && hit->peeked[i].address + hit->peeked[i].size == address)
            return true;
    return false;
}

static bool read_register(void *context, unsigned number, size_t offset, size_t size, void *bytes)
{
    const struct probe_hit *hit = context;
    const void *whole;
    if (!hit || offset + size > (number <= DWARF_RIP ? 8 : 16))
        return false;
    if (number < DWARF_RIP)
        whole = &hit->registers.general[general_of_dwarf(number)];
    else if (number == DWARF_RIP)
        whole = &hit->registers.rip;
    else if (number - DWARF_XMM0 < 8 && hit->call->point->wants & PROBE_VECTORS)
        whole = hit->registers.xmm[number - DWARF_XMM0];
    else if (number - DWARF_ST0 < 2 && hit->has_x87)
        whole = hit->x87[number - DWARF_ST0];
    else
        return false;
    memcpy(bytes, (const uint8_t *)whole + offset, size);
    return true;
}

struct machine machine_of_hit(const struct probe_hit *hit, const struct modules *modules)
{
    return (struct machine){.read = read_memory,
                            .is_unmapped = is_unmapped,
                            .read_register = read_register,
                            .context = (void *)hit,
                            .modules = modules,
                            .now = hit ? moment_before(hit->position) : 0};
}

struct probe_hit *hit_copy(const struct probe_hit *hit)
{
    unsigned count = hit->call->point->peek_count;
    size_t size = sizeof *hit + count * sizeof *hit->peeked;
    for (unsigned i = 0; i < count; i++)
        size += hit->peeked[i].size;
    struct probe_hit *copy = g_malloc(size);
    struct peeked *peeked = (struct peeked *)(copy + 1);
    uint8_t *bytes = (uint8_t *)(peeked + count);
    *copy = *hit;
    copy->peeked = peeked;
    for (unsigned i = 0; i < count; bytes += peeked[i++].size) {
        peeked[i] = hit->peeked[i];
        peeked[i].bytes = peeked[i].size ? memcpy(bytes, peeked[i].bytes, peeked[i].size) : bytes;
    }
    return copy;
}
