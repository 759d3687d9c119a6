/* emit.h: write x86-64 instructions at a cursor. None of them changes the flags. */
#pragma once

#include "engine/base/thread.h"

#include <stddef.h>
#include <string.h>

#define FIELD(name) ((int32_t)offsetof(struct thread, name))
#define PREFIX_FS 0x64
#define PREFIX_GS 0x65
#define JUMP_SIZE 5
#define OPCODE_LOOP 0xe2
#define OPCODE_JRCXZ 0xe3

static inline void emit_bytes(uint8_t **at, const void *bytes, size_t size)
{
    *at = mempcpy(*at, bytes, size);
}

#define EMIT(at, ...)                                                                              \
    emit_bytes(at, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void emit_u32(uint8_t **at, uint32_t value)
{
    emit_bytes(at, &value, sizeof value);
}

static inline void emit_u64(uint8_t **at, uint64_t value)
{
    emit_bytes(at, &value, sizeof value);
}

static inline bool fits_32(int64_t value)
{
    return value == (int32_t)value;
}

/* displacement(base, index, scale); either register may be NO_REG. */
struct address {
    enum reg base, index;
    unsigned scale;
    int32_t displacement;
};

static inline struct address at_register(enum reg base, int32_t displacement)
{
    return (struct address){base, NO_REG, 1, displacement};
}

/* Above 0xff: a 0x0f escape first. OP_WIDE asks for 64-bit operands. */
enum opcode {
    OP_WIDE = 1 << 16,
    OP_STORE = 0x89 | OP_WIDE,
    OP_LOAD = 0x8b | OP_WIDE,
    OP_LOAD_32 = 0x8b,
    OP_LOAD_16 = 0x0fb7,
    OP_LOAD_8 = 0x0fb6,
    OP_LOAD_SIGNED_32 = 0x63 | OP_WIDE,
    OP_LOAD_SIGNED_16 = 0x0fbf | OP_WIDE,
    OP_LEA = 0x8d | OP_WIDE,
    OP_LEA_32 = 0x8d,
    OP_SET_8 = 0xc6,
    OP_SET_32 = 0xc7,
};

/* OPCODE address, reg (or the other way round, as the opcode has it) */
void emit_memory(uint8_t **at, enum opcode opcode, unsigned reg, struct address address);
/* OPCODE target(%rip), reg */
void emit_relative(uint8_t **at, enum opcode opcode, unsigned reg, const uint8_t *target);
/* OPCODE from, to */
void emit_registers(uint8_t **at, enum opcode opcode, enum reg to, enum reg from);
/* The ModRM byte and what follows it. */
void emit_address(uint8_t **at, unsigned reg, struct address address);

/* OPCODE %gs:field, reg */
void emit_field(uint8_t **at, enum opcode opcode, unsigned reg, int32_t field);
/* mov reg, %gs:field */
void emit_save(uint8_t **at, enum reg reg, int32_t field);
/* mov %gs:field, reg */
void emit_restore(uint8_t **at, enum reg reg, int32_t field);
/* movl $value, %gs:field */
void emit_set_field(uint8_t **at, int32_t field, uint32_t value);

/* mov $value, reg */
void emit_constant(uint8_t **at, enum reg reg, uint64_t value);
/* lea amount(reg), reg */
void emit_advance(uint8_t **at, enum reg reg, int32_t amount);

/* xchg %rsp, %r11: between the program's stack and the return stack */
static inline void emit_swap_stacks(uint8_t **at)
{
    EMIT(at, 0x4c, 0x87, 0xdc);
}

/* Closes a short branch that ends at `after`, so that it leads to the cursor. */
static inline void emit_short_target(uint8_t **at, uint8_t *after)
{
    after[-1] = (uint8_t)(*at - after);
}

enum { ALWAYS = 16, AS_CALL }; /* in place of a condition code */

/* jmp, call or jCC target. Returns its displacement, placed so that it can change while it runs. */
uint8_t *emit_branch(uint8_t **at, unsigned condition, const uint8_t *target);
void emit_jump(uint8_t **at, const uint8_t *target);
void retarget(uint8_t *displacement, const uint8_t *target);
/* For a jmp from emit_branch, which is a nop for as long as its target comes next. A *tail* is a
 * second jmp right behind it, for other code's use. The nop then takes that in as its operand. */
void retarget_jump(uint8_t *displacement, const uint8_t *target, bool has_tail);

#define CACHE_LINE 64

/* A store is atomic only within a cache line. A jmp's opcode changes too. */
static inline bool is_patchable(const uint8_t *displacement, bool is_jump)
{
    return (uintptr_t)(displacement - is_jump) % CACHE_LINE + is_jump + 4 <= CACHE_LINE;
}

/* Whatever in emitted code depends on where something lies is noted, for portable.h. */
enum field_form {
    FIELD_ADDRESS,  /* 64 bits; any constant that may be one */
    FIELD_DISTANCE, /* 32 bits, from the field's end */
    FIELD_NUMBER,   /* of space_number() */
    FIELD_PADDING,
};

extern struct emitted_fields {
    size_t count; /* can be more than the list holds */
    struct emitted_field {
        const uint8_t *at;
        enum field_form form;
    } list[128];
} emitted_fields;

static inline void emit_note(const uint8_t *field, enum field_form form)
{
    size_t index = emitted_fields.count++;
    if (index < sizeof emitted_fields.list / sizeof *emitted_fields.list)
        emitted_fields.list[index] = (struct emitted_field){field, form};
}

/* movl $number, %gs:field */
void emit_set_number(uint8_t **at, int32_t field, uint32_t number);
