/* tasks.c: tally instructions and system calls by thread. */
#include "report/tasks.h"

#include "abi/syscalls.h"

static void thread_tally_free(void *element)
{
    g_free(((struct thread_tally *)element)->name);
    g_free(element);
}

void tasks_init(struct tasks *tasks, const struct view *view, const struct scopes *scopes)
{
    *tasks = (struct tasks){g_ptr_array_new_with_free_func(thread_tally_free), scopes,
                            g_new0(struct thread_tally *, trace_thread_count(view->trace)),
                            g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref)};
    for (guint i = 0; i < scopes->parts->len; i++)
        g_ptr_array_add(tasks->syscalls,
                        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL));
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++) {
        struct thread_tally *tally = g_hash_table_lookup(known, task_key(task_id_of(thread)));
        if (!tally) {
            tally = g_memdup2(&(struct thread_tally){.task = task_id_of(thread)}, sizeof *tally);
            g_hash_table_insert(known, task_key(tally->task), tally);
            g_ptr_array_add(tasks->threads, tally);
        }
        g_free(tally->name);
        tally->name = g_strdup(thread->image->name);
        tasks->by_index[i] = tally;
    }
}

void tasks_clear(struct tasks *tasks)
{
    g_ptr_array_unref(tasks->threads);
    g_ptr_array_unref(tasks->syscalls);
    g_free(tasks->by_index);
}

static struct syscall_tally *syscall_tally_in(GHashTable *set, uint64_t number)
{
    struct syscall_tally *tally = g_hash_table_lookup(set, &number);
    if (!tally) {
        tally = g_memdup2(&(struct syscall_tally){.number = number}, sizeof *tally);
        g_hash_table_add(set, tally);
    }
    return tally;
}

static void end_call(struct thread_tally *thread, const ff_event *event)
{
    struct syscall_tally *call = g_steal_pointer(&thread->open_call);
    if (!call || call->number != event->syscall_return.number)
        return;
    uint64_t time = event->time - MIN(thread->open_since, event->time);
    call->failed += syscall_error_name(event->syscall_return.result) != NULL;
    call->time += time;
    call->longest = MAX(call->longest, time);
}

void tasks_add(struct tasks *tasks, const ff_batch *batch)
{
    struct thread_tally *thread = tasks->by_index[batch->thread->index];
    const ff_event *event = batch->event;
    thread->instructions += batch->instruction_count;
    if (!event)
        return;
    if (event->type == FF_EVENT_SYSCALL) {
        uint32_t part = tasks->scopes->part_of_thread[batch->thread->index];
        thread->open_call = syscall_tally_in(tasks->syscalls->pdata[part], event->syscall.number);
        thread->open_call->calls++;
        thread->open_since = event->time;
        thread->syscalls++;
    } else if (event->type == FF_EVENT_SYSCALL_RETURN) {
        end_call(thread, event);
    } else if (event->type == FF_EVENT_RENAME) {
        g_free(thread->name);
        thread->name = g_strdup((const char *)event->data);
    }
}

GPtrArray *tasks_syscalls(const struct tasks *tasks, struct task_id scope)
{
    g_autoptr(GHashTable) sums = g_hash_table_new(g_int64_hash, g_int64_equal);
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    for (guint part = 0; part < tasks->syscalls->len; part++) {
        if (!scope_has_part(tasks->scopes, scope, part))
            continue;
        GHashTableIter each;
        void *key;
        for (g_hash_table_iter_init(&each, tasks->syscalls->pdata[part]);
             g_hash_table_iter_next(&each, &key, NULL);) {
            const struct syscall_tally *more = key;
            struct syscall_tally *sum = syscall_tally_in(sums, more->number);
            if (sum->calls == 0)
                g_ptr_array_add(list, sum);
            sum->calls += more->calls;
            sum->failed += more->failed;
            sum->time += more->time;
            sum->longest = MAX(sum->longest, more->longest);
        }
    }
    return list;
}

const char *tasks_name(const struct tasks *tasks, struct task_id scope)
{
    for (guint i = 0; scope.pid && i < tasks->threads->len; i++) {
        const struct thread_tally *thread = tasks->threads->pdata[i];
        if (scope_has(scope, thread->task))
            return thread->name;
    }
    return "";
}
