/* profile_data.c: a scope's functions, call paths and call graph. */
#include "print/calls.h"
#include "report/data.h"

enum { MOST_FUNCTIONS = 16000, MOST_WIDE_PATHS = 16000, LEAST_OF_EITHER = 300 };

/* Gives the key's index, and whether it is new, which makes it the next. */
static bool assign_id(GHashTable *ids, const void *key, guint *id)
{
    void *known;
    bool is_new = !g_hash_table_lookup_extended(ids, key, NULL, &known);
    *id = is_new ? g_hash_table_size(ids) : GPOINTER_TO_UINT(known);
    if (is_new)
        g_hash_table_insert(ids, (void *)key, GUINT_TO_POINTER(*id));
    return is_new;
}

json_t *function_id_json(struct page_data *data, const ff_function *function, const char *name)
{
    guint id, module_id;
    if (assign_id(data->function_ids, function ? (const void *)function : name, &id)) {
        const char *module = function ? module_name(function->module) : "";
        if (assign_id(data->module_ids, module, &module_id))
            json_array_append_new(data->modules, name_json(module));
        json_array_append_new(data->functions, json_pack("[oi]", name_json(name), module_id));
    }
    return count_json(id);
}

static json_t *row_id_json(struct page_data *data, const struct profile_row *row)
{
    return function_id_json(data, row->function, row->short_name);
}

/* ---- Paths ---- */

struct path_choice {
    GArray *costs;                      /* of all paths */
    const struct profile_path **widest; /* of each function, by row id */
    uint64_t narrow;                    /* the most that a path which is left out costs */
    GHashTable *kept;                   /* the set of those that stay although they are narrow */
    bool *is_listed;                    /* by row id */
};

static void survey_paths(const struct profile_path *parent, struct path_choice *choice)
{
    for (const struct profile_path *path = parent->first_child; path; path = path->next_sibling) {
        const struct profile_path **widest = &choice->widest[path->function->id];
        if (!*widest || path->inclusive > (*widest)->inclusive)
            *widest = path;
        g_array_append_val(choice->costs, path->inclusive);
        survey_paths(path, choice);
    }
}

static int compare_costs(const void *left, const void *right)
{
    return compare_falling(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* So that a search can show where a function was called from, however little it cost. */
static void keep_widest_path(struct path_choice *choice, const struct profile_row *row)
{
    const struct profile_path *path = choice->widest[row->id];
    while (path && path->inclusive <= choice->narrow &&
           g_hash_table_add(choice->kept, (void *)path))
        path = path->parent;
}

/* Each path is four numbers: its depth, function, instructions and calls. Its callees follow it. */
static void add_paths(struct page_data *data, json_t *list, const struct profile_path *parent,
                      unsigned depth, const struct path_choice *choice)
{
    for (const struct profile_path *path = parent->first_child; path; path = path->next_sibling) {
        if (path->inclusive <= choice->narrow && !g_hash_table_contains(choice->kept, path))
            continue;
        choice->is_listed[path->function->id] = true;
        json_array_append_new(list, count_json(depth));
        json_array_append_new(list, row_id_json(data, path->function));
        json_array_append_new(list, count_json(path->inclusive));
        json_array_append_new(list, count_json(path->calls));
        add_paths(data, list, path, depth + 1, choice);
    }
}

/* Also marks the functions that the paths name. */
static void add_flame(struct page_data *data, struct task_id scope, const struct profile *profile,
                      bool *is_listed, json_t *object)
{
    g_autoptr(GArray) costs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    const struct profile_path **widest =
        g_new0(const struct profile_path *, profile->row_count + 1);
    struct path_choice choice = {costs, widest, 0, kept, is_listed};
    survey_paths(profile->root, &choice);
    unsigned most = scope_limit(&data->survey->scopes, scope, MOST_WIDE_PATHS, LEAST_OF_EITHER);
    g_array_sort(costs, compare_costs);
    choice.narrow = costs->len > most ? g_array_index(costs, uint64_t, most) : 0;
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct profile_row *row = profile->functions->pdata[i];
        if (is_listed[row->id])
            keep_widest_path(&choice, row);
    }
    g_free(widest);
    json_t *paths = json_array();
    add_paths(data, paths, profile->root, 1, &choice);
    json_object_update_new(object,
                           json_pack("{so so sb}", "paths", paths, "narrow",
                                     count_json(choice.narrow), "paths_cut", profile->paths_cut));
}

/* ---- Functions ---- */

/* The rest of the page is still worth having without Graphviz. */
static json_t *graph_json(struct page_data *data, const struct profile *profile, bool *is_listed)
{
    g_autoptr(call_graph_t) graph = call_graph_new(profile, CALL_GRAPH_PICTURE_SIZE);
    g_autofree char *svg = NULL;
    ff_error error;
    if (call_graph_svg(graph, &svg, &error) != FF_OK) {
        g_autofree char *message =
            g_strconcat("warning: the page has no call graph: ", error.text, NULL);
        data->view->note(message);
        return json_pack("{so}", "missing", name_json(error.text));
    }
    json_t *ids = json_object();
    for (guint i = 0; i < graph->functions->len; i++) {
        const struct profile_row *row = graph->functions->pdata[i];
        g_autofree char *node = g_strdup_printf("row%u", row->id);
        json_object_set_new(ids, node, row_id_json(data, row));
        is_listed[row->id] = true;
    }
    return json_pack("{ss so}", "svg", svg, "ids", ids);
}

static json_t *functions_json(struct page_data *data, const struct profile *profile,
                              const bool *is_listed)
{
    json_t *table = page_table("id self inclusive calls loads stores", profile->functions->len);
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct profile_row *row = profile->functions->pdata[i];
        const uint64_t figures[] = {row->self.instructions, row->inclusive.instructions, row->calls,
                                    row->self.accesses[FF_LOAD], row->self.accesses[FF_STORE]};
        if (is_listed[row->id])
            page_table_add(table, row_id_json(data, row), figures, G_N_ELEMENTS(figures));
    }
    return table;
}

void add_profile(struct page_data *data, struct task_id scope, const struct profile *profile,
                 json_t *object)
{
    bool *is_listed = g_new0(bool, profile->row_count + 1);
    unsigned most = scope_limit(&data->survey->scopes, scope, MOST_FUNCTIONS, LEAST_OF_EITHER);
    for (guint i = 0; i < MIN(profile->functions->len, most); i++)
        is_listed[((const struct profile_row *)profile->functions->pdata[i])->id] = true;
    json_object_set_new(object, "graph", graph_json(data, profile, is_listed));
    add_flame(data, scope, profile, is_listed, object);
    json_object_set_new(object, "functions", functions_json(data, profile, is_listed));
    g_free(is_listed);
}
