/* structures.c: what calls write whose outputs depend on their flags, or have gaps. */
#include "abi/table/rules.h"

#include <footfall/footfall.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <time.h>

enum { PAGE = 4096 };

static uint64_t bitmap_size(uint64_t bits)
{
    return (bits + 63) / 64 * LONG;
}

/* A range for each entry of a long list would cost more than the call itself. */
void rule_poll(struct syscall_inquiry *call)
{
    enum { MOST_SEPARATE_ENTRIES = 256 };
    place entries = at_argument(call, 0);
    uint64_t count = (uint32_t)call->arguments[1];
    if (!may_succeed(call) && call->result != -EINTR)
        return;
    if (call->is_bound || count > MOST_SEPARATE_ENTRIES) {
        perhaps_wrote(call, entries, count * POLLFD);
        return;
    }
    for (uint64_t i = 0; i < count; i++)
        wrote(call, field_of(entries, i * POLLFD + offsetof(struct pollfd, revents)),
              sizeof(short));
}

/* The kernel stops at the end of its table of descriptors, whatever the count says. */
void rule_select(struct syscall_inquiry *call)
{
    enum { SMALLEST_TABLE = 64 };
    int32_t count = (int32_t)call->arguments[0];
    if (count <= 0 || !may_succeed(call))
        return;
    uint32_t room = count <= SMALLEST_TABLE ? (uint32_t)count : 0;
    if (!room && call->system && !call->is_before)
        room = call->system->descriptor_room((uint32_t)count);
    for (unsigned i = 1; i <= 3; i++) {
        wrote(call, at_argument(call, i), bitmap_size(room));
        if (!room)
            perhaps_wrote(call, at_argument(call, i), bitmap_size((uint32_t)count));
    }
}

/* It fills in six fields, even when it fails. */
void rule_waitid(struct syscall_inquiry *call)
{
    place info = at_argument(call, 2), usage = at_argument(call, 4);
    call->is_bound |= call->result == FF_SYSCALL_RESTARTED;
    wrote(call, info, 3 * (uint64_t)INT);
    wrote(call, field_of(info, offsetof(siginfo_t, si_pid)), 3 * (uint64_t)INT);
    int32_t signal;
    if (!usage.address || !may_succeed(call))
        return;
    if (call->is_bound || !fetch(call, &signal, info, sizeof signal))
        perhaps_wrote(call, usage, RUSAGE);
    else if (signal)
        wrote(call, usage, RUSAGE);
}

void rule_futex(struct syscall_inquiry *call)
{
    switch ((int)call->arguments[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        break;
    case FUTEX_WAKE_OP:
        wrote_on_success(call, at_argument(call, 4), INT);
        break;
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_CMP_REQUEUE_PI:
        perhaps_wrote(call, at_argument(call, 4), INT);
        break;
    case FUTEX_UNLOCK_PI:
        wrote_on_success(call, at_argument(call, 0), INT);
        break;
    case FUTEX_LOCK_PI: /* the word may be written by the thread that hands the lock over */
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
        perhaps_wrote(call, at_argument(call, 0), INT);
        break;
    default:
        wrote_anywhere(call);
    }
}

void rule_clock_nanosleep(struct syscall_inquiry *call)
{
    if (!(call->arguments[1] & TIMER_ABSTIME) && (call->is_bound || call->result == -EINTR))
        wrote(call, at_argument(call, 3), TIME);
}

/* CLONE_CHILD_SETTID is carried out by the child, as it starts. */
static void wrote_for_parent(struct syscall_inquiry *call, uint64_t flags, place descriptor,
                             place tid)
{
    if (flags & CLONE_PIDFD)
        wrote_on_success(call, descriptor, INT);
    if (flags & CLONE_PARENT_SETTID)
        wrote_on_success(call, tid, INT);
}

void rule_clone(struct syscall_inquiry *call)
{
    wrote_for_parent(call, call->arguments[0], at_argument(call, 2), at_argument(call, 2));
}

void rule_clone3(struct syscall_inquiry *call)
{
    struct clone_args request;
    place whole = at_argument(call, 0);
    if (may_succeed(call) && fetch(call, &request, whole, CLONE_ARGS_SIZE_VER0))
        wrote_for_parent(
            call, request.flags,
            behind(whole, offsetof(struct clone_args, pidfd), (const void *)request.pidfd),
            behind(whole, offsetof(struct clone_args, parent_tid),
                   (const void *)request.parent_tid));
}

/* It fills in the pages before a hole, and then fails. */
void rule_mincore(struct syscall_inquiry *call)
{
    call->is_bound |= call->result == -ENOMEM;
    wrote_on_success(call, at_argument(call, 2), (call->arguments[1] + PAGE - 1) / PAGE);
}

/* A version that the kernel does not know is replaced with its own, and nothing else is done. */
void rule_capget(struct syscall_inquiry *call)
{
    place header = at_argument(call, 0);
    uint32_t version;
    if (!fetch(call, &version, header, sizeof version))
        return;
    uint32_t asked = version;
    if (!recall(call, &asked))
        perhaps_wrote(call, header, INT);
    else if (asked != _LINUX_CAPABILITY_VERSION_1 && asked != _LINUX_CAPABILITY_VERSION_2 &&
             asked != _LINUX_CAPABILITY_VERSION_3)
        wrote(call, header, INT);
    wrote_on_success(call, at_argument(call, 1),
                     sizeof(struct __user_cap_data_struct) *
                         (version == _LINUX_CAPABILITY_VERSION_1 ? 1 : 2));
}

void rule_get_mempolicy(struct syscall_inquiry *call)
{
    wrote_on_success(call, at_argument(call, 0), INT);
    if (call->arguments[2])
        wrote_on_success(call, at_argument(call, 1), bitmap_size(call->arguments[2] - 1));
}

/* With too little room, it says how much the handle needs. */
void rule_name_to_handle_at(struct syscall_inquiry *call)
{
    enum { HANDLE_HEAD = 2 * INT, WIDE_MOUNT_ID = 1 };
    place handle = at_argument(call, 2);
    uint32_t size;
    if ((!may_succeed(call) && call->result != -EOVERFLOW) || !fetch(call, &size, handle, INT))
        return;
    wrote(call, handle, HANDLE_HEAD + (may_succeed(call) ? (uint64_t)size : 0));
    wrote(call, at_argument(call, 3), call->arguments[4] & WIDE_MOUNT_ID ? LONG : INT);
}
