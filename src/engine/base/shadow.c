#include "engine/base/shadow.h"

#include "engine/base/switch.h"
#include "engine/base/thread.h"

#include <string.h>
#include <sys/mman.h>

#define MAX_SHADOWS 65536 /* more than the kernel allows mappings */
#define MAX_OPEN_PAGES 128
#define SYNCHRONIZATIONS_WHILE_OPEN 32 /* they cost about as much as opening the page again */

/* By address, and disjoint. Each lies within one of the kernel's mappings. */
static struct shadow *shadows;
static size_t shadow_count;

static struct {
    uint64_t page;
    unsigned age;
} open_pages[MAX_OPEN_PAGES];
static size_t open_count, next_evicted;

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0, high = shadow_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (shadows[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct shadow *shadow_within(uint64_t start, uint64_t end)
{
    size_t index = first_ending_after(start);
    return index < shadow_count && shadows[index].start < end && start < end ? &shadows[index]
                                                                             : NULL;
}

const struct shadow *shadow_at(uint64_t address)
{
    return shadow_within(address, address + 1);
}

bool shadow_hides_mappings(void)
{
    return shadow_count > 1 || (shadow_count == 1 && !shadows[0].is_kernels);
}

uint64_t shadow_source_of(uint64_t address)
{
    const struct shadow *shadow = shadow_at(address);
    return shadow ? shadow->source + (address - shadow->start) : address;
}

static void insert(struct shadow shadow)
{
    if (!shadows)
        shadows = must_map_memory(MAX_SHADOWS * sizeof *shadows);
    if (shadow_count == MAX_SHADOWS)
        engine_fail("the program has more than %d shared mappings", MAX_SHADOWS);
    size_t index = first_ending_after(shadow.start);
    memmove(shadows + index + 1, shadows + index, (shadow_count++ - index) * sizeof *shadows);
    shadows[index] = shadow;
}

static long map_closed(uint64_t address, uint64_t size)
{
    return raw_syscall(SYS_mmap, address, size, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0), -1,
                       0);
}

static bool move(uint64_t from, uint64_t size, uint64_t to)
{
    return !raw_failed(
        raw_syscall(SYS_mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to));
}

bool shadow_add(uint64_t start, uint64_t end, int protection)
{
    long source = map_closed(0, end - start);
    if (raw_failed(source))
        return false;
    if (!move(start, end - start, (uint64_t)source)) {
        raw_syscall(SYS_munmap, source, end - start);
        return false;
    }
    if (raw_failed(map_closed(start, end - start))) {
        move((uint64_t)source, end - start, start);
        return false;
    }
    insert((struct shadow){start, end, (uint64_t)source, protection, false});
    return true;
}

void shadow_add_kernels(uint64_t start, uint64_t end, uint64_t source)
{
    insert((struct shadow){start, end, source, PROT_READ, true});
}

static void forget_open_pages(uint64_t start, uint64_t end)
{
    for (size_t i = open_count; i-- > 0;)
        if (open_pages[i].page - start < end - start)
            open_pages[i] = open_pages[--open_count];
}

static struct shadow part_of(struct shadow whole, uint64_t start, uint64_t end)
{
    struct shadow part = whole;
    part.start = start > whole.start ? start : whole.start;
    part.end = end < whole.end ? end : whole.end;
    part.source += part.start - whole.start;
    return part;
}

bool shadow_remove(uint64_t start, uint64_t end, struct shadow *removed)
{
    const struct shadow *found = shadow_within(start, end);
    if (found && found->is_kernels)
        found = shadow_within(found->end, end);
    if (!found)
        return false;
    struct shadow whole = *found;
    size_t index = (size_t)(found - shadows);
    memmove(shadows + index, shadows + index + 1, (--shadow_count - index) * sizeof *shadows);
    *removed = part_of(whole, start, end);
    if (whole.start < removed->start)
        insert(part_of(whole, 0, removed->start));
    if (whole.end > removed->end)
        insert(part_of(whole, removed->end, UINT64_MAX));
    forget_open_pages(removed->start, removed->end);
    /* A forked child lacks a source that was marked MADV_DONTFORK. */
    if (!move(removed->source, removed->end - removed->start, removed->start))
        raw_syscall(SYS_munmap, removed->start, removed->end - removed->start);
    return true;
}

void shadow_close(uint64_t page)
{
    forget_open_pages(page, page + PAGE);
    raw_syscall(SYS_mprotect, page, PAGE, PROT_NONE);
}

void shadow_open(uint64_t page)
{
    forget_open_pages(page, page + PAGE);
    if (open_count == MAX_OPEN_PAGES)
        shadow_close(open_pages[next_evicted++ % MAX_OPEN_PAGES].page);
    raw_syscall(SYS_mprotect, page, PAGE, PROT_READ);
    open_pages[open_count].page = page;
    open_pages[open_count++].age = 0;
}

bool shadow_has_open_pages(void)
{
    return open_count > 0;
}

void shadow_synchronize(void)
{
    _Alignas(64) uint8_t now[PAGE];
    /* No load below may pass a store that was written through before. */
    if (open_count)
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
    for (size_t i = open_count; i-- > 0;) {
        uint64_t page = open_pages[i].page;
        if (++open_pages[i].age > SYNCHRONIZATIONS_WHILE_OPEN ||
            !guarded_copy(now, (const void *)shadow_source_of(page), PAGE) ||
            memcmp(now, (const void *)page, PAGE) != 0)
            shadow_close(page);
    }
}

void shadow_clear(uint64_t start, uint64_t end)
{
    for (const struct shadow *shadow; (shadow = shadow_within(start, end)); start = shadow->end) {
        struct shadow part = part_of(*shadow, start, end);
        forget_open_pages(part.start, part.end);
        map_closed(part.start, part.end - part.start);
    }
}

void shadow_overwrite(uint64_t address, const uint8_t *bytes, size_t size)
{
    uint64_t end = address + size;
    for (uint64_t at = address; shadow_within(at, end); at = PAGE_DOWN(at) + PAGE) {
        if (!shadow_at(at))
            continue;
        uint64_t page = PAGE_DOWN(at), stop = end < page + PAGE ? end : page + PAGE;
        raw_syscall(SYS_mprotect, page, PAGE, PROT_READ | PROT_WRITE);
        memcpy((void *)at, bytes + (at - address), stop - at);
        shadow_close(page);
    }
}
