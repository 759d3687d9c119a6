/* watch.c: in a replay, make an instruction fault if it may touch a watched range, as it would on a
 * closed page. It is for ranges whose pages the program touches too often to keep them closed. */
#include "engine/translate/translation.h"

/* bswap reg */
static void emit_reverse_bytes(uint8_t **at, enum reg reg)
{
    EMIT(at, 0x48 | reg >> 3, 0x0f, 0xc8 | (reg & 7));
}

/* Faults if the scratch register is negative, since the address is then not one of the process's.
 * bswap scratch; movzwl scratch, scratch; bswap scratch; movzbl %gs:(scratch), scratch */
static void fault_if_negative(struct translation *t, enum reg scratch)
{
    emit_reverse_bytes(&t->at, scratch);
    emit_registers(&t->at, OP_LOAD_16, scratch, scratch);
    emit_reverse_bytes(&t->at, scratch);
    EMIT(&t->at, PREFIX_GS);
    emit_memory(&t->at, OP_LOAD_8, scratch, at_register(scratch, 0));
}

/* mov $-1, scratch; fault_if_negative */
static void fault_always(struct translation *t)
{
    enum reg scratch = scratch_borrow(t);
    emit_constant(&t->at, scratch, UINT64_MAX);
    fault_if_negative(t, scratch);
}

/* Only the low 32 bits of the address count, so it may fault for nothing.
 * lea operand, scratch; leal -first(scratch), scratch; lea -width(scratch), scratch;
 * fault_if_negative */
static void check(struct translation *t, const struct operand *operand,
                  const struct checked_range *range)
{
    uint64_t first = range->start - (operand_whole_size(operand) - 1), width = range->end - first;
    if (operand->shape == SHAPE_PLAIN && operand->segment == SEGMENT_NONE &&
        operand->base == NO_REG && operand->index == NO_REG &&
        (uint64_t)operand->displacement - first >= width)
        return;
    enum reg scratch = copy_address_to_scratch(t, operand);
    if (operand->segment == SEGMENT_FS)
        copy_add_base(t, scratch, FIELD(fs_base));
    emit_memory(&t->at, OP_LEA_32, scratch, at_register(scratch, (int32_t)-first));
    emit_advance(&t->at, scratch, -(int32_t)width);
    fault_if_negative(t, scratch);
}

void watch_check(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    if (t->block->variant & VARIANT_UNWATCHED || !engine.checked_count)
        return;
    if (instruction->is_undescribed && instruction->accesses_memory)
        fault_always(t);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];
        for (const struct checked_range *range = engine.checked;
             range < engine.checked + engine.checked_count; range++) {
            if (operand->kind == FF_LOAD && !range->has_loads)
                continue;
            if (operand->shape == SHAPE_REPEAT || operand->shape >= SHAPE_GATHER)
                fault_always(t);
            else
                check(t, operand, range);
        }
    }
    scratch_return(t);
}
