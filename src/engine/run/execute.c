#include "engine/run/execute.h"

#include "engine/base/switch.h"
#include "engine/cache/routines.h"
#include "engine/cache/space.h"
#include "engine/cache/stops.h"
#include "engine/cache/x87.h"
#include "engine/run/processor_inputs.h"
#include "engine/run/signal/signals.h"

#include <string.h>

/* The return stack's landings lie in the code of one variant, and do not outlive a flush. */
static void check_return_stack(struct thread *thread, unsigned variant)
{
    if (variant & VARIANT_ONE_STEP)
        return;
    if (thread->returns_variant == variant && thread->returns_generation == space.generation)
        return;
    thread->returns_variant = variant;
    thread->returns_generation = space.generation;
    thread->returns = thread->returns_bottom;
    *thread->returns = routines.return_from_empty[variant];
}

static struct placement placement_on_leaving(const struct thread *thread)
{
    switch (thread->exit) {
    case LEFT_BY_LOOKUP:
    case LEFT_BY_CALL_LOOKUP:
        return HOME;
    case LEFT_AT_GUARD:
        return thread->faulted_block->placement;
    case LEFT_AT_INNER_GUARD:
    case LEFT_BY_FAULT:
        return thread->faulted_block->recoveries[thread->faulted_instruction].placement;
    default:
        return ((const struct exit *)space_with_number(thread->exit))->placement;
    }
}

/* Returns the progress register's last value. */
static uint64_t visit(struct thread *thread, const struct block *block, uint64_t progress)
{
    uint64_t *host = thread->host_registers;
    void *second = variant_logs_accesses(block->variant) ? (void *)&thread->word : &thread->returns;
    struct placement placement = block->placement;
    memcpy(host, thread->registers, sizeof thread->registers);
    host[placement.progress] = progress;
    if (placement.second != NO_REG)
        memcpy(&host[placement.second], second, sizeof *host);
    thread->host_target = block->entry;
    thread->exit = 0;
    if (!cache_enter())
        return progress;

    x87_name_own_instruction(thread->vectors);
    placement = placement_on_leaving(thread);
    progress = host[placement.progress];
    host[placement.progress] = thread->registers[placement.progress];
    if (placement.second != NO_REG) {
        memcpy(second, &host[placement.second], sizeof *host);
        host[placement.second] = thread->registers[placement.second];
    }
    memcpy(thread->registers, host, sizeof thread->registers);
    return progress;
}

/* The block whose last instruction faults natively, though its translation did not: a branch to a
 * non-canonical address, or an input that the processor refuses. NULL if there is none. */
static const struct block *refused_block(const struct thread *thread)
{
    bool is_canonical = (int64_t)(thread->pc << 16) >> 16 == (int64_t)thread->pc;
    if (thread->exit == LEFT_BY_LOOKUP || thread->exit == LEFT_BY_CALL_LOOKUP)
        return is_canonical ? NULL : space_with_number(thread->source);
    const struct exit *exit = thread->exit > LEFT_BY_FAULT ? space_with_number(thread->exit) : NULL;
    return exit && exit->kind == EXIT_EMULATE && processor_input_is_refused(thread, exit->from)
               ? exit->from
               : NULL;
}

/* Takes such an instruction back, and returns its block. */
static const struct block *undo_refused(struct thread *thread)
{
    const struct block *block = refused_block(thread);
    if (!block)
        return NULL;
    thread->word -= block->last_word_bytes;
    thread->registers[RSP] -= (uint64_t)(int64_t)block->last_stack_change;
    thread->pc = block_last_pc(block);
    thread->exit = 0;
    signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0, TRAP_PROTECTION);
    return block;
}

static uint64_t execute_counting(struct thread *thread, const struct block *block,
                                 uint64_t allowance)
{
    uint64_t to_poll = allowance > POLL_DISTANCE ? allowance - POLL_DISTANCE : 0;
    if (to_poll > COUNT_MODULUS / 2)
        to_poll = COUNT_MODULUS / 2;
    struct brief_entry *noted = next_brief_entry;
    uint64_t count = (visit(thread, block, -to_poll) + to_poll) % COUNT_MODULUS;
    for (struct brief_entry *entry = noted; entry < next_brief_entry; entry++)
        entry->progress = (entry->progress + to_poll) % COUNT_MODULUS;
    return count - (undo_refused(thread) != NULL);
}

/* Chooses where the path entries go. To stop within a number of instructions, they go so near the
 * end of the private buffer that even the longest blocks fill it in time. */
static uint32_t *choose_paths(struct thread *thread, const struct block *block, uint64_t allowance)
{
    const struct thread_log *log = &thread->log;
    size_t runs = block->variant & VARIANT_ONE_STEP ? 1 : allowance / BLOCK_MAX_INSTRUCTIONS;
    size_t entries = runs + 1;
    if ((size_t)(log->buffers.paths_end - log->path) <= entries) {
        thread->paths_end = log->buffers.paths_end;
        return log->path;
    }
    size_t room = (size_t)(thread->private_paths_end - thread->private_paths);
    thread->paths_end = thread->private_paths_end;
    return thread->paths_end - (entries < room ? entries : room);
}

/* Returns the end of the entries that stand for instructions that ran. */
static uint32_t *settle_paths(struct thread *thread, const uint32_t *start, uint32_t *last)
{
    if (thread->moved_from) {
        *thread->moved_from = thread->paths_end[-1];
        last = thread->moved_from;
        thread->moved_from = NULL;
    }
    const struct block *refused = undo_refused(thread);
    if (refused)
        *last = refused->recoveries[refused->count - 1].run_before;
    uint32_t *end = last + 1;
    while (end > start && (end[-1] & PATH_IS_ID || !(end[-1] & 127)))
        end--;
    return end;
}

/* Each has noted the place of its own run's entry. */
static void count_up_to_brief_entries(struct brief_entry *entry, const uint32_t *path,
                                      const uint32_t *moved_from)
{
    uint64_t count = 0;
    for (; entry < next_brief_entry; entry++) {
        const uint32_t *own = (const uint32_t *)entry->progress;
        own = moved_from && own > moved_from ? moved_from : own;
        entry->progress = count += raw_count_instructions(path, (size_t)(own - path));
        path = own;
    }
}

static uint64_t execute_recording(struct thread *thread, const struct block *block,
                                  uint64_t allowance)
{
    struct thread_log *log = &thread->log;
    uint32_t *start = choose_paths(thread, block, allowance);
    *start = raw_block_id(block->id);
    thread->word = log->word;
    struct brief_entry *noted = next_brief_entry;
    uint32_t *last = (uint32_t *)visit(thread, block, (uint64_t)start);
    count_up_to_brief_entries(noted, start, thread->moved_from);
    size_t count = (size_t)(settle_paths(thread, start, last) - start);
    if (start != log->path)
        memcpy(log->path, start, count * sizeof *start);
    log->path += count;
    log->word = thread->word;
    if (engine.skips_count && allowance == NO_STOP && !(block->variant & VARIANT_ONE_STEP))
        return 0;
    return raw_count_instructions(start, count);
}

uint64_t execute(struct thread *thread, const struct block *block, uint64_t allowance)
{
    check_return_stack(thread, block->variant);
    thread->log.logs_runs = block->variant & VARIANT_RECORDING;
    return (thread->log.logs_runs ? execute_recording : execute_counting)(thread, block, allowance);
}
