/* cache_rows.c: add the cache counts of instructions up by function and by source line. */
#include "analysis/cache/cache.h"

struct cache_rows {
    ff_symbolizer *symbols;
    struct cache_counts total;
    GHashTable *functions, *lines; /* sets of struct cache_row */
};

uint64_t cache_accesses(const struct cache_counts *counts, enum cache_name cache)
{
    if (cache == CACHE_LL)
        return cache_misses(counts, CACHE_I1) + cache_misses(counts, CACHE_D1);
    if (cache == CACHE_I1)
        return counts->of[CACHE_FETCH].accesses;
    return counts->of[CACHE_READ].accesses + counts->of[CACHE_WRITE].accesses;
}

uint64_t cache_misses(const struct cache_counts *counts, enum cache_name cache)
{
    const struct traffic_counts *of = counts->of;
    if (cache == CACHE_LL)
        return of[CACHE_FETCH].last_misses + of[CACHE_READ].last_misses +
               of[CACHE_WRITE].last_misses;
    if (cache == CACHE_I1)
        return of[CACHE_FETCH].first_misses;
    return of[CACHE_READ].first_misses + of[CACHE_WRITE].first_misses;
}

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

struct cache_rows *cache_rows_new(ff_symbolizer *symbols)
{
    struct cache_rows *rows = g_new0(struct cache_rows, 1);
    rows->symbols = symbols;
    rows->functions = g_hash_table_new(hash_row, rows_equal);
    rows->lines = g_hash_table_new(hash_row, rows_equal);
    return rows;
}

static void add_counts(struct cache_counts *sum, const struct cache_counts *counts)
{
    for (unsigned kind = 0; kind < CACHE_TRAFFIC_KINDS; kind++) {
        sum->of[kind].accesses += counts->of[kind].accesses;
        sum->of[kind].first_misses += counts->of[kind].first_misses;
        sum->of[kind].last_misses += counts->of[kind].last_misses;
    }
}

static void add_row(GHashTable *table, const struct cache_row *row)
{
    struct cache_row *known = g_hash_table_lookup(table, row);
    if (known)
        add_counts(&known->counts, &row->counts);
    else
        g_hash_table_add(table, g_memdup2(row, sizeof *row));
}

void cache_rows_add(struct cache_rows *rows, const ff_mapping *mapping, uint64_t address,
                    const struct cache_counts *counts)
{
    struct cache_row row = {.function = ff_function_at(rows->symbols, mapping, address),
                            .counts = *counts};
    add_counts(&rows->total, counts);
    add_row(rows->functions, &row);
    if (symbolizer_line(rows->symbols, mapping, address, &row.source))
        add_row(rows->lines, &row);
}

static GPtrArray *take_rows(GHashTable *table)
{
    GPtrArray *rows = g_ptr_array_new_full(g_hash_table_size(table), g_free);
    GHashTableIter iterator;
    void *row;
    for (g_hash_table_iter_init(&iterator, table); g_hash_table_iter_next(&iterator, &row, NULL);)
        g_ptr_array_add(rows, row);
    g_hash_table_unref(table);
    return rows;
}

void cache_rows_finish(struct cache_rows *rows, struct cache_result *result)
{
    result->total = rows->total;
    result->functions = take_rows(rows->functions);
    result->lines = take_rows(rows->lines);
    g_free(rows);
}

static int compare_misses(const void *left, const void *right, void *cache)
{
    const struct cache_row *a = *(struct cache_row *const *)left;
    const struct cache_row *b = *(struct cache_row *const *)right;
    uint64_t a_misses = cache_misses(&a->counts, *(enum cache_name *)cache);
    uint64_t b_misses = cache_misses(&b->counts, *(enum cache_name *)cache);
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

void cache_result_sort(struct cache_result *result, enum cache_name cache)
{
    g_ptr_array_sort_with_data(result->functions, compare_misses, &cache);
    g_ptr_array_sort_with_data(result->lines, compare_misses, &cache);
}

void cache_result_clear(struct cache_result *result)
{
    g_clear_pointer(&result->functions, g_ptr_array_unref);
    g_clear_pointer(&result->lines, g_ptr_array_unref);
}
