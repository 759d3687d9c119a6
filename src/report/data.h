/* data.h: what the files that make the page's data share. Private to this folder.
 *
 * Every list has a limit, so the page's size does not grow with the trace. */
#pragma once

#include "report/report.h"
#include "report/survey.h"

enum { MOST_ROWS = 1000 };

/* A function to annotate for a scope, and the list that takes the result. */
struct source_request {
    struct task_id scope;
    const ff_function *function;
    json_t *list;
};

struct page_data {
    const struct view *view;
    const struct report_options *options;
    const struct survey *survey;
    struct spaces *spaces;       /* NULL without accesses */
    json_t *functions, *modules; /* the lists of names, which all scopes share */
    GHashTable *function_ids, *module_ids;
    GArray *source_requests;
};

/* ---- values.c ---- */

/* Both make the text safe and take NULL for "". A long name is cut. */
json_t *name_json(const char *bytes);
json_t *sentence_json(const char *bytes);
json_t *count_json(uint64_t count);

/* "list.c:12", or else the module's name. Free with g_free. */
char *frame_place(const ff_frame *frame);

static inline const char *frame_short_name(const ff_frame *frame)
{
    return frame->inlined ? frame->name : frame->function->short_name;
}

/* A table with no rows yet, of `count` in all. `keys` has spaces between them. */
json_t *page_table(const char *keys, uint64_t count);
/* Adds a row: `first`, whose reference it takes, and then the figures. Returns the row. */
json_t *page_table_add(json_t *table, json_t *first, const uint64_t *figures, size_t count);

/* Where the page's one list of names has a function, or a stand-in such as [unknown]. */
json_t *function_id_json(struct page_data *data, const ff_function *function, const char *name);

/* ---- A scope's object. `functions` are from survey_functions(). ---- */

/* profile_data.c and memory_data.c: these set some of its members. */
void add_profile(struct page_data *data, struct task_id scope, const struct profile *profile,
                 json_t *object);
void add_memory(struct page_data *data, struct task_id scope, const GPtrArray *functions,
                struct heat_counter *heat, json_t *object);

/* source_data.c: the first gives an empty list, and the second fills all of those at once. */
json_t *source_request(struct page_data *data, struct task_id scope, const GPtrArray *functions);
void source_fill_requests(struct page_data *data);

/* ---- findings_data.c ---- */

ff_status add_findings(const struct view *view, const struct report_options *options, json_t *root,
                       ff_error *error);
