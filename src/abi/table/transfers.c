/* transfers.c: what calls write that move data: into buffers, iovecs and messages. */
#include "abi/table/rules.h"
#include "abi/table/syscall_table.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { SECTOR = 512, ADDRESS = sizeof(struct sockaddr_storage) };

/* With MSG_TRUNC a stream socket counts the bytes, and throws them away. */
static bool may_discard(const struct syscall_inquiry *call)
{
    unsigned flags = call->number == SYS_recvmsg ? 2 : 3;
    return (call->number == SYS_recvfrom || call->number == SYS_recvmsg ||
            call->number == SYS_recvmmsg) &&
           call->arguments[flags] & MSG_TRUNC;
}

/* A short transfer writes more than it counts if a fault stopped it in the middle of a piece, or
 * if the device wrote whole sectors at the end of a file. */
static bool may_overrun(const struct syscall_inquiry *call, place buffer, uint64_t capacity)
{
    if (!call->system || buffer.target)
        return false;
    if (!call->system->is_writable(buffer.address, capacity))
        return true;
    if (capacity % SECTOR || !syscall_row(call->number)->from.exists)
        return false;
    int flags = call->system->descriptor_flags((int)call->arguments[0]);
    return flags < 0 || flags & O_DIRECT;
}

/* Returns whether bytes beyond `size` may have been written too. */
static bool wrote_part(struct syscall_inquiry *call, place buffer, uint64_t size, uint64_t capacity)
{
    (may_discard(call) ? perhaps_wrote : wrote)(call, buffer, size);
    if (size == capacity || !may_overrun(call, buffer, capacity))
        return false;
    perhaps_wrote(call, field_of(buffer, size), capacity - size);
    return true;
}

void wrote_received(struct syscall_inquiry *call, place buffer, uint64_t capacity)
{
    uint64_t size = result_up_to(call, capacity);
    if (size)
        wrote_part(call, buffer, size, capacity);
}

void wrote_vector(struct syscall_inquiry *call, place vector, uint64_t count, uint64_t total,
                  int32_t target)
{
    if (!total || count > UIO_MAXIOV)
        return;
    struct iovec part;
    for (uint64_t i = 0; i < count && fetch(call, &part, field_of(vector, i * IOVEC), IOVEC); i++) {
        place buffer = behind(vector, i * IOVEC, part.iov_base);
        buffer.target = target;
        uint64_t size = least(part.iov_len, total);
        bool has_overrun = wrote_part(call, buffer, size, part.iov_len);
        total -= call->is_bound ? 0 : size;
        if (!total && !has_overrun)
            return;
    }
}

/* The new length is the whole object's, which may be more than the buffer took. */
static void wrote_object(struct syscall_inquiry *call, place buffer, place length, uint32_t largest)
{
    uint32_t now = 0;
    if (!call->is_before && !may_succeed(call))
        return;
    bool is_readable = fetch(call, &now, length, sizeof now);
    uint32_t capacity = now;
    bool knows_capacity = recall(call, &capacity);
    if (!is_readable)
        return;
    if (!knows_capacity)
        perhaps_wrote(call, buffer, call->is_bound ? largest : now);
    else
        wrote(call, buffer, least(call->is_bound ? largest : now, capacity));
    wrote(call, length, sizeof now);
}

void wrote_with_length(struct syscall_inquiry *call, place buffer, place length)
{
    /* To other calls, no buffer means that the address is not wanted. */
    if (buffer.address || call->number == SYS_getsockname || call->number == SYS_getpeername)
        wrote_object(call, buffer, length, ADDRESS);
}

#define MESSAGE_FIELD(header, name) field_of(header, offsetof(struct msghdr, name))
#define MESSAGE_PART(header, message, name)                                                        \
    behind(header, offsetof(struct msghdr, name), (message).name)

void wrote_message(struct syscall_inquiry *call, place header, uint64_t total)
{
    struct msghdr message;
    if (!may_succeed(call) || !fetch(call, &message, header, sizeof message))
        return;
    wrote_vector(call, MESSAGE_PART(header, message, msg_iov), message.msg_iovlen, total, 0);
    wrote_with_length(call, MESSAGE_PART(header, message, msg_name),
                      MESSAGE_FIELD(header, msg_namelen));
    wrote(call, MESSAGE_PART(header, message, msg_control), message.msg_controllen);
    wrote(call, MESSAGE_FIELD(header, msg_controllen), LONG);
    wrote(call, MESSAGE_FIELD(header, msg_flags), INT);
}

void read_message(struct syscall_inquiry *call, place header)
{
    struct msghdr message;
    wrote(call, header, sizeof message);
    if (!fetch(call, &message, header, sizeof message))
        return;
    place vector = MESSAGE_PART(header, message, msg_iov);
    wrote(call, MESSAGE_PART(header, message, msg_name), message.msg_namelen);
    wrote(call, vector, least(message.msg_iovlen, UIO_MAXIOV) * IOVEC);
    wrote_vector(call, vector, message.msg_iovlen, UINT64_MAX, 0);
    wrote(call, MESSAGE_PART(header, message, msg_control), message.msg_controllen);
}

void rule_recvfrom(struct syscall_inquiry *call)
{
    wrote_received(call, at_argument(call, 1), call->arguments[2]);
    wrote_with_length(call, at_argument(call, 4), at_argument(call, 5));
}

static uint64_t messages_done(const struct syscall_inquiry *call)
{
    return result_up_to(call, least((uint32_t)call->arguments[2], UIO_MAXIOV));
}

static place nth_header(const struct syscall_inquiry *call, uint64_t index)
{
    return field_of(at_argument(call, 1), index * sizeof(struct mmsghdr));
}

static place nth_length(const struct syscall_inquiry *call, uint64_t index)
{
    return field_of(nth_header(call, index), offsetof(struct mmsghdr, msg_len));
}

void rule_sendmmsg(struct syscall_inquiry *call)
{
    for (uint64_t i = 0; i < messages_done(call); i++)
        wrote(call, nth_length(call, i), INT);
}

void rule_recvmmsg(struct syscall_inquiry *call)
{
    uint32_t length;
    for (uint64_t i = 0; i < messages_done(call); i++)
        if (fetch(call, &length, nth_length(call, i), sizeof length))
            wrote_message(call, nth_header(call, i), call->is_bound ? UINT64_MAX : length);
    rule_sendmmsg(call);
    wrote(call, at_argument(call, 4), result_up_to(call, 1) * TIME);
}

/* Whether a socket option's value is just the buffer. Firewall tables, multicast filters, flow
 * labels and many protocols have pointers or counts of their own inside it. */
static bool is_plain_option(const struct syscall_inquiry *call)
{
    enum { FIRST_FIREWALL = 64, FLOW_LABELS = 32, LAST_IPV6 = 78 };
    int option = (int)call->arguments[2];
    switch ((int)call->arguments[1]) {
    case SOL_SOCKET:
    case SOL_NETLINK:
    case IPPROTO_UDP:
        return true;
    case IPPROTO_TCP:
        return option != TCP_ZEROCOPY_RECEIVE;
    case IPPROTO_IP:
        return option < FIRST_FIREWALL && option != IP_MSFILTER && option != MCAST_MSFILTER;
    case IPPROTO_IPV6:
        return option <= LAST_IPV6 && option != FLOW_LABELS && option != MCAST_MSFILTER &&
               option != FIRST_FIREWALL && option != FIRST_FIREWALL + 1;
    default:
        return false;
    }
}

void rule_setsockopt(struct syscall_inquiry *call)
{
    if (!is_plain_option(call))
        wrote_anywhere(call);
}

/* Its length counts instructions, and one of 0 only asks how many there are. */
static void wrote_filter(struct syscall_inquiry *call, place buffer, place length)
{
    uint32_t count;
    if (!may_succeed(call) || !fetch(call, &count, length, sizeof count))
        return;
    uint32_t capacity = count;
    if (!recall(call, &capacity))
        perhaps_wrote(call, buffer, count * sizeof(struct sock_filter));
    else if (capacity)
        wrote(call, buffer, count * sizeof(struct sock_filter));
    wrote(call, length, sizeof count);
}

void rule_getsockopt(struct syscall_inquiry *call)
{
    place buffer = at_argument(call, 3), length = at_argument(call, 4);
    if (!is_plain_option(call))
        wrote_anywhere(call);
    else if (call->result == -ERANGE || call->result == -ENOSPC) /* it says how much is needed */
        perhaps_wrote(call, length, INT);
    else if ((int)call->arguments[1] == SOL_SOCKET && (int)call->arguments[2] == SO_GET_FILTER)
        wrote_filter(call, buffer, length);
    else
        wrote_object(call, buffer, length, INT32_MAX);
}

void rule_msgrcv(struct syscall_inquiry *call)
{
    wrote_on_success(call, at_argument(call, 1),
                     LONG + result_up_to(call, least(call->arguments[2], INT32_MAX)));
}

/* It fills the buffers only from a pipe's reading end. */
void rule_vmsplice(struct syscall_inquiry *call)
{
    int flags = call->system ? call->system->descriptor_flags((int)call->arguments[0]) : -1;
    if (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY)
        return;
    uint64_t total = result_up_to(call, UINT64_MAX);
    call->is_bound |= flags < 0;
    wrote_vector(call, at_argument(call, 1), call->arguments[2], total, 0);
}

void rule_process_vm_writev(struct syscall_inquiry *call)
{
    wrote_vector(call, at_argument(call, 3), call->arguments[4], result_up_to(call, UINT64_MAX),
                 (int32_t)call->arguments[0]);
}

/* The kernel marks each request that it takes up, and the one that it then refuses. */
void rule_io_submit(struct syscall_inquiry *call)
{
    uint64_t count = (int64_t)call->arguments[1] < 0 ? 0 : call->arguments[1];
    uint64_t taken = result_up_to(call, count);
    place list = at_argument(call, 2);
    const void *request;
    for (uint64_t i = 0;
         i < least(count, taken + 1) && fetch(call, &request, field_of(list, i * LONG), LONG); i++)
        (i < taken ? wrote : perhaps_wrote)(
            call, field_of(behind(list, i * LONG, request), offsetof(struct iocb, aio_key)), INT);
}
