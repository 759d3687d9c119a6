/* descriptors.c: follow which file each descriptor stands for, and what I/O a system call did.
 *
 * Calls are known by name, so traces from other architectures work too. */
#include "analysis/usage/descriptors.h"

#include "abi/syscalls.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/close_range.h>
#include <sys/syscall.h>

/* The kernel looks only at the low half of the register. */
static void *key_of(int64_t descriptor)
{
    return GINT_TO_POINTER((int32_t)descriptor);
}

static struct descriptor *find(const struct process *process, int64_t descriptor)
{
    return g_hash_table_lookup(process->descriptors, key_of(descriptor));
}

static gboolean closes_on_exec(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *data)
{
    return ((const struct descriptor *)value)->closes_on_exec;
}

void descriptors_exec(struct process *process)
{
    g_hash_table_foreach_remove(process->descriptors, closes_on_exec, NULL);
}

const char *descriptor_name(const struct process *process, int64_t descriptor)
{
    const struct descriptor *found = find(process, descriptor);
    return found ? found->name : NULL;
}

void descriptor_open(struct process *process, int64_t descriptor, const char *name, int64_t flags)
{
    struct descriptor opened = {name, flags & O_CLOEXEC};
    g_hash_table_insert(process->descriptors, key_of(descriptor),
                        g_memdup2(&opened, sizeof opened));
}

/* ---- System calls ---- */

static gboolean close_if_in_range(void *key, void *value, void *data)
{
    const int64_t *arguments = data;
    uint32_t number = GPOINTER_TO_UINT(key);
    if (number < (uint32_t)arguments[0] || number > (uint32_t)arguments[1])
        return false;
    ((struct descriptor *)value)->closes_on_exec = true;
    return !(arguments[2] & CLOSE_RANGE_CLOEXEC);
}

/* On entry, as another thread may be given the number again before close returns. A call that
 * puts another file in its place may yet fail. */
void descriptors_enter_call(const struct task *task)
{
    const struct syscall_row *row = syscall_row_named(task->call.name);
    if (row->closed.exists && !syscall_opens(row))
        g_hash_table_remove(task->process->descriptors,
                            key_of(task->call.arguments[row->closed.index]));
}

static const char *opened_name(struct host *host, const struct task *task,
                               const struct syscall_row *row)
{
    const struct open_call *call = &task->call;
    if (row->opened_kind)
        return row->opened_kind;
    if (row->original.exists)
        return descriptor_name(task->process, call->arguments[row->original.index]);
    if (!call->path || call->path[0] == '/' || !row->directory.exists)
        return call->path;
    const char *directory = descriptor_name(task->process, call->arguments[row->directory.index]);
    g_autofree char *joined = g_build_filename(directory ? directory : "", call->path, NULL);
    return host_text(host, joined);
}

static void leave_fcntl(const struct task *task, int64_t result)
{
    const struct descriptor *original = find(task->process, task->call.arguments[0]);
    const char *name = original ? original->name : NULL;
    int command = (int)task->call.arguments[1];
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        descriptor_open(task->process, result, name, command == F_DUPFD ? 0 : O_CLOEXEC);
    else if (command == F_SETFD)
        descriptor_open(task->process, task->call.arguments[0], name,
                        task->call.arguments[2] & FD_CLOEXEC ? O_CLOEXEC : 0);
}

void descriptors_leave_call(struct host *host, const struct task *task, int64_t result)
{
    const struct open_call *call = &task->call;
    if (result < 0)
        return;
    const struct syscall_row *row = syscall_row_named(call->name);
    if (row == syscall_row(SYS_fcntl))
        leave_fcntl(task, result);
    else if (row == syscall_row(SYS_close_range))
        g_hash_table_foreach_remove(task->process->descriptors, close_if_in_range,
                                    (void *)call->arguments);
    else if (syscall_opens(row))
        descriptor_open(task->process, result, opened_name(host, task, row),
                        row->open_flags.exists ? call->arguments[row->open_flags.index] : 0);
}

static const char *file_at(struct host *host, const struct task *task,
                           struct syscall_argument place)
{
    if (!place.exists)
        return NULL;
    int32_t number = (int32_t)task->call.arguments[place.index];
    const char *name = descriptor_name(task->process, number);
    if (name)
        return name;
    char made[64];
    if (task->process->pid == UNKNOWN_ID)
        g_snprintf(made, sizeof made, "(fd %d of an unknown process)", number);
    else
        g_snprintf(made, sizeof made, "(fd %d of %" PRId64 ")", number, task->process->pid);
    return host_text(host, made);
}

struct transfer descriptors_transfer(struct host *host, const struct task *task)
{
    const struct syscall_row *row = syscall_row_named(task->call.name);
    return (struct transfer){file_at(host, task, row->from), file_at(host, task, row->to)};
}
