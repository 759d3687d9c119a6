/* print.c: put names and JSON on a command's output. */
#include "cli/cli.h"

#include <inttypes.h>

void cli_write_safe(struct writer *out, const char *bytes)
{
    g_autofree char *safe = text_safe(bytes);
    writer_text(out, safe);
}

json_t *cli_json_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    return json_string_nocheck(text);
}

json_t *cli_json_address(uint64_t address)
{
    char text[2 + PUT_NUMBER_ROOM];
    return json_stringn_nocheck(text, (size_t)(put_hex(put_text(text, "0x"), address, 1) - text));
}

json_t *cli_json_bytes(const uint8_t *bytes, size_t size)
{
    char *text = g_malloc(2 * size + PUT_NUMBER_ROOM);
    for (size_t i = 0; i < size; i++)
        put_hex(text + 2 * i, bytes[i], 2);
    json_t *string = json_stringn_nocheck(text, 2 * size);
    g_free(text);
    return string;
}

static int write_json_part(const char *text, size_t size, void *out)
{
    writer_bytes(out, text, size);
    return 0;
}

static void write_json(struct writer *out, json_t *value, size_t flags)
{
    json_dump_callback(value, write_json_part, out,
                       flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(value);
    writer_char(out, '\n');
}

void cli_write_json(struct writer *out, json_t *value)
{
    write_json(out, value, JSON_INDENT(2));
}

void cli_write_json_line(struct writer *out, json_t *value)
{
    write_json(out, value, 0);
}

int cli_print_json(json_t *value)
{
    ff_error error;
    struct writer *out;
    ff_status status = cli_open_output(NULL, NULL, &out, &error);
    if (status == FF_OK)
        cli_write_json(out, value);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}
