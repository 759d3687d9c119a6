/* host.h: the processes and threads of one traced machine, as far as its events have shown them.
 *
 * Both LTTng's events and our own feed this model. Tasks and processes live as long as the host,
 * also after their ids are used again. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define UNKNOWN_ID (-1)
#define CALL_ARGUMENTS 6
#define KERNEL_NAME_LENGTH 15 /* how much of a program's name the kernel keeps */

struct descriptor {
    const char *name;
    bool closes_on_exec;
};

struct process {
    int64_t pid;
    bool pid_known; /* if not, `pid` is the id of the one thread that it stands for */
    struct process *parent;
    const char *name;        /* NULL if not known */
    GHashTable *descriptors; /* of struct descriptor, by number; see descriptors.h */
};

/* A system call that has not returned. Strings belong to the host. */
struct open_call {
    const char *name;  /* "read"; NULL if there is no such call */
    const char *event; /* the name of its entry event */
    const char *path;  /* its first path argument, or NULL */
    int64_t time, cpu;
    int64_t arguments[CALL_ARGUMENTS];
};

/* A thread, or the stand-in for threads that the trace does not identify. */
struct task {
    int64_t tid; /* 0 for an idle CPU; UNKNOWN_ID for a stand-in */
    struct process *process;
    const char *name; /* NULL if not known */
    struct open_call call;
};

static inline int64_t task_pid(const struct task *task)
{
    return task->process->pid_known ? task->process->pid : UNKNOWN_ID;
}

struct host;

struct host *host_new(void);
void host_free(struct host *host);

/* A copy that lives as long as the host; equal texts share one. NULL gives NULL. */
const char *host_text(struct host *host, const char *text);

/* These make the task or process on first use. */
struct task *host_task(struct host *host, int64_t tid);
struct process *host_process(struct host *host, int64_t pid);
/* A new task that no id leads to, in `process` or, for NULL, in one of its own. */
struct task *host_unlisted_task(struct host *host, int64_t tid, struct process *process);

/* These ignore UNKNOWN_ID and NULL. */
void host_set_ids(struct host *host, struct task *task, int64_t pid, int64_t ppid);
void host_set_name(struct host *host, struct task *task, const char *name);

/* A new thread if `pid` is the parent's, else a new process with copies of its descriptors. */
struct task *host_spawn(struct host *host, const struct task *parent, int64_t tid, int64_t pid);

/* Which tasks to show. A task must match every list that is not NULL. */
struct task_filter {
    GArray *tids, *pids; /* of int64_t */
    bool without_children;
    char **names;
};

bool task_filter_is_set(const struct task_filter *filter);
bool task_filter_matches(const struct task_filter *filter, const struct task *task);
