/* survey.h: the one walk that feeds all of the page's analyses, and their results by scope. */
#pragma once

#include "analysis/cache/cache_rows.h"
#include "analysis/cache/heat_map.h"
#include "analysis/profile/profile.h"
#include "report/tasks.h"

struct survey {
    const struct view *view;
    struct scopes scopes;
    struct tasks tasks;
    cache_simulation *caches;
    GPtrArray *profiles;  /* by part */
    GPtrArray *functions; /* by part, a table from each function to its struct cache_row */
    GPtrArray *heat;      /* by scope, a struct heat_counter; empty without accesses */
    struct view *views;   /* by scope */
};

/* Clear it after a failure too. `allocators` is as in struct heap_options. */
ff_status survey_make(struct survey *survey, const struct view *view, const char *const *allocators,
                      ff_error *error);
void survey_clear(struct survey *survey);

static inline bool view_has_accesses(const struct view *view)
{
    return view->summary->level >= FF_LEVEL_MEMORY;
}

/* A new array that borrows the profiles of the scope's parts. */
GPtrArray *survey_profiles(const struct survey *survey, struct task_id scope);
/* A new array that owns a struct cache_row for each function that ran in the scope, by
 * falling D1 misses. */
GPtrArray *survey_functions(const struct survey *survey, struct task_id scope);
