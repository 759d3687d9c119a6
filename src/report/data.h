/* data.h: what the files that make the page's data share. Private to this folder.
 *
 * Every list has a limit, so the page's size does not grow with the trace. */
#pragma once

#include "analysis/annotate/source_text.h"
#include "report/survey.h"
#include "report/values.h"

enum { MOST_ROWS = 1000 };

/* A function to annotate for a scope, and the list that takes the result. */
struct source_request {
    struct task_id scope;
    const ff_function *function;
    json_t *list;
};

struct page_data {
    const struct view *view;
    struct source_shelf *shelf;
    const struct survey *survey;
    struct spaces *spaces;       /* NULL without accesses */
    json_t *functions, *modules; /* the lists of names, which all scopes share */
    GHashTable *function_ids, *module_ids;
    GArray *source_requests;
};

/* profile_data.c: where the page's one list of names has a function, or a stand-in. */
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
