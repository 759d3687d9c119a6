/* copy.c: copy an instruction, giving it a new operand if it addresses by rip or GS. */
#include "engine/translate/translation.h"

#define PREFIX_ADDRESS_SIZE 0x67

static bool is_absolute(const struct operand *operand)
{
    return operand->base == NO_REG && operand->index == NO_REG;
}

/* lea (scratch,base), scratch; lea displacement(scratch,index,scale), scratch */
static void add_address(struct translation *t, enum reg scratch, unsigned scale,
                        const struct operand *operand)
{
    enum opcode lea = operand->is_32_bit ? OP_LEA_32 : OP_LEA;
    emit_memory(&t->at, lea, scratch, (struct address){operand->base, scratch, scale, 0});
    emit_memory(
        &t->at, lea, scratch,
        (struct address){scratch, operand->index, operand->scale, (int32_t)operand->displacement});
}

/* The offset divided by the operand's bits. A shift would change the flags, so it is multiplied
 * up to a shift of 8, stored, and read back from one byte further on. */
static void emit_bit_offset(struct translation *t, enum reg scratch, const struct operand *operand)
{
    enum opcode extend = operand->size == 8   ? OP_LOAD
                         : operand->size == 4 ? OP_LOAD_SIGNED_32
                                              : OP_LOAD_SIGNED_16;
    emit_registers(&t->at, extend, scratch, operand->bit_offset);
    emit_memory(&t->at, OP_LEA, scratch, (struct address){NO_REG, scratch, 4, 0});
    emit_memory(&t->at, OP_LEA, scratch, (struct address){NO_REG, scratch, 8U / operand->size, 0});
    emit_save(&t->at, scratch, FIELD(temporary));
    emit_field(&t->at, OP_LOAD_SIGNED_32, scratch, FIELD(temporary) + 1);
}

static void emit_offset_in_segment(struct translation *t, enum reg scratch,
                                   const struct operand *operand)
{
    if (operand->shape == SHAPE_TABLE) {
        emit_registers(&t->at, OP_LOAD_8, scratch, RAX);
        add_address(
            t, scratch, 1,
            &(struct operand){.base = RBX, .index = NO_REG, .is_32_bit = operand->is_32_bit});
    } else if (operand->shape == SHAPE_BIT_OFFSET && fits_32(operand->displacement)) {
        emit_bit_offset(t, scratch, operand);
        add_address(t, scratch, operand->size, operand);
    } else if (operand->shape == SHAPE_BIT_OFFSET) {
        /* A far address needs a second register, and the offset's own is free for a moment. */
        enum reg other = operand->bit_offset;
        emit_bit_offset(t, scratch, operand);
        emit_save(&t->at, other, FIELD(temporary));
        emit_constant(&t->at, other, (uint64_t)operand->displacement);
        emit_memory(&t->at, OP_LEA, scratch, (struct address){other, scratch, operand->size, 0});
        emit_restore(&t->at, other, FIELD(temporary));
    } else if (is_absolute(operand)) {
        emit_constant(&t->at, scratch, (uint64_t)operand->displacement);
    } else {
        emit_memory(&t->at, operand->is_32_bit ? OP_LEA_32 : OP_LEA, scratch,
                    (struct address){operand->base, operand->index, operand->scale,
                                     (int32_t)operand->displacement});
    }
}

/* mov other, %gs:temporary; mov %gs:base, other; lea (scratch,other), scratch;
 * mov %gs:temporary, other */
void copy_add_base(struct translation *t, enum reg scratch, int32_t base)
{
    enum reg other = scratch == RAX ? RCX : RAX;
    emit_save(&t->at, other, FIELD(temporary));
    emit_restore(&t->at, other, base);
    emit_memory(&t->at, OP_LEA, scratch, (struct address){scratch, other, 1, 0});
    emit_restore(&t->at, other, FIELD(temporary));
}

enum reg copy_address_to_scratch(struct translation *t, const struct operand *operand)
{
    enum reg scratch = scratch_borrow(t);
    emit_offset_in_segment(t, scratch, operand);
    if (operand->segment == SEGMENT_GS)
        copy_add_base(t, scratch, FIELD(gs_base));
    return scratch;
}

/* Whether it was relative to rip, and can still be. */
static bool is_within_reach(const struct translation *t, const struct operand *operand)
{
    int64_t distance = operand->displacement - (int64_t)t->at;
    return t->instruction->needs_new_address && is_absolute(operand) &&
           operand->shape == SHAPE_PLAIN && operand->segment == SEGMENT_NONE && fits_32(distance) &&
           fits_32(distance - ZYDIS_MAX_INSTRUCTION_LENGTH);
}

void copy_load(struct translation *t, enum opcode opcode, enum reg to,
               const struct operand *operand)
{
    struct address address = {operand->base, operand->index, operand->scale,
                              (int32_t)operand->displacement};
    if (is_within_reach(t, operand)) {
        emit_relative(&t->at, opcode, to, (const uint8_t *)operand->displacement);
        return;
    }
    if (is_absolute(operand) && !fits_32(operand->displacement) && operand->shape == SHAPE_PLAIN &&
        operand->segment != SEGMENT_GS) {
        emit_constant(&t->at, to, (uint64_t)operand->displacement);
        address = at_register(to, 0);
    } else if (operand->shape != SHAPE_PLAIN || operand->is_32_bit ||
               operand->segment == SEGMENT_GS) {
        address = at_register(copy_address_to_scratch(t, operand), 0);
    }
    if (operand->segment == SEGMENT_FS)
        EMIT(&t->at, PREFIX_FS);
    emit_memory(&t->at, opcode, to, address);
}

/* Everything before the ModRM byte, for an operand with no segment or extended register. */
static void copy_opcode(struct translation *t, size_t end)
{
    const ZydisDecodedInstruction *decoded = &t->instruction->decoded;
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    memcpy(bytes, t->instruction->bytes, decoded->length);
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        bytes[raw->evex.offset + 1] |= 0x60;
    else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
        bytes[raw->xop.offset + 1] |= 0x60;
    else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && raw->vex.size == 3)
        bytes[raw->vex.offset + 1] |= 0x60;
    else if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_VEX &&
             decoded->attributes & ZYDIS_ATTRIB_HAS_REX)
        bytes[raw->rex.offset] &= ~3;
    for (size_t i = 0; i < end; i++)
        if (i >= raw->prefix_count || (bytes[i] != PREFIX_GS && bytes[i] != PREFIX_ADDRESS_SIZE))
            EMIT(&t->at, bytes[i]);
}

static void copy_with_address(struct translation *t, struct address address)
{
    const ZydisDecodedInstruction *decoded = &t->instruction->decoded;
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    if (!(decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM)) {
        /* mov between the accumulator and an absolute address becomes its ModRM twin. */
        copy_opcode(t, raw->disp.offset - 1U);
        EMIT(&t->at, 0x88 | ((decoded->opcode & 3) ^ 2));
        emit_address(&t->at, RAX, address);
        return;
    }
    size_t rest = raw->modrm.offset + 1U + (decoded->attributes & ZYDIS_ATTRIB_HAS_SIB ? 1 : 0) +
                  raw->disp.size / 8;
    copy_opcode(t, raw->modrm.offset);
    emit_address(&t->at, raw->modrm.reg, address);
    emit_bytes(&t->at, t->instruction->bytes + rest, decoded->length - rest);
}

static bool can_take_new_address(const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *argument = &instruction->arguments[i];
        if (argument->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            argument->mem.segment == ZYDIS_REGISTER_GS &&
            (argument->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ||
             argument->mem.type == ZYDIS_MEMOP_TYPE_VSIB))
            return false;
    }
    return true;
}

/* mov %gs:base, scratch; wrfsbase scratch */
static void set_fs_base(struct translation *t, int32_t base)
{
    enum reg scratch = scratch_borrow(t);
    emit_restore(&t->at, scratch, base);
    EMIT(&t->at, 0xf3);
    emit_registers(&t->at, 0x0fae | OP_WIDE, 2, scratch);
}

/* FS stands in for the program's GS for one instruction. After a fault the dispatcher resets it. */
static void copy_through_fs(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    set_fs_base(t, FIELD(gs_base));
    for (unsigned i = 0; i < instruction->decoded.length; i++) {
        bool is_gs =
            i < instruction->decoded.raw.prefix_count && instruction->bytes[i] == PREFIX_GS;
        EMIT(&t->at, is_gs ? PREFIX_FS : instruction->bytes[i]);
    }
    t->recovery->own_end = t->at - t->block->entry;
    set_fs_base(t, FIELD(fs_base));
}

void copy_instruction(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const struct operand *address = &instruction->address;
    if (!instruction->needs_new_address) {
        emit_bytes(&t->at, instruction->bytes, instruction->does_nothing ? 0 : decoded->length);
        return;
    }
    if (!can_take_new_address(instruction)) {
        copy_through_fs(t);
        return;
    }

    bool is_relative = address->segment != SEGMENT_GS;
    int64_t distance = address->displacement - (int64_t)(t->at + decoded->length);
    if (is_relative && decoded->address_width == 64 && fits_32(distance)) {
        emit_bytes(&t->at, instruction->bytes, decoded->length);
        uint8_t *field = t->at - decoded->length + decoded->raw.disp.offset;
        emit_note(memcpy(field, &distance, sizeof(int32_t)), FIELD_DISTANCE);
    } else if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && decoded->operand_width == 64) {
        emit_constant(&t->at, argument_register(&instruction->arguments[0]),
                      (uint64_t)address->displacement);
    } else if (is_relative && fits_32(address->displacement) &&
               decoded->length < ZYDIS_MAX_INSTRUCTION_LENGTH) {
        copy_with_address(t, at_register(NO_REG, (int32_t)address->displacement));
    } else {
        copy_with_address(t, at_register(copy_address_to_scratch(t, address), 0));
    }
}
