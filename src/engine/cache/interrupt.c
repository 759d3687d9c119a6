#include "engine/cache/interrupt.h"

#include "engine/base/switch.h"
#include "engine/cache/space.h"

const uint8_t context_slot[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                  REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                  REG_R12, REG_R13, REG_R14, REG_R15};

/* Moves the path cursor to the buffer's last entry, so that the next block's entry faults. */
static void fill_paths(struct thread *thread, greg_t *progress)
{
    uint32_t *cursor = (uint32_t *)*progress, *last = thread->paths_end - 1;
    if (thread->moved_from || cursor >= last)
        return;
    thread->moved_from = cursor;
    *last = *cursor;
    *progress = (greg_t)last;
}

bool interrupt_soon(struct thread *thread, greg_t *context)
{
    const struct fragment *fragment = space_fragment_at((uint64_t)context[REG_RIP]);
    if (!fragment)
        return false;
    greg_t *progress = &context[context_slot[fragment->progress]];
    if (thread->log.logs_runs)
        fill_paths(thread, progress);
    else if (*progress < 0)
        *progress += COUNT_MODULUS;
    return true;
}

static void leave_cache(struct thread *thread, greg_t *context, uint32_t how,
                        const struct block *block, uint64_t pc)
{
    thread->exit = how;
    thread->faulted_block = block;
    thread->pc = pc;
    context[REG_RIP] = (greg_t)cache_leave;
}

bool interrupt_is_in_own_code(const struct block *block, greg_t pc)
{
    ptrdiff_t offset = (const uint8_t *)pc - block->entry;
    const struct recovery *recovery = block_recovery_at(block, block->entry + offset);
    return offset >= recovery->own_start && offset < recovery->own_end;
}

bool interrupt_can_undo(const struct block *block, greg_t pc)
{
    ptrdiff_t offset = (const uint8_t *)pc - block->entry;
    const struct recovery *recovery = block_recovery_at(block, (const uint8_t *)pc);
    return offset >= recovery->start && offset < recovery->own_end;
}

static void undo_instruction(struct thread *thread, greg_t *context, const struct block *block,
                             uint32_t how)
{
    ptrdiff_t offset = (const uint8_t *)context[REG_RIP] - block->entry;
    const struct recovery *recovery = block_recovery_at(block, block->entry + offset);
    thread->faulted_instruction = recovery - block->recoveries;
    if (recovery->r9_saved_at && offset >= recovery->r9_saved_at)
        context[REG_R9] = (greg_t)thread->saved_r9;
    if (recovery->scratch != NO_REG && offset >= recovery->spilled_at)
        context[context_slot[recovery->scratch]] = (greg_t)thread->saved_scratch;
    if (recovery->word_bytes)
        context[context_slot[recovery->placement.second]] += recovery->word_bytes;
    greg_t *progress = &context[context_slot[recovery->placement.progress]];
    if (thread->log.logs_runs)
        *(uint32_t *)*progress = recovery->run_before;
    else
        *progress += (greg_t)thread->faulted_instruction - recovery->counted;
    leave_cache(thread, context, how, block, block->pc + recovery->guest_offset);
}

void interrupt_at_fault(struct thread *thread, greg_t *context, const struct block *block)
{
    undo_instruction(thread, context, block, LEFT_BY_FAULT);
}

static bool in_guard(const void *address, const void *start)
{
    return (uintptr_t)address - (uintptr_t)start < CHANNEL_GUARD;
}

/* Deep recursion fills the return stack, and so do calls that never return. Its entries are only
 * hints, so it starts again. Its top is in rsp during a call, and otherwise in r11. */
static bool empty_full_return_stack(struct thread *thread, greg_t *context, const void *address)
{
    const uint8_t *limit = (const uint8_t *)(thread->returns_bottom + 1) - RETURN_STACK_SIZE;
    greg_t *top = &context[context[REG_RSP] == (greg_t)limit ? REG_RSP : REG_R11];
    if (*top != (greg_t)limit || !in_guard(address, limit - CHANNEL_GUARD))
        return false;
    *top = (greg_t)thread->returns_bottom;
    return true;
}

bool interrupt_at_guard(struct thread *thread, greg_t *context, const void *address)
{
    const struct block *block = space_block_at((uint64_t)context[REG_RIP]);
    if (!block)
        return false;
    bool logs = thread->log.logs_runs;
    bool is_out_of_words = logs && in_guard(address, thread->log.buffers.words_end);
    if (logs && in_guard(address, thread->paths_end)) {
        context[context_slot[block->placement.progress]] -= sizeof(uint32_t);
        leave_cache(thread, context, LEFT_AT_GUARD, block, block->pc);
    } else if (is_out_of_words && variant_logs_accesses(block->variant)) {
        leave_cache(thread, context, LEFT_AT_GUARD, block, block->pc);
    } else if (is_out_of_words) {
        undo_instruction(thread, context, block, LEFT_AT_INNER_GUARD);
    } else {
        return empty_full_return_stack(thread, context, address);
    }
    return true;
}
