/* operators.h: what C's operators do to values. Private to expression.c and operators.c.
 *
 * An expression is evaluated as it is parsed. What depends on an unknown value is *lost*: it keeps
 * its type and a reason, so that `p && p->next` needs no skipping, and every mistake is found. */
#pragma once

#include "model/values/value.h"

/* Some characters of the expression. */
struct part {
    const char *start;
    int length;
};

#define PART(part) (part).length, (part).start /* for "%.*s" */

struct operand {
    struct value value;
    struct part part;
    bool is_string;   /* a literal, which `part` holds with its quotes */
    const char *loss; /* if it is lost: what is wrong with `culprit` */
    struct part culprit;
};

/* Operators of two characters. The others go by their one. */
enum { OP_OR = 256, OP_AND, OP_EQUAL, OP_UNEQUAL, OP_AT_MOST, OP_AT_LEAST, OP_LEFT, OP_RIGHT };

/* Each leaves its result in the first operand, whose part the caller then widens. */
ff_status operate_unary(struct operand *operand, int op, ff_error *error);
ff_status operate_binary(struct operand *left, int op, struct operand *right, ff_error *error);
ff_status operate_index(struct operand *array, struct operand *index, ff_error *error);
ff_status operate_member(struct operand *record, const char *name, ff_error *error);
ff_status operate_cast(struct operand *operand, const struct type *type, ff_error *error);

/* Makes a reference stand for what it refers to. */
void operand_follow_reference(struct operand *operand);
