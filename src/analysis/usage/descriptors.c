/* descriptors.c: follow which file each descriptor stands for, and what I/O a system call did.
 *
 * Calls are known by name, so traces from other architectures work too. */
#include "analysis/usage/descriptors.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/close_range.h>
#include <string.h>

#define NONE (-1)

struct descriptor {
    const char *name;
    bool closes_on_exec;
};

/* Calls whose result is a new descriptor. The numbers are places among the arguments. Every one
 * of these spells close-on-exec with the value of O_CLOEXEC. */
static const struct opener {
    const char *call;
    const char *kind; /* the name to give; NULL to take the path, or the original's name */
    int directory, original, flags;
} openers[] = {
    {"open", NULL, NONE, NONE, 1},
    {"creat", NULL, NONE, NONE, NONE},
    {"openat", NULL, 0, NONE, 2},
    {"openat2", NULL, 0, NONE, NONE},
    {"dup", NULL, NONE, 0, NONE},
    {"dup2", NULL, NONE, 0, NONE},
    {"dup3", NULL, NONE, 0, 2},
    {"socket", "socket", NONE, NONE, 1},
    {"accept", "socket", NONE, NONE, NONE},
    {"accept4", "socket", NONE, NONE, 3},
    {"eventfd2", "eventfd", NONE, NONE, 1},
    {"epoll_create1", "epoll", NONE, NONE, 0},
    {"timerfd_create", "timerfd", NONE, NONE, 1},
    {"inotify_init1", "inotify", NONE, NONE, 0},
};

/* Calls whose result is a count of bytes, and the places of their descriptors. */
static const struct mover {
    const char *call;
    int from, to;
} movers[] = {
    {"read", 0, NONE},     {"pread64", 0, NONE},      {"readv", 0, NONE},    {"preadv", 0, NONE},
    {"preadv2", 0, NONE},  {"recv", 0, NONE},         {"recvfrom", 0, NONE}, {"recvmsg", 0, NONE},
    {"write", NONE, 0},    {"pwrite64", NONE, 0},     {"writev", NONE, 0},   {"pwritev", NONE, 0},
    {"pwritev2", NONE, 0}, {"send", NONE, 0},         {"sendto", NONE, 0},   {"sendmsg", NONE, 0},
    {"sendfile", 1, 0},    {"copy_file_range", 0, 2}, {"sendfile64", 1, 0},  {"splice", 0, 2},
};

GHashTable *descriptors_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

/* The kernel looks only at the low half of the register. */
static void *key_of(int64_t descriptor)
{
    return GINT_TO_POINTER((int32_t)descriptor);
}

static struct descriptor *find(const struct process *process, int64_t descriptor)
{
    return g_hash_table_lookup(process->descriptors, key_of(descriptor));
}

void descriptors_inherit(struct process *child, const struct process *parent)
{
    GHashTableIter entries;
    void *key, *value;
    g_hash_table_iter_init(&entries, parent->descriptors);
    while (g_hash_table_iter_next(&entries, &key, &value))
        g_hash_table_insert(child->descriptors, key, g_memdup2(value, sizeof(struct descriptor)));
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

/* On entry, as another thread may be given the number again before close returns. */
void descriptors_enter_call(const struct task *task)
{
    if (strcmp(task->call.name, "close") == 0)
        g_hash_table_remove(task->process->descriptors, key_of(task->call.arguments[0]));
}

static const char *opened_name(struct host *host, const struct task *task,
                               const struct opener *opener)
{
    const struct open_call *call = &task->call;
    if (opener->kind)
        return opener->kind;
    if (opener->original != NONE)
        return descriptor_name(task->process, call->arguments[opener->original]);
    if (!call->path || call->path[0] == '/' || opener->directory == NONE)
        return call->path;
    const char *directory = descriptor_name(task->process, call->arguments[opener->directory]);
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
    if (g_str_has_prefix(call->name, "fcntl"))
        leave_fcntl(task, result);
    if (strcmp(call->name, "close_range") == 0)
        g_hash_table_foreach_remove(task->process->descriptors, close_if_in_range,
                                    (void *)call->arguments);
    for (const struct opener *opener = openers; opener < openers + G_N_ELEMENTS(openers); opener++)
        if (strcmp(opener->call, call->name) == 0)
            descriptor_open(task->process, result, opened_name(host, task, opener),
                            opener->flags == NONE ? 0 : call->arguments[opener->flags]);
}

static const char *file_at(struct host *host, const struct task *task, int place)
{
    if (place == NONE)
        return NULL;
    int32_t number = (int32_t)task->call.arguments[place];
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
    for (const struct mover *mover = movers; mover < movers + G_N_ELEMENTS(movers); mover++)
        if (strcmp(mover->call, task->call.name) == 0)
            return (struct transfer){file_at(host, task, mover->from),
                                     file_at(host, task, mover->to)};
    return (struct transfer){NULL, NULL};
}
