/* static_locals.c: find a function's static variable by its bare name.
 *
 * gcc calls it NAME.N in C, which the symbolizer finds. clang calls it FUNCTION.NAME, perhaps with
 * a number after that, and in C++ both mangle FUNCTION(...)::NAME. */
#include "model/state/state.h"
#include "symbols/demangle.h"

static bool has_clang_name(const char *symbol, const char *function, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(symbol, ".", 3);
    return parts[0] && *parts[0] && parts[1] && strcmp(parts[1], name) == 0 &&
           (!function || strcmp(parts[0], function) == 0) &&
           (!parts[2] || g_ascii_isdigit(*parts[2]) || g_str_has_prefix(parts[2], "llvm."));
}

static bool has_mangled_name(const char *symbol, const char *function, const char *name)
{
    if (!g_str_has_prefix(symbol, "_ZZ"))
        return false;
    g_autofree char *readable = demangle(symbol, true);
    g_autofree char *ending = g_strconcat("::", name, NULL);
    return g_str_has_suffix(readable, ending) &&
           (!function ||
            (g_str_has_prefix(readable, function) && strchr("(<:", readable[strlen(function)])));
}

void add_static_locals(const struct view *view, const ff_module *module, const char *wanted,
                       GArray *matches)
{
    const char *scope_end = g_strrstr(wanted, "::"), *name = scope_end ? scope_end + 2 : wanted;
    g_autofree char *function = scope_end ? g_strndup(wanted, (size_t)(scope_end - wanted)) : NULL;
    size_t count;
    const ff_symbol *symbols = symbolizer_symbols(view->symbols, module, &count);
    for (size_t i = 0; *name && i < count; i++) {
        const ff_symbol *symbol = &symbols[i];
        if ((symbol->kind == FF_SYMBOL_OBJECT || symbol->kind == FF_SYMBOL_TLS) &&
            strstr(symbol->name, name) &&
            (has_clang_name(symbol->name, function, name) ||
             has_mangled_name(symbol->name, function, name)))
            g_array_append_vals(matches, &(ff_match){module, symbol->address, symbol}, 1);
    }
}
