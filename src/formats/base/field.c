/* field.c: build and search the fields of an event from another tracer. */
#include "formats/base/field.h"

static const struct field *find_member(const struct field *parent, const char *name)
{
    FOR_MEMBERS (member, parent)
        if (g_strcmp0(member->name, name) == 0)
            return member;
    return NULL;
}

const struct field *field_compound(const struct field *parent, const char *name)
{
    static const struct field empty = {.kind = FIELD_ARRAY};
    const struct field *member = find_member(parent, name);
    return member && member->descendants ? member : &empty;
}

int64_t field_integer(const struct field *parent, const char *name, int64_t fallback)
{
    const struct field *member = find_member(parent, name);
    return member && field_is_integer(member) ? member->integer : fallback;
}

const char *field_string(const struct field *parent, const char *name)
{
    const struct field *member = find_member(parent, name);
    return member && member->kind == FIELD_STRING ? member->string : NULL;
}

GArray *fields_new(void)
{
    return g_array_new(false, false, sizeof(struct field));
}

void fields_add(GArray *fields, struct field field)
{
    g_array_append_val(fields, field);
}

void fields_add_signed(GArray *fields, const char *name, int64_t value)
{
    fields_add(fields, (struct field){.name = name, .kind = FIELD_SIGNED, .integer = value});
}

void fields_add_unsigned(GArray *fields, const char *name, uint64_t value)
{
    fields_add(fields, (struct field){.name = name, .kind = FIELD_UNSIGNED, .integer = value});
}

void fields_add_hexadecimal(GArray *fields, const char *name, uint64_t value)
{
    fields_add_unsigned(fields, name, value);
    g_array_index(fields, struct field, fields->len - 1).base = 16;
}

void fields_add_string(GArray *fields, const char *name, const char *value)
{
    fields_add(fields, (struct field){.name = name, .kind = FIELD_STRING, .string = value});
}

guint fields_open(GArray *fields, const char *name, field_kind kind)
{
    fields_add(fields, (struct field){.name = name, .kind = kind});
    return fields->len - 1;
}

void fields_close(GArray *fields, guint opened)
{
    g_array_index(fields, struct field, opened).descendants = fields->len - opened - 1;
}
