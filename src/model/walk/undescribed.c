/* undescribed.c: count the runs of instructions whose accesses the trace does not hold. */
#include "model/walk/undescribed.h"

#include "model/walk/walk.h"

struct search {
    const bool *suspects; /* by block id */
    GHashTable *found;    /* a set of struct undescribed, by place */
};

static ff_status mark_suspects(ff_trace *trace, bool *suspects, bool *any, ff_error *error)
{
    for (uint32_t id = 0; id < ff_trace_block_count(trace); id++) {
        const ff_block *block;
        ff_status status = ff_trace_block(trace, id, &block, error);
        if (status != FF_OK)
            return status;
        for (uint32_t i = 0; i < block->count; i++)
            suspects[id] |= block->instructions[i].undescribed;
        *any |= suspects[id];
    }
    return FF_OK;
}

static void count_run(struct search *search, const ff_run *run)
{
    for (unsigned i = run->first; i < run->first + run->count; i++) {
        const ff_instruction *instruction = &run->block->instructions[i];
        if (!instruction->undescribed)
            continue;
        const struct undescribed key = {*instruction, run->block->mapping, 0};
        struct undescribed *entry = g_hash_table_lookup(search->found, &key);
        if (!entry) {
            entry = g_memdup2(&key, sizeof key);
            g_hash_table_add(search->found, entry);
        }
        entry->count++;
    }
}

static ff_status count_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct search *search = state;
    for (size_t i = 0; i < batch->run_count; i++)
        if (search->suspects[batch->runs[i].block->id])
            count_run(search, &batch->runs[i]);
    return FF_OK;
}

static int compare_places(const void *left, const void *right)
{
    const struct undescribed *a = left, *b = right;
    if (a->instruction.address != b->instruction.address)
        return a->instruction.address < b->instruction.address ? -1 : 1;
    int64_t a_module = a->mapping ? (int64_t)a->mapping->module->index : -1;
    int64_t b_module = b->mapping ? (int64_t)b->mapping->module->index : -1;
    return (a_module > b_module) - (a_module < b_module);
}

static guint hash_place(const void *entry)
{
    return (guint)((const struct undescribed *)entry)->instruction.address;
}

static gboolean same_place(const void *left, const void *right)
{
    return compare_places(left, right) == 0;
}

/* Each worker has counted apart. */
static void merge_repeats(GArray *found)
{
    g_array_sort(found, compare_places);
    guint kept = 0;
    for (guint i = 0; i < found->len; i++) {
        struct undescribed *all = &g_array_index(found, struct undescribed, 0);
        if (kept > 0 && compare_places(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].count += all[i].count;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(found, kept);
}

static void append_entry(G_GNUC_UNUSED void *key, void *entry, void *found)
{
    g_array_append_vals(found, entry, 1);
}

static ff_status count_suspects(const struct view *view, const bool *suspects, GArray *found,
                                ff_error *error)
{
    unsigned workers = walk_worker_count();
    struct search *searches = g_new(struct search, workers);
    for (unsigned i = 0; i < workers; i++)
        searches[i] =
            (struct search){suspects, g_hash_table_new_full(hash_place, same_place, g_free, NULL)};
    ff_status status = walk_parallel(view, 0, count_batch, searches, sizeof *searches, error);
    for (unsigned i = 0; i < workers; i++) {
        g_hash_table_foreach(searches[i].found, append_entry, found);
        g_hash_table_unref(searches[i].found);
    }
    g_free(searches);
    merge_repeats(found);
    return status;
}

ff_status undescribed_find(const struct view *view, GArray **found, ff_error *error)
{
    *found = g_array_new(FALSE, FALSE, sizeof(struct undescribed));
    if (view->summary->level == FF_LEVEL_FLOW)
        return FF_OK;
    bool *suspects = g_new0(bool, ff_trace_block_count(view->trace));
    bool any = false;
    ff_status status = mark_suspects(view->trace, suspects, &any, error);
    if (status == FF_OK && any)
        status = count_suspects(view, suspects, *found, error);
    g_free(suspects);
    return status;
}
