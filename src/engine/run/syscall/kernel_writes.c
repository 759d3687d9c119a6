/* kernel_writes.c: which bytes of the program's memory a finished system call wrote.
 *
 * A range is certain only if the kernel wrote all of it. Where it may have written some, or where
 * the layout is not known here, the range is reported as uncertain, so that nothing goes stale.
 *
 * Runs inside the traced process: no heap, errno or stdio. */
#include "engine/run/syscall/kernel_writes.h"

#include "engine/base/support.h"

#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

/* Sizes of the kernel's structures, which are not always the C library's. */
enum {
    INT = 4,
    LONG = 8,
    TIME = 16,
    TIMER = 32,
    EPOLL_EVENT = 12,
    FLOCK = 32,
    RLIMIT = 16,
    RUSAGE = 144,
    SIGACTION = 32,
    SIGINFO = 128,
    SIGSET = 8,
    STAT = 144,
    STATFS = 120,
    TERMIOS = 36,
    TIMEX = 208,
    PAGE = 4096,
    GUESSED_SIZE = 512,
    MOST_SOCKET_OUTPUT = 4096,
    MOST_SEPARATE_POLLS = 64,
};

struct call {
    const uint64_t *arguments;
    long result;
    void (*report)(void *context, uint64_t address, uint64_t size, bool certain);
    void *context;
};

struct output {
    enum {
        NO_OUTPUT,
        FIXED,        /* `unit` bytes */
        PER_RESULT,   /* `unit` bytes for each that the result counts, up to argument `count` */
        PER_ARGUMENT, /* up to `unit` bytes for each that argument `count` counts */
        SIZED,        /* argument `count` points to its length, which the kernel updates */
        INTERRUPTED,  /* `unit` bytes, written only if a signal came */
        IF_FOUND,     /* `unit` bytes, written only if the result is above 0 */
        PERHAPS,      /* up to `unit` bytes, whatever the result */
    } rule;
    uint8_t pointer, count;
    uint16_t unit;
};

struct row {
    struct output outputs[3];
    void (*special)(const struct call *call);
};

static void wrote(const struct call *call, uint64_t address, uint64_t size)
{
    if (address && size)
        call->report(call->context, address, size, true);
}

/* Page by page, as the range may run past the end of its mapping. */
static void may_have_written(const struct call *call, uint64_t address, uint64_t size)
{
    while (address >= PAGE && size) {
        uint64_t part = PAGE - address % PAGE;
        if (part > size)
            part = size;
        call->report(call->context, address, part, false);
        address += part;
        size -= part;
    }
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void guess_at(const struct call *call, uint64_t argument)
{
    if (argument >= 0x10000 && argument < 1ULL << 47)
        may_have_written(call, argument, GUESSED_SIZE);
}

static void guess(const struct call *call)
{
    for (unsigned i = 0; i < 6; i++)
        guess_at(call, call->arguments[i]);
}

/* The new length is the whole object's, which may be more than the buffer took. */
static void wrote_sized(const struct call *call, uint64_t address, uint64_t length_address)
{
    socklen_t length;
    if (!address || !guest_read(&length, length_address, sizeof length))
        return;
    may_have_written(call, address, least(length, MOST_SOCKET_OUTPUT));
    wrote(call, length_address, sizeof length);
}

static void wrote_vector(const struct call *call, uint64_t vector, uint64_t count, uint64_t total)
{
    struct iovec part;
    for (uint64_t i = 0; i < count && total; i++) {
        if (!guest_read(&part, vector + i * sizeof part, sizeof part))
            return;
        uint64_t size = least(part.iov_len, total);
        wrote(call, (uint64_t)part.iov_base, size);
        total -= size;
    }
}

static void after_readv(const struct call *call)
{
    if (call->result > 0)
        wrote_vector(call, call->arguments[1], call->arguments[2], (uint64_t)call->result);
}

static void wrote_message(const struct call *call, uint64_t address, uint64_t total)
{
    struct msghdr message;
    if (!guest_read(&message, address, sizeof message))
        return;
    wrote_vector(call, (uint64_t)message.msg_iov, message.msg_iovlen, total);
    wrote_sized(call, (uint64_t)message.msg_name, address + offsetof(struct msghdr, msg_namelen));
    wrote(call, (uint64_t)message.msg_control, message.msg_controllen);
    wrote(call, address + offsetof(struct msghdr, msg_controllen), LONG);
    wrote(call, address + offsetof(struct msghdr, msg_flags), INT);
}

static void after_recvmsg(const struct call *call)
{
    if (call->result >= 0)
        wrote_message(call, call->arguments[1], (uint64_t)call->result);
}

static uint64_t message_length_address(const struct call *call, long index)
{
    return call->arguments[1] + (uint64_t)index * sizeof(struct mmsghdr) +
           offsetof(struct mmsghdr, msg_len);
}

static void after_sendmmsg(const struct call *call)
{
    for (long i = 0; i < call->result; i++)
        wrote(call, message_length_address(call, i), INT);
}

static void after_recvmmsg(const struct call *call)
{
    after_sendmmsg(call);
    for (long i = 0; i < call->result; i++) {
        uint64_t address = message_length_address(call, i);
        unsigned length;
        if (guest_read(&length, address, sizeof length))
            wrote_message(call, address - offsetof(struct mmsghdr, msg_len), length);
    }
}

static void after_poll(const struct call *call)
{
    uint64_t entries = call->arguments[0], count = (uint32_t)call->arguments[1];
    if (call->result == -EINVAL || call->result == -EFAULT)
        return;
    if (call->result < 0 || count > MOST_SEPARATE_POLLS) {
        may_have_written(call, entries, count * sizeof(struct pollfd));
        return;
    }
    for (uint64_t i = 0; i < count; i++)
        wrote(call, entries + i * sizeof(struct pollfd) + offsetof(struct pollfd, revents),
              sizeof(short));
}

static void after_select(const struct call *call)
{
    uint64_t size = ((uint64_t)(uint32_t)call->arguments[0] + 63) / 64 * LONG;
    for (unsigned i = 1; i <= 3 && call->result >= 0; i++)
        wrote(call, call->arguments[i], size);
}

static void after_mincore(const struct call *call)
{
    if (call->result == 0)
        wrote(call, call->arguments[2], (call->arguments[1] + PAGE - 1) / PAGE);
}

static void after_msgrcv(const struct call *call)
{
    if (call->result >= 0)
        wrote(call, call->arguments[1], LONG + (uint64_t)call->result);
}

static void wrote_thread_ids(const struct call *call, uint64_t flags, uint64_t descriptor,
                             uint64_t for_parent, uint64_t for_child)
{
    if (call->result > 0 && flags & CLONE_PIDFD)
        wrote(call, descriptor, INT);
    if (call->result > 0 && flags & CLONE_PARENT_SETTID)
        wrote(call, for_parent, INT);
    if (call->result >= 0 && flags & CLONE_CHILD_SETTID)
        may_have_written(call, for_child, INT);
}

static void after_clone(const struct call *call)
{
    const uint64_t *arguments = call->arguments;
    wrote_thread_ids(call, arguments[0], arguments[2], arguments[2], arguments[3]);
}

static void after_clone3(const struct call *call)
{
    struct clone_args request;
    if (guest_read(&request, call->arguments[0], CLONE_ARGS_SIZE_VER0))
        wrote_thread_ids(call, request.flags, request.pidfd, request.parent_tid, request.child_tid);
}

static void after_futex(const struct call *call)
{
    switch ((int)call->arguments[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        break;
    case FUTEX_WAKE_OP:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_CMP_REQUEUE_PI:
        may_have_written(call, call->arguments[4], INT);
        break;
    default: /* A wait too: the kernel clears the word of a thread that ends. */
        may_have_written(call, call->arguments[0], INT);
    }
}

/* Calls that do many things: one argument says which, and another points to the output. */
struct request {
    uint32_t code, size;
};

static bool wrote_for_request(const struct call *call, unsigned code_argument,
                              const struct request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (requests[i].code != (uint32_t)call->arguments[code_argument])
            continue;
        if (call->result >= 0)
            wrote(call, call->arguments[code_argument + 1], requests[i].size);
        return true;
    }
    return false;
}

static void after_ioctl(const struct call *call)
{
    static const struct request requests[] = {
        {TCGETS, TERMIOS}, {TIOCGWINSZ, 8}, {TIOCGPGRP, INT}, {TIOCGSID, INT},
        {TIOCOUTQ, INT},   {TIOCMGET, INT}, {TIOCGETD, INT},  {FIONREAD, INT},
        {TCSETS, 0},       {TCSETSW, 0},    {TCSETSF, 0},     {TIOCSWINSZ, 0},
        {TIOCSPGRP, 0},    {FIONBIO, 0},    {FIOCLEX, 0},     {FIONCLEX, 0},
    };
    uint32_t code = (uint32_t)call->arguments[1];
    if (wrote_for_request(call, 1, requests, LENGTH_OF(requests)) || call->result == -ENOTTY)
        return;
    if (_IOC_DIR(code) == _IOC_READ && call->result >= 0)
        wrote(call, call->arguments[2], _IOC_SIZE(code));
    else if (_IOC_DIR(code) & _IOC_READ && _IOC_SIZE(code) > GUESSED_SIZE)
        may_have_written(call, call->arguments[2], _IOC_SIZE(code));
    else
        guess_at(call, call->arguments[2]);
}

static void after_fcntl(const struct call *call)
{
    static const struct request requests[] = {
        {F_GETLK, FLOCK},
        {F_OFD_GETLK, FLOCK},
        {F_GETOWN_EX, 2 * INT},
        {F_GET_RW_HINT, LONG},
    };
    wrote_for_request(call, 1, requests, LENGTH_OF(requests));
}

static void after_prctl(const struct call *call)
{
    static const struct request requests[] = {
        {PR_GET_NAME, 16}, {PR_GET_PDEATHSIG, INT},       {PR_GET_TSC, INT},
        {PR_SET_NAME, 0},  {PR_GET_CHILD_SUBREAPER, INT}, {PR_GET_TID_ADDRESS, LONG},
    };
    if (!wrote_for_request(call, 0, requests, LENGTH_OF(requests)))
        guess_at(call, call->arguments[1]);
}

static void after_arch_prctl(const struct call *call)
{
    static const struct request requests[] = {
        {ARCH_GET_FS, LONG},
        {ARCH_GET_GS, LONG},
        {ARCH_SET_FS, 0},
        {ARCH_SET_GS, 0},
    };
    if (!wrote_for_request(call, 0, requests, LENGTH_OF(requests)))
        guess_at(call, call->arguments[1]);
}

/* clang-format off */
#define OUT(pointer, size) {FIXED, pointer, 0, size}
#define BYTES(pointer, capacity) {PER_RESULT, pointer, capacity, 1}
#define ITEMS(pointer, capacity, size) {PER_RESULT, pointer, capacity, size}
#define UP_TO(pointer, count) {PER_ARGUMENT, pointer, count, 1}
#define WITH_LENGTH(pointer) {SIZED, pointer, (pointer) + 1, 0}
#define TIME_LEFT(pointer) {INTERRUPTED, pointer, 0, TIME}
#define FOUND(pointer, size) {IF_FOUND, pointer, 0, size}
#define MAYBE(pointer, size) {PERHAPS, pointer, 0, size}
/* clang-format on */

/* A number below the table's length that has no row writes nothing. */
static const struct row rows[SYS_set_mempolicy_home_node + 1] = {
#define WRITES(name, ...) [SYS_##name].outputs = {__VA_ARGS__},
#define SPECIAL(name, function) [SYS_##name].special = (function),
#include "engine/run/syscall/kernel_writes.def"
};

static void report_output(const struct call *call, const struct output *output)
{
    uint64_t address = call->arguments[output->pointer], count = call->arguments[output->count];
    bool interrupted = call->result == -EINTR || call->result <= -512;
    if (output->rule == PERHAPS || (output->rule == INTERRUPTED && interrupted) ||
        (output->rule == FIXED && call->result == -EFAULT))
        may_have_written(call, address, output->unit);
    else if (call->result < 0)
        return;
    else if (output->rule == FIXED || (output->rule == IF_FOUND && call->result > 0))
        wrote(call, address, output->unit);
    else if (output->rule == PER_RESULT)
        wrote(call, address, least((uint64_t)call->result, count) * output->unit);
    else if (output->rule == PER_ARGUMENT)
        may_have_written(call, address, (uint64_t)(uint32_t)count * output->unit);
    else if (output->rule == SIZED)
        wrote_sized(call, address, count);
}

void kernel_writes(long number, const uint64_t arguments[6], long result,
                   void (*report)(void *context, uint64_t address, uint64_t size, bool certain),
                   void *context)
{
    const struct call call = {arguments, result, report, context};
    if (result == -ENOSYS)
        return;
    if ((unsigned long)number >= LENGTH_OF(rows)) {
        guess(&call);
        return;
    }
    const struct row *row = &rows[number];
    for (size_t i = 0; i < LENGTH_OF(row->outputs) && row->outputs[i].rule != NO_OUTPUT; i++)
        report_output(&call, &row->outputs[i]);
    if (row->special)
        row->special(&call);
}
