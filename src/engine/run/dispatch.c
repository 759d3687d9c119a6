#include "engine/run/dispatch.h"

#include "engine/cache/cache.h"
#include "engine/cache/space.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/execute.h"
#include "engine/run/function/function.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/world.h"
#include "engine/translate/translate.h"

#include <sys/mman.h>

static void raise_fetch_fault(struct thread *thread, const struct translate_error *error)
{
    uint8_t residence;
    if (error->failure == TRANSLATE_INVALID) {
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
                    arrival->generation == space.generation && !(variant & VARIANT_ONE_STEP);
    struct exit *exit = connects ? arrival->exit : NULL;
    struct translate_request request = {thread->pc, variant, HOME, connects ? arrival->lookup : 0,
                                        0};
    if (exit)
        request = (struct translate_request){thread->pc, variant, exit->placement, exit->approach,
                                             exit->distance};
    struct block *block = cache_find(thread->pc, variant, request.placement);
    if (block && !exit && !request.approach)
        return block;

    struct translate_error error;
    lock_acquire(&cache_lock);
    *is_full = !space_has_room();
    block = *is_full ? NULL : cache_find(thread->pc, variant, request.placement);
    if (!block && !*is_full)
        block = translate(request, &error);
    if (block && exit)
        cache_link(exit, block);
    else if (block && request.approach)
        cache_offer_to_lookups(block, request.approach);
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
    return permit->instructions && permit->instructions < to_stop ? permit->instructions : to_stop;
}

/* Returns the exit that the caller must serve, if any. */
static const struct exit *leave(struct thread *thread, unsigned variant, struct arrival *arrival)
{
    struct exit *exit = thread->exit > LEFT_BY_FAULT ? space_with_number(thread->exit) : NULL;
    if (exit)
        thread->pc = exit->target;
    *arrival = (struct arrival){.exit = exit && exit->kind == EXIT_BRANCH ? exit : NULL,
                                .lookup = thread->exit == LEFT_BY_LOOKUP ? APPROACH_LOOKUP
                                          : thread->exit == LEFT_BY_CALL_LOOKUP
                                              ? APPROACH_LOOKUP | APPROACH_CALL
                                              : 0,
                                .variant = variant,
                                .generation = space.generation,
                                .pc = thread->pc};
    inputs_note_run(thread, exit && exit_needs_kernel(exit));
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
    return !exit || arrival->exit || exit->kind == EXIT_POLL ? NULL : exit;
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
    uint64_t instructions = execute(thread, block, allowance(thread, permit));
    thread->retired += instructions;
    region_leave(permit, instructions);
    bool traps = signals->steps_itself && instructions;
    if (traps)
        finish_own_step(thread, block);
    signals->steps_itself |= signals->has_set_trap_flag;
    signals->has_set_trap_flag = false;
    const struct exit *request = leave(thread, permit->variant, arrival);
    function_after_run(thread, block, instructions);
    arrival->owes_step_trap = traps && !(request && request->kind == EXIT_SYSCALL);
    return request;
}

const struct exit *dispatch(struct thread *thread, struct permit permit, struct arrival *arrival)
{
    if (thread->signals.steps_itself || thread->chaos.steps_left ||
        allowance(thread, &permit) < execute_least_allowance(permit.variant))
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
