/* rules.h: a row of rules.def, and the families that the rows name. */
#pragma once

#include "model/dataflow/query.h"

/* Answers for one byte of an operand that is written, or for one flag. */
typedef void family(struct query *query);

/* Adds to Zydis's operands, or corrects them. */
typedef void amendment(struct dataflow_instruction *instruction);

/* The size of a rule's elements, if not a number of bytes. */
enum {
    SUFFIX = 0, /* as the mnemonic's last letter says */
    WHOLE = 64,
};

/* What an instruction gives if both inputs are one register. */
enum idiom { IDIOM_NONE, IDIOM_ZERO, IDIOM_ONES, IDIOM_COPY, IDIOM_BORROW };

struct dataflow_rule {
    family *describe;
    unsigned element_size;
    const char *mnemonics;
    int variant; /* its meaning is the family's */
    enum idiom if_same;
    family *describe_flag; /* NULL if each flag depends on every input */
    amendment *amend;
    bool is_float;         /* it obeys mxcsr, and notes exceptions there */
    bool decides_on_upper; /* the family also answers for the bytes that a write would clear */
};

extern const struct dataflow_rule no_rule;

/* Sets the instruction's rule and element size. */
void find_rule(struct dataflow_instruction *instruction);

void operand_add(struct dataflow_instruction *instruction, struct dataflow_span span, bool is_read,
                 bool is_written);

/* arithmetic.c */
enum { SCALAR_UNARY, SCALAR_BINARY, SCALAR_FUSED };
enum { SHIFT_LEFT = 1, SHIFT_SIGNED = 2, SHIFT_ROTATES = 4, SHIFT_DOUBLE = 8 };
enum { SHIFT_RIGHT = 0, SHIFT_BY_ELEMENT = 16, SHIFT_BY_BYTES = 32 };
family rule_from_all, rule_from_outside, rule_undescribed, rule_elementwise, rule_convert,
    rule_scalar, rule_pack, rule_carry, rule_load_address, rule_bitwise, rule_ternary_logic,
    rule_shift, rule_shift_flag, rule_bit_scan, rule_spread_mask;
amendment amend_step_by_one, amend_flags;

/* moves.c */
enum { ZERO_EXTEND, SIGN_EXTEND };
family rule_move, rule_sign_only, rule_reverse, rule_exchange, rule_exchange_add,
    rule_conditional_move, rule_compare_exchange, rule_push, rule_pop, rule_call, rule_leave,
    rule_enter, rule_string, rule_string_flag, rule_system_call;
amendment amend_string_pointers, amend_table_index, amend_segment_base, amend_system_call_result;

/* shuffles.c */
enum { LOW_HALF, HIGH_HALF, BOTH_HALVES };
enum { INDICES_FIRST, TABLE_FIRST };
family rule_move_scalar, rule_move_high, rule_move_high_to_low, rule_resize, rule_broadcast,
    rule_duplicate, rule_interleave, rule_join_masks, rule_shuffle, rule_shuffle_two,
    rule_shuffle_blocks, rule_select_halves, rule_shuffle_bytes, rule_permute, rule_permute_two,
    rule_align, rule_align_elements, rule_insert, rule_insert_float, rule_extract, rule_clear_upper;
amendment amend_whole_register, amend_all_vectors;

/* masks.c */
family rule_blend, rule_blend_by_sign, rule_blend_by_mask, rule_masked_move, rule_gather,
    rule_compress, rule_expand;

/* Amends an answer by the mask of AVX-512. */
void query_apply_mask(struct query *query);

/* x87.c */
enum { PUSHES = -1, POPS = 1, POPS_TWO = 2 };
family rule_x87_compute, rule_x87_move, rule_x87_exchange, rule_x87_conditional_move;
amendment amend_x87_stack, amend_x87_everything, amend_x87_control_word, amend_x87_status_word;

/* save_area.c */
enum { AREA_LEGACY, AREA_STANDARD, AREA_COMPACT };
family rule_save_state, rule_restore_state;
amendment amend_saved_state;
