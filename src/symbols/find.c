/* find.c: from a name that the user typed to symbols. */
#include "symbols/demangle.h"
#include "symbols/extract.h"
#include "symbols/modules.h"
#include "util/fail.h"
#include "util/nearest.h"
#include "util/text.h"

#include <string.h>

static void find_by_name(const struct module_names *names, const char *name, unsigned kinds,
                         GArray *matches)
{
    struct symbol_match match = {names->module, NULL};
    for (size_t i = 0; i < names->symbol_count; i++) {
        const ff_symbol *symbol = &names->symbols[i];
        bool is_alias = match.symbol && match.symbol->address == symbol->address;
        if (kinds & SYMBOL_KIND(symbol->kind) && !is_alias &&
            symbol_name_matches(symbol->name, name)) {
            match.symbol = symbol;
            g_array_append_val(matches, match);
        }
    }
}

/* As in "ls+0x4a10". */
static void find_by_offset(const struct module_names *names, const char *name, GArray *matches)
{
    const char *plus = strrchr(name, '+');
    uint64_t address;
    if (!plus || !text_to_number(plus + 1, &address))
        return;
    g_autofree char *module = g_strndup(name, (size_t)(plus - name));
    struct symbol_match match = {names->module, module_range(names, address)->symbol};
    if (match.symbol && module_matches(names->module, module))
        g_array_append_val(matches, match);
}

static char *hint_near_names(struct symbolizer *symbolizer, const char *name, unsigned kinds)
{
    g_autoptr(GPtrArray) offered = g_ptr_array_new_with_free_func(g_free);
    struct nearest nearest = {.wanted = name};
    for (uint32_t m = 0; m < symbolizer->module_count; m++) {
        const struct module_names *names = &symbolizer->modules[m];
        for (size_t i = 0; i < names->symbol_count; i++) {
            if (!(kinds & SYMBOL_KIND(names->symbols[i].kind)) || !*names->symbols[i].name)
                continue;
            char *readable = demangle(names->symbols[i].name, false);
            g_ptr_array_add(offered, readable);
            nearest_offer(&nearest, readable);
        }
    }
    return nearest_hint(&nearest);
}

ff_status symbolizer_find(struct symbolizer *symbolizer, const char *name, unsigned kinds,
                          GArray **matches, ff_error *error)
{
    bool wants_functions = kinds & SYMBOL_KIND(FF_SYMBOL_FUNCTION);
    *matches = g_array_new(FALSE, FALSE, sizeof(struct symbol_match));
    for (uint32_t i = 0; i < symbolizer->module_count; i++) {
        const struct module_names *names =
            symbolizer_module(symbolizer, symbolizer->modules[i].module);
        find_by_name(names, name, kinds, *matches);
        if (wants_functions)
            find_by_offset(names, name, *matches);
    }
    if ((*matches)->len > 0)
        return FF_OK;
    g_clear_pointer(matches, g_array_unref);
    g_autofree char *hint = hint_near_names(symbolizer, name, kinds);
    bool wants_data = kinds & (SYMBOL_KIND(FF_SYMBOL_OBJECT) | SYMBOL_KIND(FF_SYMBOL_TLS));
    return FAIL(error, FF_ERR_ARGUMENT, "the trace has no %s named '%s'%s",
                wants_data ? "symbol" : "function", name, hint);
}
