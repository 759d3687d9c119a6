#include "model/values/literal.h"

#include <string.h>

static const char controls[] = "\a\b\f\n\r\t\v", control_letters[] = "abfnrtv";

struct character {
    uint32_t code;
    unsigned size; /* in bytes */
    bool is_valid;
};

/* From behind the backslash. GLib's g_strcompress() knows neither \x nor \a. */
static char parse_escape(const char **at)
{
    const char *letter = strchr(control_letters, **at);
    bool is_hex = **at == 'x';
    unsigned base = is_hex ? 16 : 8, code = 0, count = 0;
    for (unsigned digit; (is_hex || count < 3) &&
                         (digit = (unsigned)g_ascii_xdigit_value((*at)[is_hex + count])) < base;
         count++)
        code = code * base + digit;
    *at += count ? is_hex + count : 1;
    return count ? (char)code : letter ? controls[letter - control_letters] : (*at)[-1];
}

GString *literal_parse(const char *quoted, size_t length)
{
    GString *bytes = g_string_new(NULL);
    for (const char *at = quoted + 1; at < quoted + length - 1;) {
        char next = *at++;
        g_string_append_c(bytes, next == '\\' ? parse_escape(&at) : next);
    }
    return bytes;
}

/* Narrow strings are taken for UTF-8. */
static struct character decode(const uint8_t *bytes, size_t size, unsigned unit)
{
    uint32_t code = 0;
    memcpy(&code, bytes, unit);
    if (unit > 1 || code < 0x80)
        return (struct character){code, unit, g_unichar_validate(code)};
    gunichar decoded = g_utf8_get_char_validated((const char *)bytes, (gssize)size);
    if ((int32_t)decoded < 0)
        return (struct character){code, 1, false};
    return (struct character){decoded, g_utf8_skip[code], true};
}

static void append_escape(GString *text, uint32_t code)
{
    g_string_append_printf(text, code > 0777 ? "\\x%x" : "\\%03o", code);
}

static void append_one(GString *text, const uint8_t *bytes, struct character character,
                       unsigned unit, char quote)
{
    uint32_t code = character.code;
    const char *control = code && code < ' ' ? strchr(controls, (int)code) : NULL;
    if (control || code == '\\' || code == (uint32_t)quote) {
        g_string_append_c(text, '\\');
        g_string_append_c(text, control ? control_letters[control - controls] : (char)code);
    } else if (code >= ' ' && code < 0x7f) {
        g_string_append_c(text, (char)code);
    } else if (character.is_valid && g_unichar_isprint(code)) {
        g_string_append_unichar(text, code);
    } else if (unit > 1) {
        append_escape(text, code);
    } else {
        for (unsigned i = 0; i < character.size; i++)
            append_escape(text, bytes[i]);
    }
}

static void append_prefix(GString *text, const struct type *type)
{
    if (type->literal_prefix)
        g_string_append_c(text, type->literal_prefix);
}

static void append_quoted(GString *text, const uint8_t *bytes, struct character character,
                          unsigned unit)
{
    g_string_append_c(text, '\'');
    append_one(text, bytes, character, unit, '\'');
    g_string_append_c(text, '\'');
}

void literal_append_character(GString *text, const struct type *type, uint32_t code)
{
    const uint8_t *bytes = (const uint8_t *)&code;
    append_prefix(text, type);
    append_quoted(text, bytes, decode(bytes, type->size, type->size), type->size);
}

void literal_append_string(GString *text, const struct type *character, const uint8_t *bytes,
                           size_t count, bool goes_on)
{
    unsigned unit = (unsigned)character->size;
    const uint8_t *at = bytes, *end = bytes + count * unit;
    bool is_in_quotes = false;
    append_prefix(text, character);
    for (size_t shown = 0, repeats; at < end && shown < MOST_ELEMENTS; shown += repeats) {
        struct character next = decode(at, (size_t)(end - at), unit);
        for (repeats = 1; at + (repeats + 1) * next.size <= end; repeats++)
            if (memcmp(at, at + repeats * next.size, next.size) != 0)
                break;
        bool is_run = repeats > MOST_REPEATS;
        if (at > bytes && (is_run || !is_in_quotes))
            g_string_append(text, is_in_quotes ? "\", " : ", ");
        if (is_run) {
            append_quoted(text, at, next, unit);
            g_string_append_printf(text, " <repeats %zu times>", repeats);
        } else if (!is_in_quotes) {
            g_string_append_c(text, '"');
        }
        for (size_t i = 0; !is_run && i < repeats; i++)
            append_one(text, at, next, unit, '"');
        is_in_quotes = !is_run;
        at += repeats * next.size;
    }
    g_string_append(text, count == 0 ? "\"\"" : is_in_quotes ? "\"" : "");
    if (goes_on || at < end)
        g_string_append(text, "...");
}
