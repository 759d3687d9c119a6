/* dataflow.h: what an instruction does with its operands, byte by byte.
 *
 * Every byte that an instruction can read or write has a number, its place. dataflow_source() says
 * where the byte in a place came from, and lanes.h says the same of whole pointers.
 *
 * An answer may name an input that makes no difference, but never leaves out one that does. For
 * moves, shuffles, extensions and zeroing idioms it is exact. Any thread may call all of this. */
#pragma once

#include <Zydis/Zydis.h>
#include <footfall/footfall.h>

/* ---- Places ---- */

typedef uint16_t dataflow_place;

enum {
    PLACE_GENERAL = 0,                        /* 16 of 8 bytes, in the order of ff_registers */
    PLACE_VECTOR = PLACE_GENERAL + 16 * 8,    /* 32 of 64 bytes */
    PLACE_MASK = PLACE_VECTOR + 32 * 64,      /* 8 of 8 bytes */
    PLACE_SEGMENT_BASE = PLACE_MASK + 8 * 8,  /* of fs, then of gs */
    PLACE_X87 = PLACE_SEGMENT_BASE + 2 * 8,   /* st0 to st7, of 10 bytes; mm0 to mm7 begin them */
    PLACE_X87_CONTROL = PLACE_X87 + 8 * 10,   /* 2 bytes */
    PLACE_X87_STATUS = PLACE_X87_CONTROL + 2, /* 2 bytes */
    PLACE_MXCSR = PLACE_X87_STATUS + 2,       /* 4 bytes */
    PLACE_FLAGS = PLACE_MXCSR + 4,            /* a byte, 0 or 1, for each low bit of eflags */
    PLACE_REGISTERS_END = PLACE_FLAGS + 12,

    /* The bytes of an instruction's first memory operand, and of its second. */
    PLACE_MEMORY = 0x4000,
    PLACE_MEMORY_SIZE = 0x4000,
    PLACE_NONE = 0xffff,
};

struct dataflow_span {
    dataflow_place place;
    uint16_t size;
};

static inline bool dataflow_is_memory(dataflow_place place)
{
    return place >= PLACE_MEMORY && place != PLACE_NONE;
}

/* Which memory operand a place is in. */
static inline unsigned dataflow_memory_index(dataflow_place place)
{
    return (place - PLACE_MEMORY) / PLACE_MEMORY_SIZE;
}

/* The bytes of a register, such as ah or ymm3. The size is 0 if it has no place, as rip. */
struct dataflow_span dataflow_register(ZydisRegister reg);

enum { DATAFLOW_NAME_SIZE = 8 };

/* The name in GDB of the shortest of rax, xmm0, ymm0, zmm0 and their like that holds all of `span`.
 * Returns where the span begins in it: a byte, or for "eflags" a bit. */
unsigned dataflow_register_name(struct dataflow_span span, char name[DATAFLOW_NAME_SIZE]);

/* ---- Instructions ---- */

/* A memory operand, named or implied. Those of lea, nop and prefetches are none. */
struct dataflow_memory {
    int64_t displacement;       /* for one relative to rip, the whole address */
    dataflow_place base, index; /* or PLACE_NONE. A gather's or scatter's index is a vector. */
    dataflow_place segment;     /* or PLACE_NONE */
    uint16_t size;              /* of one round of a rep; of all lanes of a gather, end to end */
    uint8_t scale, index_size;  /* the index is narrower than 8 bytes in xlat and some gathers */
    uint8_t lane_size;          /* of a gather or scatter, else 0 */
    bool is_32_bit;
    bool is_loaded, is_stored;
    bool is_implied; /* as the stack is by push, pop, call and ret */
};

/* A register or memory operand, as the rules see it. */
struct dataflow_operand {
    dataflow_place place;
    uint16_t size, element_size;
    uint16_t reach; /* the size with the upper bytes that a write clears */
    bool is_read, is_written;
};

enum { DATAFLOW_MAX_OPERANDS = 16, DATAFLOW_MAX_OUTPUTS = 24 };

struct dataflow_instruction {
    uint64_t address;
    ZydisDecodedInstruction decoded;

    /* In the order of the trace's accesses, where each operand makes one. But a rep makes them
     * again in each round, and a gather or a masked move makes one for each active lane. */
    struct dataflow_memory memory[2];
    unsigned memory_count;
    bool is_repeated;

    /* Every place that it may write. */
    struct dataflow_span outputs[DATAFLOW_MAX_OUTPUTS];
    unsigned output_count;

    /* The rest is for the rules. */
    const struct dataflow_rule *rule;
    struct dataflow_operand operands[DATAFLOW_MAX_OPERANDS]; /* the named ones first */
    unsigned operand_count, named_count, element_size;
    struct dataflow_memory computed_address; /* of lea */
    dataflow_place mask;                     /* of AVX-512, or PLACE_NONE */
    bool mask_zeroes, has_literal;
    uint16_t tested_flags, written_flags, computed_flags; /* bits of eflags */
    uint64_t literal;
};

/* False if the bytes are no instruction. What follows from the address, such as the constant of a
 * lea from rip, is for `code->address`. */
bool dataflow_decode(const ff_instruction *code, struct dataflow_instruction *instruction);

/* Whether it may write any of these bytes. If so, dataflow_source() says whether it did. */
bool dataflow_writes(const struct dataflow_instruction *instruction, struct dataflow_span span);

/* ---- Values ---- */

/* What things held just before the instruction ran. Each returns false if that is not known.
 * Wherever these are taken, NULL means that nothing is known. */
struct dataflow_values {
    bool (*read_register)(void *context, struct dataflow_span span, void *bytes);
    bool (*read_memory)(void *context, uint64_t address, size_t size, void *bytes);
    void *context;
};

/* The address of a place in a memory operand, for a rep in its first round. False if a value that
 * it needs is not known. */
bool dataflow_address(const struct dataflow_instruction *instruction, dataflow_place place,
                      const struct dataflow_values *values, uint64_t *address);

/* The place of a byte that the instruction is known to have stored, or PLACE_NONE if that cannot be
 * told. For a rep, add `*shift` to each dataflow_address() to get the round that stored it. */
dataflow_place dataflow_stored_place(const struct dataflow_instruction *instruction,
                                     uint64_t address, const struct dataflow_values *values,
                                     int64_t *shift);

/* ---- Sources ---- */

enum dataflow_kind {
    SOURCE_UNCHANGED,
    SOURCE_COPY,     /* of the first input */
    SOURCE_SIGN,     /* the top bit of the first input, eight times */
    SOURCE_ZERO,     /* filling, as above a narrower result or in a lane that is masked out */
    SOURCE_CONSTANT, /* a byte of `literal`: an immediate, an address in the code, an idiom's 0 */
    SOURCE_COMPUTED,
    /* The conditions choose, and are not known. It is a copy of one of the data bytes, among which
     * its own place may be, or if `has_literal` perhaps zero. */
    SOURCE_CHOICE,
    SOURCE_OUTSIDE,   /* from the kernel or the processor, as after syscall, rdtsc or cpuid */
    SOURCE_UNDEFINED, /* processors differ, as in the flags after a division */
    SOURCE_UNDESCRIBED,
};

/* What SOURCE_COMPUTED does to its data and literal, where that may keep a pointer a pointer. */
enum dataflow_operation {
    OPERATION_OTHER,
    OPERATION_ADD,      /* a scaled index is one of lea's data too */
    OPERATION_SUBTRACT, /* from the first input */
    OPERATION_AND,
    OPERATION_OR,
};

enum { DATAFLOW_MAX_INPUTS = 12 };

/* Inputs are as they were before the instruction. The registers that only make an operand's address
 * are not among them: see dataflow_memory. */
struct dataflow_source {
    enum dataflow_kind kind;
    enum dataflow_operation operation;
    struct dataflow_span data[DATAFLOW_MAX_INPUTS];
    /* What steered it: flags, masks, counts, a shuffle's indices, rounding modes. */
    struct dataflow_span conditions[DATAFLOW_MAX_INPUTS];
    unsigned data_count, condition_count;
    bool has_literal; /* an immediate or a displacement takes part */
    uint64_t literal;
    uint8_t constant; /* the byte itself, for SOURCE_CONSTANT */
};

/* Where the byte in `place` came from, once the instruction has run. Values are asked for only
 * where the answer depends on them. The memory of a rep stands for a round that ran. */
void dataflow_source(const struct dataflow_instruction *instruction, dataflow_place place,
                     const struct dataflow_values *values, struct dataflow_source *source);
