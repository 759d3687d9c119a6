/* cache.c: the result of a cache simulation, as JSON or as tables. */
#include "print/cache.h"

#include "analysis/cache/cache_rows.h"
#include "model/stack/own_frame.h"
#include "print/stack.h"
#include "render/table.h"
#include "util/text.h"

enum { DEFAULT_ROWS = 15, FIELDS_SHOWN = 5, CALLERS_SHOWN = 3, BAR_WIDTH = 40 };

const char *const cache_names[CACHE_NAMES] = {"I1", "D1", "DTLB", "L2", "LL"};

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static bool has_cache(const struct cache_options *options, enum cache_name cache)
{
    return options->shapes[cache].size > 0;
}

static uint64_t accesses_of(const struct cache_options *options, const struct cache_counts *counts,
                            enum cache_name cache)
{
    if (cache == CACHE_I1)
        return counts->accesses[CACHE_FETCH];
    if (cache < CACHE_L2)
        return cache_data_accesses(counts);
    if (cache == CACHE_LL && has_cache(options, CACHE_L2))
        return cache_misses(counts, CACHE_L2);
    return cache_misses(counts, CACHE_I1) + cache_misses(counts, CACHE_D1);
}

static bool shows(const struct cache_request *request, enum cache_grouping by)
{
    return request->by == (int)by || (request->by == CACHE_BY_CODE && by != CACHE_BY_DATA);
}

/* ---- JSON, under cachegrind's names where it has them ---- */

static void put_misses(json_t *object, const struct cache_options *options,
                       const struct cache_counts *counts)
{
    static const char *const names[CACHE_NAMES][CACHE_TRAFFIC_KINDS] = {
        [CACHE_I1] = {"I1mr"},
        [CACHE_D1] = {NULL, "D1mr", "D1mw"},
        [CACHE_DTLB] = {NULL, "DTmr", "DTmw"},
        [CACHE_L2] = {"I2mr", "D2mr", "D2mw"},
        [CACHE_LL] = {"ILmr", "DLmr", "DLmw"}};
    for (enum cache_name cache = 0; cache < CACHE_NAMES; cache++)
        for (unsigned kind = 0; kind < CACHE_TRAFFIC_KINDS; kind++)
            if (has_cache(options, cache) && names[cache][kind])
                json_put_number(object, names[cache][kind], counts->misses[cache][kind]);
}

static json_t *put_events(json_t *object, const struct cache_options *options,
                          const struct cache_counts *counts)
{
    static const char *const accesses[CACHE_TRAFFIC_KINDS] = {"Ir", "Dr", "Dw"};
    static const char *const branches[BRANCH_KINDS][2] = {{"Bc", "Bcm"}, {"Bi", "Bim"}};
    for (unsigned kind = 0; kind < CACHE_TRAFFIC_KINDS; kind++)
        json_put_number(object, accesses[kind], counts->accesses[kind]);
    put_misses(object, options, counts);
    for (unsigned kind = 0; options->branches && kind < BRANCH_KINDS; kind++) {
        json_put_number(object, branches[kind][0], counts->branches[kind]);
        json_put_number(object, branches[kind][1], counts->mispredicted[kind]);
    }
    return object;
}

static guint json_row_count(const struct cache_request *request, const GPtrArray *rows)
{
    return request->rows ? MIN(rows->len, request->rows) : rows->len;
}

static json_t *rows_json(const struct view *view, const struct cache_request *request,
                         const cache_simulation *simulation, bool by_line)
{
    g_autoptr(GPtrArray) rows = cache_rows(view, simulation, by_line, request->sort);
    json_t *list = json_array();
    for (guint i = 0; i < json_row_count(request, rows); i++) {
        const struct cache_row *row = rows->pdata[i];
        json_t *object = json_object();
        json_put_text(object, "function", row->function->name);
        json_put_text(object, "module", module_name(row->function->module));
        if (by_line) {
            json_put_text(object, "file", row->source.file);
            json_put_number(object, "line", row->source.line);
        }
        json_array_append_new(list, put_events(object, &request->options, &row->counts));
    }
    return list;
}

static json_t *data_row_json(const struct cache_request *request, const struct data_row *row)
{
    json_t *object = json_object();
    if (row->kind == DATA_BLOCKS)
        json_object_set_new(object, "allocated", stack_json(row->allocated, row->depth));
    else
        json_put_text(object, "name", row->name);
    if (row->module)
        json_put_text(object, "module", module_name(row->module));
    json_put_number(object, "misses", cache_rank(&row->counts, request->sort));
    put_misses(object, &request->options, &row->counts);
    return object;
}

static json_t *data_json(const struct cache_request *request, struct cache_data *data)
{
    static const char *const kinds[] = {"variable", "blocks", "area"};
    const GPtrArray *rows = cache_data_rows(data, 0, request->sort);
    json_t *list = json_array();
    for (guint i = 0; i < json_row_count(request, rows); i++) {
        const struct data_row *row = rows->pdata[i];
        json_t *object = data_row_json(request, row), *fields = json_array();
        for (guint j = 0; j < row->fields->len; j++)
            json_array_append_new(fields, data_row_json(request, row->fields->pdata[j]));
        json_put_text(object, "kind", kinds[row->kind]);
        json_object_set_new(object, "fields", fields);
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

json_t *cache_json(const struct view *view, const struct cache_request *request,
                   const cache_simulation *simulation)
{
    const struct cache_options *options = &request->options;
    const struct cache_counts total = cache_total(simulation, CACHE_ALL_PARTS);
    json_t *object = json_object();
    for (enum cache_name cache = 0; cache < CACHE_NAMES; cache++) {
        const struct cache_shape *shape = &options->shapes[cache];
        if (!has_cache(options, cache))
            continue;
        json_object_set_new(object, cache_names[cache],
                            json_pack("{sI sI sI sI sI}", "accesses",
                                      (json_int_t)accesses_of(options, &total, cache), "misses",
                                      (json_int_t)cache_misses(&total, cache), "size",
                                      (json_int_t)shape->size, "ways", (json_int_t)shape->ways,
                                      "line", (json_int_t)shape->line));
    }
    json_object_set_new(object, "events", put_events(json_object(), options, &total));
    if (options->curve) {
        const struct miss_curve curve = cache_curve(simulation, CACHE_ALL_PARTS, &total);
        json_object_set_new(object, "curve", curve_json(&curve));
    }
    if (shows(request, CACHE_BY_FUNCTION))
        json_object_set_new(object, "functions", rows_json(view, request, simulation, false));
    if (shows(request, CACHE_BY_LINE))
        json_object_set_new(object, "lines", rows_json(view, request, simulation, true));
    if (shows(request, CACHE_BY_DATA))
        json_object_set_new(object, "data", data_json(request, cache_data_of(simulation)));
    return object;
}

/* ---- Text ---- */

static void add_misses(struct table *table, uint64_t misses, uint64_t accesses)
{
    table_count(table, misses);
    table_printf(table, "%.2f%%", 100 * ratio(misses, accesses));
}

static void write_totals(struct writer *out, const struct cache_options *options,
                         const struct cache_counts *total)
{
    struct table *table = table_new("<CACHE|SIZE|WAYS|LINE|ACCESSES|MISSES|RATE");
    for (enum cache_name cache = 0; cache < CACHE_NAMES; cache++) {
        const struct cache_shape *shape = &options->shapes[cache];
        if (!has_cache(options, cache))
            continue;
        table_text(table, cache_names[cache]);
        table_size(table, shape->size);
        table_count(table, shape->ways);
        table_count(table, shape->line);
        table_count(table, accesses_of(options, total, cache));
        add_misses(table, cache_misses(total, cache), accesses_of(options, total, cache));
    }
    table_finish(table, out);
}

static void write_branches(struct writer *out, const struct cache_counts *total)
{
    struct table *table = table_new("<BRANCHES|EXECUTED|MISPREDICTED|RATE");
    for (unsigned kind = 0; kind < BRANCH_KINDS; kind++) {
        table_text(table, kind == BRANCH_CONDITIONAL ? "conditional" : "indirect");
        table_count(table, total->branches[kind]);
        add_misses(table, total->mispredicted[kind], total->branches[kind]);
    }
    writer_char(out, '\n');
    table_finish(table, out);
}

/* A column for the misses of each cache from `first` on. One more follows D1's. */
static struct table *miss_table_new(const struct cache_options *options, enum cache_name first,
                                    const char *after_d1)
{
    g_autoptr(GString) headings = g_string_new(NULL);
    for (enum cache_name cache = first; cache < CACHE_NAMES; cache++) {
        if (has_cache(options, cache))
            g_string_append_printf(headings, "|%s MISSES", cache_names[cache]);
        if (cache == CACHE_D1)
            g_string_append_printf(headings, "|%s", after_d1);
    }
    return table_new(headings->str + 1);
}

static void add_miss_cells(struct table *table, const struct cache_options *options,
                           enum cache_name first, const struct cache_counts *counts,
                           uint64_t d1_whole)
{
    for (enum cache_name cache = first; cache < CACHE_NAMES; cache++)
        if (cache == CACHE_D1)
            add_misses(table, cache_misses(counts, cache), d1_whole);
        else if (has_cache(options, cache))
            table_count(table, cache_misses(counts, cache));
}

static uint64_t text_row_limit(const struct cache_request *request)
{
    return request->rows ? request->rows : DEFAULT_ROWS;
}

static void finish_rows(struct writer *out, const struct cache_request *request,
                        struct table *table, guint count)
{
    table_omit(table, count - MIN(count, text_row_limit(request)), "see --limit");
    writer_char(out, '\n');
    table_finish(table, out);
}

static void add_row(struct table *table, const struct cache_options *options,
                    const struct cache_row *row)
{
    add_miss_cells(table, options, CACHE_I1, &row->counts, cache_data_accesses(&row->counts));
    if (options->branches)
        table_count(table, cache_mispredictions(&row->counts));
    g_autofree char *file = row->source.file ? g_path_get_basename(row->source.file) : NULL;
    if (file)
        table_printf(table, "%s:%u in %s", file, row->source.line, row->function->short_name);
    else
        table_text(table, row->function->short_name);
}

static void write_rows(struct writer *out, const struct view *view,
                       const struct cache_request *request, const cache_simulation *simulation,
                       bool by_line)
{
    g_autoptr(GPtrArray) rows = cache_rows(view, simulation, by_line, request->sort);
    guint count = 0;
    while (count < rows->len &&
           cache_rank(&((struct cache_row *)rows->pdata[count])->counts, request->sort))
        count++;
    if (count == 0)
        return;
    struct table *table = miss_table_new(&request->options, CACHE_I1, "D1 RATE");
    if (request->options.branches)
        table_add_column(table, "MISPREDICTED");
    table_add_column(table, by_line ? "<LINE" : "<FUNCTION");
    for (guint i = 0; i < MIN(count, text_row_limit(request)); i++)
        add_row(table, &request->options, rows->pdata[i]);
    finish_rows(out, request, table, count);
}

char *data_row_name(const struct data_row *row)
{
    if (row->kind != DATA_BLOCKS || !row->depth)
        return g_strdup(row->name ? row->name : "[heap]");
    const ff_frame *frames = row->allocated;
    size_t own = 1 + stack_own_frame(&(ff_stack){.frames = frames + 1, .count = row->depth - 1});
    GString *text = g_string_new(frames->function->short_name);
    for (size_t i = own, shown = 0; i < row->depth && shown < CALLERS_SHOWN; i++) {
        const ff_frame *frame = &frames[i];
        if (frame_has_own_source(&frames[own]) && !frame_has_own_source(frame))
            continue;
        shown++;
        g_string_append_printf(text, " < %s",
                               frame->inlined ? frame->name : frame->function->short_name);
        g_autofree char *file = frame->source.file ? g_path_get_basename(frame->source.file) : NULL;
        if (file)
            g_string_append_printf(text, " (%s:%u)", file, frame->source.line);
    }
    return g_string_free(text, FALSE);
}

static void add_datum(struct table *table, const struct cache_request *request,
                      const struct data_row *row, uint64_t d1_misses)
{
    g_autofree char *name = data_row_name(row);
    add_miss_cells(table, &request->options, CACHE_D1, &row->counts, d1_misses);
    table_text(table, name);
    for (guint i = 0; i < MIN(row->fields->len, FIELDS_SHOWN); i++) {
        const struct data_row *field = row->fields->pdata[i];
        /* Those with a twentieth of its misses. */
        if (cache_rank(&field->counts, request->sort) * 20 <
            cache_rank(&row->counts, request->sort))
            break;
        add_miss_cells(table, &request->options, CACHE_D1, &field->counts, d1_misses);
        table_printf(table, "  %s", field->name);
    }
}

static void write_data(struct writer *out, const struct cache_request *request,
                       struct cache_data *data, uint64_t d1_misses)
{
    const GPtrArray *rows = cache_data_rows(data, 0, request->sort);
    struct table *table = miss_table_new(&request->options, CACHE_D1, "SHARE");
    table_add_column(table, "<DATA");
    guint count = 0;
    for (; count < rows->len; count++) {
        const struct data_row *row = rows->pdata[count];
        if (!cache_rank(&row->counts, request->sort))
            break;
        if (count < text_row_limit(request))
            add_datum(table, request, row, d1_misses);
    }
    finish_rows(out, request, table, count);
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

void cache_write_text(struct writer *out, const struct view *view,
                      const struct cache_request *request, const cache_simulation *simulation)
{
    const struct cache_counts total = cache_total(simulation, CACHE_ALL_PARTS);
    write_totals(out, &request->options, &total);
    if (request->options.branches)
        write_branches(out, &total);
    if (shows(request, CACHE_BY_FUNCTION))
        write_rows(out, view, request, simulation, false);
    if (shows(request, CACHE_BY_LINE))
        write_rows(out, view, request, simulation, true);
    if (shows(request, CACHE_BY_DATA))
        write_data(out, request, cache_data_of(simulation), cache_misses(&total, CACHE_D1));
    if (request->options.curve) {
        const struct miss_curve curve = cache_curve(simulation, CACHE_ALL_PARTS, &total);
        write_curve(out, &curve);
    }
}
