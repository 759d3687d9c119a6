/* cache.c: the `cache` command. */
#include "analysis/cache/cache.h"
#include "cli/cli.h"

#include <inttypes.h>

enum { DEFAULT_ROWS = 15, BAR_WIDTH = 40 };

static const char *const cache_names[CACHE_NAMES] = {"I1", "D1", "LL"};

struct request {
    struct cache_shape shapes[CACHE_NAMES];
    int sort;      /* enum cache_name */
    uint64_t rows; /* 0 for the default */
    bool json;
};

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
        json_t *object = json_pack("{so so}", "function", cli_json_text(row->function->name),
                                   "module", cli_json_text(module_name(row->function->module)));
        if (row->source.file)
            json_object_update_new(object,
                                   json_pack("{so sI}", "file", cli_json_text(row->source.file),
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

static json_t *result_json(const struct request *request, const struct cache_result *result)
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

static void write_totals(struct writer *out, const struct request *request,
                         const struct cache_counts *total)
{
    writer_printf(out, "CACHE %10s %5s %5s %16s %14s %9s\n", "SIZE", "WAYS", "LINE", "ACCESSES",
                  "MISSES", "RATE");
    for (unsigned cache = 0; cache < CACHE_NAMES; cache++) {
        const struct cache_shape *shape = &request->shapes[cache];
        uint64_t accesses = cache_accesses(total, cache), misses = cache_misses(total, cache);
        writer_printf(out, "%-5s %10s %5" PRIu64 " %5" PRIu64 " %16s %14s %8.2f%%\n",
                      cache_names[cache], text_size(shape->size).text, shape->ways, shape->line,
                      text_count(accesses).text, text_count(misses).text,
                      100 * ratio(misses, accesses));
    }
}

static void write_row(struct writer *out, const struct cache_row *row)
{
    const struct cache_counts *counts = &row->counts;
    uint64_t data_misses = cache_misses(counts, CACHE_D1);
    writer_printf(out, "%13s %13s %7.2f%% %13s  ", text_count(cache_misses(counts, CACHE_I1)).text,
                  text_count(data_misses).text,
                  100 * ratio(data_misses, cache_accesses(counts, CACHE_D1)),
                  text_count(cache_misses(counts, CACHE_LL)).text);
    if (row->source.file) {
        g_autofree char *file = g_path_get_basename(row->source.file);
        cli_write_safe(out, file);
        writer_printf(out, ":%u in ", row->source.line);
    }
    cli_write_safe(out, row->function->short_name);
    writer_char(out, '\n');
}

static void write_rows(struct writer *out, const struct request *request, const char *heading,
                       const GPtrArray *rows)
{
    guint missing = 0;
    while (missing < rows->len &&
           cache_misses(&((struct cache_row *)rows->pdata[missing])->counts, request->sort))
        missing++;
    if (missing == 0)
        return;
    guint shown = MIN(missing, request->rows ? request->rows : DEFAULT_ROWS);
    writer_printf(out, "\n%13s %13s %8s %13s  %s\n", "I1 MISSES", "D1 MISSES", "D1 RATE",
                  "LL MISSES", heading);
    for (guint i = 0; i < shown; i++)
        write_row(out, rows->pdata[i]);
    if (shown < missing)
        writer_printf(out, "%52s(%s more; see --limit)\n", "", text_count(missing - shown).text);
}

static void write_curve(struct writer *out, const struct miss_curve *curve)
{
    writer_printf(out, "\n%13s %13s %8s\n", "D1 SIZE", "D1 MISSES", "D1 RATE");
    for (unsigned i = 0; i < curve->count; i++) {
        uint64_t misses = curve->points[i].misses;
        g_autofree char *bar =
            g_strnfill((gsize)(BAR_WIDTH * ratio(misses, curve->points[0].misses)), '#');
        writer_printf(out, "%13s %13s %7.2f%%%s%s\n", text_size(curve->points[i].size).text,
                      text_count(misses).text, 100 * ratio(misses, curve->accesses),
                      *bar ? "  " : "", bar);
    }
}

static ff_status simulate_and_print(const struct view *view, const struct request *request,
                                    ff_error *error)
{
    struct cache_result result;
    ff_status status = cache_simulate(view, request->shapes, &result, error);
    if (status != FF_OK)
        return status;
    cache_result_sort(&result, request->sort);
    struct writer *out;
    status = cli_open_output(view, NULL, &out, error);
    if (status == FF_OK && request->json) {
        cli_write_json(out, result_json(request, &result));
    } else if (status == FF_OK) {
        write_totals(out, request, &result.total);
        write_rows(out, request, "FUNCTION", result.functions);
        write_rows(out, request, "LINE", result.lines);
        write_curve(out, &result.curve);
    }
    cache_result_clear(&result);
    return writer_finish(out, status, error);
}

static int run(int argc, char **argv)
{
    struct request request = {.shapes = {CACHE_DEFAULT_L1, CACHE_DEFAULT_L1, CACHE_DEFAULT_LL},
                              .sort = CACHE_D1};
    const char *shapes[CACHE_NAMES] = {0};
    struct selection selection = {0};
    const struct cli_option options[] = {
        {"I1", 0, OPTION_TEXT, &shapes[CACHE_I1], "SIZE,WAYS,LINE", "Instruction cache (32k,8,64)"},
        {"D1", 0, OPTION_TEXT, &shapes[CACHE_D1], "SIZE,WAYS,LINE", "Data cache (32k,8,64)"},
        {"LL", 0, OPTION_TEXT, &shapes[CACHE_LL], "SIZE,WAYS,LINE", "Last-level cache (8M,16,64)"},
        {"sort", 0, OPTION_CHOICE, &request.sort, "I1|D1|LL", "Rank by this cache's misses (D1)"},
        {"limit", 0, OPTION_COUNT, &request.rows, "N", "Rows in each table (15; all in JSON)"},
        OPTION_JSON(&request.json),
        {0},
    };
    const struct cli_syntax syntax = {&cache_command, options, &selection, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];

    ff_error error;
    ff_status status = FF_OK;
    for (unsigned i = 0; i < CACHE_NAMES && status == FF_OK; i++)
        if (shapes[i])
            status = cache_shape_parse(cache_names[i], shapes[i], &request.shapes[i], &error);
    g_autoptr(view_t) view = NULL;
    if (status == FF_OK)
        status = cli_open_view(path, &selection, &view, &error);
    if (status == FF_OK)
        status = simulate_and_print(view, &request, &error);
    return cli_exit_status(status, &error);
}

const struct command cache_command = {
    .name = "cache",
    .arguments = "FILE [OPTION...]",
    .summary = "Simulate caches: misses by function, by line and by cache size",
    .details = "The options and the counting rules are cachegrind's. The caches start empty, and\n"
               "see only what is selected.",
    .example = "footfall cache ls.trace\n"
               "footfall cache ls.trace --D1=49152,12,64 --sort LL",
    .run = run,
};
