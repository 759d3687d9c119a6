#include "replay/selection.h"

#include "symbols/extract.h"
#include "symbols/kept_file.h"

#include <unistd.h>

/* The trace's own symbols do not say which are ifuncs, but the kept file does. */
static bool read_kept_facts(ff_trace *trace, const ff_module *module, struct elf_facts *facts)
{
    const ff_kept_file *kept;
    for (uint32_t i = 0; (kept = ff_trace_kept_file(trace, i)); i++) {
        if (strcmp(kept->path, module->path) != 0)
            continue;
        int file = kept_file_open(trace, kept);
        elf_facts_from_file(file, module->path, facts);
        close(file);
        if (facts->build_id_size == module->build_id_size &&
            memcmp(facts->build_id, module->build_id, module->build_id_size) == 0)
            return true;
        elf_facts_free(facts);
        *facts = (struct elf_facts){0};
    }
    return false;
}

static GArray *find_entry_points(ff_trace *trace, const ff_module *module, const char *function)
{
    const ff_symbol *symbols = NULL;
    size_t count = 0;
    if (function)
        ff_trace_symbols(trace, module, &symbols, &count, NULL);
    GArray *entries = modules_find_function(symbols, count, function);
    struct elf_facts facts = {0};
    if (entries->len && read_kept_facts(trace, module, &facts)) {
        modules_mark_resolvers(entries, &facts);
        elf_facts_free(&facts);
    }
    return entries;
}

/* For the questions that the replayer's engine will ask about the mapping. */
static void offer_starts(struct code_selection *selection, const ff_mapping *original)
{
    if (!selection->starts)
        selection->starts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    GArray *starts = g_hash_table_lookup(selection->starts, original->module);
    if (!starts) {
        const ff_symbol *symbols = NULL;
        size_t count = 0;
        ff_trace_symbols(selection->trace, original->module, &symbols, &count, NULL);
        starts = functions_find_starts(symbols, count);
        g_hash_table_insert(selection->starts, (void *)original->module, starts);
    }
    functions_add_mapping(selection->recorder, original->index, starts, original->bias);
}

void selection_reply(struct code_selection *selection, const ff_mapping *mapping,
                     struct mapping_reply *reply)
{
    if (!selection->entry_points)
        selection->entry_points =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    GArray *entries = g_hash_table_lookup(selection->entry_points, mapping->module);
    if (!entries) {
        entries = find_entry_points(selection->trace, mapping->module,
                                    selection->recorder->options->region.function);
        g_hash_table_insert(selection->entry_points, (void *)mapping->module, entries);
    }
    if (selection->recorder->options->region.function)
        offer_starts(selection, ff_trace_mapping(selection->trace, mapping->index));
    modules_select(selection->recorder, mapping->module->path, entries, mapping, reply);
}

void selection_free(struct code_selection *selection)
{
    g_clear_pointer(&selection->entry_points, g_hash_table_unref);
    g_clear_pointer(&selection->starts, g_hash_table_unref);
}
