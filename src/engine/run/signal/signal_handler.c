/* signal_handler.c: the real signal handler.
 *
 * All of this runs in it, with every signal blocked and with the program's FS: no lock, no
 * thread-local storage. */
#include "engine/base/support.h"
#include "engine/base/switch.h"
#include "engine/cache/space.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/kick.h"
#include "engine/run/world/pass_on.h"

#include <string.h>

const uint8_t context_slot[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                  REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                  REG_R12, REG_R13, REG_R14, REG_R15};

static bool is_between(greg_t pc, const uint8_t *first, const uint8_t *end)
{
    return pc >= (greg_t)first && pc < (greg_t)end;
}

static bool in_guard(const void *address, const void *end)
{
    return (uintptr_t)address - (uintptr_t)end < CHANNEL_GUARD;
}

static void leave_cache(struct thread *thread, greg_t *context, uint32_t how, uint64_t pc)
{
    thread->exit = how;
    thread->pc = pc;
    context[REG_RIP] = (greg_t)cache_leave;
}

/* Moves the path cursor to the buffer's last entry, so that the next block's entry faults. */
static void cut_run_short(struct thread *thread, greg_t *context)
{
    const struct block *block = space_block_at((uint64_t)context[REG_RIP]);
    enum reg holders[] = {R10, block ? block->recoveries[block->count - 1].path_register : R10};
    uint32_t *last = thread->paths_end - 1;
    if (thread->moved_from)
        return;
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        greg_t *slot = &context[context_slot[holders[i]]];
        uint32_t *cursor = (uint32_t *)*slot;
        if (cursor >= thread->paths && cursor < last) {
            thread->moved_from = cursor;
            *last = *cursor;
            *slot = (greg_t)last;
        }
    }
}

static void call_thread_back(struct thread *thread, greg_t *context)
{
    greg_t pc = context[REG_RIP];
    thread->attention = true;
    if (space_holds((uint64_t)pc))
        cut_run_short(thread, context);
    else if (is_between(pc, cache_enter_window, cache_enter_window_end))
        context[REG_RIP] = (greg_t)cache_enter_refused;
    else if (is_between(pc, guest_syscall_window, guest_syscall_instruction + 1))
        context[REG_RIP] = (greg_t)guest_syscall_refused;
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
    unsigned place = bit & FAULT_SIGNALS ? 1 + __builtin_popcountll(FAULT_SIGNALS & (bit - 1))
                                         : PENDING_ORDINARY;
    struct pending_signal *pending = &thread->signals.pending[place];
    if (bit & thread->process->ignored_signals & ~thread->signals.mask)
        return;
    if (place == PENDING_ORDINARY) {
        /* The rest wait in the kernel until this one is delivered. */
        uint64_t mask = ~FAULT_SIGNALS;
        memcpy(&context->uc_sigmask, &mask, sizeof mask);
        if (pending->info.si_signo)
            signal_give_back(thread, info);
    }
    if (!pending->info.si_signo)
        pending->info = *info;
}

/* Moves a cursor back from the register that stood in for its own. Returns that place. */
static greg_t *send_cursor_home(struct thread *thread, greg_t *context, enum reg home, enum reg now)
{
    greg_t *slot = &context[context_slot[home]];
    if (now != home) {
        thread->registers[home] = (uint64_t)*slot;
        *slot = context[context_slot[now]];
        context[context_slot[now]] = (greg_t)thread->registers[now];
    }
    return slot;
}

static const struct recovery *recovery_at(const struct block *block, ptrdiff_t offset)
{
    const struct recovery *recovery = block->recoveries;
    while (recovery + 1 < block->recoveries + block->count && recovery->host_end <= offset)
        recovery++;
    return recovery;
}

static bool is_programs_own(const struct block *block, greg_t pc)
{
    const struct recovery *recovery = recovery_at(block, (const uint8_t *)pc - block->entry);
    return is_between(pc, block->entry + recovery->own_start, block->entry + recovery->own_end);
}

/* The program has turned alignment checks on, and logging is not aligned: step over one
 * instruction with them off. */
static void toggle_unaligned_step(struct thread *thread, greg_t *context)
{
    context[REG_EFL] ^= FLAG_TRAP | FLAG_ALIGNMENT_CHECK;
    thread->signals.is_stepping_unaligned ^= true;
}

static void recover_instruction(struct thread *thread, const struct block *block, greg_t *context)
{
    ptrdiff_t offset = (const uint8_t *)context[REG_RIP] - block->entry;
    const struct recovery *recovery = recovery_at(block, offset);
    if (recovery->rax_rcx_saved_at && offset >= recovery->rax_rcx_saved_at) {
        context[REG_RAX] = (greg_t)thread->saved_rax;
        context[REG_RCX] = (greg_t)thread->saved_rcx;
    }
    if (recovery->scratch != NO_REG && offset >= recovery->spilled_at)
        context[context_slot[recovery->scratch]] = (greg_t)thread->saved_scratch;
    *send_cursor_home(thread, context, R11, recovery->word_register) += recovery->word_bytes;
    *(uint32_t *)*send_cursor_home(thread, context, R10, recovery->path_register) =
        recovery->run_before;

    thread->faulted_block = block;
    thread->faulted_instruction = recovery - block->recoveries;
    leave_cache(thread, context, LEFT_BY_FAULT, block->pc + recovery->guest_offset);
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
    if (block && info->si_signo == SIGBUS && info->si_code == BUS_ADRALN &&
        !is_programs_own(block, pc)) {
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
    } else if (is_paging && in_guard(info->si_addr, thread->paths_end)) {
        context[REG_R10] -= sizeof(uint32_t);
        leave_cache(thread, context, LEFT_AT_GUARD, block->pc);
    } else if (is_paging && in_guard(info->si_addr, thread->log.buffers.words_end) &&
               thread->log.logs_runs) {
        leave_cache(thread, context, LEFT_AT_GUARD, block->pc);
    } else if (is_between(pc, block->entry, block->entry + block->check_size)) {
        context[REG_RIP] = (greg_t)block->stale_stub;
    } else {
        thread->signals.fault = capture(info, context);
        recover_instruction(thread, block, context);
        if (info->si_addr == (void *)pc)
            thread->signals.fault.info.si_addr = (void *)thread->pc;
    }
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
    if (!kick_is(info))
        note_signal(thread, info, context);
    call_thread_back(thread, registers);
}
