#include "engine/run/process/limits.h"

#include "engine/cache/cache.h"
#include "engine/run/memory/memory.h"
#include "engine/run/process/procfs.h"
#include "engine/run/world/pass_on.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>

#define ROOM_TO_GROW ((uint64_t)16 << 20)

/* What the kernel counts, less the program's own. */
static uint64_t measure_engine(bool only_data)
{
    enum { SIZE_COLUMN = 0, DATA_COLUMN = 5 };
    char text[128], *next = text;
    uint64_t counted = 0, own = 0;
    procfs_read(AT_FDCWD, "/proc/self/statm", text, sizeof text);
    for (int column = 0; column <= (only_data ? DATA_COLUMN : SIZE_COLUMN); column++)
        counted = strtoull(next, &next, 10) * PAGE;
    lock_acquire(&cache_lock);
    FOR_AREAS (part, 0, UINT64_MAX)
        if (!only_data || (part.kind != AREA_SHARED && part.flags & AREA_WRITABLE))
            own += area_size(&part);
    lock_release(&cache_lock);
    counted += stack_extent(); /* its area covers all that it may grow to */
    return (counted > own ? counted - own : 0) + ROOM_TO_GROW;
}

static uint64_t with_allowance(uint64_t limit, uint64_t allowance)
{
    return limit > RLIM_INFINITY - allowance ? RLIM_INFINITY : limit + allowance;
}

static uint64_t without_allowance(uint64_t limit, uint64_t allowance)
{
    return limit == RLIM_INFINITY || limit < allowance ? limit : limit - allowance;
}

/* A hard limit that is there already cannot be raised, so it gets no allowance. */
static long change_limit(struct thread *thread, int resource, uint64_t new_limit,
                         uint64_t old_limit)
{
    uint64_t *allowance = &thread->process->limit_allowances[resource == RLIMIT_DATA];
    struct rlimit old = {0}, wanted;
    raw_syscall(SYS_prlimit64, 0, resource, NULL, &old);
    old = (struct rlimit){without_allowance(old.rlim_cur, *allowance),
                          without_allowance(old.rlim_max, *allowance)};
    if (new_limit) {
        if (!guest_read(&wanted, new_limit, sizeof wanted))
            return -EFAULT;
        uint64_t extra = !*allowance && old.rlim_max == RLIM_INFINITY
                             ? measure_engine(resource == RLIMIT_DATA)
                             : *allowance;
        struct rlimit real = {with_allowance(wanted.rlim_cur, extra),
                              with_allowance(wanted.rlim_max, extra)};
        long result = raw_syscall(SYS_prlimit64, 0, resource, &real, NULL);
        if (result != 0)
            return result;
        *allowance = extra;
    }
    return old_limit && !guest_write(old_limit, &old, sizeof old) ? -EFAULT : 0;
}

static bool limits_memory(uint64_t resource)
{
    return (int)resource == RLIMIT_AS || (int)resource == RLIMIT_DATA;
}

long emulate_getrlimit(struct thread *thread, const uint64_t *arguments)
{
    return limits_memory(arguments[0]) && arguments[1]
               ? change_limit(thread, (int)arguments[0], 0, arguments[1])
               : pass_on(thread, arguments);
}

long emulate_setrlimit(struct thread *thread, const uint64_t *arguments)
{
    return limits_memory(arguments[0]) && arguments[1]
               ? change_limit(thread, (int)arguments[0], arguments[1], 0)
               : pass_on(thread, arguments);
}

long emulate_prlimit(struct thread *thread, const uint64_t *arguments)
{
    bool is_own = !(int)arguments[0] || (int)arguments[0] == thread->process->pid;
    return is_own && limits_memory(arguments[1])
               ? change_limit(thread, (int)arguments[1], arguments[2], arguments[3])
               : pass_on(thread, arguments);
}
