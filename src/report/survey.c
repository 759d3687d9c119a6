/* survey.c: decode the trace once, for the profile on one core and for the rest on another. */
#include "report/survey.h"

#include "model/walk/read_ahead.h"

enum { HEAT_COLUMNS = 256, LEAST_HEAT_COLUMNS = 96 };

/* ---- The walk ---- */

struct walker {
    struct survey *survey;
    struct walk *walk;
    struct stack_model *stacks;
};

/* On the thread that decodes. A profile cannot fail. */
static size_t follow_stacks(void *state, const ff_batch *batch, G_GNUC_UNUSED void *notes)
{
    const struct walker *walker = state;
    stack_model_feed(walker->stacks, batch, walk_selected(walker->walk), NULL);
    return 0;
}

static ff_status count_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED const void *notes,
                             bool is_selected, ff_error *error)
{
    struct survey *survey = ((const struct walker *)state)->survey;
    if (!is_selected)
        return FF_OK;
    tasks_add(&survey->tasks, batch);
    for (guint i = 0; i < survey->heat->len; i++)
        heat_counter_add(survey->heat->pdata[i], batch);
    return cache_simulation_feed(survey->caches, batch, true, error);
}

static ff_status walk_once(struct survey *survey, ff_error *error)
{
    static const struct reader reader = {follow_stacks, 0, count_batch};
    const struct view *view = survey->view;
    struct walker walker = {.survey = survey};
    ff_status status = walk_open(view, FF_WANT_ACCESSES | WALK_CONTEXT, &walker.walk, error);
    if (status != FF_OK)
        return status;
    struct profiler *profiler =
        profiler_new(view, PROFILE_ACCESSES | PROFILE_PATHS | PROFILE_WITNESSES,
                     survey->scopes.part_of_thread, survey->scopes.parts->len);
    walker.stacks = stack_model_new(view, &profiler_visitor, profiler);
    status = read_ahead(view, walker.walk, FF_WANT_ACCESSES, &reader, &walker, error);
    stack_model_finish(walker.stacks);
    survey->profiles = profiler_finish(profiler);
    walk_close(walker.walk);
    return status;
}

/* ---- Before and after it ---- */

static void start_heat_maps(struct survey *survey)
{
    const GArray *scopes = survey->scopes.scopes;
    survey->views = g_new(struct view, scopes->len);
    for (guint i = 0; i < scopes->len; i++) {
        struct task_id scope = g_array_index(scopes, struct task_id, i);
        struct view *narrowed = &survey->views[i];
        *narrowed = *survey->view;
        narrowed->selection.pid = scope.pid ?: narrowed->selection.pid;
        narrowed->selection.tid = scope.tid ?: narrowed->selection.tid;
        unsigned columns = scope_limit(&survey->scopes, scope, HEAT_COLUMNS, LEAST_HEAT_COLUMNS);
        g_ptr_array_add(survey->heat, heat_counter_new(narrowed, columns));
    }
}

static struct cache_row *row_in(GHashTable *rows, const ff_function *function)
{
    struct cache_row *row = g_hash_table_lookup(rows, function);
    if (!row) {
        row = g_memdup2(&(struct cache_row){.function = function}, sizeof *row);
        g_hash_table_insert(rows, (void *)function, row);
    }
    return row;
}

static void add_to_function(void *state, unsigned part, const ff_block *block, unsigned index,
                            const struct cache_counts *counts)
{
    const struct survey *survey = state;
    const ff_function *function =
        ff_function_at(survey->view->symbols, block->mapping, block->instructions[index].address);
    cache_counts_add(&row_in(survey->functions->pdata[part], function)->counts, counts);
}

ff_status survey_make(struct survey *survey, const struct view *view, const char *const *allocators,
                      ff_error *error)
{
    *survey = (struct survey){
        .view = view,
        .functions = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
        .heat = g_ptr_array_new_with_free_func((GDestroyNotify)heat_counter_free)};
    const struct scopes *scopes = &survey->scopes;
    scopes_init(&survey->scopes, view);
    tasks_init(&survey->tasks, view, scopes);
    struct cache_options options = {.shapes = CACHE_DEFAULT_SHAPES,
                                    .curve = view_has_accesses(view),
                                    .by_data = view_has_accesses(view),
                                    .allocators = allocators,
                                    .part_of_thread = scopes->part_of_thread,
                                    .part_count = scopes->parts->len};
    if (view_has_accesses(view))
        start_heat_maps(survey);
    else
        options.shapes[CACHE_I1].size = 0;
    ff_status status = cache_simulation_open(view, &options, &survey->caches, error);
    if (status == FF_OK)
        status = walk_once(survey, error);
    if (status != FF_OK)
        return status;
    for (guint i = 0; i < scopes->parts->len; i++)
        g_ptr_array_add(survey->functions, g_hash_table_new_full(NULL, NULL, NULL, g_free));
    cache_visit_instructions(survey->caches, add_to_function, survey);
    return FF_OK;
}

void survey_clear(struct survey *survey)
{
    g_clear_pointer(&survey->profiles, g_ptr_array_unref);
    g_ptr_array_unref(survey->functions);
    g_ptr_array_unref(survey->heat);
    g_free(survey->views);
    cache_simulation_close(survey->caches);
    tasks_clear(&survey->tasks);
    scopes_clear(&survey->scopes);
}

GPtrArray *survey_profiles(const struct survey *survey, struct task_id scope)
{
    GPtrArray *profiles = g_ptr_array_new();
    for (guint part = 0; part < survey->profiles->len; part++)
        if (scope_has_part(&survey->scopes, scope, part))
            g_ptr_array_add(profiles, survey->profiles->pdata[part]);
    return profiles;
}

GPtrArray *survey_functions(const struct survey *survey, struct task_id scope)
{
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    for (guint part = 0; part < survey->functions->len; part++) {
        if (!scope_has_part(&survey->scopes, scope, part))
            continue;
        GHashTableIter each;
        void *value;
        for (g_hash_table_iter_init(&each, survey->functions->pdata[part]);
             g_hash_table_iter_next(&each, NULL, &value);) {
            const struct cache_row *row = value;
            struct cache_row *sum = row_in(sums, row->function);
            if (g_hash_table_size(sums) > list->len)
                g_ptr_array_add(list, sum);
            cache_counts_add(&sum->counts, &row->counts);
        }
    }
    cache_rows_sort(list, CACHE_D1);
    return list;
}
