/* profile_rows.c: the rows and call records of a profile: made on first use, sorted at the end. */
#include "analysis/profile/profile_gather.h"

#include "symbols/demangle.h"
#include "util/order.h"

#include <string.h>

void *profile_keep(struct profile *profile, void *memory)
{
    g_ptr_array_add(profile->owned, memory);
    return memory;
}

void *profile_allocate(struct profile *profile, size_t size)
{
    return profile_keep(profile, g_malloc0(size));
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    GPtrArray *lists[] = {profile->functions, profile->modules, profile->lines,  profile->opcodes,
                          profile->sites,     profile->edges,   profile->places, profile->owned};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_free(profile);
}

/* ---- Rows ---- */

struct profile_row *row_new(struct profile *profile, GPtrArray *list, const char *name,
                            const char *module)
{
    struct profile_row *row = profile_allocate(profile, sizeof *row);
    *row = (struct profile_row){
        .id = profile->row_count++, .name = name, .short_name = name, .module = module};
    g_ptr_array_add(list, row);
    return row;
}

/* Static functions can share a name, so the file tells them apart. */
static struct profile_row *source_row(struct gatherer *gatherer, const char *name, const char *file,
                                      const ff_module *module)
{
    g_autofree char *key = g_strdup_printf("%u:%s:%s", module->index, name, file ? file : "");
    struct profile_row *row = g_hash_table_lookup(gatherer->rows_by_source, key);
    if (!row) {
        row = row_new(gatherer->profile, gatherer->profile->functions, name, module_name(module));
        g_hash_table_insert(gatherer->rows_by_source, g_steal_pointer(&key), row);
    }
    return row;
}

struct profile_row *inlined_row(struct gatherer *gatherer, const struct source_function *source,
                                const ff_module *module)
{
    struct profile_row *row = source_row(gatherer, source->name, source->file, module);
    if (row->short_name == source->name && is_mangled(source->symbol))
        row->short_name = profile_keep(gatherer->profile, demangle(source->symbol, false));
    return row;
}

static const char *defining_file(const struct view *view, const ff_function *function)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    symbolizer_append_frames(view->symbols, &(ff_mapping){.module = function->module},
                             function->address, frames, NULL);
    return g_array_index(frames, ff_frame, frames->len - 1).source.file;
}

static struct profile_row *add_function(struct gatherer *gatherer, const ff_function *function)
{
    struct profile *profile = gatherer->profile;
    const char *file = gatherer->details & PROFILE_INLINED && function->module
                           ? defining_file(gatherer->view, function)
                           : NULL;
    struct profile_row *row =
        file ? source_row(gatherer, function->name, file, function->module)
             : row_new(profile, profile->functions, function->name, module_name(function->module));
    row->short_name = function->short_name;
    row->function = function;
    return row;
}

struct profile_row *function_row(struct gatherer *gatherer, const ff_function *function)
{
    GPtrArray *rows = gatherer->rows_by_function;
    if (function->id >= rows->len)
        g_ptr_array_set_size(rows, (int)function->id + 1);
    if (!rows->pdata[function->id])
        rows->pdata[function->id] = add_function(gatherer, function);
    return rows->pdata[function->id];
}

struct profile_row *module_row(struct gatherer *gatherer, const ff_module *module)
{
    struct profile_row *row = g_hash_table_lookup(gatherer->rows_by_module, module);
    if (!row) {
        row = row_new(gatherer->profile, gatherer->profile->modules,
                      module ? module->path : module_name(NULL), module_name(module));
        row->short_name = row->module;
        g_hash_table_insert(gatherer->rows_by_module, (void *)module, row);
    }
    return row;
}

struct profile_row *line_row(struct gatherer *gatherer, const ff_source_line *line,
                             const struct profile_row *function)
{
    g_autofree char *key =
        g_strdup_printf("%u:%u:%s", function->id, line->line, line->file ? line->file : "");
    struct profile_row *row = g_hash_table_lookup(gatherer->rows_by_line, key);
    if (!row) {
        row =
            row_new(gatherer->profile, gatherer->profile->lines, function->name, function->module);
        row->short_name = function->short_name;
        row->function = function->function;
        row->line = *line;
        g_hash_table_insert(gatherer->rows_by_line, g_steal_pointer(&key), row);
    }
    return row;
}

static const char *const stand_in_names[] = {"[unknown]", "[signal]", "[coroutine]"};

struct profile_row *stand_in_row(struct gatherer *gatherer, enum stand_in which)
{
    if (!gatherer->stand_ins[which])
        gatherer->stand_ins[which] =
            row_new(gatherer->profile, gatherer->profile->functions, stand_in_names[which], "");
    return gatherer->stand_ins[which];
}

struct profile_row *twin_row(struct gatherer *gatherer, const struct profile_row *row)
{
    for (enum stand_in which = 0; which < STAND_IN_COUNT; which++)
        if (row->name == stand_in_names[which])
            return stand_in_row(gatherer, which);
    return function_row(gatherer, row->function);
}

/* ---- Calls ---- */

static guint hash_call(const void *element)
{
    const struct profile_call *call = element;
    return hash_pair(call->site ? (const void *)call->site : call->caller, call->callee) +
           call->site_index;
}

static gboolean same_call(const void *left, const void *right)
{
    const struct profile_call *first = left, *second = right;
    return first->caller == second->caller && first->callee == second->callee &&
           first->site == second->site && first->site_index == second->site_index;
}

static struct profile_call *find_or_add_call(struct profile *profile, GHashTable *table,
                                             GPtrArray *list, struct profile_call key)
{
    struct profile_call *call = g_hash_table_lookup(table, &key);
    if (!call) {
        call = profile_keep(profile, g_memdup2(&key, sizeof key));
        g_hash_table_add(table, call);
        g_ptr_array_add(list, call);
    }
    return call;
}

struct profile_call *call_record(struct gatherer *gatherer, struct profile_row *caller,
                                 struct profile_row *callee, const ff_block *site,
                                 unsigned site_index)
{
    const struct profile_call key = {caller, callee, site, .site_index = site_index};
    struct profile_call **recent = &gatherer->recent_calls[hash_call(&key) % RECENT_CALLS];
    if (!*recent || !same_call(*recent, &key))
        *recent =
            find_or_add_call(gatherer->profile, gatherer->calls, gatherer->profile->sites, key);
    return *recent;
}

void call_add(struct profile_call *sum, const struct profile_call *more)
{
    if (more->witness_weight > sum->witness_weight) {
        sum->witness = more->witness;
        sum->witness_weight = more->witness_weight;
    }
    sum->count += more->count;
    sum->weight += more->weight;
    cost_add(&sum->inclusive, &more->inclusive);
}

/* ---- Start and end ---- */

struct gatherer *gatherer_new(const struct view *view, unsigned details)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .functions = g_ptr_array_new(),
        .modules = g_ptr_array_new(),
        .lines = g_ptr_array_new(),
        .opcodes = g_ptr_array_new(),
        .sites = g_ptr_array_new(),
        .edges = g_ptr_array_new(),
        .places = g_ptr_array_new(),
        .counts_only = !view,
        .owned = g_ptr_array_new_with_free_func(g_free),
    };
    struct gatherer *gatherer = g_new0(struct gatherer, 1);
    gatherer->profile = profile;
    gatherer->view = view;
    gatherer->details =
        details | (details & (PROFILE_LINES | PROFILE_INLINED) ? PROFILE_PLACES : 0);
    gatherer->rows_by_function = g_ptr_array_new();
    gatherer->loose_paths = g_ptr_array_new();
    gatherer->rows_by_module = g_hash_table_new(NULL, NULL);
    gatherer->rows_by_line = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gatherer->rows_by_source = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gatherer->calls = g_hash_table_new(hash_call, same_call);
    gatherer->places = place_table_new();
    gatherer->paths = path_table_new();
    gatherer->chains = chain_table_new();
    if (gatherer->details & PROFILE_PLACES)
        gatherer->block_places = g_ptr_array_new_with_free_func(g_free);
    if (details & PROFILE_PATHS)
        profile->root = profile_allocate(profile, sizeof *profile->root);
    return gatherer;
}

/* The sort is stable, so ties stay in the order in which they first ran. */
static int compare_rows(const void *left, const void *right)
{
    return compare_falling((*(struct profile_row *const *)left)->self.instructions,
                           (*(struct profile_row *const *)right)->self.instructions);
}

static int compare_calls(const void *left, const void *right)
{
    return compare_falling((*(struct profile_call *const *)left)->count,
                           (*(struct profile_call *const *)right)->count);
}

static void finish_calls(struct profile *profile)
{
    g_autoptr(GHashTable) edges = g_hash_table_new(hash_call, same_call);
    guint kept = 0;
    for (guint i = 0; i < profile->sites->len; i++) {
        struct profile_call *site = profile->sites->pdata[i];
        if (site->count == 0 && site->weight == 0)
            continue;
        profile->sites->pdata[kept++] = site;
        const struct profile_call key = {.caller = site->caller, .callee = site->callee};
        call_add(find_or_add_call(profile, edges, profile->edges, key), site);
        if (!*site->caller->module)
            cost_add(&site->caller->inclusive, &site->inclusive);
    }
    g_ptr_array_set_size(profile->sites, (int)kept);
    g_ptr_array_sort(profile->edges, compare_calls);
}

static void finish_rows(GPtrArray *rows, const bool *has_edge)
{
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        struct profile_row *row = rows->pdata[i];
        if (row->inclusive.instructions || row->calls || has_edge[row->id])
            rows->pdata[kept++] = row;
    }
    g_ptr_array_set_size(rows, (int)kept);
    g_ptr_array_sort(rows, compare_rows);
}

static void finish_profile(struct gatherer *gatherer)
{
    struct profile *profile = gatherer->profile;
    if (profile->root)
        paths_finish(gatherer);
    places_finish(profile);
    finish_calls(profile);
    bool *has_edge = g_new0(bool, profile->row_count + 1);
    for (guint i = 0; i < profile->edges->len; i++) {
        const struct profile_call *edge = profile->edges->pdata[i];
        has_edge[edge->caller->id] = has_edge[edge->callee->id] = true;
    }
    finish_rows(profile->functions, has_edge);
    finish_rows(profile->modules, has_edge);
    finish_rows(profile->lines, has_edge);
    finish_rows(profile->opcodes, has_edge);
    g_free(has_edge);
}

ff_status gatherer_finish(struct gatherer *gatherer, ff_status status, struct profile **profile)
{
    if (status == FF_OK)
        finish_profile(gatherer);
    else
        g_clear_pointer(&gatherer->profile, profile_free);
    *profile = gatherer->profile;
    GHashTable *tables[] = {
        gatherer->rows_by_module, gatherer->rows_by_line, gatherer->rows_by_source, gatherer->calls,
        gatherer->places,         gatherer->paths,        gatherer->chains};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_ptr_array_unref(gatherer->rows_by_function);
    g_ptr_array_unref(gatherer->loose_paths);
    g_clear_pointer(&gatherer->block_places, g_ptr_array_unref);
    g_free(gatherer);
    return status;
}
