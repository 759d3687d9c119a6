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
    }
    if (!strchr(wanted, '('))
        return false;
    g_autofree char *whole = demangle(mangled, true);
    g_autofree char *undecorated = bare ? demangle(bare, true) : NULL;
    return strcmp(whole, wanted) == 0 || g_strcmp0(undecorated, wanted) == 0;
}

bool symbol_name_matches(const char *mangled, const char *wanted)
{
    size_t length = strlen(wanted);
    if (length == 0)
        return false;
    if (strncmp(mangled, wanted, length) == 0 && is_decoration(mangled + length))
        return true;
    return is_mangled(mangled) && demangled_matches(mangled, wanted);
}
