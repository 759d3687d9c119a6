/* fields.c: spell out the fields of other tracers' events, as text and as JSON. */
#include "print/foreign/foreign.h"

#include <inttypes.h>
#include <math.h>

static void write_members(struct writer *out, const struct field *parent, const char *brackets)
{
    writer_char(out, brackets[0]);
    FOR_MEMBERS (member, parent) {
        if (member != parent + 1)
            writer_text(out, ", ");
        foreign_write_field(out, member);
    }
    writer_char(out, brackets[1]);
}

/* In any base but ten, a negative number shows its bits. */
static void write_integer(struct writer *out, const struct field *field)
{
    uint64_t value = (uint64_t)field->integer;
    if (field->base && field->bits && field->bits < 64)
        value &= (1ULL << field->bits) - 1;
    if (field->base == 16) {
        writer_text(out, "0x");
        writer_hex(out, value, 1);
    } else if (field->base == 8) {
        writer_printf(out, "%#" PRIo64, value);
    } else if (field->base == 2) {
        writer_text(out, "0b");
        for (unsigned bit = g_bit_storage(value); bit-- > 0;)
            writer_char(out, value >> bit & 1 ? '1' : '0');
    } else if (field->kind == FIELD_SIGNED) {
        writer_printf(out, "%" PRId64, field->integer);
    } else {
        writer_decimal(out, value);
    }
}

static void write_value(struct writer *out, const struct field *field)
{
    char real[G_ASCII_DTOSTR_BUF_SIZE];
    switch (field->kind) {
    case FIELD_SIGNED:
    case FIELD_UNSIGNED:
        write_integer(out, field);
        break;
    case FIELD_REAL:
        writer_text(out, g_ascii_dtostr(real, sizeof real, field->real));
        break;
    case FIELD_STRING:
        writer_safe(out, field->string);
        break;
    case FIELD_STRUCT:
        write_members(out, field, "{}");
        break;
    case FIELD_ARRAY:
        write_members(out, field, "[]");
        break;
    case FIELD_ABSENT:
        writer_char(out, '?');
        break;
    }
}

void foreign_write_field(struct writer *out, const struct field *field)
{
    if (field->name) {
        writer_safe(out, field->name);
        writer_text(out, " = ");
    }
    write_value(out, field);
    if (field->label && *field->label) {
        writer_text(out, " (");
        writer_safe(out, field->label);
        writer_char(out, ')');
    }
}

static json_t *integer_json(const struct field *field)
{
    bool is_address = field->kind == FIELD_UNSIGNED && (field->base == 16 || field->integer < 0);
    json_t *value = is_address ? json_from_address(field->integer) : json_integer(field->integer);
    if (!field->label)
        return value;
    return json_pack("{so so}", "value", value, "label",
                     json_from_text(*field->label ? field->label : NULL));
}

json_t *foreign_field_json(const struct field *field)
{
    if (field_is_integer(field))
        return integer_json(field);
    if (field->kind == FIELD_STRING)
        return json_from_text(field->string);
    if (field->kind == FIELD_REAL && isfinite(field->real))
        return json_real(field->real);
    if (field->kind != FIELD_STRUCT && field->kind != FIELD_ARRAY)
        return json_null();
    json_t *members = field->kind == FIELD_STRUCT ? json_object() : json_array();
    FOR_MEMBERS (member, field) {
        if (member->name)
            json_object_set_new(members, member->name, foreign_field_json(member));
        else
            json_array_append_new(members, foreign_field_json(member));
    }
    return members;
}

void foreign_set_id(json_t *object, const char *key, int64_t id)
{
    if (id != UNKNOWN_ID)
        json_object_set_new(object, key, json_integer(id));
}
