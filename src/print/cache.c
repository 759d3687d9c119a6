/* cache.c: the result of a cache simulation, as JSON or as tables. */
#include "print/cache.h"

#include "render/table.h"
#include "util/text.h"

enum { DEFAULT_ROWS = 15, BAR_WIDTH = 40 };

const char *const cache_names[CACHE_NAMES] = {"I1", "D1", "LL"};

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* ---- JSON ---- */

/* Under cachegrind's names. */
static json_t *events_json(const struct cache_counts *counts)
{
    static const char *const names[CACHE_TRAFFIC_KINDS][3] = {
        {"Ir", "I1mr", "ILmr"}, {"Dr", "D1mr", "DLmr"}, {"Dw", "D1mw", "DLmw"}};
    json_t *events = json_object();
    for (unsigned kind = 0; kind < CACHE_TRAFFIC_KINDS; kind++) {
        const struct traffic_counts *of = &counts->of[kind];
        json_object_update_new(events,
                               json_pack("{sI sI sI}", names[kind][0], (json_int_t)of->accesses,
                                         names[kind][1], (json_int_t)of->first_misses,
                                         names[kind][2], (json_int_t)of->last_misses));
    }
    return events;
}

static json_t *rows_json(const GPtrArray *rows, uint64_t limit)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(rows->len, limit); i++) {
        const struct cache_row *row = rows->pdata[i];
        json_t *object = json_pack("{so so}", "function", json_from_text(row->function->name),
                                   "module", json_from_text(module_name(row->function->module)));
        if (row->source.file)
            json_object_update_new(object,
                                   json_pack("{so sI}", "file", json_from_text(row->source.file),
                                             "line", (json_int_t)row->source.line));
        json_object_update_new(object, events_json(&row->counts));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *curve_json(const struct miss_curve *curve)
{
    json_t *points = json_array();
    for (const struct miss_curve_point *point = curve->points; point < curve->points + curve->count;
         point++)
        json_array_append_new(points, json_pack("{sI sI sf}", "size", (json_int_t)point->size,
                                                "misses", (json_int_t)point->misses, "miss_ratio",
                                                ratio(point->misses, curve->accesses)));
    return points;
}

json_t *cache_json(const struct cache_request *request, const struct cache_result *result)
{
    json_t *object = json_object();
    for (unsigned cache = 0; cache < CACHE_NAMES; cache++) {
        const struct cache_shape *shape = &request->shapes[cache];
        json_object_set_new(object, cache_names[cache],
                            json_pack("{sI sI sI sI sI}", "accesses",
                                      (json_int_t)cache_accesses(&result->total, cache), "misses",
                                      (json_int_t)cache_misses(&result->total, cache), "size",
                                      (json_int_t)shape->size, "ways", (json_int_t)shape->ways,
                                      "line", (json_int_t)shape->line));
    }
    uint64_t limit = request->rows ? request->rows : UINT64_MAX;
    json_object_set_new(object, "events", events_json(&result->total));
    json_object_set_new(object, "curve", curve_json(&result->curve));
    json_object_set_new(object, "functions", rows_json(result->functions, limit));
    json_object_set_new(object, "lines", rows_json(result->lines, limit));
    return object;
}

/* ---- Text ---- */

static void add_misses(struct table *table, uint64_t misses, uint64_t accesses)
{
    table_count(table, misses);
    table_printf(table, "%.2f%%", 100 * ratio(misses, accesses));
}

static void write_totals(struct writer *out, const struct cache_request *request,
                         const struct cache_counts *total)
{
    struct table *table = table_new("<CACHE|SIZE|WAYS|LINE|ACCESSES|MISSES|RATE");
    for (unsigned cache = 0; cache < CACHE_NAMES; cache++) {
        const struct cache_shape *shape = &request->shapes[cache];
        table_text(table, cache_names[cache]);
        table_size(table, shape->size);
        table_count(table, shape->ways);
        table_count(table, shape->line);
        table_count(table, cache_accesses(total, cache));
        add_misses(table, cache_misses(total, cache), cache_accesses(total, cache));
    }
    table_finish(table, out);
}

static void add_row(struct table *table, const struct cache_row *row)
{
    const struct cache_counts *counts = &row->counts;
    table_count(table, cache_misses(counts, CACHE_I1));
    add_misses(table, cache_misses(counts, CACHE_D1), cache_accesses(counts, CACHE_D1));
    table_count(table, cache_misses(counts, CACHE_LL));
    g_autofree char *file = row->source.file ? g_path_get_basename(row->source.file) : NULL;
    if (file)
        table_printf(table, "%s:%u in %s", file, row->source.line, row->function->short_name);
    else
        table_text(table, row->function->short_name);
}

static void write_rows(struct writer *out, const struct cache_request *request, const char *heading,
                       const GPtrArray *rows)
{
    guint missing = 0;
    while (missing < rows->len &&
           cache_misses(&((struct cache_row *)rows->pdata[missing])->counts, request->sort))
        missing++;
    if (missing == 0)
        return;
    guint shown = MIN(missing, request->rows ? request->rows : DEFAULT_ROWS);
    struct table *table = table_new("I1 MISSES|D1 MISSES|D1 RATE|LL MISSES");
    table_add_column(table, heading);
    for (guint i = 0; i < shown; i++)
        add_row(table, rows->pdata[i]);
    table_omit(table, missing - shown, "see --limit");
    writer_char(out, '\n');
    table_finish(table, out);
}

static void write_curve(struct writer *out, const struct miss_curve *curve)
{
    struct table *table = table_new("D1 SIZE|D1 MISSES|D1 RATE|<");
    for (unsigned i = 0; i < curve->count; i++) {
        uint64_t misses = curve->points[i].misses;
        g_autofree char *bar =
            g_strnfill((gsize)(BAR_WIDTH * ratio(misses, curve->points[0].misses)), '#');
        table_size(table, curve->points[i].size);
        add_misses(table, misses, curve->accesses);
        table_text(table, bar);
    }
    writer_char(out, '\n');
    table_finish(table, out);
}

void cache_write_text(struct writer *out, const struct cache_request *request,
                      const struct cache_result *result)
{
    write_totals(out, request, &result->total);
    write_rows(out, request, "<FUNCTION", result->functions);
    write_rows(out, request, "<LINE", result->lines);
    write_curve(out, &result->curve);
}
