/* function_code.c: pick out the instructions that came from a function, wherever they lie. */
#include "analysis/annotate/annotation.h"
#include "symbols/extract.h"

#include <string.h>

struct picker {
    ff_symbolizer *symbols;
    const char *name;
    const GArray *matches; /* of ff_match: its copies that were not inlined; or NULL */
    GHashTable *verdicts; /* whether an inlined symbol answers to the name, as demangling is slow */
    GArray *picked;
};

static bool is_among(const GArray *matches, const ff_function *function)
{
    const char *cold = strstr(function->symbol, ".cold");
    g_autofree char *owner =
        cold ? g_strndup(function->symbol, (size_t)(cold - function->symbol)) : NULL;
    for (guint i = 0; matches && i < matches->len; i++) {
        const ff_match *match = &g_array_index(matches, ff_match, i);
        if (match->module == function->module && (match->symbol->address == function->address ||
                                                  g_strcmp0(match->symbol->name, owner) == 0))
            return true;
    }
    return false;
}

/* The frames up to the outermost inlined one of that name, or 0. */
static guint inlined_depth(const struct picker *picker, const struct counted_instruction *counted)
{
    GHashTable *verdicts = picker->verdicts;
    g_autoptr(GArray) inlined = g_array_new(FALSE, FALSE, sizeof(struct source_function));
    symbolizer_append_inlined(picker->symbols, counted->mapping, counted->instruction->address,
                              inlined);
    for (guint depth = inlined->len; depth > 0; depth--) {
        char *symbol = (char *)g_array_index(inlined, struct source_function, depth - 1).symbol;
        if (!g_hash_table_contains(verdicts, symbol))
            g_hash_table_insert(verdicts, symbol,
                                symbol_name_matches(symbol, picker->name) ? symbol : NULL);
        if (g_hash_table_lookup(verdicts, symbol))
            return depth;
    }
    return 0;
}

static void pick(void *state, G_GNUC_UNUSED unsigned part, const ff_block *block, unsigned index,
                 const struct cache_counts *counts)
{
    const struct picker *picker = state;
    struct counted_instruction counted = {block->mapping, &block->instructions[index], *counts,
                                          ALL_FRAMES};
    const ff_function *function =
        ff_function_at(picker->symbols, block->mapping, counted.instruction->address);
    if (is_among(picker->matches, function) || (counted.depth = inlined_depth(picker, &counted)))
        g_array_append_val(picker->picked, counted);
}

ff_status instructions_of_function(const struct view *view, const cache_simulation *simulation,
                                   const char *name, GArray **instructions, ff_error *error)
{
    g_autoptr(GArray) matches = NULL;
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    ff_status status =
        symbolizer_find(view->symbols, name, FF_SYMBOL_KIND(FF_SYMBOL_FUNCTION), &matches, error);
    *instructions = g_array_new(FALSE, FALSE, sizeof(struct counted_instruction));
    cache_visit_instructions(
        simulation, pick, &(struct picker){view->symbols, name, matches, verdicts, *instructions});
    return (*instructions)->len ? FF_OK : status;
}
