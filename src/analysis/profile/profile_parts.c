/* profile_parts.c: profile sets of threads apart in one walk, and add such profiles up. */
#include "analysis/profile/profile_gather.h"

struct profiler {
    const uint32_t *part_of_thread;
    unsigned part_count;
    struct gatherer *gatherers[];
};

struct profiler *profiler_new(const struct view *view, unsigned details,
                              const uint32_t *part_of_thread, unsigned part_count)
{
    struct profiler *profiler = g_malloc(sizeof *profiler + part_count * sizeof(void *));
    *profiler = (struct profiler){part_of_thread, part_count};
    for (unsigned i = 0; i < part_count; i++)
        profiler->gatherers[i] = gatherer_new(view, details);
    return profiler;
}

static struct gatherer *gatherer_of(const struct profiler *profiler, const struct stack *stack)
{
    return profiler->gatherers[profiler->part_of_thread[stack->thread->index]];
}

static void enter(void *profiler, struct stack *stack)
{
    profile_visitor.enter(gatherer_of(profiler, stack), stack);
}

static void leave(void *profiler, struct stack *stack)
{
    profile_visitor.leave(gatherer_of(profiler, stack), stack);
}

static ff_status charge(void *profiler, struct stack *stack, const ff_batch *batch, ff_error *error)
{
    return profile_visitor.batch(gatherer_of(profiler, stack), stack, batch, error);
}

static void finish_thread(void *profiler, struct stack *stack)
{
    profile_visitor.done(gatherer_of(profiler, stack), stack);
}

const struct stack_visitor profiler_visitor = {enter, leave, charge, finish_thread};

GPtrArray *profiler_finish(struct profiler *profiler)
{
    GPtrArray *profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    for (unsigned i = 0; i < profiler->part_count; i++) {
        struct profile *profile;
        gatherer_finish(profiler->gatherers[i], FF_OK, &profile);
        g_ptr_array_add(profiles, profile);
    }
    g_free(profiler);
    return profiles;
}

/* ---- Sums ---- */

static void add_function(struct gatherer *gatherer, const struct profile_row *row)
{
    struct profile_row *sum = twin_row(gatherer, row);
    if (!row->function)
        return; /* a stand-in's costs follow from its calls */
    cost_add(&sum->self, &row->self);
    cost_add(&sum->inclusive, &row->inclusive);
    sum->as_outermost += row->as_outermost;
    sum->calls += row->calls;
}

static const struct profile_chain *twin_chain(struct gatherer *gatherer,
                                              const struct profile_chain *chain)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    for (; chain; chain = chain->outer)
        g_ptr_array_add(functions, twin_row(gatherer, chain->function));
    for (guint i = functions->len; i-- > 0;)
        chain = chain_extend(gatherer, chain, functions->pdata[i]);
    return chain;
}

static void add_edge(struct gatherer *gatherer, struct profile_call edge)
{
    edge.caller = twin_row(gatherer, edge.caller);
    edge.callee = twin_row(gatherer, edge.callee);
    edge.witness = twin_chain(gatherer, edge.witness);
    call_add(call_record(gatherer, edge.caller, edge.callee, NULL, 0), &edge);
}

struct profile *profile_sum(const struct view *view, const GPtrArray *profiles)
{
    struct gatherer *gatherer = gatherer_new(view, PROFILE_PATHS);
    struct profile *sum = gatherer->profile;
    for (guint each = 0; each < profiles->len; each++) {
        const struct profile *part = profiles->pdata[each];
        cost_add(&sum->total, &part->total);
        sum->paths_cut |= part->paths_cut;
        for (guint i = 0; i < part->functions->len; i++)
            add_function(gatherer, part->functions->pdata[i]);
        for (guint i = 0; i < part->edges->len; i++)
            add_edge(gatherer, *(const struct profile_call *)part->edges->pdata[i]);
        for (const struct profile_path *path = part->root->first_child; path;
             path = path->next_sibling)
            path_merge_under(gatherer, sum->root, path);
    }
    gatherer_finish(gatherer, FF_OK, &sum);
    return sum;
}
