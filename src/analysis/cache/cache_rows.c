#include "analysis/cache/cache_rows.h"

struct gathering {
    ff_symbolizer *symbols;
    bool by_line;
    GHashTable *rows; /* a set */
    GPtrArray *list;
};

static guint hash_row(const void *key)
{
    const struct cache_row *row = key;
    return row->function->id * 65599U + row->source.line;
}

static int compare_places(const struct cache_row *a, const struct cache_row *b)
{
    if (a->function != b->function)
        return a->function->id < b->function->id ? -1 : 1;
    if (a->source.line != b->source.line)
        return a->source.line < b->source.line ? -1 : 1;
    return g_strcmp0(a->source.file, b->source.file);
}

static gboolean rows_equal(const void *a, const void *b)
{
    return compare_places(a, b) == 0;
}

static void add_instruction(void *state, G_GNUC_UNUSED unsigned part, const ff_block *block,
                            unsigned instruction, const struct cache_counts *counts)
{
    struct gathering *gathering = state;
    uint64_t address = block->instructions[instruction].address;
    struct cache_row key = {.function =
                                ff_function_at(gathering->symbols, block->mapping, address)};
    if (gathering->by_line &&
        !symbolizer_line(gathering->symbols, block->mapping, address, &key.source))
        return;
    struct cache_row *row = g_hash_table_lookup(gathering->rows, &key);
    if (!row) {
        g_hash_table_add(gathering->rows, row = g_memdup2(&key, sizeof key));
        g_ptr_array_add(gathering->list, row);
    }
    cache_counts_add(&row->counts, counts);
}

static int compare_misses(const void *left, const void *right, void *cache)
{
    const struct cache_row *a = *(struct cache_row *const *)left;
    const struct cache_row *b = *(struct cache_row *const *)right;
    uint64_t a_misses = cache_rank(&a->counts, *(enum cache_name *)cache);
    uint64_t b_misses = cache_rank(&b->counts, *(enum cache_name *)cache);
    if (a_misses != b_misses)
        return a_misses > b_misses ? -1 : 1;
    /* Ids follow the order of look-ups, which differs from run to run. */
    const ff_function *first = a->function, *second = b->function;
    int order = strcmp(first->name, second->name);
    if (order == 0 && first->module && second->module)
        order = strcmp(first->module->path, second->module->path);
    if (order == 0)
        order = (first->address > second->address) - (first->address < second->address);
    return order ? order : compare_places(a, b);
}

void cache_rows_sort(GPtrArray *rows, enum cache_name cache)
{
    g_ptr_array_sort_with_data(rows, compare_misses, &cache);
}

GPtrArray *cache_rows(const struct view *view, const cache_simulation *simulation, bool by_line,
                      enum cache_name cache)
{
    g_autoptr(GHashTable) rows = g_hash_table_new(hash_row, rows_equal);
    struct gathering gathering = {view->symbols, by_line, rows,
                                  g_ptr_array_new_with_free_func(g_free)};
    cache_visit_instructions(simulation, add_instruction, &gathering);
    cache_rows_sort(gathering.list, cache);
    return gathering.list;
}
