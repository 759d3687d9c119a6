/* entry.c: what runs before a block's first instruction.
 *
 * The entry touches the furthest byte that the block may log to. So a full buffer always faults
 * here, with the program's state whole and nothing of the block logged. */
#include "engine/cache/space.h"
#include "engine/translate/translation.h"

#define NOT_EQUAL 5

/* add $0x7f, %al; sahf; mov %gs:saved_rax, %rax; mov %gs:saved_rcx, %rcx */
static void restore_after_check(uint8_t **at)
{
    EMIT(at, 0x04, 0x7f, 0x9e);
    emit_restore(at, RAX, FIELD(saved_rax));
    emit_restore(at, RCX, FIELD(saved_rcx));
}

/* jne stale */
static void leave_if_unequal(uint8_t **at, const struct block *block)
{
    EMIT(at, 0x0f, 0x80 | NOT_EQUAL, 0, 0, 0, 0);
    retarget(*at - 4, block->stale_stub);
}

/* cmpl or cmpb $bytes, offset(%rcx); jne stale */
static void compare(uint8_t **at, const struct block *block, const uint8_t *bytes, int32_t offset,
                    unsigned size)
{
    emit_memory(at, size == 4 ? 0x81 : 0x80, 7, at_register(RCX, offset));
    emit_bytes(at, bytes + offset, size);
    leave_if_unequal(at, block);
}

/* mov $pc, %rcx; compare ... */
static void check_bytes(uint8_t **at, const struct block *block, const uint8_t *bytes)
{
    emit_constant(at, RCX, block->pc);
    int32_t size = block->size, step = size >= 4 ? 4 : 1;
    for (int32_t offset = 0; offset < size; offset += step)
        compare(at, block, bytes, offset + step <= size ? offset : size - step, (unsigned)step);
}

/* mov %rax, %gs:saved_rax; mov %rcx, %gs:saved_rcx; lahf; seto %al; check_bytes; restore */
static void check(uint8_t **at, const struct block *block, const uint8_t *bytes)
{
    emit_save(at, RAX, FIELD(saved_rax));
    emit_save(at, RCX, FIELD(saved_rcx));
    EMIT(at, 0x9f, 0x0f, 0x90, 0xc0);
    check_bytes(at, block, bytes);
    restore_after_check(at);
}

/* movb $0, furthest(word); lea 4(path), path; movl $first_run, (path) */
static void start_run(struct translation *t, bool logs_words)
{
    if (logs_words) {
        emit_memory(&t->at, OP_SET_8, 0, at_register(t->placement.second, INT32_MAX));
        t->furthest_word = t->at - sizeof(int32_t);
        EMIT(&t->at, 0);
    }
    emit_advance(&t->at, t->placement.progress, sizeof(uint32_t));
    emit_memory(&t->at, OP_SET_32, 0, at_register(t->placement.progress, 0));
    t->first_run = t->at;
    emit_u32(&t->at, 0);
}

static void add_stale_stub(struct translation *t)
{
    struct exit *exit = control_new_exit(t, EXIT_STALE, t->block->pc, 0, 0);
    t->block->stale_stub = space.cold.next;
    restore_after_check(&space.cold.next);
    emit_jump(&space.cold.next, exit->stub);
}

void entry_emit(struct translation *t, const struct entry_plan *plan)
{
    struct block *block = t->block;
    t->furthest_word = NULL;
    block->entry = t->at;
    if (plan->checked_bytes) {
        add_stale_stub(t);
        check(&t->at, block, plan->checked_bytes);
    }
    block->check_size = t->at - block->entry;
    if (t->logs_stack)
        start_run(t, plan->may_log_words);
}

void entry_finish(struct translation *t)
{
    struct block *block = t->block;
    uint32_t furthest = t->words * raw_word_size(engine.level), id = raw_block_id(block->id);
    if (t->furthest_word)
        memcpy(t->furthest_word, &furthest, sizeof furthest);
    else if (t->words && t->logs_accesses)
        engine_fail("the block at %#lx logs words that it did not plan for", block->pc);
    if (t->logs_stack && block->entries && block->entries->approach != APPROACH_CALL)
        memcpy(block->entry - sizeof id, &id, sizeof id);
}
