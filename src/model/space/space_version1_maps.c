/* space_version1_maps.c: how system calls changed mappings, where format version 1 has no events
 * that tell.
 *
 * Below level full it has none for mappings, so those follow from arguments and results. */
#include "model/space/space_loader.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { ADVICE_DONTNEED_LOCKED = 24, ADVICE_GUARD_INSTALL = 102 }; /* newer than the C library */

static void add_change(struct space_loader *loader, uint64_t start, uint64_t size,
                       ff_map_content content, uint64_t offset)
{
    if (size)
        loader_add_change(loader, span_at(start, size), content, offset);
}

static void add_mmap(struct space_loader *loader, uint64_t address)
{
    const uint64_t *arguments = loader->call->arguments;
    ff_map_content content = (arguments[3] & MAP_TYPE) != MAP_PRIVATE ? FF_MAP_SHARED
                             : arguments[3] & MAP_ANONYMOUS           ? FF_MAP_ZERO
                                                                      : FF_MAP_FILE;
    add_change(loader, address, page_above(arguments[1]), content, arguments[5]);
}

static void add_mremap(struct space_loader *loader, uint64_t to)
{
    const uint64_t *arguments = loader->call->arguments;
    uint64_t from = arguments[0], old_size = page_above(arguments[1]);
    uint64_t size = page_above(arguments[2]), kept = MIN(old_size, size);
    if (to == from) {
        add_change(loader, from + kept, old_size - kept, FF_MAP_NOTHING, 0);
    } else {
        add_change(loader, to, kept, FF_MAP_MOVED, from);
        add_change(loader, from, old_size,
                   arguments[3] & MREMAP_DONTUNMAP ? FF_MAP_UNKNOWN : FF_MAP_NOTHING, 0);
    }
    add_change(loader, to + kept, size - kept, FF_MAP_UNKNOWN, 0);
}

static void add_brk(struct space_loader *loader, uint64_t result)
{
    uint64_t *known = &loader_progress(loader)->program_break;
    const ff_image *image = image_space(loader->thread->image);
    while (!*known && image->origin == FF_IMAGE_FORK && image->parent) {
        image = image_space(image->parent);
        *known = loader->progress[image->index].program_break;
    }
    uint64_t end = page_above(*known), new_end = page_above(result);
    if (*known)
        add_change(loader, MIN(end, new_end), MAX(end, new_end) - MIN(end, new_end),
                   new_end > end ? FF_MAP_ZERO : FF_MAP_NOTHING, 0);
    *known = result;
}

static void add_mappings(struct space_loader *loader, uint64_t result)
{
    const struct call *call = loader->call;
    if (call->number == SYS_mmap)
        add_mmap(loader, result);
    else if (call->number == SYS_munmap)
        add_change(loader, call->arguments[0], page_above(call->arguments[1]), FF_MAP_NOTHING, 0);
    else if (call->number == SYS_mremap)
        add_mremap(loader, result);
    else if (call->number == SYS_brk)
        add_brk(loader, result);
}

/* Over a hole the call fails with ENOMEM, but it discards what is mapped. */
static void add_discard(struct space_loader *loader, int64_t result, bool has_events)
{
    const uint64_t *arguments = loader->call->arguments;
    int advice = (int)arguments[2];
    bool is_old = advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE;
    bool is_new = advice == ADVICE_DONTNEED_LOCKED || advice == ADVICE_GUARD_INSTALL;
    if ((is_old || is_new) && (result == 0 || result == -ENOMEM) &&
        !(has_events && is_old && result == 0))
        add_change(loader, arguments[0], page_above(arguments[1]), FF_MAP_UNKNOWN, 0);
}

void version1_add_maps(struct space_loader *loader, int64_t result)
{
    bool has_events = loader->spaces->view->summary->level == FF_LEVEL_FULL;
    if (!has_events && result >= 0)
        add_mappings(loader, (uint64_t)result);
    if (loader->call->number == SYS_madvise)
        add_discard(loader, result, has_events);
}
