/* signal_handler.c: the real signal handler.
 *
 * All of this runs in it, with every signal blocked and with the program's FS: no lock, no
 * thread-local storage. */
#include "engine/base/support.h"
#include "engine/base/switch.h"
#include "engine/cache/interrupt.h"
#include "engine/cache/space.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/kick.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/summons.h"

#include <string.h>

#define IDLE_KICKS 8
#define IDLE_KICKS_IN_ENGINE 3000 /* about a second, since the engine must then do without */

static bool is_between(greg_t pc, const uint8_t *first, const uint8_t *end)
{
    return pc >= (greg_t)first && pc < (greg_t)end;
}

static void call_thread_back(struct thread *thread, greg_t *context)
{
    greg_t pc = context[REG_RIP];
    thread->attention = true;
    if (interrupt_soon(thread, context))
        return;
    if (is_between(pc, cache_enter_window, cache_enter_window_end))
        context[REG_RIP] = (greg_t)cache_enter_refused;
    else if (is_between(pc, guest_syscall_window, guest_syscall_instruction + 1))
        context[REG_RIP] = (greg_t)guest_syscall_refused;
    else if (is_between(pc, legacy_syscall_window, legacy_syscall_end))
        context[REG_RIP] = (greg_t)legacy_syscall_refused;
}

static struct pending_signal capture(const siginfo_t *info, const greg_t *context)
{
    return (struct pending_signal){
        *info,
        {(uint64_t)context[REG_TRAPNO], (uint64_t)context[REG_ERR], (uint64_t)context[REG_CR2]}};
}

static void note_signal(struct thread *thread, siginfo_t *info, ucontext_t *context)
{
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    unsigned place = bit & ENGINE_SIGNALS ? 1 + __builtin_popcountll(ENGINE_SIGNALS & (bit - 1))
                                          : PENDING_ORDINARY;
    struct pending_signal *pending = &thread->signals.pending[place];
    if (bit & thread->process->ignored_signals & ~thread->signals.mask)
        return;
    if (place == PENDING_ORDINARY) {
        /* The rest wait in the kernel until this one is delivered. */
        uint64_t mask = ~ENGINE_SIGNALS;
        memcpy(&context->uc_sigmask, &mask, sizeof mask);
        if (pending->info.si_signo)
            signal_give_back(thread, info);
    }
    if (!pending->info.si_signo)
        pending->info = *info;
}

/* The program has turned alignment checks on, and logging is not aligned: step over one
 * instruction with them off. */
static void toggle_unaligned_step(struct thread *thread, greg_t *context)
{
    context[REG_EFL] ^= FLAG_TRAP | FLAG_ALIGNMENT_CHECK;
    thread->signals.is_stepping_unaligned ^= true;
}

static void take_fault(struct thread *thread, const siginfo_t *info, greg_t *context)
{
    greg_t pc = context[REG_RIP];
    const struct block *block = space_block_at((uint64_t)pc);
    bool is_paging = info->si_signo == SIGSEGV || info->si_signo == SIGBUS;
    if (thread->signals.is_stepping_unaligned) {
        toggle_unaligned_step(thread, context);
        if (info->si_signo == SIGTRAP)
            return;
    }
    if (is_paging && interrupt_at_guard(thread, context, info->si_addr))
        return;
    if (block && info->si_signo == SIGBUS && info->si_code == BUS_ADRALN &&
        !interrupt_is_in_own_code(block, pc)) {
        toggle_unaligned_step(thread, context);
    } else if (pc == (greg_t)guarded_copy_instruction) {
        context[REG_RIP] = (greg_t)guarded_copy_failed;
    } else if (pc == (greg_t)legacy_syscall_instruction) { /* a kernel without 32-bit calls */
        thread->signals.fault = capture(info, context);
        context[REG_RIP] = (greg_t)legacy_syscall_end;
    } else if (info->si_signo == SIGTRAP) {
        context[REG_EFL] &= ~(greg_t)FLAG_TRAP;
        thread->signals.has_set_trap_flag = true;
        call_thread_back(thread, context);
    } else if (!block) {
        engine_fail("the engine crashed: signal %d at %#llx, address %p, near the program's %#lx",
                    info->si_signo, pc, info->si_addr, thread->pc);
    } else if (is_between(pc, block->entry, block->entry + block->check_size)) {
        context[REG_RIP] = (greg_t)block->stale_stub;
    } else {
        thread->signals.fault = capture(info, context);
        interrupt_at_fault(thread, context, block);
        if (info->si_addr == (void *)pc)
            thread->signals.fault.info.si_addr = (void *)thread->pc;
    }
}

/* A thread that waits in a page fault never reaches the end of its block, and the thread that would
 * serve the fault may be waiting for it. Kick after kick then finds the same registers. */
static bool leave_page_fault(struct thread *thread, greg_t *context)
{
    struct thread_signals *signals = &thread->signals;
    uint64_t state = thread->retired;
    for (size_t i = 0; i <= REG_RIP; i++)
        state = (state ^ (uint64_t)context[i]) * 0x100000001b3ULL;
    signals->idle_kicks = state == signals->kicked_state ? signals->idle_kicks + 1 : 0;
    signals->kicked_state = state;
    if (context[REG_RIP] == (greg_t)guarded_copy_instruction &&
        signals->idle_kicks >= IDLE_KICKS_IN_ENGINE)
        context[REG_RIP] = (greg_t)guarded_copy_failed;
    const struct block *block = space_block_at((uint64_t)context[REG_RIP]);
    if (!block || signals->idle_kicks < IDLE_KICKS || !interrupt_can_undo(block, context[REG_RIP]))
        return false;
    interrupt_at_fault(thread, context, block);
    thread->attention = true;
    thread->stop_at = thread->retired;
    signals->idle_kicks = 0;
    return true;
}

void signal_handler(int number, siginfo_t *info, void *context)
{
    struct thread *thread = current_thread();
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    bool is_memory_error = number == SIGBUS && info->si_code == BUS_MCEERR_AO;
    __asm__ volatile("add $-128, %%rsp; push $2; popfq; sub $-128, %%rsp" ::: "cc"); /* AC off */
    if (SIGNAL_BIT(number) & FAULT_SIGNALS && info->si_code > 0 && !is_memory_error &&
        !(number == SIGTRAP && info->si_code != TRAP_TRACE)) {
        take_fault(thread, info, registers);
        return;
    }
    if (summons_is(info))
        summons_note(thread, info);
    else if (!kick_is(info))
        note_signal(thread, info, context);
    else if (thread->process->has_userfaults && leave_page_fault(thread, registers))
        return;
    call_thread_back(thread, registers);
}
