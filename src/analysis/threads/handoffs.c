/* handoffs.c: where the kernel makes one thread wait for another.
 *
 * A channel may stand for more than it should, as one does for all sockets that are not a pair.
 * That orders too much, which can hide a race but never makes one up. */
#include "analysis/threads/handoffs.h"

#include "abi/syscalls.h"
#include "analysis/usage/descriptors.h"
#include "analysis/usage/host_own.h"
#include "model/walk/walk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { GIVES = 1, TAKES = 2, SYS_FUTEX_WAKE = 454, SYS_FUTEX_WAIT = 455 };

/* The calls that move no bytes through a descriptor. CHANNEL_DESCRIPTOR is of the first argument.
 */
static const struct {
    uint16_t number;
    uint8_t kind, directions;
} plain_calls[] = {
    {SYS_close, CHANNEL_DESCRIPTOR, GIVES},
    {SYS_shutdown, CHANNEL_DESCRIPTOR, GIVES},
    {SYS_connect, CHANNEL_DESCRIPTOR, GIVES},
    {SYS_sendmmsg, CHANNEL_DESCRIPTOR, GIVES},
    {SYS_timerfd_settime, CHANNEL_DESCRIPTOR, GIVES},
    {SYS_accept, CHANNEL_DESCRIPTOR, TAKES},
    {SYS_accept4, CHANNEL_DESCRIPTOR, TAKES},
    {SYS_recvmmsg, CHANNEL_DESCRIPTOR, TAKES},
    {SYS_epoll_ctl, CHANNEL_POLL, GIVES},
    {SYS_poll, CHANNEL_POLL, TAKES},
    {SYS_ppoll, CHANNEL_POLL, TAKES},
    {SYS_select, CHANNEL_POLL, TAKES},
    {SYS_pselect6, CHANNEL_POLL, TAKES},
    {SYS_epoll_wait, CHANNEL_POLL, TAKES},
    {SYS_epoll_pwait, CHANNEL_POLL, TAKES},
    {SYS_epoll_pwait2, CHANNEL_POLL, TAKES},
    {SYS_waitid, CHANNEL_EXIT, TAKES},
    {SYS_kill, CHANNEL_SIGNAL, GIVES},
    {SYS_tkill, CHANNEL_SIGNAL, GIVES},
    {SYS_tgkill, CHANNEL_SIGNAL, GIVES},
    {SYS_rt_sigqueueinfo, CHANNEL_SIGNAL, GIVES},
    {SYS_rt_tgsigqueueinfo, CHANNEL_SIGNAL, GIVES},
    {SYS_pidfd_send_signal, CHANNEL_SIGNAL, GIVES},
    {SYS_rt_sigaction, CHANNEL_SIGNAL, GIVES},
    {SYS_timer_settime, CHANNEL_SIGNAL, GIVES},
    {SYS_setitimer, CHANNEL_SIGNAL, GIVES},
    {SYS_alarm, CHANNEL_SIGNAL, GIVES},
    {SYS_rt_sigtimedwait, CHANNEL_SIGNAL, TAKES},
    {SYS_semop, CHANNEL_IPC, GIVES | TAKES},
    {SYS_semtimedop, CHANNEL_IPC, GIVES | TAKES},
    {SYS_semctl, CHANNEL_IPC, GIVES | TAKES},
    {SYS_msgsnd, CHANNEL_IPC, GIVES},
    {SYS_mq_timedsend, CHANNEL_IPC, GIVES},
    {SYS_msgrcv, CHANNEL_IPC, TAKES},
    {SYS_mq_timedreceive, CHANNEL_IPC, TAKES},
    {SYS_flock, CHANNEL_FILE_LOCK, GIVES | TAKES},
    {SYS_fcntl, CHANNEL_FILE_LOCK, GIVES | TAKES},
};

struct caller {
    struct task *task;
    GArray *handoffs;
    uint64_t number, entered; /* of its latest call */
    int32_t vfork_child;      /* that the call waits for, or 0 */
};

struct loader {
    struct host *host;
    struct caller *callers; /* by thread index */
    GHashTable *forked;     /* the set of processes that only their parent or they have shown */
    struct caller *caller;  /* of the event in hand, */
    uint64_t position;      /* and its position */
};

static void add(struct loader *loader, enum channel_kind kind, uint64_t name, bool gives)
{
    struct handoff handoff = {gives ? loader->caller->entered : loader->position,
                              channel_named(kind, name), gives};
    g_array_append_val(loader->caller->handoffs, handoff);
}

/* A descriptor that came in a message may be the other end of anything. */
static void add_descriptor(struct loader *loader, int64_t descriptor, bool gives)
{
    const char *name = descriptor_name(loader->caller->task->process, descriptor);
    if (name)
        add(loader, CHANNEL_DESCRIPTOR, (uintptr_t)name, gives);
    if ((name && strchr(name, '/')) || (!name && (int32_t)descriptor <= STDERR_FILENO))
        return;
    if (gives || !name)
        add(loader, CHANNEL_POLL, 0, gives);
    if (gives == !name)
        add(loader, CHANNEL_UNKNOWN_DESCRIPTOR, 0, gives);
}

static bool is_lock_command(int64_t command)
{
    return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
           command == F_OFD_SETLKW;
}

static void add_plain_call(struct loader *loader, bool gives, int64_t result)
{
    const struct caller *caller = loader->caller;
    const int64_t *arguments = caller->task->call.arguments;
    if (caller->number == SYS_fcntl && !is_lock_command((int32_t)arguments[1]))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(plain_calls); i++) {
        enum channel_kind kind = plain_calls[i].kind;
        if (plain_calls[i].number != caller->number ||
            !(plain_calls[i].directions & (gives ? GIVES : TAKES)))
            continue;
        if (kind == CHANNEL_DESCRIPTOR)
            add_descriptor(loader, arguments[0], gives);
        else if (kind != CHANNEL_POLL || gives || result > 0)
            add(loader, kind, 0, gives);
        if (kind == CHANNEL_SIGNAL && gives)
            add(loader, CHANNEL_POLL, 0, true); /* for signalfd */
    }
}

static void enter_call(struct loader *loader, const ff_event *event)
{
    struct caller *caller = loader->caller;
    struct task *task = caller->task;
    caller->number = event->syscall.number;
    caller->entered = loader->position;
    host_enter_call(loader->host, task, event);
    const struct syscall_row *row = syscall_row(caller->number);
    if (row->to.exists)
        add_descriptor(loader, task->call.arguments[row->to.index], true);
    if (caller->number == SYS_execve || caller->number == SYS_execveat)
        add(loader, CHANNEL_START, (uint64_t)task->process->pid, true);
    add_plain_call(loader, true, 0);
    descriptors_enter_call(task);
}

/* Gives descriptors a name that no others have. */
static void open_channel(struct loader *loader, const int32_t *descriptors, size_t count)
{
    g_autofree char *name = g_strdup_printf("channel %" PRIu64, loader->caller->entered);
    for (size_t i = 0; i < count; i++)
        descriptor_open(loader->caller->task->process, descriptors[i],
                        host_text(loader->host, name), 0);
}

static void leave_call(struct loader *loader, int64_t result)
{
    struct caller *caller = loader->caller;
    struct task *task = caller->task;
    if (!task->call.name || result < 0)
        return;
    const struct syscall_row *row = syscall_row(caller->number);
    if (row->from.exists)
        add_descriptor(loader, task->call.arguments[row->from.index], false);
    if (caller->number == SYS_wait4 && result > 0)
        add(loader, CHANNEL_EXIT, (uint64_t)result, false);
    if (caller->vfork_child) {
        add(loader, CHANNEL_START, (uint64_t)caller->vfork_child, false);
        add(loader, CHANNEL_EXIT, (uint64_t)caller->vfork_child, false);
        caller->vfork_child = 0;
    }
    add_plain_call(loader, false, result);
    descriptors_leave_call(loader->host, task, result);
    if (caller->number == SYS_eventfd || caller->number == SYS_eventfd2)
        open_channel(loader, &(int32_t){(int32_t)result}, 1);
}

static void note_pair(struct loader *loader, const ff_event *event)
{
    int32_t ends[2];
    if (event_makes_pair(event, ends))
        open_channel(loader, ends, G_N_ELEMENTS(ends));
}

static ff_status load_event(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct loader *loader = state;
    const ff_event *event = batch->event;
    struct caller *caller = loader->caller = &loader->callers[batch->thread->index];
    loader->position = batch->position;
    if (!caller->task) {
        caller->task = host_start_thread(loader->host, loader->forked, batch->thread);
        add(loader, CHANNEL_START, (uint64_t)batch->thread->tid, false);
    }
    switch (event->type) {
    case FF_EVENT_SYSCALL:
        enter_call(loader, event);
        break;
    case FF_EVENT_SYSCALL_RETURN:
        leave_call(loader, event->syscall_return.result);
        break;
    case FF_EVENT_MEMORY:
        note_pair(loader, event);
        break;
    case FF_EVENT_SPAWN:
        host_spawn_process(loader->host, loader->forked, caller->task, event);
        add(loader, CHANNEL_START, event->spawn.tid, true);
        if (event->spawn.clone_flags & CLONE_VFORK)
            caller->vfork_child = (int32_t)event->spawn.tid;
        break;
    case FF_EVENT_SIGNAL:
        add(loader, CHANNEL_SIGNAL, 0, false);
        break;
    default:
        break;
    }
    return FF_OK;
}

ff_status handoffs_load(const struct view *view, GPtrArray **handoffs, ff_error *error)
{
    uint32_t count = trace_thread_count(view->trace);
    g_autofree struct caller *callers = g_new0(struct caller, count);
    g_autoptr(GHashTable) forked = g_hash_table_new(NULL, NULL);
    *handoffs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t i = 0; i < count; i++) {
        callers[i].handoffs = g_array_new(FALSE, FALSE, sizeof(struct handoff));
        g_ptr_array_add(*handoffs, callers[i].handoffs);
    }
    struct loader loader = {.host = host_new(), .callers = callers, .forked = forked};
    ff_status status = walk_batches(view, FF_WANT_EVENTS_ONLY, load_event, &loader, error);
    host_free(loader.host);
    return status;
}

enum futex_use futex_use_of(const ff_event *call)
{
    if (call->syscall.number != SYS_futex)
        return call->syscall.number == SYS_FUTEX_WAIT   ? FUTEX_WAITS
               : call->syscall.number == SYS_FUTEX_WAKE ? FUTEX_WAKES
                                                        : FUTEX_UNUSED;
    switch ((int)call->syscall.arguments[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
        return FUTEX_WAITS;
    default:
        return FUTEX_WAKES;
    }
}
