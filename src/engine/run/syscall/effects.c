#include "engine/run/syscall/effects.h"

#include "engine/base/switch.h"
#include "engine/log/inputs.h"
#include "engine/log/messages.h"
#include "engine/run/memory/memory.h"
#include "engine/run/syscall/async.h"
#include "engine/run/syscall/inquiry.h"

/* Comparing may take this long, plus a share of the run. Past that, writes are left unknown. */
#define COMPARING_NS 250000000
#define COMPARING_SHARE 20
#define MOST_COMPARED_BYTES ((uint64_t)256 << 20)

static uint64_t comparing_ns;

static bool writes_file_in_32_bits(uint64_t number)
{
    enum { WRITE = 4, FTRUNCATE = 93, WRITEV = 146, PWRITE = 181 };
    number -= FF_SYSCALL_32_BIT;
    return number == WRITE || number == FTRUNCATE || number == WRITEV || number == PWRITE;
}

static bool is_32_bit(uint64_t number)
{
    return number >> 32 == FF_SYSCALL_32_BIT >> 32;
}

/* While a thread waits for a priority-inheritance lock, others see the kernel change its word. */
static bool waits_on_changing_word(const struct effects *effects)
{
    int operation = (int)effects->arguments[1] & FUTEX_CMD_MASK;
    return effects->number == SYS_futex &&
           (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
            operation == FUTEX_WAIT_REQUEUE_PI);
}

static void log_range(void *context, const struct syscall_range *range)
{
    const struct effects *effects = context;
    bool is_before = effects->inquiry.is_before;
    if (waits_on_changing_word(effects))
        log_memory_range(effects->thread, range->address, range->size,
                         is_before ? FF_MEMORY_ASYNC_BEGIN : FF_MEMORY_ASYNC_END, effects->number);
    if (is_before)
        return;
    ff_memory_source source = range->is_certain ? FF_MEMORY_SYSCALL : FF_MEMORY_PERHAPS;
    if (range->target)
        memory_note_write(effects->thread, range->target, range->address, range->size, source);
    else
        log_memory(effects->thread, range->address, range->size, source, effects->number);
}

static void log_change(void *context, uint64_t address, uint64_t size, bool is_readable)
{
    const struct effects *effects = context;
    (is_readable ? log_memory : log_memory_range)(effects->thread, address, size, FF_MEMORY_PERHAPS,
                                                  effects->number);
}

static bool start_comparing(struct effects *effects)
{
    uint64_t now = trace_time();
    /* A stack that has outgrown the limit it started with is in no area. */
    if (comparing_ns > COMPARING_NS + now / COMPARING_SHARE ||
        !inquiry_system.is_writable(effects->thread->registers[RSP] - 1, 1))
        return false;
    bool is_watching = changes_watch(&effects->changes, MOST_COMPARED_BYTES);
    __atomic_add_fetch(&comparing_ns, trace_time() - now, __ATOMIC_RELAXED);
    return is_watching;
}

static void finish_comparing(struct effects *effects, bool is_needed)
{
    uint64_t start = trace_time();
    if (is_needed)
        changes_report(&effects->changes, log_change, effects);
    else
        changes_abandon(&effects->changes);
    __atomic_add_fetch(&comparing_ns, trace_time() - start, __ATOMIC_RELAXED);
}

void effects_before(struct effects *effects, struct thread *thread, uint64_t number,
                    const uint64_t *arguments)
{
    effects->thread = thread;
    effects->number = number;
    effects->arguments = arguments;
    effects->is_logged = engine.level != FF_LEVEL_FLOW && thread->log.is_recording &&
                         !syscall_never_writes(syscall_row(number));
    effects->is_compared = false;
    if (is_32_bit(number))
        files_distrust_descriptors();
    files_before((long)number, arguments, &effects->file);
    async_before(thread, (long)number, arguments);
    if (!effects->is_logged)
        return;
    effects->inquiry = (struct syscall_inquiry){.number = number,
                                                .arguments = arguments,
                                                .read = guest_read_for,
                                                .report = log_range,
                                                .system = &inquiry_system,
                                                .context = effects};
    if (!syscall_may_write(&effects->inquiry) && !syscall_row(number)->is_asynchronous)
        effects->is_compared = start_comparing(effects);
}

static void log_writes(struct effects *effects, long result)
{
    bool is_unknown = syscall_wrote(&effects->inquiry, result) == SYSCALL_UNKNOWN &&
                      !syscall_row(effects->number)->is_asynchronous;
    if (effects->is_compared)
        finish_comparing(effects, is_unknown);
    else if (is_unknown)
        log_change(effects, 0, FF_ALL_MEMORY, false);
    if (is_unknown && !effects->is_compared)
        inputs_give_up(effects->thread, "it makes a system call whose writes cannot be found");
}

void effects_after(struct effects *effects, long result)
{
    if (result == SYSCALL_NOT_STARTED)
        result = FF_SYSCALL_RESTARTED;
    if (effects->is_logged)
        log_writes(effects, result);
    if (writes_file_in_32_bits(effects->number))
        files_note_written(effects->thread, (int)effects->arguments[0]);
    files_after(effects->thread, (long)effects->number, effects->arguments, &effects->file, result);
    async_after(effects->thread, (long)effects->number, effects->arguments, result);
}
