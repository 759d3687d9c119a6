/* value.h: a value of some type, made of pieces that lie in memory, in registers or nowhere.
 *
 * Its bytes are read only when they are needed, so a value that is not known can still be placed.
 */
#pragma once

#include "abi/unwind_rule.h"
#include "model/space/modules.h"
#include "symbols/declarations/declarations.h"

/* Registers go by their numbers in DWARF. */
enum {
    DWARF_RAX,
    DWARF_RDX,
    DWARF_RCX,
    DWARF_RBX,
    DWARF_RSI,
    DWARF_RDI,
    DWARF_RBP,
    DWARF_RSP,
    DWARF_R8,
    DWARF_R9,
    DWARF_RIP = 16,
    DWARF_XMM0,
    DWARF_ST0 = 33,
};

/* A thread's registers and memory at one moment. */
struct machine {
    /* Returns how many of the first bytes are known. Of a string, `unit` is the size of each
     * character, and nothing is needed after the first that is zero. Otherwise it is 0. */
    size_t (*read)(void *context, uint64_t address, size_t size, unsigned unit, void *bytes);
    bool (*is_unmapped)(void *context, uint64_t address); /* and not just unknown; may be NULL */
    bool (*read_register)(void *context, unsigned number, size_t offset, size_t size, void *bytes);
    void *context;
    const struct modules *modules; /* that name what pointers point to; or NULL */
    moment now;
    /* For an innermost frame that no table covers; may be NULL. */
    bool (*find_rule)(void *context, struct unwind_rule *rule);
};

struct piece {
    enum { PIECE_MISSING, PIECE_MEMORY, PIECE_REGISTER, PIECE_NUMBER, PIECE_BYTES } kind;
    unsigned number; /* of a register */
    uint64_t size;
    union {
        uint64_t address; /* or the offset in a register */
        uint8_t number_bytes[16];
        const uint8_t *bytes;
    };
};

enum { MOST_PIECES = 12 };

struct value {
    const struct type *type;
    const struct machine *machine;
    uint8_t bit_offset, bit_size; /* of a bit-field */
    unsigned count;               /* bytes past the last piece are missing */
    struct piece pieces[MOST_PIECES];
};

/* ---- value.c. Each fills in its last argument, which may be the value that it is given. ---- */

void value_in_memory(const struct machine *machine, const struct type *type, uint64_t address,
                     struct value *value);
/* Each converts to the type as C does. */
void value_of_integer(const struct machine *machine, const struct type *type, __int128 number,
                      struct value *value);
void value_of_real(const struct machine *machine, const struct type *type, long double number,
                   struct value *value);

void value_part(const struct value *whole, const struct type *type, uint64_t offset,
                struct value *part);
void value_member(const struct value *whole, const struct member *member, struct value *part);
/* Looks in base classes and anonymous members too. */
bool value_member_named(const struct value *whole, const char *name, struct value *part);

/* Each returns false if the answer is not known. */
bool value_address(const struct value *value, uint64_t *address);
bool value_read(const struct value *value, size_t size, void *bytes);
bool value_integer(const struct value *value, __int128 *number); /* or the address in a pointer */
bool value_real(const struct value *value, long double *number); /* of an integer too */

bool value_is_optimized_out(const struct value *value); /* in any part */

static inline bool type_is_integral(const struct type *type)
{
    return type->kind >= TYPE_INTEGER && type->kind <= TYPE_ENUM;
}

static inline bool type_is_real(const struct type *type)
{
    return type->kind == TYPE_FLOAT || type->kind == TYPE_X87;
}

static inline bool type_is_record(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

/* ---- register_value.c ---- */

/* `name` is as in GDB, without the dollar sign: "rax", "eax", "ymm3" or "pc". */
bool value_of_register(const struct machine *machine, const char *name, struct value *value);
/* The narrowest name that covers the first `size` bytes, but a general register's whole name. */
void register_name(unsigned number, size_t size, char name[8]);

/* ---- format.c ---- */

/* Appends the value as GDB shows a variable. Returns false if no part of it is known. */
bool value_format(const struct value *value, GString *text);
