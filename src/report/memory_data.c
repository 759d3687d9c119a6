/* memory_data.c: a scope's misses by function and by data, its miss curve and its heat map. */
#include "print/cache.h"
#include "report/data.h"
#include "util/text.h"

enum {
    HEAT_ROWS = 128,
    LEAST_HEAT_ROWS = 48,
    LEAST_MISS_ROWS = 50,
    FIELDS_SHOWN = 3,
    LONGEST_DETAIL = 600
};

static json_t *function_misses_json(struct page_data *data, const GPtrArray *functions,
                                    unsigned most)
{
    json_t *table = page_table("id d1 ll i1", functions->len);
    for (guint i = 0; i < MIN(functions->len, most); i++) {
        const struct cache_row *row = functions->pdata[i];
        const uint64_t figures[] = {cache_misses(&row->counts, CACHE_D1),
                                    cache_misses(&row->counts, CACHE_LL),
                                    cache_misses(&row->counts, CACHE_I1)};
        page_table_add(table, function_id_json(data, row->function, row->function->short_name),
                       figures, G_N_ELEMENTS(figures));
    }
    return table;
}

/* ---- Data ---- */

/* The sum of one row over a scope's parts. */
struct row_sum {
    const struct data_row *row;
    char *detail; /* tells it from all others */
    uint64_t d1, ll;
    GPtrArray *fields; /* of struct row_sum */
};

static void row_sum_free(void *element)
{
    struct row_sum *sum = element;
    g_free(sum->detail);
    g_ptr_array_unref(sum->fields);
    g_free(sum);
}

static char *detail_of(const struct data_row *row)
{
    GString *text = g_string_new(row->name);
    if (row->module)
        g_string_append_printf(text, " in %s", row->module->path);
    for (size_t i = 0; row->kind == DATA_BLOCKS && i < row->depth; i++) {
        g_autofree char *place = frame_place(&row->allocated[i]);
        g_string_append_printf(text, "%s%s %s", i ? " < " : "", row->allocated[i].name, place);
    }
    return g_string_free(text, FALSE);
}

/* `known` has the sums by their detail, behind the address of their list. */
static void add_data(GHashTable *known, GPtrArray *sums, const GPtrArray *data)
{
    for (guint i = 0; data && i < data->len; i++) {
        const struct data_row *row = data->pdata[i];
        if (cache_misses(&row->counts, CACHE_D1) == 0)
            break;
        g_autofree char *detail = detail_of(row);
        g_autofree char *key = g_strdup_printf("%p %s", (void *)sums, detail);
        struct row_sum *sum = g_hash_table_lookup(known, key);
        if (!sum) {
            sum = g_new(struct row_sum, 1);
            *sum = (struct row_sum){row, g_steal_pointer(&detail),
                                    .fields = g_ptr_array_new_with_free_func(row_sum_free)};
            g_hash_table_insert(known, g_steal_pointer(&key), sum);
            g_ptr_array_add(sums, sum);
        }
        sum->d1 += cache_misses(&row->counts, CACHE_D1);
        sum->ll += cache_misses(&row->counts, CACHE_LL);
        add_data(known, sum->fields, row->fields);
    }
}

static int compare_sums(const void *left, const void *right)
{
    return compare_falling((*(struct row_sum *const *)left)->d1,
                           (*(struct row_sum *const *)right)->d1);
}

static json_t *fields_json(const struct row_sum *sum)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_ptr_array_sort(sum->fields, compare_sums);
    for (guint i = 0; i < MIN(sum->fields->len, FIELDS_SHOWN); i++) {
        const struct row_sum *field = sum->fields->pdata[i];
        const char *member = sum->row->name ? text_after(field->row->name, sum->row->name) : NULL;
        double share = 100.0 * (double)field->d1 / (double)sum->d1;
        if (share >= 1)
            g_string_append_printf(text, "%s%s %.0f%%", i ? ", " : "", member ?: field->row->name,
                                   share);
    }
    return name_json(text->str);
}

static json_t *data_misses_json(const struct survey *survey, struct task_id scope, unsigned most)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func(row_sum_free);
    for (guint part = 0; part < survey->scopes.parts->len; part++)
        if (scope_has_part(&survey->scopes, scope, part))
            add_data(known, sums, cache_data_rows(cache_data_of(survey->caches), part, CACHE_D1));
    g_ptr_array_sort(sums, compare_sums);
    json_t *table = page_table("name d1 ll fields detail", sums->len);
    for (guint i = 0; i < MIN(sums->len, most); i++) {
        const struct row_sum *sum = sums->pdata[i];
        g_autofree char *name = data_row_name(sum->row);
        g_autofree char *detail = text_shortened(sum->detail, LONGEST_DETAIL);
        json_t *row = page_table_add(table, name_json(name), (uint64_t[]){sum->d1, sum->ll}, 2);
        json_array_append_new(row, fields_json(sum));
        json_array_append_new(row, json_string(detail));
    }
    return table;
}

/* ---- Charts ---- */

static json_t *heat_json(const struct heat_map *map)
{
    json_t *rows = json_array();
    for (unsigned i = 0; i < map->row_count; i++) {
        const struct heat_row *row = &map->rows[i];
        json_t *counts = json_array();
        for (unsigned column = 0; column < map->column_count; column++)
            json_array_append_new(counts, count_json(map->counts[i * map->column_count + column]));
        json_array_append_new(rows,
                              json_pack("{so ss so so}", "start", json_from_address(row->start),
                                        "size", text_size(row->end - row->start).text, "label",
                                        name_json(row->label), "counts", counts));
    }
    return json_pack("{so so so si so so}", "program",
                     name_json(map->image ? map->image->name : ""), "first_position",
                     count_json(map->first_position), "column_width", count_json(map->column_width),
                     "columns", map->column_count, "highest", count_json(map->highest), "rows",
                     rows);
}

static json_t *curve_json(const struct survey *survey, struct task_id scope,
                          const struct cache_counts *total)
{
    struct miss_curve sum = {0};
    for (guint part = 0; part < survey->scopes.parts->len; part++) {
        if (!scope_has_part(&survey->scopes, scope, part))
            continue;
        struct miss_curve curve = cache_curve(survey->caches, part, total);
        for (unsigned i = 0; i < curve.count; i++)
            curve.points[i].misses += sum.points[i].misses;
        sum = curve;
    }
    json_t *points = json_array();
    for (unsigned i = 0; i < sum.count; i++)
        json_array_append_new(points, json_pack("{so so}", "size", count_json(sum.points[i].size),
                                                "misses", count_json(sum.points[i].misses)));
    return json_pack("{so so so so}", "ways", count_json(sum.ways), "line", count_json(sum.line),
                     "accesses", count_json(sum.accesses), "points", points);
}

void add_memory(struct page_data *data, struct task_id scope, const GPtrArray *functions,
                struct heat_counter *heat, json_t *object)
{
    const struct survey *survey = data->survey;
    struct cache_counts total = {0};
    for (guint i = 0; i < functions->len; i++)
        cache_counts_add(&total, &((const struct cache_row *)functions->pdata[i])->counts);
    json_t *totals = json_object_get(object, "totals");
    json_put_number(totals, "D1 misses", cache_misses(&total, CACHE_D1));
    json_put_number(totals, "LL misses", cache_misses(&total, CACHE_LL));

    unsigned most = scope_limit(&survey->scopes, scope, MOST_ROWS, LEAST_MISS_ROWS);
    unsigned rows = scope_limit(&survey->scopes, scope, HEAT_ROWS, LEAST_HEAT_ROWS);
    json_object_update_new(object,
                           json_pack("{so so so so}", "function_misses",
                                     function_misses_json(data, functions, most), "data_misses",
                                     data_misses_json(survey, scope, most / 4), "curve",
                                     curve_json(survey, scope, &total), "heat",
                                     heat_json(heat_counter_finish(heat, data->spaces, rows))));
}
