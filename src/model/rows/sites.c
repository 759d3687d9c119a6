/* sites.c: name a block's instructions, and number the names. */
#include "model/rows/sites.h"

void sites_init(struct sites *sites, ff_symbolizer *symbolizer, bool with_lines)
{
    *sites = (struct sites){.symbolizer = symbolizer,
                            .with_lines = with_lines,
                            .by_block = g_ptr_array_new_with_free_func(g_free)};
    for (int list = 0; list < NAME_LISTS; list++) {
        sites->names[list].texts = g_ptr_array_new_with_free_func(g_free);
        sites->names[list].indexes = g_hash_table_new(g_str_hash, g_str_equal);
    }
}

void sites_clear(struct sites *sites)
{
    g_ptr_array_unref(sites->by_block);
    for (int list = 0; list < NAME_LISTS; list++) {
        g_ptr_array_unref(sites->names[list].texts);
        g_hash_table_unref(sites->names[list].indexes);
    }
}

static int32_t index_of(struct sites *sites, enum name_list list, const char *name)
{
    void *found;
    if (!name)
        return -1;
    if (g_hash_table_lookup_extended(sites->names[list].indexes, name, NULL, &found))
        return GPOINTER_TO_INT(found);
    GPtrArray *texts = sites->names[list].texts;
    int32_t index = (int32_t)texts->len;
    g_ptr_array_add(texts, g_strdup(name));
    g_hash_table_insert(sites->names[list].indexes, texts->pdata[index], GINT_TO_POINTER(index));
    return index;
}

static void name_sites(struct sites *sites, const ff_block *block, struct site *site)
{
    ff_place places[FF_MAX_BLOCK_INSTRUCTIONS];
    ff_error error;
    ff_status status = ff_block_places(sites->symbolizer, block, sites->with_lines, places, &error);
    /* Nothing would cure the lack of lines in code from no file, such as the vDSO. */
    if (status != FF_OK && block->mapping && block->mapping->module->path[0] != '[')
        index_of(sites, WARNINGS, error.text);
    int32_t module =
        index_of(sites, NAMES_OF_MODULES, block->mapping ? block->mapping->module->path : NULL);
    for (uint32_t i = 0; i < block->count; i++) {
        site[i].function = index_of(sites, NAMES_OF_FUNCTIONS, places[i].function->name);
        site[i].module = module;
        site[i].file = index_of(sites, NAMES_OF_FILES, places[i].source.file);
        site[i].line = places[i].source.line;
    }
}

const struct site *sites_add_block(struct sites *sites, const ff_block *block)
{
    struct site *site = g_new0(struct site, block->count);
    for (uint32_t i = 0; i < block->count; i++) {
        const ff_instruction *instruction = &block->instructions[i];
        site[i].address = instruction->address;
        site[i].length = instruction->length;
        site[i].kind = instruction->kind;
    }
    if (sites->symbolizer)
        name_sites(sites, block, site);
    if (block->id >= sites->by_block->len)
        g_ptr_array_set_size(sites->by_block, (int)block->id + 1);
    return sites->by_block->pdata[block->id] = site;
}

const char *sites_name(const struct sites *sites, enum name_list list, uint32_t index)
{
    const GPtrArray *texts = sites->names[list].texts;
    return index < texts->len ? texts->pdata[index] : NULL;
}
