/* data.c: run the analyses and turn their results into the JSON that the page reads.
 *
 * Every list has a limit, so the page's size does not grow with the trace. */
#include "analysis/cache/cache.h"
#include "analysis/cache/heat_map.h"
#include "analysis/usage/usage_own.h"
#include "print/calls.h"
#include "report/report.h"
#include "util/text.h"

enum {
    MOST_PATHS = 20000,
    MOST_FUNCTIONS = 2000, /* besides those in the flame graph */
    MOST_ROWS = 1000,
    LONGEST_NAME = 160,
    HEAT_COLUMNS = 256,
    HEAT_ROWS = 128,
};

static json_t *name_json(const char *bytes)
{
    g_autofree char *text = text_shortened(bytes ? bytes : "?", LONGEST_NAME);
    return json_string(text);
}

static json_t *count_json(uint64_t count)
{
    return json_integer((json_int_t)count);
}

/* ---- Functions and call paths ---- */

static void list_costs(const struct profile_path *path, GArray *costs)
{
    g_array_append_val(costs, path->inclusive);
    for (const struct profile_path *child = path->first_child; child; child = child->next_sibling)
        list_costs(child, costs);
}

static int compare_falling(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first < second) - (first > second);
}

/* The most that a path which is left out costs. */
static uint64_t narrow_path_cost(const struct profile_path *root)
{
    g_autoptr(GArray) costs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    list_costs(root, costs);
    g_array_sort(costs, compare_falling);
    return costs->len > MOST_PATHS ? g_array_index(costs, uint64_t, MOST_PATHS) : 0;
}

/* Each path is [depth, function id, instructions, calls], and its callees follow it. */
static void add_paths(json_t *list, const struct profile_path *parent, int depth, uint64_t narrow,
                      bool *used)
{
    for (const struct profile_path *path = parent->first_child; path; path = path->next_sibling) {
        if (path->inclusive <= narrow)
            continue;
        used[path->function->id] = true;
        json_array_append_new(list,
                              json_pack("[iioo]", depth, path->function->id,
                                        count_json(path->inclusive), count_json(path->calls)));
        add_paths(list, path, depth + 1, narrow, used);
    }
}

static json_t *functions_json(const struct profile *profile, const bool *used)
{
    json_t *list = json_array();
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct profile_row *row = profile->functions->pdata[i];
        if (i < MOST_FUNCTIONS || used[row->id])
            json_array_append_new(list, json_pack("{si so so so so so so so}", "id", row->id,
                                                  "name", name_json(row->short_name), "module",
                                                  name_json(row->module), "self",
                                                  count_json(row->self.instructions), "inclusive",
                                                  count_json(row->inclusive.instructions), "calls",
                                                  count_json(row->calls), "loads",
                                                  count_json(row->self.accesses[FF_LOAD]), "stores",
                                                  count_json(row->self.accesses[FF_STORE])));
    }
    return list;
}

/* The rest of the page is still worth having without Graphviz. */
static json_t *graph_json(const struct profile *profile, void (*note)(const char *message),
                          bool *used)
{
    g_autoptr(call_graph_t) graph = call_graph_new(profile, CALL_GRAPH_PICTURE_SIZE);
    for (guint i = 0; i < graph->functions->len; i++)
        used[((const struct profile_row *)graph->functions->pdata[i])->id] = true;
    g_autofree char *svg = NULL;
    ff_error error;
    if (call_graph_svg(graph, &svg, &error) == FF_OK)
        return json_pack("{so}", "svg", json_string(svg));
    g_autofree char *message =
        g_strconcat("warning: the page has no call graph: ", error.text, NULL);
    note(message);
    return json_pack("{so}", "missing", name_json(error.text));
}

static ff_status add_profile(const struct view *view, void (*note)(const char *message),
                             json_t *data, ff_error *error)
{
    g_autoptr(profile_t) profile = NULL;
    ff_status status =
        profile_gather(view, PROFILE_ACCESSES | PROFILE_PATHS | PROFILE_WITNESSES, &profile, error);
    if (status != FF_OK)
        return status;
    bool *used = g_new0(bool, profile->row_count + 1);
    uint64_t narrow = narrow_path_cost(profile->root);
    json_t *paths = json_array();
    add_paths(paths, profile->root, 1, narrow, used);
    json_object_set_new(data, "graph", graph_json(profile, note, used));
    json_object_set_new(data, "profile",
                        json_pack("{so si so so sb so}", "instructions",
                                  count_json(profile->total.instructions), "function_count",
                                  profile->functions->len, "paths", paths, "narrow",
                                  count_json(narrow), "paths_cut", profile->paths_cut, "functions",
                                  functions_json(profile, used)));
    g_free(used);
    return FF_OK;
}

/* ---- Memory ---- */

static json_t *heat_json(const struct heat_map *map)
{
    json_t *rows = json_array();
    for (unsigned i = 0; i < map->row_count; i++) {
        const struct heat_row *row = &map->rows[i];
        json_t *counts = json_array();
        for (unsigned column = 0; column < map->column_count; column++)
            json_array_append_new(counts, count_json(map->counts[i * map->column_count + column]));
        json_array_append_new(rows,
                              json_pack("{so so so so}", "start",
                                        json_sprintf("0x%" G_GINT64_MODIFIER "x", row->start),
                                        "size", name_json(text_size(row->end - row->start).text),
                                        "label", name_json(row->label), "counts", counts));
    }
    return json_pack("{so so so si so so}", "program",
                     name_json(map->image ? map->image->name : ""), "first_position",
                     count_json(map->first_position), "column_width", count_json(map->column_width),
                     "columns", map->column_count, "highest", count_json(map->highest), "rows",
                     rows);
}

static json_t *curve_json(const struct miss_curve *curve)
{
    json_t *points = json_array();
    for (unsigned i = 0; i < curve->count; i++)
        json_array_append_new(points,
                              json_pack("{so so}", "size", count_json(curve->points[i].size),
                                        "misses", count_json(curve->points[i].misses)));
    return json_pack("{so so so so}", "ways", count_json(curve->ways), "line",
                     count_json(curve->line), "accesses", count_json(curve->accesses), "points",
                     points);
}

static ff_status add_memory(const struct view *view, json_t *data, ff_error *error)
{
    struct heat_map map;
    const struct cache_options options = {.shapes[CACHE_D1] = {8 << 10, 8, 64}, .curve = true};
    g_autoptr(cache_simulation) simulation = NULL;
    ff_status status = heat_map_compute(view, HEAT_COLUMNS, HEAT_ROWS, &map, error);
    if (status == FF_OK)
        status = cache_simulate(view, &options, false, &simulation, error);
    if (status == FF_OK) {
        const struct miss_curve curve = cache_curve(simulation, CACHE_ALL_PARTS);
        json_object_set_new(data, "heat", heat_json(&map));
        json_object_set_new(data, "curve", curve_json(&curve));
    }
    heat_map_clear(&map);
    return status;
}

/* ---- Threads and system calls ---- */

static json_t *usage_rows_json(const GPtrArray *rows)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(rows->len, MOST_ROWS); i++) {
        const struct usage_row *row = rows->pdata[i];
        json_array_append_new(
            list, json_pack("{so sI sI so so so so so}", "name", name_json(row->name), "pid",
                            (json_int_t)(row->task ? task_pid(row->task) : 0), "tid",
                            (json_int_t)(row->task ? row->task->tid : 0), "instructions",
                            count_json(row->counters ? row->counters[0] : 0), "calls",
                            count_json(row->calls), "failed", count_json(row->failed_calls), "time",
                            count_json(row->call_time), "longest", count_json(row->longest_call)));
    }
    return json_pack("{si so}", "count", rows->len, "rows", list);
}

static ff_status add_usage(const struct view *view, json_t *data, ff_error *error)
{
    const struct task_filter everything = {0};
    struct usage usage;
    usage_init(&usage, 0, &everything);
    ff_status status = usage_from_view(&usage, view, error);
    if (status == FF_OK) {
        const struct usage_interval *whole = usage.intervals->pdata[0];
        json_object_set_new(data, "threads", usage_rows_json(whole->rows[USAGE_THREADS]));
        json_object_set_new(data, "syscalls", usage_rows_json(whole->rows[USAGE_CALLS]));
    }
    usage_clear(&usage);
    return status;
}

/* ---- The summary ---- */

static json_t *command_json(const ff_image *image)
{
    json_t *words = json_array();
    g_autoptr(GPtrArray) arguments = image ? image_arguments(image) : g_ptr_array_new();
    for (guint i = 0; i < MIN(arguments->len, MOST_ROWS); i++)
        json_array_append_new(words, name_json(arguments->pdata[i]));
    return words;
}

static json_t *summary_json(const struct view *view)
{
    const ff_summary *summary = view->summary;
    const struct {
        const char *name;
        uint64_t count;
    } counts[] = {
        {"instructions", summary->instructions},
        {"loads", summary->loads},
        {"stores", summary->stores},
        {"calls", summary->calls},
        {"syscalls", summary->syscalls},
        {"threads", summary->threads},
        {"processes", summary->processes},
        {"dropped", summary->dropped_instructions},
        {"duration", summary->duration},
        {"start_time", summary->start_time},
    };
    json_t *object = json_pack(
        "{so so ss so so so so}", "command", command_json(ff_trace_image(view->trace, 0)), "file",
        name_json(view->path), "level", recorded_level_name(summary), "host",
        name_json(summary->host), "size", name_json(text_size(summary->file_size).text),
        "incomplete", name_json(summary->incomplete), "region", name_json(summary->region));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json_object_set_new(object, counts[i].name, count_json(counts[i].count));
    return object;
}

ff_status report_gather(const struct view *view, void (*note)(const char *message), json_t *data,
                        ff_error *error)
{
    json_object_set_new(data, "summary", summary_json(view));
    ff_status status = add_profile(view, note, data, error);
    if (status == FF_OK && view->summary->level >= FF_LEVEL_MEMORY)
        status = add_memory(view, data, error);
    return status == FF_OK ? add_usage(view, data, error) : status;
}
