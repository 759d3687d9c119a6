/* source_data.c: the annotated source of a scope's hottest functions. */
#include "print/annotation.h"
#include "report/data.h"

enum {
    MOST_ANNOTATED = 24,
    LEAST_ANNOTATED = 4,
    MOST_CONSIDERED = 500,
    MOST_HOT_LINES = 150,
    CONTEXT_LINES = 2
};

/* ---- Lines ---- */

static uint64_t weight_of(const struct annotated_line *line)
{
    return annotation_figure(line, COLUMN_INSTRUCTIONS) + line->inlined;
}

static int compare_weights(const void *left, const void *right)
{
    return compare_falling(weight_of(*(struct annotated_line *const *)left),
                           weight_of(*(struct annotated_line *const *)right));
}

/* The set of the heaviest lines, which in a short function are all. */
static GHashTable *hot_lines(const struct annotation *annotation)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (guint each = 0; each < annotation->listings->len; each++) {
        const struct listing *listing = annotation->listings->pdata[each];
        for (guint i = 0; i < listing->lines->len; i++)
            g_ptr_array_add(all, listing_line(listing, i));
    }
    g_ptr_array_sort(all, compare_weights);
    GHashTable *hot = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < MIN(all->len, MOST_HOT_LINES); i++)
        g_hash_table_add(hot, all->pdata[i]);
    return hot;
}

static bool is_near_hot_line(const struct listing *listing, guint index, GHashTable *hot)
{
    guint end = MIN(index + CONTEXT_LINES + 1, listing->lines->len);
    for (guint i = index - MIN(index, CONTEXT_LINES); i < end; i++)
        if (g_hash_table_contains(hot, listing_line(listing, i)))
            return true;
    return false;
}

static json_t *place_json(const struct listing *listing, const struct annotated_line *line)
{
    if (listing->is_assembly)
        return json_sprintf("%" G_GINT64_MODIFIER "x", line->address);
    return line->source.file ? json_sprintf("%u", line->source.line) : json_string("none");
}

/* Adds to `*unlisted` the lines that ran and are left out. */
static json_t *lines_json(const struct view *view, const struct listing *listing, GHashTable *hot,
                          uint64_t *unlisted)
{
    unsigned columns = annotation_column_count(view);
    g_autoptr(GString) keys = g_string_new("place gap");
    for (unsigned column = 0; column < columns; column++)
        g_string_append_printf(keys, " %s", annotation_key(column));
    json_t *table = page_table(g_string_append(keys, " text")->str, listing->lines->len);
    bool skipped = false;
    for (guint i = 0; i < listing->lines->len; i++) {
        const struct annotated_line *line = listing_line(listing, i);
        uint64_t figures[1 + ANNOTATION_COLUMNS] = {skipped || line->follows_gap};
        if ((skipped = !is_near_hot_line(listing, i, hot))) {
            *unlisted += weight_of(line) > 0;
            continue;
        }
        for (unsigned column = 0; column < columns; column++)
            figures[1 + column] = annotation_figure(line, column);
        json_array_append_new(
            page_table_add(table, place_json(listing, line), figures, 1 + columns),
            name_json(line->text));
    }
    return table;
}

static json_t *function_json(struct page_data *data, const ff_function *function,
                             const struct annotation *annotation)
{
    g_autoptr(GHashTable) hot = hot_lines(annotation);
    json_t *listings = json_array();
    uint64_t unlisted = 0;
    for (guint i = 0; i < annotation->listings->len; i++) {
        const struct listing *listing = annotation->listings->pdata[i];
        json_auto_t *lines = lines_json(data->view, listing, hot, &unlisted);
        if (json_array_size(json_object_get(lines, "rows")))
            json_array_append_new(
                listings, json_pack("{so sb sb so so sO}", "name", name_json(listing->name),
                                    "is_inlined", listing->is_inlined, "is_assembly",
                                    listing->is_assembly, "file", sentence_json(listing->file),
                                    "note", sentence_json(listing->note), "lines", lines));
    }
    return json_pack("{so so so so}", "id", function_id_json(data, function, function->short_name),
                     "instructions", count_json(annotation->total.accesses[CACHE_FETCH]),
                     "listings", listings, "unlisted", count_json(unlisted));
}

/* ---- Functions ---- */

static int compare_instructions(const void *left, const void *right)
{
    return compare_falling((*(struct cache_row *const *)left)->counts.accesses[CACHE_FETCH],
                           (*(struct cache_row *const *)right)->counts.accesses[CACHE_FETCH]);
}

static bool has_source(struct page_data *data, const ff_function *function)
{
    ff_source_line line;
    return function->module &&
           symbolizer_line(data->view->symbols, &(ff_mapping){.module = function->module},
                           function->address, &line) &&
           !source_shelf_get(data->shelf, function->module, line.file)->failure;
}

/* Half are the hottest of all. The rest must have source, so that libraries crowd out no program.
 */
json_t *source_request(struct page_data *data, struct task_id scope, const GPtrArray *functions)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_ptr_array_extend(rows, (GPtrArray *)functions, NULL, NULL);
    g_ptr_array_sort(rows, compare_instructions);
    unsigned most = scope_limit(&data->survey->scopes, scope, MOST_ANNOTATED, LEAST_ANNOTATED);
    for (guint i = 0, taken = 0; i < MIN(rows->len, MOST_CONSIDERED) && taken < most; i++) {
        struct source_request request = {scope, ((struct cache_row *)rows->pdata[i])->function,
                                         list};
        if (function_is_stub(request.function) ||
            (taken >= most / 2 && !has_source(data, request.function)))
            continue;
        g_array_append_val(data->source_requests, request);
        taken++;
    }
    return list;
}

struct collector {
    const struct view *view;
    GHashTable *code; /* for each function that is wanted, an array of struct part_instruction */
};

struct part_instruction {
    unsigned part;
    struct counted_instruction counted;
};

static void collect(void *state, unsigned part, const ff_block *block, unsigned index,
                    const struct cache_counts *counts)
{
    const struct collector *collector = state;
    const ff_instruction *instruction = &block->instructions[index];
    GArray *code =
        g_hash_table_lookup(collector->code, ff_function_at(collector->view->symbols,
                                                            block->mapping, instruction->address));
    if (code)
        g_array_append_vals(
            code,
            &(struct part_instruction){part, {block->mapping, instruction, *counts, ALL_FRAMES}},
            1);
}

static void fill_request(struct page_data *data, const struct source_request *request,
                         const GArray *code)
{
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(struct counted_instruction));
    for (guint i = 0; i < code->len; i++) {
        const struct part_instruction *each = &g_array_index(code, struct part_instruction, i);
        if (scope_has_part(&data->survey->scopes, request->scope, each->part))
            g_array_append_val(own, each->counted);
    }
    g_autoptr(annotation_t) annotation = annotate(data->view, own, data->shelf, false);
    json_array_append_new(request->list, function_json(data, request->function, annotation));
}

void source_fill_requests(struct page_data *data)
{
    const struct source_request *requests = (void *)data->source_requests->data;
    g_autoptr(GHashTable) code =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < data->source_requests->len; i++)
        g_hash_table_insert(code, (void *)requests[i].function,
                            g_array_new(FALSE, FALSE, sizeof(struct part_instruction)));
    cache_visit_instructions(data->survey->caches, collect, &(struct collector){data->view, code});
    for (guint i = 0; i < data->source_requests->len; i++)
        fill_request(data, &requests[i], g_hash_table_lookup(code, requests[i].function));
}
