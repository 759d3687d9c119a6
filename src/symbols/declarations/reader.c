/* reader.c: open a module's reader, and read the attributes of entries. */
#include "symbols/declarations/reader.h"

static void reader_close(struct reader *reader)
{
    index_free(reader->index);
    g_hash_table_unref(reader->scopes);
    g_hash_table_unref(reader->declarations);
    g_hash_table_unref(reader->types);
    g_ptr_array_unref(reader->owned);
    g_free(reader);
}

struct reader *reader_lock(ff_symbolizer *symbols, const ff_module *module)
{
    g_mutex_lock(&symbols->debug_lock);
    struct debug_info *info = symbolizer_debug_info(symbols, module);
    if (!info->dwarf) {
        g_mutex_unlock(&symbols->debug_lock);
        return NULL;
    }
    if (!info->reader) {
        info->close_reader = reader_close;
        info->reader = g_new(struct reader, 1);
        *info->reader = (struct reader){
            .symbols = symbols,
            .info = info,
            .owned = g_ptr_array_new_with_free_func(g_free),
            .types = g_hash_table_new_full(NULL, NULL, NULL, type_free),
            .declarations = g_hash_table_new_full(NULL, NULL, NULL, g_free),
            .scopes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        };
    }
    return info->reader;
}

void reader_unlock(struct reader *reader)
{
    g_mutex_unlock(&reader->symbols->debug_lock);
}

void *reader_keep(struct reader *reader, void *memory)
{
    g_ptr_array_add(reader->owned, memory);
    return memory;
}

const char *entry_text(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &found));
}

bool attribute_number(Dwarf_Attribute *attribute, uint64_t *number)
{
    bool flag;
    if (dwarf_formflag(attribute, &flag) != 0)
        return dwarf_formudata(attribute, number) == 0;
    *number = flag;
    return true;
}

uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    uint64_t number;
    return attribute_number(dwarf_attr_integrate(entry, attribute, &found), &number) ? number
                                                                                     : otherwise;
}

Dwarf_Die *entry_reference(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *result)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(entry, attribute, &found), result);
}

const char *entry_unit_name(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    const char *name = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_diename(&unit) : NULL;
    return name ? name : "";
}

static int language_of(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    return dwarf_srclang(dwarf_diecu(entry, &unit, NULL, NULL));
}

bool entry_is_c(Dwarf_Die *entry)
{
    int language = language_of(entry);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

bool entry_is_cxx(Dwarf_Die *entry)
{
    int language = language_of(entry);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}
