/* text.c: numbers and untrusted names, to and from the text that people read and type. */
#include "util/text.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_"

typedef unsigned __int128 wide;

static bool is_thousands_comma(const char *text)
{
    return text[0] == ',' && strspn(text + 1, "0123456789") == 3;
}

/* Reads digits as the fraction *numerator / *denominator. Returns what follows, or NULL. */
static const char *read_decimal(const char *text, wide *numerator, wide *denominator)
{
    bool in_fraction = false;
    if (!g_ascii_isdigit(*text))
        return NULL;
    for (;; text++) {
        if (*text == '.' && !in_fraction && g_ascii_isdigit(text[1])) {
            in_fraction = true;
        } else if (g_ascii_isdigit(*text)) {
            *numerator = *numerator * 10 + (unsigned)(*text - '0');
            *denominator *= in_fraction ? 10 : 1;
            if (*numerator > UINT64_MAX || *denominator > UINT64_MAX)
                return NULL;
        } else if (in_fraction || !is_thousands_comma(text)) {
            return text;
        }
    }
}

static bool read_scaled(const char *text, bool is_size, uint64_t *result)
{
    static const char suffixes[] = "kmgt";
    if (g_ascii_strncasecmp(text, "0x", 2) == 0)
        return g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, result, NULL);

    wide numerator = 0, denominator = 1;
    text = read_decimal(text, &numerator, &denominator);
    if (!text)
        return false;
    const char *suffix = *text ? strchr(suffixes, g_ascii_tolower(*text)) : NULL;
    if (suffix) {
        for (const char *power = suffixes; power <= suffix; power++)
            numerator *= is_size ? 1024 : 1000;
        text++;
    }
    bool names_bytes =
        g_ascii_strcasecmp(text, "B") == 0 || (suffix && g_ascii_strcasecmp(text, "iB") == 0);
    if (*text && !(is_size && names_bytes))
        return false;
    if (numerator / denominator > UINT64_MAX || (numerator % denominator && !(is_size && suffix)))
        return false;
    *result = (uint64_t)(numerator / denominator);
    return true;
}

bool text_to_number(const char *text, uint64_t *number)
{
    return read_scaled(text, false, number);
}

bool text_to_size(const char *text, uint64_t *size)
{
    return read_scaled(text, true, size);
}

struct short_text text_count(uint64_t count)
{
    char digits[24];
    int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text result = {{0}};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

struct short_text text_size(uint64_t bytes)
{
    static const char prefixes[] = "KMGTPE";
    struct short_text result;
    if (bytes < 1024) {
        g_snprintf(result.text, sizeof result.text, "%" PRIu64 " bytes", bytes);
        return result;
    }
    unsigned power = (g_bit_storage(bytes) - 1) / 10;
    g_snprintf(result.text, sizeof result.text, "%.1f %ciB",
               (double)bytes / (double)(1ULL << (10 * power)), prefixes[power - 1]);
    return result;
}

const char *text_after(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

char *text_safe(const char *bytes)
{
    GString *safe = g_string_sized_new(strlen(bytes));
    while (*bytes) {
        gunichar character = g_utf8_get_char_validated(bytes, -1);
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(safe, character);
            bytes = g_utf8_next_char(bytes);
        } else {
            g_string_append_printf(safe, "\\x%02x", (unsigned char)*bytes++);
        }
    }
    return g_string_free(safe, FALSE);
}

char *text_shortened(const char *bytes, long longest)
{
    g_autofree char *safe = text_safe(bytes);
    if (g_utf8_strlen(safe, -1) <= longest)
        return g_steal_pointer(&safe);
    *g_utf8_offset_to_pointer(safe, longest) = '\0';
    return g_strconcat(safe, "…", NULL);
}

char *text_shell_word(const char *word)
{
    return *word && !word[strspn(word, PLAIN_CHARACTERS)] ? g_strdup(word) : g_shell_quote(word);
}

char *text_hex_number(const uint8_t *bytes, size_t size)
{
    if (!bytes)
        return NULL;
    while (size > 1 && !bytes[size - 1])
        size--;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "0x%x", bytes[--size]);
    while (size-- > 0)
        g_string_append_printf(text, "%02x", bytes[size]);
    return g_string_free(text, FALSE);
}
