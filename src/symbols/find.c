/* find.c: from a name that the user typed to symbols. */
#include "symbols/demangle.h"
#include "symbols/extract.h"
#include "symbols/modules.h"
#include "util/fail.h"
#include "util/text.h"

#include <string.h>

static void find_by_name(const struct module_names *names, const char *name, unsigned kinds,
                         GArray *matches)
{
    ff_match match = {.module = names->module};
    for (size_t i = 0; i < names->symbol_count; i++) {
        const ff_symbol *symbol = &names->symbols[i];
        bool is_alias = match.symbol && match.symbol->address == symbol->address;
        if (kinds & FF_SYMBOL_KIND(symbol->kind) && !is_alias &&
            symbol_name_matches(symbol->name, name)) {
            match = (ff_match){names->module, symbol->address, symbol};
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
    const struct code_range *range = module_range(names, address);
    ff_match match = {names->module, range->start, range->symbol};
    if (match.symbol && module_matches(names->module, module))
        g_array_append_val(matches, match);
}

char *symbolizer_near_names(ff_symbolizer *symbolizer, struct nearest nearest, unsigned kinds)
{
    g_autoptr(GPtrArray) offered = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t m = 0; m < symbolizer->module_count; m++) {
        const struct module_names *names = &symbolizer->modules[m];
        for (size_t i = 0; i < names->symbol_count; i++) {
            if (!(kinds & FF_SYMBOL_KIND(names->symbols[i].kind)) || !*names->symbols[i].name)
                continue;
            char *readable = demangle(names->symbols[i].name, false);
            g_ptr_array_add(offered, readable);
            nearest_offer(&nearest, readable);
        }
    }
    return nearest_hint(&nearest);
}

GArray *symbolizer_matches(ff_symbolizer *symbolizer, const char *name, unsigned kinds)
{
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(ff_match));
    for (uint32_t i = 0; i < symbolizer->module_count; i++) {
        const struct module_names *names =
            symbolizer_module(symbolizer, symbolizer->modules[i].module);
        find_by_name(names, name, kinds, matches);
        if (kinds & FF_SYMBOL_KIND(FF_SYMBOL_FUNCTION))
            find_by_offset(names, name, matches);
    }
    return matches;
}

ff_status symbolizer_find(ff_symbolizer *symbolizer, const char *name, unsigned kinds,
                          GArray **matches, ff_error *error)
{
    *matches = symbolizer_matches(symbolizer, name, kinds);
    if ((*matches)->len > 0)
        return FF_OK;
    g_clear_pointer(matches, g_array_unref);
    g_autofree char *hint =
        symbolizer_near_names(symbolizer, (struct nearest){.wanted = name}, kinds);
    bool wants_data = kinds & (FF_SYMBOL_KIND(FF_SYMBOL_OBJECT) | FF_SYMBOL_KIND(FF_SYMBOL_TLS));
    return FAIL(error, FF_ERR_ARGUMENT, "the trace has no %s named '%s'%s",
                wants_data ? "symbol" : "function", name, hint);
}

void hand_over_matches(GArray *found, ff_match *matches, size_t capacity, size_t *count)
{
    *count = found ? found->len : 0;
    for (size_t i = 0; i < MIN(capacity, *count); i++)
        matches[i] = g_array_index(found, ff_match, i);
    g_clear_pointer(&found, g_array_unref);
}

ff_status ff_find_symbol(ff_symbolizer *symbolizer, const char *name, unsigned kinds,
                         ff_match *matches, size_t capacity, size_t *count, ff_error *error)
{
    GArray *found;
    ff_status status = symbolizer_find(symbolizer, name, kinds, &found, error);
    hand_over_matches(found, matches, capacity, count);
    return status;
}
