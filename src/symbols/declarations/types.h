/* types.h: the types of a program's data, as its debug information gives them.
 *
 * Typedefs and qualifiers are seen through. Threads may share a type, which lives as long as its
 * symbolizer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum type_kind {
    TYPE_VOID,
    TYPE_INTEGER,
    TYPE_CHARACTER,
    TYPE_BOOL,
    TYPE_ENUM,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_FLOAT,   /* IEEE 754, of 2 to 16 bytes */
    TYPE_X87,     /* long double */
    TYPE_COMPLEX, /* two of its target */
    TYPE_ARRAY,
    TYPE_STRUCT, /* or class */
    TYPE_UNION,
    TYPE_FUNCTION,
    TYPE_OPAQUE, /* only declared, or of a kind that is not understood */
};

/* A field, a base class, or one value of an enum. */
struct member {
    const char *name; /* NULL if it is anonymous */
    const struct type *type;
    uint64_t offset;
    uint8_t bit_offset, bit_size; /* of a bit-field, counted from `offset` */
    bool is_base;
    bool is_virtual; /* such a base has its offset in the vtable, `offset` bytes before its start */
    int64_t number;  /* of an enum's value */
};

struct type {
    enum type_kind kind;
    const char *name; /* with its namespaces; NULL if it has none */
    uint64_t size, alignment;
    bool is_signed;
    bool is_atomic;      /* _Atomic, std::atomic, or one of Rust's */
    bool is_vector;      /* an array that is passed in one register */
    bool is_nontrivial;  /* a class that is passed by a hidden reference */
    char literal_prefix; /* of a wide character: L, u or U */
    const struct member *members;
    size_t member_count;
    /* Private from here on. These are set late, so no type may lie in constant memory. */
    const struct type *_Atomic target, *_Atomic pointer;
    const struct type *(*read_target)(const struct type *type);
};

/* What a pointer or a reference refers to, or the elements of an array or a complex number. */
const struct type *type_target(const struct type *type);
const struct type *type_pointer_to(const struct type *target);
/* For whoever made the type. Its pointers go with it. */
void type_free(void *type);

/* One of C's own, as in "unsigned long", or of <stdint.h>; or NULL. */
const struct type *type_builtin(const char *name);
