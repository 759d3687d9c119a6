/* scopes.c: choose the processes and threads that the page can be narrowed to. */
#include "report/scopes.h"

struct candidate {
    struct task_id task;
    uint64_t instructions;
    unsigned threads; /* of a process */
    bool is_chosen;
    struct candidate *process; /* of a thread */
};

static struct candidate *candidate_of(GHashTable *known, GPtrArray *list, struct task_id task)
{
    struct candidate *candidate = g_hash_table_lookup(known, task_key(task));
    if (!candidate) {
        candidate = g_memdup2(&(struct candidate){.task = task}, sizeof *candidate);
        g_hash_table_insert(known, task_key(task), candidate);
        g_ptr_array_add(list, candidate);
    }
    return candidate;
}

static int compare_busy(const void *left, const void *right)
{
    return compare_falling((*(struct candidate *const *)left)->instructions,
                           (*(struct candidate *const *)right)->instructions);
}

static void list_candidates(const struct view *view, GHashTable *known, GPtrArray *processes,
                            GPtrArray *threads)
{
    const ff_thread *each;
    for (uint32_t i = 0; (each = ff_trace_thread(view->trace, i)); i++) {
        if (!view_selects_thread(view, each))
            continue;
        struct candidate *thread = candidate_of(known, threads, task_id_of(each));
        if (!thread->process) {
            thread->process =
                candidate_of(known, processes, (struct task_id){.pid = each->image->pid});
            thread->process->threads++;
        }
        thread->instructions += each->instructions;
        thread->process->instructions += each->instructions;
    }
    g_ptr_array_sort(processes, compare_busy);
    g_ptr_array_sort(threads, compare_busy);
}

static void choose(struct scopes *scopes, const GPtrArray *processes, const GPtrArray *threads)
{
    scopes->is_cut = processes->len > MOST_PROCESS_SCOPES;
    for (guint i = 0; i < MIN(processes->len, MOST_PROCESS_SCOPES); i++)
        ((struct candidate *)processes->pdata[i])->is_chosen = true;
    for (guint i = 0, wanted = 0; i < threads->len; i++) {
        struct candidate *thread = threads->pdata[i];
        if (!thread->process->is_chosen || thread->process->threads == 1)
            continue;
        thread->is_chosen = wanted++ < MOST_THREAD_SCOPES;
        scopes->is_cut |= !thread->is_chosen;
    }
}

static void list_scopes(GArray *list, const GPtrArray *processes, const GPtrArray *threads)
{
    g_array_append_vals(list, &(struct task_id){0}, 1);
    for (guint i = 0; i < MIN(processes->len, MOST_PROCESS_SCOPES); i++) {
        const struct candidate *process = processes->pdata[i];
        if (processes->len > 1)
            g_array_append_val(list, process->task);
        for (guint j = 0; j < threads->len; j++) {
            const struct candidate *thread = threads->pdata[j];
            if (thread->process == process && thread->is_chosen)
                g_array_append_val(list, thread->task);
        }
    }
}

static uint32_t part_of(GArray *parts, const struct candidate *thread)
{
    struct task_id part = {thread->process->is_chosen ? thread->task.pid : 0,
                           thread->is_chosen ? thread->task.tid : 0};
    for (guint i = 0; i < parts->len; i++)
        if (task_key(g_array_index(parts, struct task_id, i)) == task_key(part))
            return i;
    return g_array_append_val(parts, part)->len - 1;
}

void scopes_init(struct scopes *scopes, const struct view *view)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    *scopes = (struct scopes){g_array_new(FALSE, FALSE, sizeof(struct task_id)),
                              g_array_new(FALSE, TRUE, sizeof(struct task_id)),
                              g_new0(uint32_t, trace_thread_count(view->trace) + 1), false};
    list_candidates(view, known, processes, threads);
    choose(scopes, processes, threads);
    list_scopes(scopes->scopes, processes, threads);
    const ff_thread *each;
    for (uint32_t i = 0; (each = ff_trace_thread(view->trace, i)); i++)
        if (view_selects_thread(view, each))
            scopes->part_of_thread[i] =
                part_of(scopes->parts, g_hash_table_lookup(known, task_key(task_id_of(each))));
    g_array_set_size(scopes->parts, MAX(scopes->parts->len, 1));
}

void scopes_clear(struct scopes *scopes)
{
    g_array_unref(scopes->scopes);
    g_array_unref(scopes->parts);
    g_free(scopes->part_of_thread);
}
