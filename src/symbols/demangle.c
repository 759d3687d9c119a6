/* demangle.c: the names that authors wrote, and whether a symbol answers to one. */
#include "symbols/demangle.h"

#include "symbols/extract.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

char *demangle(const char *symbol, bool with_parameters)
{
    int options = DMGL_AUTO | DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0);
    char *name = is_mangled(symbol) ? cplus_demangle(symbol, options) : NULL;
    return name ? name : g_strdup(symbol);
}

/* Whether `text` is only clone suffixes and a version, like ".isra.0.part.1" or "@@GLIBC_2.14". */
static bool is_decoration(const char *text)
{
    static const char *const clone_words[] = {
        "isra", "part",   "constprop",   "lto_priv", "localalias",
        "llvm", "__uniq", "specialized", NULL,
    };
    while (*text == '.') {
        size_t length = strcspn(++text, ".@");
        g_autofree char *word = g_strndup(text, length);
        bool is_number = length > 0 && strspn(word, "0123456789") == length;
        if (!is_number && !g_strv_contains(clone_words, word))
            return false;
        text += length;
    }
    return *text == '\0' || *text == '@';
}

char *name_without_clone(const char *name)
{
    char *bare = g_strdup(name), *cut = strstr(bare, " [clone ") ?: strstr(bare, ".cold");
    if (cut)
        *cut = '\0';
    if ((cut = strchr(bare, '.')) && is_decoration(cut))
        *cut = '\0';
    return bare;
}

/* Whether `text` is only template arguments and ABI tags, like "[abi:cxx11]<int>". */
static bool is_bracketed(const char *text)
{
    for (int depth = 0; *text; text++) {
        depth += *text == '<' || *text == '[';
        if (depth <= 0)
            return false;
        depth -= *text == '>' || *text == ']';
    }
    return true;
}

/* Just past the '>' that closes the '<' at `text`, or NULL. If it is not NULL, `*middle` is set to
 * the last " as " or " for " that is directly between them. */
static const char *skip_angles(const char *text, const char **middle)
{
    int depth = 0;
    for (const char *at = text; *at; at++) {
        if (middle && depth == 1 && (g_str_has_prefix(at, " as ") || g_str_has_prefix(at, " for ")))
            *middle = at;
        depth += *at == '<';
        if (*at == '>' && at[-1] != '-' && --depth == 0)
            return at + 1;
    }
    return NULL;
}

/* Whether the text from `owner` to `owner_end`, followed by `rest`, is the wanted path once generic
 * arguments are left out: "a::Bag<u8>" and "::map::<u64>" are "a::Bag::map". */
static bool is_plain_path(const char *owner, const char *owner_end, const char *rest,
                          const char *wanted)
{
    g_autofree char *path = g_strdup_printf("%.*s%s", (int)(owner_end - owner), owner, rest);
    const char *at = path;
    while (at && *at) {
        if (*at == '<' || g_str_has_prefix(at, "::<"))
            at = skip_angles(strchr(at, '<'), NULL);
        else if (*at++ != *wanted++)
            return false;
    }
    return at && !*wanted;
}

/* Rust writes a method as <Type>::name, <Type as Trait>::name, module::<impl Type>::name or
 * module::<impl Trait for Type>::name. It answers to Type::name and to Trait::name. */
static bool plain_path_matches(const char *name, const char *wanted)
{
    if (is_plain_path(name, name, name, wanted))
        return true;
    const char *open = name[0] == '<' ? name : strstr(name, "<impl "), *middle = NULL;
    const char *rest = open ? skip_angles(open, &middle) : NULL;
    if (!rest)
        return false;
    const char *first = open + (g_str_has_prefix(open, "<impl ") ? strlen("<impl ") : 1);
    return is_plain_path(first, middle ? middle : rest - 1, rest, wanted) ||
           (middle && is_plain_path(strchr(middle + 1, ' ') + 1, rest - 1, rest, wanted));
}

static bool demangled_matches(const char *mangled, const char *wanted)
{
    /* Legacy Rust symbols hold dots of their own, in pairs. */
    const char *suffix = mangled + strcspn(mangled, ".@");
    while (suffix[0] == '.' && suffix[1] == '.')
        suffix += 2 + strcspn(suffix + 2, ".@");
    g_autofree char *bare =
        is_decoration(suffix) ? g_strndup(mangled, (size_t)(suffix - mangled)) : NULL;
    if (bare) {
        g_autofree char *name = demangle(bare, false);
        if (g_str_has_prefix(name, wanted) && is_bracketed(name + strlen(wanted)))
            return true;
        if (strchr(name, '<') && plain_path_matches(name, wanted))
            return true;
    }
    if (!strchr(wanted, '('))
        return false;
    g_autofree char *whole = demangle(mangled, true);
    g_autofree char *undecorated = bare ? demangle(bare, true) : NULL;
    return strcmp(whole, wanted) == 0 || g_strcmp0(undecorated, wanted) == 0;
}

static bool is_identifier(const char *text)
{
    while (g_ascii_isalnum(*text) || *text == '_')
        text++;
    return !*text;
}

bool symbol_name_matches(const char *mangled, const char *wanted)
{
    size_t length = strlen(wanted);
    if (length == 0)
        return false;
    if (strncmp(mangled, wanted, length) == 0 && is_decoration(mangled + length))
        return true;
    /* Mangling leaves a plain identifier as it is, and demangling is slow. */
    return is_mangled(mangled) && (strstr(mangled, wanted) || !is_identifier(wanted)) &&
           demangled_matches(mangled, wanted);
}
