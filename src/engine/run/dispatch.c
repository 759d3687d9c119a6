#include "engine/run/dispatch.h"

#include "engine/base/switch.h"
#include "engine/cache/cache.h"
#include "engine/cache/emit.h"
#include "engine/cache/space.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/world.h"
#include "engine/translate/translate.h"

#include <sys/mman.h>

static void raise_fetch_fault(struct thread *thread, const struct translate_error *error)
{
    uint8_t residence;
    if (error->failure == TRANSLATE_INVALID) {
        message_warn("the bytes at %#lx are no instruction that the decoder knows, so the program "
                     "gets SIGILL",
                     thread->pc);
        signals_raise_fault(thread, SIGILL, ILL_ILLOPN, thread->pc, TRAP_INVALID);
    } else if (error->failure == TRANSLATE_UNREADABLE) {
        signals_raise_fault(thread, SIGBUS, BUS_ADRERR, error->address, TRAP_PAGE);
    } else {
        bool is_mapped = raw_syscall(SYS_mincore, PAGE_DOWN(error->address), 1, &residence) == 0;
        signals_raise_fault(thread, SIGSEGV, is_mapped ? SEGV_ACCERR : SEGV_MAPERR, error->address,
                            TRAP_PAGE);
    }
}

static void flush_cache(struct thread *thread)
{
    world_stop(thread, NULL);
    lock_acquire(&cache_lock);
    if (!space_has_room())
        cache_flush();
    lock_release(&cache_lock);
    world_resume();
}

/* NULL if the thread must go round again: it has a fault to take, or the cache is full. */
static struct block *find_block(struct thread *thread, unsigned variant,
                                const struct arrival *arrival, bool *is_full)
{
    bool connects = arrival->pc == thread->pc && arrival->variant == variant &&
                    arrival->generation == space.generation && !(variant & VARIANT_ONE_STEP) &&
                    (arrival->exit || arrival->by_lookup);
    struct block *block = cache_find(thread->pc, variant);
    if (block && (!connects || (arrival->by_lookup && block->is_in_lookup)))
        return block;

    struct translate_error error;
    lock_acquire(&cache_lock);
    *is_full = !space_has_room();
    block = *is_full ? NULL : cache_find(thread->pc, variant);
    if (!block && !*is_full)
        block = translate(thread->pc, variant, connects && arrival->by_lookup, &error);
    if (block && connects && arrival->by_lookup)
        cache_offer_to_lookups(block);
    else if (block && connects)
        cache_link(arrival->exit, block);
    lock_release(&cache_lock);
    if (!block && !*is_full)
        raise_fetch_fault(thread, &error);
    return block;
}

/* How many instructions the thread may run before it must be back here. */
static uint64_t allowance(const struct thread *thread, const struct permit *permit)
{
    uint64_t to_stop =
        thread->stop_at > thread->retired ? thread->stop_at - thread->retired : NO_STOP;
    return permit->budget && permit->instructions < to_stop ? permit->instructions : to_stop;
}

/* Chooses where the path entries go. To stop within a number of instructions, they go so near the
 * end of the private buffer that even the longest blocks fill it in time. */
static uint32_t *choose_paths(struct thread *thread, const struct permit *permit)
{
    const struct thread_log *log = &thread->log;
    size_t most =
        permit->variant & VARIANT_ONE_STEP ? 1 : allowance(thread, permit) / BLOCK_MAX_INSTRUCTIONS;
    size_t entries = allowance(thread, permit) < NO_STOP / 2 ? most + 1 : SIZE_MAX;
    if (log->logs_runs && (size_t)(log->buffers.paths_end - log->path) <= entries) {
        thread->paths_end = log->buffers.paths_end;
        return log->path;
    }
    size_t room = (size_t)(thread->private_paths_end - thread->private_paths);
    thread->paths_end = thread->private_paths_end;
    return thread->paths_end - (entries < room ? entries : room);
}

static bool is_canonical(uint64_t address)
{
    return (int64_t)(address << 16) >> 16 == (int64_t)address;
}

/* The block whose run is the last entry: the one last announced, then along its links. */
static const struct block *last_block_run(const struct thread *thread)
{
    const uint32_t *entry = thread->path;
    while (!(*entry & PATH_IS_ID))
        entry--;
    const struct block *block = space_block_with_id(path_entry_id(*entry), thread->log.logs_runs);
    while (block && ++entry < thread->path) {
        const struct exit *exit = block->exits, *end = exit + block->exit_count;
        while (exit < end && (exit->after != (*entry & 127) || !exit->declared))
            exit++;
        block = exit < end ? exit->declared : NULL;
    }
    return block;
}

/* A branch to a non-canonical address faults itself, so it must be taken back. */
static void undo_wild_branch(struct thread *thread)
{
    const struct block *block = last_block_run(thread);
    if (block) {
        const struct recovery *last = &block->recoveries[block->count - 1];
        *thread->path = last->run_before;
        thread->word -= block->last_word_bytes;
        thread->registers[RSP] -= (uint64_t)(int64_t)block->last_stack_change;
        thread->pc = block->pc + last->guest_offset;
    }
    signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0, TRAP_PROTECTION);
}

/* Returns the end of the entries that stand for instructions that ran. */
static uint32_t *settle_paths(struct thread *thread)
{
    if (thread->moved_from) {
        *thread->moved_from = thread->paths_end[-1];
        thread->path = thread->moved_from;
        thread->moved_from = NULL;
    }
    if (thread->exit == LEFT_BY_LOOKUP && !is_canonical(thread->pc)) {
        undo_wild_branch(thread);
        thread->exit = 0;
    }
    uint32_t *end = thread->path + 1;
    while (end > thread->paths && (end[-1] & PATH_IS_ID || !(end[-1] & 127)))
        end--;
    return end;
}

/* Returns how many instructions ran. */
static uint64_t run(struct thread *thread, const struct block *block, const struct permit *permit)
{
    struct thread_log *log = &thread->log;
    log->logs_runs = permit->variant & VARIANT_RECORDING;
    uint32_t *start = thread->paths = thread->path = choose_paths(thread, permit);
    *start = raw_block_id(block->id);
    thread->word = log->word;
    thread->host_target = block->entry;
    thread->exit = 0;
    if (!cache_enter())
        return 0;
    size_t count = (size_t)(settle_paths(thread) - start);
    if (log->logs_runs) {
        if (start != log->path)
            memcpy(log->path, start, count * sizeof *start);
        log->path += count;
        log->word = thread->word;
    }
    return raw_count_instructions(start, count);
}

/* Returns the exit that the caller must serve, if any. */
static const struct exit *leave(struct thread *thread, unsigned variant, struct arrival *arrival)
{
    struct exit *exit = thread->exit > LEFT_BY_FAULT ? exit_with_number(thread->exit) : NULL;
    if (exit)
        thread->pc = exit->target;
    *arrival = (struct arrival){.exit = exit && exit->kind == EXIT_BRANCH ? exit : NULL,
                                .by_lookup = thread->exit == LEFT_BY_LOOKUP,
                                .variant = variant,
                                .generation = space.generation,
                                .pc = thread->pc};
    const struct block *faulted = thread->faulted_block;
    if (thread->exit == LEFT_BY_FAULT && faulted->varying &&
        thread->faulted_instruction + 1 == faulted->count)
        log_varying_accesses(thread, faulted, true);
    if (exit && exit->kind == EXIT_STALE) {
        lock_acquire(&cache_lock);
        cache_drop(exit->from);
        lock_release(&cache_lock);
        return NULL;
    }
    return arrival->exit ? NULL : exit;
}

/* After one instruction that began with the trap flag set. */
static void finish_own_step(struct thread *thread, const struct block *block)
{
    uint16_t flags;
    if (block->pops_flags)
        thread->signals.steps_itself = false;
    if (block->pushes_flags && guest_read(&flags, thread->registers[RSP], sizeof flags)) {
        flags |= FLAG_TRAP;
        guest_write(thread->registers[RSP], &flags, sizeof flags);
        log_memory(thread, thread->registers[RSP], sizeof flags, FF_MEMORY_SNAPSHOT, 0);
    }
}

static const struct exit *run_and_leave(struct thread *thread, const struct block *block,
                                        const struct permit *permit, struct arrival *arrival)
{
    struct thread_signals *signals = &thread->signals;
    uint64_t instructions = run(thread, block, permit);
    thread->retired += instructions;
    region_leave(permit, instructions);
    bool traps = signals->steps_itself && instructions;
    if (traps)
        finish_own_step(thread, block);
    signals->steps_itself |= signals->has_set_trap_flag;
    signals->has_set_trap_flag = false;
    const struct exit *request = leave(thread, permit->variant, arrival);
    arrival->owes_step_trap = traps && !(request && request->kind == EXIT_SYSCALL);
    return request;
}

const struct exit *dispatch(struct thread *thread, struct permit permit, struct arrival *arrival)
{
    if (thread->signals.steps_itself || allowance(thread, &permit) < BLOCK_MAX_INSTRUCTIONS)
        permit.variant |= VARIANT_ONE_STEP;
    bool is_full = false;
    struct block *block = find_block(thread, permit.variant, arrival, &is_full);
    if (block && (!(permit.variant & VARIANT_RECORDING) || log_prepare_run(thread)))
        return run_and_leave(thread, block, &permit, arrival);
    region_leave(&permit, 0);
    if (is_full)
        flush_cache(thread);
    arrival->owes_step_trap = false;
    return NULL;
}
