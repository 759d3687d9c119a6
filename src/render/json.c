/* json.c: the spelling of names, addresses and bytes in JSON, and its way to an output. */
#include "render/json.h"

#include <glib.h>

json_t *json_from_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    return json_string_nocheck(text);
}

json_t *json_from_address(uint64_t address)
{
    char text[2 + PUT_NUMBER_ROOM];
    return json_stringn_nocheck(text, (size_t)(put_hex(put_text(text, "0x"), address, 1) - text));
}

json_t *json_from_bytes(const uint8_t *bytes, size_t size)
{
    char *text = g_malloc(2 * size + PUT_NUMBER_ROOM);
    for (size_t i = 0; i < size; i++)
        put_hex(text + 2 * i, bytes[i], 2);
    json_t *string = json_stringn_nocheck(text, 2 * size);
    g_free(text);
    return string;
}

void json_put_number(json_t *object, const char *key, uint64_t number)
{
    json_object_set_new(object, key, json_integer((json_int_t)number));
}

void json_put_address(json_t *object, const char *key, uint64_t address)
{
    json_object_set_new(object, key, json_from_address(address));
}

void json_put_text(json_t *object, const char *key, const char *bytes)
{
    json_object_set_new(object, key, json_from_text(bytes));
}

static int write_json_part(const char *text, size_t size, void *out)
{
    writer_bytes(out, text, size);
    return 0;
}

void json_write_text(struct writer *out, const char *bytes)
{
    size_t plain = 0;
    while (bytes && g_ascii_isprint(bytes[plain]) && bytes[plain] != '"' && bytes[plain] != '\\')
        plain++;
    if (bytes && !bytes[plain]) {
        writer_char(out, '"');
        writer_bytes(out, bytes, plain);
        return writer_char(out, '"');
    }
    json_t *text = json_from_text(bytes);
    json_dump_callback(text, write_json_part, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(text);
}

static void write_json(struct writer *out, json_t *value, size_t flags)
{
    json_dump_callback(value, write_json_part, out,
                       flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(value);
    writer_char(out, '\n');
}

void json_write(struct writer *out, json_t *value)
{
    write_json(out, value, JSON_INDENT(2));
}

void json_write_line(struct writer *out, json_t *value)
{
    write_json(out, value, 0);
}
