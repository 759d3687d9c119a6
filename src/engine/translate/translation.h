/* translation.h: the state that the translator's files share while they make one block.
 *
 * Translated code borrows two registers (see struct placement), and the program's values of them
 * are in the thread. When an instruction needs one, the engine's value moves, and stays there in
 * the blocks that follow. Calls, returns and indirect jumps bring both home to r10 and r11. */
#pragma once

#include "engine/base/support.h"
#include "engine/cache/emit.h"
#include "engine/translate/decode.h"

#define DESCRIPTION_MAX_SIZE 16384

/* What the reader can work out: each register is some symbol plus a constant. */
struct knowledge {
    struct {
        unsigned symbol;
        int64_t offset;
    } registers[16];
    struct symbol {
        bool is_known;
        struct formula formula;
    } symbols[16 * (BLOCK_MAX_INSTRUCTIONS + 2)];
    unsigned symbol_count;
    /* Logged sums of two symbols that are not known apart. */
    struct sum {
        unsigned base, index, scale;
        struct formula formula;
    } sums[2 * BLOCK_MAX_INSTRUCTIONS];
    unsigned sum_count;
    uint16_t xmm[16]; /* at level full: the value with each one's low half */
    struct formula stack;
};

struct translation {
    struct block *block;
    bool logs_stack, logs_accesses, logs_values;
    uint8_t *at;

    const struct instruction *first, *end;
    const struct instruction *poll; /* the one that a poll precedes, or `end` */
    struct placement placement;
    uint16_t used;       /* by the whole block */
    unsigned counted;    /* instructions that the count or the path entry includes */
    unsigned word_bytes; /* logged and not yet added to the cursor */
    bool has_polled, exits_for_accesses;
    uint8_t *first_run; /* a constant that the entry stores, so that the first exit need not */
    uint8_t *furthest_word;
    bool lands;           /* it ends with a paired call */
    struct exit *landing; /* of that */
    unsigned accesses[3];

    /* Of the instruction being translated. */
    const struct instruction *instruction;
    struct recovery *recovery;
    enum reg scratch; /* NO_REG while it holds the program's value */

    uint8_t description[DESCRIPTION_MAX_SIZE], *described;
    unsigned first_slot, next_slot, words, derived;
    struct knowledge knowledge;
};

/* ---- registers.c: the registers that translated code borrows ---- */

/* Gives the instruction the registers that it uses. */
void registers_make_way(struct translation *t);
void registers_go_home(struct translation *t);
enum reg scratch_borrow(struct translation *t);
void scratch_return(struct translation *t);

/* ---- progress.c ---- */

/* `distance` is that of the exit that led here. */
void progress_plan(struct translation *t, unsigned distance);
/* What precedes the instruction. */
void progress_before(struct translation *t);
/* Before an exit after `count` instructions. */
void progress_note(struct translation *t, unsigned count);

/* ---- describe.c: log words, and tell the reader what they mean ---- */

/* At level flow, before an instruction whose rsp will be logged: meets the guard page in time. */
void log_probe(struct translation *t);
/* Each returns the number of the new value. */
unsigned log_register(struct translation *t, enum reg reg);
unsigned log_tally(struct translation *t, enum reg reg, enum tally slot);
unsigned log_xmm(struct translation *t, unsigned xmm);
unsigned describe_derived(struct translation *t, struct formula formula, unsigned bits,
                          bool is_signed, unsigned shift);
/* Derives it only if it is not a value already. */
unsigned describe_value(struct translation *t, struct formula formula);
void describe_site(struct translation *t, enum step step, const struct operand *operand,
                   struct formula address);
void describe_number(struct translation *t, uint64_t number);
void describe_assignment(struct translation *t, unsigned to, unsigned from);
void describe_stack(struct translation *t, struct formula formula);
void describe_instruction(struct translation *t, bool is_undescribed);

/* ---- knowledge.c ---- */

void knowledge_start(struct translation *t);
bool knowledge_of(const struct translation *t, enum reg reg, struct formula *formula);
void knowledge_set(struct translation *t, enum reg reg, struct formula formula);
void knowledge_forget(struct translation *t, enum reg reg);
/* to = from + offset, whether or not that is known. */
void knowledge_copy(struct translation *t, enum reg to, enum reg from, int64_t offset);
/* Logs whatever the reader lacks to work the address out. */
struct formula knowledge_address(struct translation *t, const struct operand *operand);
/* a + b * scale, if that is a formula. */
bool formula_add(struct formula a, struct formula b, int64_t scale, struct formula *sum);

static inline struct formula formula_of(unsigned value, int64_t offset)
{
    return (struct formula){.base = value, .offset = offset};
}

/* ---- effects.c: follow what the instruction did to the registers ---- */

/* `loaded` is the value that it read from memory, or 0 if that is not logged yet. */
void effects_apply(struct translation *t, unsigned loaded);

/* ---- copy.c: the instruction itself ---- */

void copy_instruction(struct translation *t);
/* Leaves the operand's address in the scratch register, without FS's base. */
enum reg copy_address_to_scratch(struct translation *t, const struct operand *operand);
/* Adds the thread's field at `base` to the scratch register. */
void copy_add_base(struct translation *t, enum reg scratch, int32_t base);
/* OPCODE operand, to */
void copy_load(struct translation *t, enum opcode opcode, enum reg to,
               const struct operand *operand);

/* ---- brief_entry.c ---- */

void brief_entry_note(struct translation *t);

/* ---- watch.c ---- */

void watch_check(struct translation *t);

/* ---- accesses.c and varying.c: what comes before and after it ---- */

struct access_plan {
    unsigned count;
    const struct operand *operands;
    struct formula addresses[2];
    unsigned loaded[2], stored[2];
    bool reads_back[2], loads_into_result;
};

/* False if the block has no room left for this instruction's words. */
bool accesses_plan(struct translation *t, struct access_plan *plan);
void accesses_before(struct translation *t, struct access_plan *plan);
/* Applies the instruction's effects too. */
void accesses_after(struct translation *t, struct access_plan *plan);

void varying_before(struct translation *t, struct access_plan *plan);
void varying_after(struct translation *t, const struct access_plan *plan);

/* ---- control.c: into and out of the block ---- */

/* Whether it is a return that takes its landing from the return stack. */
bool control_is_paired_return(const struct translation *t);
/* The part of a transfer that touches the program's state and can fault. */
void control_perform(struct translation *t);
/* Leaves the block if the instruction says so or `is_last`. The block's count includes it. */
void control_leave(struct translation *t, bool is_last);
/* Follows the body of a block that `lands`. Needs only `block` and `at`. */
struct exit *control_land(struct translation *t);
/* Leaves after an instruction that was not meant to be the last. */
void control_cut(struct translation *t);
struct exit *control_new_exit(struct translation *t, enum exit_kind kind, uint64_t target,
                              unsigned after, unsigned approach);

/* ---- entry.c ---- */

struct entry_plan {
    const uint8_t *checked_bytes; /* NULL if the code cannot change */
    bool may_log_words;
};

void entry_emit(struct translation *t, const struct entry_plan *plan);
/* Fills in what was not known then: the block's id and how much it logs. */
void entry_finish(struct translation *t);
