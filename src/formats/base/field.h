/* field.h: the fields of an event from another tracer, as a tree laid out flat.
 *
 * A struct or array is followed by its members, so one array serves event after event. Fields
 * borrow their names and strings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FIELD_ABSENT,
    FIELD_SIGNED,
    FIELD_UNSIGNED,
    FIELD_REAL,
    FIELD_STRING,
    FIELD_STRUCT,
    FIELD_ARRAY,
} field_kind;

struct field {
    const char *name;  /* NULL in an array */
    const char *label; /* of an enumeration's value, perhaps ""; NULL for other types */
    field_kind kind;
    uint8_t base; /* 2, 8 or 16 if the tracer asks to show an integer in it */
    uint8_t bits; /* of a signed integer with such a base */
    uint32_t descendants;
    union {
        int64_t integer; /* holds the bits of an unsigned one */
        double real;
        const char *string;
    };
};

#define FOR_MEMBERS(member, parent)                                                                \
    for (const struct field *(member) = (parent) + 1;                                              \
         (member) <= (parent) + (parent)->descendants; (member) += 1 + (member)->descendants)

static inline bool field_is_integer(const struct field *field)
{
    return field->kind == FIELD_SIGNED || field->kind == FIELD_UNSIGNED;
}

/* A member that is missing or of another kind gives a struct or array with no members, the
 * fallback, or NULL. */
const struct field *field_compound(const struct field *parent, const char *name);
int64_t field_integer(const struct field *parent, const char *name, int64_t fallback);
const char *field_string(const struct field *parent, const char *name);

/* Building, in a GArray of struct field. What is added between open and close are the members. */
GArray *fields_new(void);
void fields_add(GArray *fields, struct field field);
void fields_add_signed(GArray *fields, const char *name, int64_t value);
void fields_add_unsigned(GArray *fields, const char *name, uint64_t value);
void fields_add_hexadecimal(GArray *fields, const char *name, uint64_t value);
void fields_add_string(GArray *fields, const char *name, const char *value);
guint fields_open(GArray *fields, const char *name, field_kind kind);
void fields_close(GArray *fields, guint opened);
