/* diff.c: survey two traces, pair their threads, and compare each pair. */
#include "analysis/diff/diff.h"

#include "analysis/diff/diff_threads.h"
#include "model/lineage.h"
#include "model/walk/walk.h"
#include "util/fail.h"

/* What a first pass, which decodes no access, learns of a trace. */
struct survey {
    struct flow_trace *flow;
    struct space_loader *loader; /* until it has made the spaces */
    struct spaces *spaces;
    struct lineage *lineage;
};

static ff_status survey_batch(void *state, const ff_batch *batch, ff_error *error G_GNUC_UNUSED)
{
    const struct survey *survey = state;
    flow_trace_add(survey->flow, batch);
    if (batch->event)
        space_loader_add(survey->loader, batch);
    lineage_add(survey->lineage, batch);
    return FF_OK;
}

/* Either thread may be NULL. */
static void compare_pair(struct comparison *comparison, const struct survey surveys[2],
                         const ff_thread *first, const ff_thread *second)
{
    track_start(&comparison->tracks[0], first);
    track_start(&comparison->tracks[1], second);
    if (first && second)
        matcher_init(&comparison->matcher, areas_new(surveys[0].spaces, first->image),
                     areas_new(surveys[1].spaces, second->image));
    compare_threads(comparison);
    if (first && second)
        matcher_clear(&comparison->matcher);
}

static ff_status compare_all(struct comparison *comparison, const struct survey surveys[2],
                             ff_error *error)
{
    struct track *tracks = comparison->tracks;
    for (unsigned side = 0; side < 2; side++)
        track_open(&tracks[side], comparison->views[side], surveys[side].flow,
                   comparison->result->compared_addresses ? FF_WANT_ACCESSES : 0, error);
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(comparison->views[0]->trace, i)); i++)
        compare_pair(comparison, surveys, thread,
                     lineage_twin(surveys[0].lineage, thread, surveys[1].lineage));
    for (uint32_t i = 0; (thread = ff_trace_thread(comparison->views[1]->trace, i)); i++)
        if (!lineage_twin(surveys[1].lineage, thread, surveys[0].lineage))
            compare_pair(comparison, surveys, NULL, thread);
    track_close(&tracks[0]);
    track_close(&tracks[1]);
    return tracks[0].status != FF_OK ? tracks[0].status : tracks[1].status;
}

/* A check of nothing must not pass. */
static ff_status check_not_empty(const struct view *view, const struct diff_result *result,
                                 ff_error *error)
{
    if (result->compared || result->differences->len)
        return FF_OK;
    if (view->selection.function)
        return FAIL(error, FF_ERR_ARGUMENT, "%s did not run in either trace; it may be inlined",
                    view->selection.function);
    return FAIL(error, FF_ERR_ARGUMENT, "neither trace holds an instruction");
}

ff_status diff_traces(const struct view *first, const struct view *second,
                      struct diff_result *result, ff_error *error)
{
    *result = (struct diff_result){
        .differences = g_array_new(FALSE, FALSE, sizeof(struct difference)),
        .compared_addresses = MIN(first->summary->level, second->summary->level) >= FF_LEVEL_MEMORY,
    };
    g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
    struct comparison comparison = {
        .views = {first, second}, .graph = flow_graph_new(), .result = result, .sites = sites};
    struct survey surveys[2];
    ff_status status = FF_OK;
    for (unsigned side = 0; side < 2; side++) {
        const struct view *view = comparison.views[side];
        surveys[side] =
            (struct survey){flow_graph_add_trace(comparison.graph, view->trace),
                            space_loader_new(view, false), NULL, lineage_new(view->trace)};
        if (status == FF_OK)
            status = walk_batches(view, WALK_CONTEXT, survey_batch, &surveys[side], error);
        surveys[side].spaces = space_loader_finish(surveys[side].loader);
    }
    if (status == FF_OK)
        status = compare_all(&comparison, surveys, error);
    if (status == FF_OK)
        status = check_not_empty(first, result, error);

    for (unsigned side = 0; side < 2; side++) {
        spaces_free(surveys[side].spaces);
        lineage_free(surveys[side].lineage);
    }
    flow_graph_free(comparison.graph);
    if (status != FF_OK)
        g_clear_pointer(&result->differences, g_array_unref);
    return status;
}
