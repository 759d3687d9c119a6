/* block.h: one translated stretch of adjacent instructions, and the ways out of it. */
#pragma once

#include "engine/base/thread.h"

#define BLOCK_MAX_INSTRUCTIONS 48

/* Code that does not record polls its count at least this often. Not every block needs to: each
 * has a leeway, the most instructions that may lie between the last poll and its entry. */
enum {
    LEEWAY_LEAST = BLOCK_MAX_INSTRUCTIONS,       /* so a block that has polled may lead anywhere */
    LEEWAY_MOST = 2 * BLOCK_MAX_INSTRUCTIONS,    /* of a block that can be left without a poll */
    LEEWAY_TO_POLL = 3 * BLOCK_MAX_INSTRUCTIONS, /* of one that cannot */
    POLL_DISTANCE = 4 * BLOCK_MAX_INSTRUCTIONS,
};

/* Adding this to the count makes the next poll leave, and changes nothing that is kept of it. */
#define COUNT_MODULUS ((int64_t)1 << 48)

/* One address has a block for each combination that a thread reaches it in. */
enum variant {
    VARIANT_RECORDING = 1,
    VARIANT_IN_FUNCTION = 2, /* leaves the cache once the selected function is off the stack */
    VARIANT_IN_MODULE = 4,
    VARIANT_ONE_STEP = 8,   /* one instruction, never linked */
    VARIANT_UNWATCHED = 16, /* with that: it has met a watch already */
};

/* Whether a register holds the word cursor. If not, it holds the top of the return stack. */
static inline bool variant_logs_accesses(unsigned variant)
{
    return variant & VARIANT_RECORDING && engine.level != FF_LEVEL_FLOW;
}

/* Whether calls and returns stay real ones, which the processor predicts. */
static inline bool variant_pairs_calls(unsigned variant)
{
    return !(variant & (VARIANT_IN_FUNCTION | VARIANT_ONE_STEP)) && !variant_logs_accesses(variant);
}

/* What must happen on the way into a block, in this order. */
enum approach {
    APPROACH_LOOKUP = 1, /* an indirect branch: see whether this is its target */
    APPROACH_CALL = 2,   /* a paired call: go back to the program's stack */
    APPROACH_CHECK = 4,  /* log the block's id or, in code that does not record, poll */
};

enum exit_kind {
    EXIT_BRANCH, /* the only kind that is linked */
    EXIT_POLL,   /* the count has run out, or was made to seem so */
    EXIT_SYSCALL,
    EXIT_LEGACY_SYSCALL,
    EXIT_BREAKPOINT,
    EXIT_EMULATE,     /* the engine carries out the last instruction */
    EXIT_VARYING,     /* the engine logs the last instruction's accesses */
    EXIT_SAVED_STATE, /* the last instruction stored registers in a form that is an input */
    EXIT_YIELD,       /* at level full: a spin-wait gives other threads their turn */
    EXIT_LOCKED,      /* with --chaos: the last instruction was a locked one */
    EXIT_START_MARK,
    EXIT_STOP_MARK,
    EXIT_STALE, /* nothing ran: the block's code has changed */
};

/* Values of thread->exit other than an exit's number. Each comes with thread->pc. */
enum {
    LEFT_BY_LOOKUP = 1, /* an indirect branch to code that its table does not have */
    LEFT_BY_CALL_LOOKUP,
    LEFT_AT_GUARD,       /* before a block: a buffer is full, or was made to seem so */
    LEFT_AT_INNER_GUARD, /* the same, before one of its instructions */
    LEFT_BY_FAULT,
};

struct exit {
    uint64_t target;
    struct block *from;
    const struct block *declared; /* the target that the reader infers, and no other may use */
    struct exit *next_incoming;
    uint8_t *displacement; /* of the branch to change */
    const uint8_t *stub;   /* where that goes while it is not linked */
    struct placement placement;
    uint8_t kind;
    uint8_t after;    /* this many instructions */
    uint8_t approach; /* the least that the target's entry must do */
    uint8_t distance; /* the most instructions since the last poll */
    bool is_jump;     /* and not a call or a conditional branch */
    bool has_tail;    /* see retarget_jump */
    bool is_linked;
};

/* How to get the program's state back when an instruction's translation faults. */
struct recovery {
    uint32_t run_before;         /* the path entry for the instructions before it */
    uint16_t host_end;           /* from the block's entry */
    uint16_t start;              /* likewise: from here up to `own_end` it has not yet acted */
    uint16_t spilled_at;         /* likewise; the scratch register's value is saved from here on */
    uint16_t r9_saved_at;        /* likewise, for an indirect branch; else 0 */
    uint16_t own_start, own_end; /* likewise: the instruction itself, without its logging */
    uint16_t word_bytes;         /* logged before it, and not yet added to the cursor */
    uint8_t scratch;
    uint8_t counted; /* instructions of the block that the count includes by then */
    struct placement placement;
    uint8_t guest_offset;
};

enum shape {
    SHAPE_PLAIN,
    SHAPE_BIT_OFFSET, /* bt and its like with a register */
    SHAPE_TABLE,      /* xlat */
    SHAPE_REPEAT,
    SHAPE_LANES,
    SHAPE_PACKED_LANES,
    SHAPE_GATHER,
    SHAPE_FRAMES,     /* enter with a nesting level: `lanes` is that, and `displacement` its size */
    SHAPE_XSAVE_AREA, /* its size follows from eax and, for a restore, from its own header */
    SHAPE_COMPACTED_XSAVE_AREA,
};

enum segment { SEGMENT_NONE, SEGMENT_FS, SEGMENT_GS };

/* One memory operand. With lanes, `size` is that of one. */
struct operand {
    int64_t displacement; /* the whole address, if it was relative to rip */
    uint16_t size;
    uint8_t kind, shape, segment;
    uint8_t base, index, scale;
    bool is_32_bit;
    uint8_t bit_offset; /* a register */
    uint8_t lanes, index_size;
    uint8_t copies;         /* of a masked broadcast: its one lane is active if any of these is */
    uint16_t mask, indices; /* ZydisRegister */
};

/* The operands of a last instruction whose accesses vary in number or size. */
struct varying {
    unsigned count;
    struct operand operands[2];
};

/* A way into a block, for one approach. */
struct entry {
    struct block *block;
    struct entry *next, *next_in_lookup;
    const uint8_t *code;
    uint8_t *miss; /* for lookups: the displacement of its jump to the next candidate */
    uint8_t approach;
    bool is_in_lookup;
};

struct block {
    uint64_t pc;
    struct block *next_at_hash, *next_in_page;
    uint8_t *entry;
    struct entry *entries; /* the others, made when needed */
    struct exit *incoming, *exits;
    const struct varying *varying;
    const uint8_t *stale_stub; /* if it checks its own bytes */
    uint32_t id;
    uint32_t owner; /* the image that may declare its links */
    uint16_t size, check_size;
    uint16_t last_word_bytes; /* logged by its last instruction */
    int32_t last_stack_change;
    uint8_t variant, count, exit_count;
    struct placement placement; /* on entry */
    uint8_t leeway;
    bool pushes_flags, pops_flags; /* its first instruction */
    bool begins_visit;             /* nothing may link to it: see x87.h and stops.h */
    bool is_probed_return;         /* no return may link to it: see stops.h */
    bool is_dead;
    struct recovery recoveries[];
};

/* That of the instruction whose translation includes `code`. May run in a signal handler. */
static inline const struct recovery *block_recovery_at(const struct block *block,
                                                       const uint8_t *code)
{
    const struct recovery *recovery = block->recoveries;
    while (recovery + 1 < block->recoveries + block->count &&
           block->entry + recovery->host_end <= code)
        recovery++;
    return recovery;
}

/* Whether a return leaves by it, behind the call that ends its block. */
static inline bool exit_is_landing(const struct exit *exit)
{
    const struct block *from = exit->from;
    return from->last_stack_change < 0 && exit->after == from->count &&
           exit->target == from->pc + from->size;
}

static inline uint64_t block_last_pc(const struct block *block)
{
    return block->pc + block->recoveries[block->count - 1].guest_offset;
}
