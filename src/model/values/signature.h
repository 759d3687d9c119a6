/* signature.h: where a function's arguments are as it starts, and its result once it has returned.
 *
 * Debug information says where parameters live, which without optimization is in homes that the
 * prologue has yet to fill. So the calling rules of the System V ABI come first, wherever the
 * compiler is known to have kept them. */
#pragma once

#include "model/values/activation.h"

struct passed {
    const char *name; /* or NULL */
    const struct type *type;
    struct location location;
    struct operation room[4];
};

struct signature {
    struct passed result;
    struct scope scope; /* without its variables */
    size_t count;
    struct passed arguments[];
};

/* `symbol` is the function's, which shows whether it is a clone. Free with g_free. */
struct signature *signature_new(const struct prototype *prototype, const char *symbol);

/* The machine is at the function's first instruction, or for the result just after its return. */
void signature_value(const struct signature *signature, const struct passed *passed,
                     const struct machine *machine, uint64_t bias, struct value *value);
