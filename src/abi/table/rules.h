/* rules.h: what the descriptions of system calls' writes are built from.
 *
 * A rule answers two questions with one piece of code. While `is_bound` is set, the result says
 * nothing, and the rule gives all that the call could write. That is so before the call, and after
 * a failure that can leave a copy half done. */
#pragma once

#include "abi/table/inquiry.h"

#include <errno.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

/* Sizes of the kernel's structures, which are not always the C library's. */
enum {
    INT = 4,
    LONG = 8,
    TIME = 16,
    TIMER = 32,
    EPOLL_EVENT = 12,
    FLOCK = 32,
    IOVEC = 16,
    POLLFD = 8,
    RLIMIT = 16,
    RUSAGE = 144,
    SIGACTION = 32,
    SIGINFO = 128,
    SIGSET = 8,
    STAT = 144,
    STATFS = 120,
    TIMEX = 208,
};

/* A place is a range whose size is still to be given. One with address 0 is never reported. */
typedef struct syscall_range place;

static inline place at_argument(const struct syscall_inquiry *call, unsigned index)
{
    return (place){.address = call->arguments[index], .argument = {true, (uint8_t)index}};
}

static inline place field_of(place whole, uint64_t offset)
{
    whole.address += whole.address ? offset : 0;
    return whole;
}

/* Where `pointer` leads, which was read from `offset` in `holder`. */
static inline place behind(place holder, uint64_t offset, const void *pointer)
{
    return (place){.address = (uint64_t)pointer, .pointer_address = holder.address + offset};
}

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline bool may_succeed(const struct syscall_inquiry *call)
{
    return call->is_bound || call->result >= 0;
}

/* What the result counts, of at most `capacity`. */
static inline uint64_t result_up_to(const struct syscall_inquiry *call, uint64_t capacity)
{
    return call->is_bound ? capacity : call->result > 0 ? least(call->result, capacity) : 0;
}

/* ---- rules.c ---- */

void wrote(struct syscall_inquiry *call, place where, uint64_t size);
void perhaps_wrote(struct syscall_inquiry *call, place where, uint64_t size);
void wrote_on_success(struct syscall_inquiry *call, place where, uint64_t size);
void wrote_anywhere(struct syscall_inquiry *call);

/* False for a null or unreadable place. If the kernel could read it, the answer is unknown. */
bool fetch(struct syscall_inquiry *call, void *into, place from, size_t size);

/* Before the call, keeps `*value`. After it, gives that back, or returns false. Both times must
 * ask for the same values in the same order. */
bool recall(struct syscall_inquiry *call, uint32_t *value);

/* ---- transfers.c ---- */

void wrote_received(struct syscall_inquiry *call, place buffer, uint64_t capacity);
/* Spreads `total` bytes over the iovecs. They are in the memory of `target`, if that is not 0. */
void wrote_vector(struct syscall_inquiry *call, place vector, uint64_t count, uint64_t total,
                  int32_t target);
void wrote_with_length(struct syscall_inquiry *call, place buffer, place length);
void wrote_message(struct syscall_inquiry *call, place header, uint64_t total);
void read_message(struct syscall_inquiry *call, place header);

/* ---- The rules that syscalls.def names ---- */

typedef void syscall_rule(struct syscall_inquiry *call);

/* transfers.c */
syscall_rule rule_recvfrom, rule_recvmmsg, rule_sendmmsg, rule_getsockopt, rule_setsockopt,
    rule_msgrcv, rule_vmsplice, rule_process_vm_writev, rule_io_submit;
/* structures.c */
syscall_rule rule_poll, rule_select, rule_waitid, rule_futex, rule_clock_nanosleep, rule_clone,
    rule_clone3, rule_mincore, rule_capget, rule_get_mempolicy, rule_name_to_handle_at;
/* requests.c */
syscall_rule rule_ioctl, rule_fcntl, rule_prctl, rule_arch_prctl, rule_ptrace, rule_keyctl,
    rule_modify_ldt, rule_syslog, rule_msgctl, rule_semctl, rule_shmctl, rule_seccomp;
