#include "engine/cache/entries.h"

#include "engine/base/cpu.h"
#include "engine/cache/emit.h"
#include "engine/cache/routines.h"
#include "engine/cache/space.h"

/* jrcxz or loop, to code just before. */
static void emit_short_back(uint8_t **at, uint8_t opcode, const uint8_t *target)
{
    EMIT(at, opcode, (uint8_t)(target - (*at + 2)));
}

/* Makes rcx `result` if r9 is `pc`, and something else if not:
 *     lea result - pc(%r9), %rcx, or for a high address mov $result - pc, %rcx; lea (%rcx,%r9),
 * %rcx */
static void emit_difference(uint8_t **at, uint64_t pc, int32_t result)
{
    int64_t addend = result - (int64_t)pc;
    if (fits_32(addend)) {
        emit_memory(at, OP_LEA, RCX, at_register(R9, (int32_t)addend));
    } else {
        emit_constant(at, RCX, (uint64_t)addend);
        emit_memory(at, OP_LEA, RCX, (struct address){RCX, R9, 1, 0});
    }
}

/* The same for rcx itself, with no second register. A high address goes half by half: the low one
 * becomes all zeros or all ones, whichever will extend the sign of the other.
 *     lea -low(%rcx), %rcx; bswap %rcx; lea result - high(%rcx), %rcx */
static void emit_reduction(uint8_t **at, uint64_t pc, int32_t result)
{
    int64_t rest = (int64_t)pc;
    if (pc > INT32_MAX) {
        int32_t low = (int32_t)(0U - (uint32_t)pc);
        if ((pc + (uint64_t)(int64_t)low) >> 32 & 0x80)
            low = (int32_t)((uint32_t)low - 1);
        emit_advance(at, RCX, low);
        EMIT(at, 0x48, 0x0f, 0xc9);
        rest = (int64_t)__builtin_bswap64(pc + (uint64_t)(int64_t)low);
    }
    for (int64_t left = result - rest, step; left; left -= step) {
        step = fits_32(left) ? left : left < 0 ? INT32_MIN : INT32_MAX;
        emit_advance(at, RCX, (int32_t)step);
    }
}

/* A branch that is not taken costs less, so where `loop` is quick:
 *     1: jmp next candidate; entry: make rcx 1; loop 1b
 * Elsewhere:
 *     entry: make rcx 0; jrcxz 1f; jmp next candidate; 1: */
static void emit_comparison(uint8_t **at, struct entry *entry, const uint8_t *miss)
{
    if (cpu.has_quick_loop)
        entry->miss = emit_branch(at, ALWAYS, miss);
    entry->code = *at;
    emit_difference(at, entry->block->pc, cpu.has_quick_loop);
    if (cpu.has_quick_loop) {
        emit_short_back(at, OPCODE_LOOP, entry->miss - 1);
        return;
    }
    EMIT(at, OPCODE_JRCXZ, 0);
    uint8_t *if_equal = *at;
    entry->miss = emit_branch(at, ALWAYS, miss);
    emit_short_target(at, if_equal);
}

/* The same comparison, but code runs into it and its miss never changes. Where `loop` is quick:
 *     xchg %rsp, %r11; make rcx 1; loop 1f; mov spill(%r11), %rcx; jmp next; 1: jmp elsewhere
 * The last jump is then the exit's tail. Otherwise:
 *     xchg %rsp, %r11; make rcx 0; jrcxz 1f; jmp elsewhere; 1: mov spill(%r11), %rcx; jmp next */
void entries_emit_landing(uint8_t **at, struct exit *next)
{
    const uint8_t *elsewhere = routines.return_elsewhere[next->from->variant];
    emit_swap_stacks(at);
    emit_reduction(at, next->target, cpu.has_quick_loop);
    EMIT(at, cpu.has_quick_loop ? OPCODE_LOOP : OPCODE_JRCXZ, JUMP_SIZE);
    uint8_t *after_test = *at;
    if (!cpu.has_quick_loop)
        emit_jump(at, elsewhere);
    emit_memory(at, OP_LOAD, RCX, at_register(R11, SPILL_AT_LANDING));
    next->is_jump = true;
    next->has_tail = cpu.has_quick_loop;
    next->displacement = emit_branch(at, ALWAYS, next->stub);
    if (next->has_tail) {
        emit_short_target(at, after_test);
        emit_jump(at, elsewhere);
    }
}

/* stop: jmp lookup_miss; compare; test the count; jrcxz stop; end the lookup */
static void emit_lookup(uint8_t **at, struct entry *entry, bool polls)
{
    const uint8_t *miss = routines.lookup_miss[(entry->approach & APPROACH_CALL) != 0];
    const uint8_t *stop = *at;
    if (polls)
        emit_jump(at, miss);
    emit_comparison(at, entry, miss);
    if (polls) {
        routines_emit_count_test(at, R10);
        emit_short_back(at, OPCODE_JRCXZ, stop);
    }
    routines_emit_lookup_end(at);
}

/* stop: mov %gs:saved_rcx, %rcx; jmp stub
 * entry: mov %rcx, %gs:saved_rcx; test the count; jrcxz stop; mov %gs:saved_rcx, %rcx */
static void emit_poll(uint8_t **at, struct entry *entry)
{
    struct block *block = entry->block;
    struct exit *exit = space_allocate(sizeof *exit);
    *exit = (struct exit){.target = block->pc,
                          .from = block,
                          .placement = block->placement,
                          .kind = EXIT_POLL,
                          .approach = entry->approach};
    routines_add_stub(exit);
    const uint8_t *stop = *at;
    emit_restore(at, RCX, FIELD(saved_rcx));
    emit_jump(at, exit->stub);
    entry->code = *at;
    emit_save(at, RCX, FIELD(saved_rcx));
    routines_emit_count_test(at, block->placement.progress);
    emit_short_back(at, OPCODE_JRCXZ, stop);
    emit_restore(at, RCX, FIELD(saved_rcx));
}

/* lea 4(path), path; movl $id, (path) */
static void emit_announcement(uint8_t **at, const struct block *block)
{
    emit_advance(at, block->placement.progress, sizeof(uint32_t));
    emit_memory(at, OP_SET_32, 0, at_register(block->placement.progress, 0));
    emit_u32(at, raw_block_id(block->id));
}

struct entry *entries_emit(uint8_t **at, struct block *block, unsigned approach)
{
    bool records = block->variant & VARIANT_RECORDING;
    struct entry *entry = space_allocate(sizeof *entry);
    *entry =
        (struct entry){.block = block, .next = block->entries, .code = *at, .approach = approach};
    block->entries = entry;
    if (approach & APPROACH_LOOKUP)
        emit_lookup(at, entry, !records && block->leeway < LEEWAY_TO_POLL);
    else if (approach & APPROACH_CHECK && !records)
        emit_poll(at, entry);
    if (approach & APPROACH_CALL)
        emit_swap_stacks(at);
    if (records && approach & (APPROACH_LOOKUP | APPROACH_CHECK))
        emit_announcement(at, block);
    return entry;
}

struct entry *entries_find(struct block *block, unsigned approach)
{
    struct entry *entry = block->entries;
    while (entry && entry->approach != approach)
        entry = entry->next;
    if (!entry) {
        space_add_fragment(space.hot.next, block, block->placement.progress);
        entry = entries_emit(&space.hot.next, block, approach);
        emit_jump(&space.hot.next, block->entry);
    }
    return entry;
}
