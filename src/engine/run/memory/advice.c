/* advice.c: follow the kinds of madvise that change bytes, now or in a forked child. */
#include "engine/base/switch.h"
#include "engine/cache/code_map.h"
#include "engine/log/log.h"
#include "engine/run/memory/memory.h"
#include "engine/run/memory/supply.h"
#include "engine/run/world/pass_on.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>

#define MADV_GUARD_INSTALL 102

static bool changes_bytes(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_FREE ||
           advice == MADV_REMOVE || advice == MADV_GUARD_INSTALL || advice == MADV_HWPOISON;
}

static unsigned fork_flag(int advice)
{
    if (advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK)
        return AREA_WIPED_ON_FORK;
    return advice == MADV_DONTFORK || advice == MADV_DOFORK ? AREA_OMITTED_ON_FORK : 0;
}

/* Freed pages turn to zero whenever the kernel likes. Where the trace holds values, that moment is
 * made to be now. Other levels keep the cheaper call. */
static void free_lazily(struct thread *thread, uint64_t start, uint64_t end)
{
    if (engine.level > FF_LEVEL_MEMORY) {
        raw_syscall(SYS_madvise, start, end - start, MADV_DONTNEED);
        contents_discard(thread, start, end);
        return;
    }
    FOR_AREAS (part, start, end)
        log_memory(thread, part.start, area_size(&part), FF_MEMORY_PERHAPS,
                   (uint32_t)thread->registers[RAX]);
}

static void punch_holes(struct thread *thread, uint64_t start, uint64_t end)
{
    FOR_AREAS (part, start, end)
        if (part.kind == AREA_SHARED)
            contents_change_object(thread, part.object, part.offset,
                                   part.offset + area_size(&part));
}

static void follow_advice(struct thread *thread, int advice, uint64_t start, uint64_t end)
{
    bool sets = advice == MADV_WIPEONFORK || advice == MADV_DONTFORK;
    if (fork_flag(advice))
        areas_change_flags(start, end, fork_flag(advice), sets ? fork_flag(advice) : 0);
    else if (advice == MADV_FREE)
        free_lazily(thread, start, end);
    else if (advice == MADV_REMOVE)
        punch_holes(thread, start, end);
    else
        contents_discard(thread, start, end);
}

/* The kernel works through the mappings in order, and stops at one that it refuses. */
static void doubt_advice(struct thread *thread, int advice, uint64_t start, uint64_t end)
{
    if (end - start <= PAGE)
        return;
    if (fork_flag(advice)) {
        areas_change_flags(start, end, 0, AREA_DOUBTED_ON_FORK);
    } else if (advice == MADV_REMOVE) {
        punch_holes(thread, start, end);
    } else {
        code_map_drop_blocks(start, end);
        FOR_AREAS (part, start, end) {
            log_map(thread, part.start, part.kind == AREA_SHARED ? 0 : area_size(&part),
                    FF_MAP_UNKNOWN, 0);
            supply_area(thread, &part, -1, "");
        }
    }
}

/* A hole in the range gives ENOMEM, but only after all the rest is done. */
static void apply(struct thread *thread, int advice, uint64_t start, uint64_t size, long result)
{
    uint64_t end = start + PAGE_UP(size);
    if (start % PAGE || end <= start)
        return;
    if (result == 0 || result == -ENOMEM)
        follow_advice(thread, advice, start, end);
    else
        doubt_advice(thread, advice, start, end);
}

long emulate_madvise(struct thread *thread, const uint64_t *arguments)
{
    int advice = (int)arguments[2];
    if (!changes_bytes(advice) && !fork_flag(advice))
        return pass_on(thread, arguments);
    /* Without the lock, since a userfaultfd's handler may have to answer first. */
    long result = raw_syscall(SYS_madvise, arguments[0], arguments[1], advice);
    contents_lock(thread);
    apply(thread, advice, arguments[0], arguments[1], result);
    contents_unlock();
    return result;
}

/* The kernel takes such advice only for the caller's own memory. It counts the bytes of the ranges
 * that it finished. */
long emulate_process_madvise(struct thread *thread, const uint64_t *arguments)
{
    int advice = (int)arguments[3];
    long result = pass_on(thread, arguments);
    if ((!changes_bytes(advice) && !fork_flag(advice)) || result == SYSCALL_NOT_STARTED)
        return result;
    uint64_t done = result > 0 ? (uint64_t)result : 0;
    struct iovec part;
    contents_lock(thread);
    for (uint64_t i = 0; i < arguments[2] && i < UIO_MAXIOV &&
                         guest_read(&part, arguments[1] + i * sizeof part, sizeof part);
         i++) {
        bool is_done = part.iov_len <= done;
        apply(thread, advice, (uint64_t)part.iov_base, part.iov_len, is_done ? 0 : -EINVAL);
        if (!is_done)
            break;
        done -= part.iov_len;
    }
    contents_unlock();
    return result;
}
