/* query.h: one question to the table, and the words in which a rule answers it.
 *
 * A rule that cannot tell which of two things happened gives both answers, and they are merged. */
#pragma once

#include <glib.h>

#include "model/dataflow/dataflow.h"

struct query {
    const struct dataflow_instruction *instruction;
    const struct dataflow_values *values;
    struct dataflow_source *source;
    dataflow_place place;
    const struct dataflow_operand *to; /* the operand that it lies in; NULL for a flag */
    unsigned at;                       /* its offset in that */
    unsigned element;                  /* the size of the rule's elements */
    unsigned index, byte;              /* which element it is in, and its offset there */
    int variant;                       /* the rule's */
    /* The last two named operands. In `add a, b` and `vpaddb to, a, b` alike they are the inputs.
     */
    const struct dataflow_operand *a, *b;
    bool is_answered;
    bool escapes_mask; /* a rule sets it if AVX-512's mask does not decide over this byte */
};

enum truth { NO, YES, PERHAPS };

enum { FLAG_CARRY = 0, FLAG_PARITY = 2, FLAG_ZERO = 6, FLAG_SIGN = 7 };
enum { FLAG_DIRECTION = 10, FLAG_OVERFLOW = 11, ARITHMETIC_FLAGS = 0x8d5 };

enum {
    PLACE_RAX = PLACE_GENERAL,
    PLACE_RCX = PLACE_GENERAL + 1 * 8,
    PLACE_RSP = PLACE_GENERAL + 4 * 8,
    PLACE_RBP = PLACE_GENERAL + 5 * 8,
};

static inline bool is_general(dataflow_place place)
{
    return place < PLACE_VECTOR;
}

static inline bool is_vector(dataflow_place place)
{
    return place >= PLACE_VECTOR && place < PLACE_MASK;
}

static inline bool is_mask(dataflow_place place)
{
    return place >= PLACE_MASK && place < PLACE_SEGMENT_BASE;
}

static inline bool is_x87(dataflow_place place)
{
    return place >= PLACE_X87 && place < PLACE_X87_CONTROL;
}

static inline dataflow_place memory_place(unsigned index)
{
    return PLACE_MEMORY + index * PLACE_MEMORY_SIZE;
}

/* A byte of an operand. Memory that is broadcast repeats. */
static inline dataflow_place place_in(const struct dataflow_operand *operand, unsigned offset)
{
    return operand->place + (dataflow_is_memory(operand->place) ? offset % operand->size : offset);
}

void answer_with(struct query *query, enum dataflow_kind kind);
void answer_copy(struct query *query, dataflow_place from);
void answer_unchanged(struct query *query);
void answer_sign(struct query *query, dataflow_place from);
void answer_constant(struct query *query, uint64_t literal, unsigned byte);
/* A copy of one of these bytes. */
void answer_one_of(struct query *query, dataflow_place first, unsigned size);
/* A copy of one of two bytes. `if_clear` may be PLACE_NONE, for a zero. */
void answer_either(struct query *query, enum truth condition, dataflow_place if_set,
                   dataflow_place if_clear);
/* Computed from these bytes, among others. */
void answer_computed(struct query *query, dataflow_place first, unsigned size);
/* The byte of `base + literal`. */
void answer_offset(struct query *query, dataflow_place base, uint64_t literal);
/* Takes back all but the conditions. */
void answer_again(struct query *query);

void note_literal(struct query *query, uint64_t literal);
void note_condition(struct query *query, dataflow_place first, unsigned size);
void note_tested_flags(struct query *query);

/* These make a condition of what they read, which is at most 8 bytes. */
bool query_number(struct query *query, dataflow_place first, unsigned size, uint64_t *value);
enum truth query_bit(struct query *query, dataflow_place first, unsigned bit);
/* `code` is one of the sixteen of jcc. */
enum truth query_condition(struct query *query, unsigned code);

/* Reads a little-endian number of at most 8 bytes, from registers or a memory operand. */
bool operand_read(const struct dataflow_instruction *instruction,
                  const struct dataflow_values *values, struct dataflow_span span,
                  uint64_t *number);
