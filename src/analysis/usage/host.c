/* host.c: the processes and threads of one traced machine. */
#include "analysis/usage/host.h"

#include <string.h>

struct host {
    GPtrArray *tasks, *processes;
    GHashTable *task_by_tid, *process_by_pid; /* the latest to have each id */
    GStringChunk *texts;
};

static void free_process(void *data)
{
    struct process *process = data;
    g_hash_table_unref(process->descriptors);
    g_free(process);
}

struct host *host_new(void)
{
    struct host *host = g_new(struct host, 1);
    *host = (struct host){
        .tasks = g_ptr_array_new_with_free_func(g_free),
        .processes = g_ptr_array_new_with_free_func(free_process),
        .task_by_tid = g_hash_table_new(NULL, NULL),
        .process_by_pid = g_hash_table_new(NULL, NULL),
        .texts = g_string_chunk_new(4096),
    };
    return host;
}

void host_free(struct host *host)
{
    g_ptr_array_unref(host->tasks);
    g_ptr_array_unref(host->processes);
    g_hash_table_unref(host->task_by_tid);
    g_hash_table_unref(host->process_by_pid);
    g_string_chunk_free(host->texts);
    g_free(host);
}

const char *host_text(struct host *host, const char *text)
{
    return text ? g_string_chunk_insert_const(host->texts, text) : NULL;
}

static struct process *new_process(struct host *host, int64_t pid)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){.pid = pid,
                                .descriptors = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_ptr_array_add(host->processes, process);
    return process;
}

static struct process *new_listed_process(struct host *host, int64_t pid)
{
    struct process *process = new_process(host, pid);
    g_hash_table_insert(host->process_by_pid, (void *)pid, process);
    return process;
}

static struct process *find_process(struct host *host, int64_t pid)
{
    struct process *process = g_hash_table_lookup(host->process_by_pid, (void *)pid);
    return process ? process : new_listed_process(host, pid);
}

struct process *host_process(struct host *host, int64_t pid)
{
    struct process *process = find_process(host, pid);
    process->pid_known = true;
    return process;
}

struct task *host_unlisted_task(struct host *host, int64_t tid, struct process *process)
{
    struct task *task = g_new(struct task, 1);
    *task = (struct task){.tid = tid, .process = process ? process : new_process(host, tid)};
    g_ptr_array_add(host->tasks, task);
    return task;
}

static struct task *new_listed_task(struct host *host, int64_t tid, struct process *process)
{
    struct task *task = host_unlisted_task(host, tid, process);
    g_hash_table_insert(host->task_by_tid, (void *)tid, task);
    return task;
}

struct task *host_task(struct host *host, int64_t tid)
{
    struct task *task = g_hash_table_lookup(host->task_by_tid, (void *)tid);
    return task ? task : new_listed_task(host, tid, find_process(host, tid));
}

static void descriptors_inherit(struct process *child, const struct process *parent)
{
    GHashTableIter entries;
    void *key, *value;
    g_hash_table_iter_init(&entries, parent->descriptors);
    while (g_hash_table_iter_next(&entries, &key, &value))
        g_hash_table_insert(child->descriptors, key, g_memdup2(value, sizeof(struct descriptor)));
}

static bool descends_from(const struct process *process, const struct process *ancestor)
{
    while (process && process != ancestor)
        process = process->parent;
    return process != NULL;
}

void host_set_ids(struct host *host, struct task *task, int64_t pid, int64_t ppid)
{
    struct process *before = task->process;
    if (pid >= 0 && (pid != before->pid || !before->pid_known)) {
        task->process = host_process(host, pid);
        /* What the thread opened while its process was not known. */
        if (task->process != before && !before->pid_known)
            descriptors_inherit(task->process, before);
    }
    /* The first parent stays, so that an orphan still counts among its ancestors' children. */
    if (ppid <= 0 || task->process->parent)
        return;
    struct process *parent = host_process(host, ppid);
    if (!descends_from(parent, task->process))
        task->process->parent = parent;
}

void host_set_name(struct host *host, struct task *task, const char *name)
{
    if (!name)
        return;
    if (g_strcmp0(name, task->name) != 0)
        task->name = host_text(host, name);
    if (task->tid == task->process->pid || !task->process->name)
        task->process->name = task->name;
}

struct task *host_spawn(struct host *host, const struct task *parent, int64_t tid, int64_t pid)
{
    struct process *process = parent->process;
    if (!process->pid_known || pid != process->pid) {
        process = new_listed_process(host, pid >= 0 ? pid : tid);
        process->pid_known = pid >= 0;
        process->parent = parent->process;
        process->name = parent->name;
        descriptors_inherit(process, parent->process);
    }
    struct task *task = new_listed_task(host, tid, process);
    task->name = parent->name;
    return task;
}

/* ---- Filters ---- */

static bool lists_id(const GArray *ids, int64_t id)
{
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, int64_t, i) == id)
            return true;
    return false;
}

static bool lists_process(const struct task_filter *filter, const struct process *process)
{
    for (; process; process = filter->without_children ? NULL : process->parent)
        if (lists_id(filter->pids, process->pid))
            return true;
    return false;
}

static bool lists_name(char **names, const char *name)
{
    for (; name && *names; names++)
        if (strlen(name) == KERNEL_NAME_LENGTH ? g_str_has_prefix(*names, name)
                                               : strcmp(*names, name) == 0)
            return true;
    return false;
}

bool task_filter_is_set(const struct task_filter *filter)
{
    return filter->tids || filter->pids || filter->names;
}

bool task_filter_matches(const struct task_filter *filter, const struct task *task)
{
    return (!filter->tids || lists_id(filter->tids, task->tid)) &&
           (!filter->pids || lists_process(filter, task->process)) &&
           (!filter->names || lists_name(filter->names, task->name) ||
            lists_name(filter->names, task->process->name));
}
