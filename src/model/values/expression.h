/* expression.h: evaluate C expressions, without assignments, calls or the conditional operator. */
#pragma once

#include "model/values/value.h"

/* What the names in an expression mean. */
struct environment {
    /* `name` may be qualified, as in ns::x, f::x, ::x or file.c::x. */
    ff_status (*find_value)(void *context, const char *name, struct value *value, ff_error *error);
    const struct type *(*find_type)(void *context, const char *name, bool is_tag); /* or NULL */
    void *context;
    const struct machine *machine; /* of registers, and of what numbers are cast to point to */
};

/* FF_ERR_UNAVAILABLE if the result depends on a value that is not known. Mistakes are found even
 * then. Either way, `error` names the part. */
ff_status expression_evaluate(const char *text, const struct environment *environment,
                              struct value *result, ff_error *error);
/* The same, as a condition. */
ff_status expression_holds(const char *text, const struct environment *environment, bool *holds,
                           ff_error *error);

/* The first name that stands for a variable, or NULL. Free with g_free. */
char *expression_first_name(const char *text);
