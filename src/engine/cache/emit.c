#include "engine/cache/emit.h"

struct emitted_fields emitted_fields;

static void emit_opcode(uint8_t **at, enum opcode opcode, unsigned reg, enum reg index,
                        enum reg base)
{
    unsigned rex =
        (opcode & OP_WIDE ? 8 : 0) | (reg >> 3 & 1) << 2 | (index >> 3 & 1) << 1 | (base >> 3 & 1);
    if (rex)
        EMIT(at, 0x40 | rex);
    if (opcode & 0xff00)
        EMIT(at, 0x0f);
    EMIT(at, opcode & 0xff);
}

void emit_address(uint8_t **at, unsigned reg, struct address address)
{
    int32_t displacement = address.displacement;
    bool has_base = address.base != NO_REG, has_index = address.index != NO_REG;
    unsigned mod = 2;
    if (!has_base || (!displacement && (address.base & 7) != RBP))
        mod = 0;
    else if (displacement == (int8_t)displacement)
        mod = 1;

    unsigned modrm = mod << 6 | (reg & 7) << 3;
    if (has_base && !has_index && (address.base & 7) != RSP)
        EMIT(at, modrm | (address.base & 7));
    else
        EMIT(at, modrm | 4,
             (has_index ? __builtin_ctz(address.scale) << 6 | (address.index & 7) << 3 : 4 << 3) |
                 (has_base ? address.base & 7 : 5));
    if (mod == 1)
        EMIT(at, (uint8_t)displacement);
    else if (mod == 2 || !has_base)
        emit_u32(at, (uint32_t)displacement);
}

void emit_memory(uint8_t **at, enum opcode opcode, unsigned reg, struct address address)
{
    emit_opcode(at, opcode, reg, address.index, address.base);
    emit_address(at, reg, address);
}

void emit_relative(uint8_t **at, enum opcode opcode, unsigned reg, const uint8_t *target)
{
    emit_opcode(at, opcode, reg, NO_REG, NO_REG);
    EMIT(at, (reg & 7) << 3 | 5, 0, 0, 0, 0);
    retarget(*at - 4, target);
}

void emit_registers(uint8_t **at, enum opcode opcode, enum reg to, enum reg from)
{
    emit_opcode(at, opcode, to, NO_REG, from);
    EMIT(at, 0xc0 | (to & 7) << 3 | (from & 7));
}

void emit_field(uint8_t **at, enum opcode opcode, unsigned reg, int32_t field)
{
    EMIT(at, PREFIX_GS);
    emit_memory(at, opcode, reg, at_register(NO_REG, field));
}

void emit_save(uint8_t **at, enum reg reg, int32_t field)
{
    emit_field(at, OP_STORE, reg, field);
}

void emit_restore(uint8_t **at, enum reg reg, int32_t field)
{
    emit_field(at, OP_LOAD, reg, field);
}

void emit_set_field(uint8_t **at, int32_t field, uint32_t value)
{
    emit_field(at, OP_SET_32, 0, field);
    emit_u32(at, value);
}

void emit_set_number(uint8_t **at, int32_t field, uint32_t number)
{
    emit_set_field(at, field, number);
    emit_note(*at - sizeof number, FIELD_NUMBER);
}

void emit_constant(uint8_t **at, enum reg reg, uint64_t value)
{
    bool wide = value > UINT32_MAX;
    emit_opcode(at, (0xb8 | (reg & 7)) | (wide ? OP_WIDE : 0), 0, NO_REG, reg);
    if (wide)
        emit_note(*at, FIELD_ADDRESS);
    emit_bytes(at, &value, wide ? 8 : 4);
}

void emit_advance(uint8_t **at, enum reg reg, int32_t amount)
{
    if (amount)
        emit_memory(at, OP_LEA, reg, at_register(reg, amount));
}

void retarget(uint8_t *displacement, const uint8_t *target)
{
    typedef uint32_t unaligned __attribute__((aligned(1)));
    *(volatile unaligned *)displacement = (uint32_t)(target - (displacement + 4));
    emit_note(displacement, FIELD_DISTANCE);
}

void retarget_jump(uint8_t *displacement, const uint8_t *target, bool has_tail)
{
    typedef uint64_t unaligned __attribute__((aligned(1), may_alias));
    uint8_t *jump = displacement - 1, bytes[sizeof(uint64_t)];
    size_t to_line = CACHE_LINE - (uintptr_t)jump % CACHE_LINE;
    uint8_t *window = to_line < sizeof bytes ? jump + to_line - sizeof bytes : jump;
    uint8_t *at = (uint8_t *)memcpy(bytes, window, sizeof bytes) + (jump - window);
    if (has_tail && target == displacement + 4 + JUMP_SIZE) {
        EMIT(&at, 0x66, 0x66, 0x0f, 0x1f, 0x84);
    } else if (target == displacement + 4) {
        EMIT(&at, 0x0f, 0x1f, 0x44, 0, 0);
    } else {
        EMIT(&at, 0xe9);
        emit_u32(&at, (uint32_t)(target - (displacement + 4)));
    }
    *(volatile unaligned *)window = *(const unaligned *)bytes;
}

uint8_t *emit_branch(uint8_t **at, unsigned condition, const uint8_t *target)
{
    static const uint8_t nops[][4] = {{0x90}, {0x66, 0x90}, {0x0f, 0x1f, 0}, {0x0f, 0x1f, 0x40, 0}};
    size_t fixed = condition == ALWAYS ? 0 : condition == AS_CALL ? 1 : 2;
    size_t to_line = CACHE_LINE - ((uintptr_t)*at + fixed) % CACHE_LINE;
    if (!is_patchable(*at + (fixed ? fixed : 1), condition == ALWAYS)) {
        emit_note(*at, FIELD_PADDING);
        emit_bytes(at, nops[to_line - 1], to_line);
    }
    if (condition >= ALWAYS)
        EMIT(at, condition == ALWAYS ? 0xe9 : 0xe8);
    else
        EMIT(at, 0x0f, 0x80 | condition);
    uint8_t *displacement = *at;
    retarget(displacement, target);
    *at += 4;
    return displacement;
}

void emit_jump(uint8_t **at, const uint8_t *target)
{
    EMIT(at, 0xe9);
    retarget(*at, target);
    *at += 4;
}
