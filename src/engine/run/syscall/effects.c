#include "engine/run/syscall/effects.h"

#include "engine/base/switch.h"
#include "engine/log/log.h"

static bool read_guest(void *context, void *into, uint64_t address, size_t size)
{
    (void)context;
    return guest_read(into, address, size);
}

static void log_range(void *context, const struct syscall_range *range)
{
    const struct effects *effects = context;
    if (!effects->inquiry.is_before && !range->target)
        log_memory(effects->thread, range->address, range->size,
                   range->is_certain ? FF_MEMORY_SYSCALL : FF_MEMORY_PERHAPS,
                   effects->inquiry.number);
}

void effects_before(struct effects *effects, struct thread *thread, long number,
                    const uint64_t *arguments)
{
    effects->thread = thread;
    effects->is_watched = engine.level != FF_LEVEL_FLOW && thread->log.is_recording;
    if (!effects->is_watched)
        return;
    effects->inquiry = (struct syscall_inquiry){.number = (uint64_t)number,
                                                .arguments = arguments,
                                                .read = read_guest,
                                                .report = log_range,
                                                .context = effects};
    syscall_may_write(&effects->inquiry);
}

void effects_after(struct effects *effects, long result)
{
    if (effects->is_watched &&
        syscall_wrote(&effects->inquiry, result == SYSCALL_NOT_STARTED ? FF_SYSCALL_RESTARTED
                                                                       : result) == SYSCALL_UNKNOWN)
        LOG_EVENT(effects->thread, FF_EVENT_MEMORY, 0, FF_MEMORY_PERHAPS, effects->inquiry.number,
                  FF_ALL_MEMORY);
}
