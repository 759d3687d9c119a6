/* values.h: between a program's variables, as its source names them, and the bytes that hold them.
 */
#pragma once

#include "model/state/state.h"
#include "symbols/declarations/types.h"

/* ---- place.c: from what the user typed to bytes ---- */

struct value_place {
    enum {
        VALUE_NOWHERE,
        VALUE_IN_MEMORY,
        VALUE_IN_REGISTER,
    } kind;
    /* In a register, `address` is the first byte's offset. A bit-field has all that it touches. */
    ff_range range;
    char register_name[8];        /* for ff_state_register() */
    uint8_t bit_offset, bit_size; /* of a bit-field; else 0 */
    const struct type *type;      /* NULL if it is not known */
    bool is_bare_address;         /* given as a number, without a size */
    uint64_t return_slot;         /* of a local: where its frame's return address lies; else 0 */
};

/* `text` is SYMBOL[+OFFSET][:SIZE], ADDRESS[:SIZE], or a C expression over the registers, the
 * globals, and the locals of the frames of the state's thread. A value that lies nowhere, as `a +
 * b` does, is an error. With FF_ERR_UNAVAILABLE, a variable that has not begun or has ceased to
 * exist still gets its place. */
ff_status place_find(ff_state *state, const char *text, struct value_place *place, ff_error *error);

/* The same, but FF_ERR_UNAVAILABLE for a register. */
ff_status place_find_in_memory(ff_state *state, const char *text, struct value_place *place,
                               ff_error *error);

/* The address or the symbol that `text` is, or begins with; or NULL. */
const struct variable *place_symbol_of(ff_state *state, const char *text);

/* Moves to a position, or the end, in the selected thread that `text` is meant for. That is the one
 * that runs there, whose locals and registers it may name, unless it begins with a symbol of
 * another process or with a thread-local one. Then it is the first thread of the first process that
 * has the symbol. `program` is as for image_choose(). */
ff_status place_seek(ff_state *state, const char *text, const char *program, uint64_t position,
                     ff_error *error);

/* What the place holds at the state's position, as GDB prints it; in hexadecimal if it has no type.
 * NULL if that is not known. Free with g_free. */
char *place_value(ff_state *state, const struct value_place *place);

/* ---- names.c: from bytes to a name ---- */

/* The member of a structure or a union that holds all of some bytes, or NULL. */
const struct member *type_member_at(const struct type *type, uint64_t offset, uint64_t size);

struct data_name {
    char *text; /* "stats.hits" or "table[3].key"; "stats+8" without debug information */
    size_t variable_length;  /* of the variable's own name, with which the text begins */
    uint64_t address, size;  /* of what the text names, counted like the address that was given */
    const struct type *type; /* or NULL */
    bool is_atomic;          /* it is such an object, whose insides the text does not go into */
};

/* Each names the smallest part of a variable that holds all `size` bytes, or returns false. The
 * caller frees `name->text` with g_free. Threads may share the symbolizer. */
bool data_name_of_global(ff_symbolizer *symbols, const ff_module *module, uint64_t file_address,
                         uint64_t size, struct data_name *name);
/* A local or a parameter of any frame of the state's thread, as "main::total". */
bool data_name_of_local(ff_state *state, uint64_t address, uint64_t size, struct data_name *name);
/* What such a variable points to, as "node->next". */
bool data_name_of_target(ff_state *state, uint64_t address, uint64_t size, struct data_name *name);
