/* host_own.c: tell a host of the events of our own traces. */
#include "analysis/usage/host_own.h"

#include "abi/syscalls.h"
#include "analysis/usage/descriptors.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

struct task *host_start_thread(struct host *host, GHashTable *spawned, const ff_thread *thread)
{
    const ff_image *image = thread->image;
    bool is_first = thread->tid == image->pid;
    bool is_forked = image->origin == FF_IMAGE_FORK || image->origin == FF_IMAGE_VFORK;
    if (is_first && is_forked && image->parent &&
        !g_hash_table_remove(spawned, GINT_TO_POINTER(thread->tid))) {
        host_spawn(host, host_task(host, image->parent->pid), thread->tid, image->pid);
        g_hash_table_add(spawned, GINT_TO_POINTER(thread->tid));
    }
    struct task *task = host_task(host, thread->tid);
    host_set_ids(host, task, image->pid, image->ppid);
    if (is_first && image->origin == FF_IMAGE_EXEC)
        descriptors_exec(task->process);
    if (!task->name || (is_first && !is_forked))
        host_set_name(host, task, image->name);
    task->call.name = NULL;
    return task;
}

/* Here rather than at the child's start, since the parent may close descriptors in between. */
void host_spawn_process(struct host *host, GHashTable *spawned, const struct task *parent,
                        const ff_event *event)
{
    int32_t tid = (int32_t)event->spawn.tid;
    if (event->spawn.clone_flags & CLONE_THREAD ||
        g_hash_table_remove(spawned, GINT_TO_POINTER(tid)))
        return;
    host_spawn(host, parent, tid, tid);
    g_hash_table_add(spawned, GINT_TO_POINTER(tid));
}

void host_enter_call(struct host *host, struct task *task, const ff_event *event)
{
    task->call = (struct open_call){
        .name = host_text(host, syscall_label(event->syscall.number).text),
        .path = event->data_size ? host_text(host, (const char *)event->data) : NULL,
        .time = (int64_t)event->time,
    };
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        task->call.arguments[i] = (int64_t)event->syscall.arguments[i];
}

bool event_makes_pair(const ff_event *event, int32_t ends[2])
{
    uint64_t number = event->memory.syscall;
    return event->type == FF_EVENT_MEMORY && event->memory.source == FF_MEMORY_SYSCALL &&
           (number == SYS_pipe || number == SYS_pipe2 || number == SYS_socketpair) &&
           event->data_size == 2 * sizeof *ends && memcpy(ends, event->data, event->data_size);
}
