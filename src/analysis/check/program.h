/* program.h: what some instructions of a block do to tags, as a short list of operations.
 *
 * Operations work on a thread's slots: one for each lane of its registers, and temporary ones. A
 * copy between registers is mostly no operation at all, and nor is work whose result is lost. */
#pragma once

#include "analysis/check/shadow.h"
#include "model/dataflow/lanes.h"

enum {
    SLOT_RAX,
    SLOT_RCX,
    SLOT_RDX,
    SLOT_RBX,
    SLOT_RSP, /* always 0: a stack in a heap block is not checked */
    SLOT_RBP,
    SLOT_RSI,
    SLOT_RDI,
    SLOT_R8,
    SLOT_R9,
    SLOT_R10,
    SLOT_R11,
    SLOT_R12,
    GENERAL_SLOTS = PLACE_VECTOR / 8,
    REGISTER_SLOTS = PLACE_MASK / 8,
    SLOT_NONE = REGISTER_SLOTS, /* this and the next are always 0 */
    FIRST_TEMPORARY_SLOT = SLOT_NONE + 2,
    SLOTS = 2048,
};

/* Each CHECKED one judges its access by the tag in `pointer`, and then does the one after it. */
enum op_code {
    OP_END, /* after doing as OP_FORGET does */
    OP_CHECK,
    OP_CHECKED_LOAD,
    OP_LOAD, /* `to` gets the tag at `offset` in the access */
    OP_CHECKED_STORE,
    OP_STORE, /* that word gets the tag in `from` */
    OP_CHECKED_CLEAR,
    OP_CLEAR, /* the access stores no pointer */
    OP_COPY,
    OP_SUM,          /* `to` gets the tag of `from` or `pointer`, if just one has one */
    OP_EITHER,       /* it gets their tag, if they have the same */
    OP_DISTANCE,     /* `pointer` is subtracted from `from` */
    OP_FORGET,       /* four slots become 0 */
    OP_FORGET_PAIRS, /* and the one after each */
    /* For an instruction whose accesses vary, as those of a rep or a gather do. The slots are those
     * of the pointers that it loads and stores through. */
    OP_VARYING,
    OP_VARYING_COPY,
};

/* How a load may rightly go past its block. */
enum overread {
    OVERREAD_NEVER,   /* its bytes are copied, or it is narrow */
    OVERREAD_ALIGNED, /* by the rest of an aligned word or vector */
    OVERREAD_TO_LINE, /* under a mask of bytes, up to the end of a cache line */
    OVERREAD_SCAN,    /* by a few vectors: the code looks for a character, and drops the rest */
};

struct op {
    uint8_t code;     /* enum op_code */
    uint8_t offset;   /* in the access */
    uint8_t overread; /* enum overread */
    union {
        struct {
            uint16_t to, from, pointer;
            uint16_t access; /* among the program's */
        };
        uint16_t slots[4];
    };
};

#define PROGRAM_VARIES UINT32_MAX

struct program {
    struct program *next; /* of the same block */
    uint8_t first, count; /* its instructions */
    /* If one of several instructions varies, there are no operations: run the parts by themselves.
     */
    uint8_t varying;
    uint8_t runs;          /* by the interpreter, modulo 256 */
    uint32_t access_count; /* or PROGRAM_VARIES */
    struct op ops[];
};

/* `run` has the accesses of one time that the instructions ran. Free the result with g_free. */
struct program *program_compile(const ff_run *run, const ff_access *accesses);

/* The slot of a memory operand's pointer, if a single register is sure to be that. */
unsigned operand_pointer_slot(const struct dataflow_memory *memory);
