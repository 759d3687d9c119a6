#include "engine/run/memory/supply.h"

#include "engine/base/shadow.h"
#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/inputs.h"
#include "engine/log/kept.h"
#include "engine/log/log.h"

#include <sys/mman.h>

#define LARGEST_STACK ((uint64_t)1 << 30)

#define SYS_MSEAL 462

static bool some_lack_shadows;

bool supply_is_on_demand(const struct area *area)
{
    struct area now;
    return engine.logs_inputs && areas_find(area->start, area->end, &now) &&
           now.flags & AREA_ON_DEMAND;
}

static void supply_on_demand(const struct area *area)
{
    areas_change_flags(area->start, area->end, 0, AREA_ON_DEMAND);
    some_lack_shadows = true;
}

/* A page that has been stored to no longer follows its file. POSIX allows that from the start. */
static void supply_copy(struct thread *thread, const struct area *area)
{
    bool is_closed = !(area->flags & AREA_READABLE);
    if (is_closed)
        raw_syscall(SYS_mprotect, area->start, area_size(area), PROT_READ);
    if (area->kind == AREA_FILE && area->flags & AREA_WRITABLE)
        raw_syscall(SYS_madvise, area->start, area_size(area), MADV_POPULATE_WRITE);
    inputs_log_pages(thread, area->start, area_size(area));
    if (is_closed)
        raw_syscall(SYS_mprotect, area->start, area_size(area), PROT_NONE);
}

void supply_area(struct thread *thread, const struct area *area, int file, const char *path)
{
    if (!engine.logs_inputs)
        return;
    if (area->kind == AREA_DEVICE || (area->kind == AREA_SHARED && !area->object.inode)) {
        inputs_give_up(thread, "it maps a device, or memory of an unknown kind");
    } else if (area->kind == AREA_SHARED || area->flags & AREA_ON_DEMAND) {
        supply_on_demand(area);
    } else if (area->kind == AREA_FILE && file >= 0) {
        if (kept_log_mapping(thread, area->start, area_size(area), file, area->offset, path))
            return;
        if (area->flags & AREA_WRITABLE)
            supply_copy(thread, area);
        else
            supply_on_demand(area);
    } else {
        supply_copy(thread, area);
    }
}

void supply_lift_shadows(uint64_t start, uint64_t end)
{
    for (struct shadow removed; shadow_remove(start, end, &removed);)
        some_lack_shadows = true;
}

static void lift(uint64_t address, uint64_t size)
{
    if (address % PAGE == 0 && address + size >= address)
        supply_lift_shadows(address, PAGE_UP(address + size));
}

void supply_before_call(struct thread *thread, long number, const uint64_t *arguments)
{
    if (!engine.logs_inputs)
        return;
    switch (number) {
    case SYS_mmap:
        if (arguments[3] & MAP_FIXED)
            lift(arguments[0], arguments[1]);
        break;
    case SYS_mremap:
        lift(arguments[0], arguments[1] ? arguments[1] : PAGE);
        if (arguments[3] & MREMAP_FIXED)
            lift(arguments[4], arguments[2]);
        break;
    case SYS_pkey_mprotect:
        if ((int)arguments[3] > 0 && shadow_within(arguments[0], arguments[0] + arguments[1]))
            inputs_give_up(thread, "it gives a protection key to shared memory or a data file");
        __attribute__((fallthrough));
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_remap_file_pages:
    case SYS_MSEAL:
        lift(arguments[0], arguments[1]);
        break;
    case SYS_shmat:
    case SYS_shmdt:
    case SYS_process_madvise:
    case SYS_execve: /* the kernel follows the pointers of the arguments, and of robust mutexes */
    case SYS_execveat:
    case SYS_exit:
    case SYS_exit_group:
        supply_lift_shadows(0, UINT64_MAX);
        break;
    case SYS_io_setup:
    case SYS_io_uring_setup:
    case SYS_userfaultfd:
        inputs_give_up(thread, number == SYS_userfaultfd
                                   ? "it uses userfaultfd, which fills pages at any time"
                                   : "it uses asynchronous I/O, which writes memory at any time");
        break;
    default:
        break;
    }
}

static void lower(struct thread *thread, const struct area *area)
{
    const struct code_range *code = code_map_find(area->start);
    int protection = (area->flags & AREA_READABLE ? PROT_READ : 0) |
                     (area->flags & AREA_WRITABLE ? PROT_WRITE : 0) |
                     (code ? code->protection & PROT_EXEC : 0);
    for (uint64_t start = area->start; start < area->end && engine.logs_inputs;) {
        const struct shadow *next = shadow_within(start, area->end);
        uint64_t end = next ? next->start : area->end, after = next ? next->end : area->end;
        if (start < end && !shadow_add(start, end, protection))
            inputs_give_up(thread, "it has a shared mapping that the kernel will not move");
        if (start < end)
            LOG_INPUT(thread, INPUT_ZERO, start, end - start, true);
        start = after;
    }
}

void supply_lower_shadows(struct thread *thread)
{
    if (engine.logs_inputs && areas_are_incomplete)
        inputs_give_up(thread, "it maps memory in a way that is not followed");
    if (!engine.logs_inputs || !some_lack_shadows)
        return;
    some_lack_shadows = false;
    lock_acquire(&cache_lock);
    FOR_AREAS (part, 0, UINT64_MAX)
        if (part.flags & AREA_ON_DEMAND)
            lower(thread, &part);
    lock_release(&cache_lock);
}

/* The program may raise the limit of its stack, and a replay's stack does not grow by itself. */
void supply_log_stack(struct thread *thread, uint64_t end)
{
    LOG_INPUT(thread, INPUT_ZERO, end - LARGEST_STACK, LARGEST_STACK);
}
