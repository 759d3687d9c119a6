/* location.h: where a variable lies, as a DWARF expression that can be used without libdw. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* One step of a DWARF expression, with nothing left to look up. */
struct operation {
    uint8_t atom; /* a DW_OP_ */
    /* A jump has its target's index, an entry value its register, and a conversion the bits of an
     * integer and whether it is signed. */
    uint64_t number, number2;
    const void *bytes; /* of an implicit value */
};

struct location {
    const struct operation *operations;
    size_t count; /* 0 if it is optimized out */
};
