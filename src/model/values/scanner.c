#include "model/values/scanner.h"

#include "util/fail.h"

#include <glib.h>
#include <string.h>

char scan_peek(struct scanner *p)
{
    while (g_ascii_isspace(*p->at))
        p->at++;
    return *p->at;
}

bool scan_token(struct scanner *p, const char *token)
{
    bool is_next = scan_peek(p) == *token && g_str_has_prefix(p->at, token);
    p->at += is_next ? strlen(token) : 0;
    return is_next;
}

ff_status scan_expected(struct scanner *p, const char *what)
{
    if (!scan_peek(p))
        return FAIL(p->error, FF_ERR_ARGUMENT, "%s is missing at the end", what);
    return FAIL(p->error, FF_ERR_ARGUMENT, "%s is needed in place of '%s'", what, p->at);
}

size_t scan_word_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_' || (uint8_t)text[length] >= 0x80)
        length++;
    return length;
}

bool scan_keyword(struct scanner *p, const char *word)
{
    return scan_peek(p) == *word && scan_word_length(p->at) == strlen(word) && scan_token(p, word);
}

size_t scan_file_name_length(const char *text)
{
    size_t length = scan_word_length(text);
    while (text[length] && strchr("./-", text[length]))
        length += 1 + scan_word_length(text + length + 1);
    return memchr(text, '.', length) && g_str_has_prefix(text + length, "::") ? length : 0;
}

size_t scan_quoted_length(const char *text)
{
    size_t length = 1;
    while (text[length] && text[length] != *text)
        length += 1 + (text[length] == '\\' && text[length + 1]);
    return text[length] ? length + 1 : 0;
}

bool scan_is_character(const char *text)
{
    return text[0] == '\'' && (text[1] == '\\' || scan_quoted_length(text) == 3);
}

static void add_to_name(struct scanner *p, const char *text, size_t length)
{
    size_t used = strlen(p->name);
    g_strlcpy(p->name + used, text, MIN(length + 1, sizeof p->name - used));
}

bool scan_name(struct scanner *p)
{
    p->name[0] = 0;
    if (scan_token(p, "::"))
        add_to_name(p, "::", 2);
    for (;; add_to_name(p, "::", 2)) {
        bool is_quoted = scan_peek(p) == '\'' && !scan_is_character(p->at);
        size_t length = is_quoted ? scan_quoted_length(p->at) : scan_file_name_length(p->at);
        if (!length && !g_ascii_isdigit(*p->at))
            length = scan_word_length(p->at);
        if (!length)
            return false;
        add_to_name(p, p->at + is_quoted, length - 2 * is_quoted);
        p->at += length;
        if (!g_str_has_prefix(p->at, "::"))
            return true;
        p->at += 2;
    }
}

bool scan_word(struct scanner *p)
{
    size_t length = scan_peek(p) ? scan_word_length(p->at) : 0;
    p->name[0] = 0;
    add_to_name(p, p->at, length);
    p->at += length;
    return length;
}

void scan_qualifiers(struct scanner *p)
{
    while (scan_keyword(p, "const") || scan_keyword(p, "volatile"))
        continue;
}

bool scan_tag(struct scanner *p)
{
    return scan_keyword(p, "struct") || scan_keyword(p, "union") || scan_keyword(p, "enum") ||
           scan_keyword(p, "class");
}

void scan_further_words(struct scanner *p)
{
    for (size_t length; scan_qualifiers(p), (length = scan_word_length(p->at)); p->at += length) {
        add_to_name(p, " ", 1);
        add_to_name(p, p->at, length);
    }
}
