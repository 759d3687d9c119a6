#include "engine/run/world/redirect.h"

#include "engine/base/shadow.h"
#include "engine/base/switch.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* Larger buffers are for data, which the kernel only writes, so they need not be filled first. */
#define FILLED_UP_TO ((uint64_t)1 << 20)
#define LARGEST_TRANSFER ((uint64_t)1 << 31)

enum use { READ, WRITTEN };

static uint8_t *allocate(struct redirection *call, struct scratch *buffer)
{
    /* O_DIRECT cares for alignment, which a mapping of its own can keep. */
    size_t size = (buffer->size + 63) & ~(size_t)63;
    bool may_be_direct = buffer->address % 512 == 0 && buffer->size % 512 == 0;
    if (!may_be_direct && size <= sizeof call->arena - call->arena_used) {
        call->arena_used += size;
        return call->arena + call->arena_used - size;
    }
    buffer->is_mapped = true;
    return map_memory(buffer->size);
}

static void release(const struct scratch *buffer)
{
    if (buffer->is_mapped && buffer->bytes)
        raw_syscall(SYS_munmap, buffer->bytes, buffer->size);
}

/* NULL if the program's memory cannot be read, which the kernel must find out for itself. */
static void *copy_out(struct redirection *call, uint64_t address, uint64_t size, bool fills)
{
    if (call->count == REDIRECT_MOST_BUFFERS) {
        call->needs_turn = true;
        return NULL;
    }
    struct scratch buffer = {address, size, NULL, fills, false};
    uint8_t first;
    if ((buffer.bytes = allocate(call, &buffer)) &&
        (fills ? guest_read(buffer.bytes, address, size) : guest_read(&first, address, 1)))
        return (call->buffers[call->count++] = buffer).bytes;
    release(&buffer);
    call->needs_turn = true;
    return NULL;
}

static uint64_t place(struct redirection *call, uint64_t address, uint64_t size, enum use use)
{
    void *copy = NULL;
    if (address && size && use == WRITTEN && call->uses_scratch)
        copy = copy_out(call, address, size < LARGEST_TRANSFER ? size : LARGEST_TRANSFER,
                        size <= FILLED_UP_TO);
    return copy ? (uint64_t)copy : shadow_source_of(address);
}

static uint64_t place_vector(struct redirection *call, uint64_t address, uint64_t count,
                             enum use use)
{
    struct iovec *parts = address && count && count <= UIO_MAXIOV
                              ? copy_out(call, address, count * sizeof *parts, true)
                              : NULL;
    if (!parts)
        return address;
    for (uint64_t i = 0; i < count; i++)
        parts[i].iov_base = (void *)place(call, (uint64_t)parts[i].iov_base, parts[i].iov_len, use);
    return (uint64_t)parts;
}

static void place_message(struct redirection *call, struct msghdr *message, enum use use)
{
    message->msg_name = (void *)place(call, (uint64_t)message->msg_name, message->msg_namelen, use);
    message->msg_control =
        (void *)place(call, (uint64_t)message->msg_control, message->msg_controllen, use);
    message->msg_iov =
        (void *)place_vector(call, (uint64_t)message->msg_iov, message->msg_iovlen, use);
}

/* `stride` is the size of a msghdr, or of an mmsghdr. */
static void place_messages(struct redirection *call, unsigned index, uint64_t count, size_t stride,
                           enum use use)
{
    count = count < UIO_MAXIOV ? count : UIO_MAXIOV;
    uint8_t *messages =
        count ? copy_out(call, call->inquiry.arguments[index], count * stride, true) : NULL;
    for (uint64_t i = 0; messages && i < count; i++)
        place_message(call, (struct msghdr *)(messages + i * stride), use);
    if (messages)
        call->arguments[index] = (uint64_t)messages;
    call->written_ends[index] = 0;
}

/* Returns whether it was one of the shapes that hold pointers. */
static bool place_nested(struct redirection *call, struct syscall_buffer buffer, enum use use)
{
    const uint64_t *arguments = call->inquiry.arguments;
    if (buffer.shape == BUFFER_VECTOR)
        call->arguments[buffer.pointer] =
            place_vector(call, arguments[buffer.pointer], arguments[buffer.count], use);
    else if (buffer.shape == BUFFER_MESSAGE)
        place_messages(call, buffer.pointer, 1, sizeof(struct msghdr), use);
    return buffer.shape == BUFFER_VECTOR || buffer.shape == BUFFER_MESSAGE;
}

static bool place_all_nested(struct redirection *call, long number)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    if (number == SYS_recvmmsg || number == SYS_sendmmsg) {
        place_messages(call, 1, (uint32_t)call->inquiry.arguments[2], sizeof(struct mmsghdr),
                       number == SYS_recvmmsg ? WRITTEN : READ);
        return true;
    }
    if (shadow_hides_mappings())
        place_nested(call, row->reads[0], READ);
    return place_nested(call, row->writes[0], WRITTEN);
}

static void copy_back(struct redirection *call, const struct syscall_range *range)
{
    for (unsigned i = 0; i < call->count; i++) {
        const struct scratch *buffer = &call->buffers[i];
        uint64_t start = range->address > buffer->address ? range->address : buffer->address;
        uint64_t end = range->address + range->size, buffer_end = buffer->address + buffer->size;
        end = end < buffer_end ? end : buffer_end;
        if (start < end && (range->is_certain || buffer->is_filled) &&
            !guest_write(start, buffer->bytes + (start - buffer->address), end - start))
            call->has_faulted |= range->is_certain;
    }
}

static void note_range(void *context, const struct syscall_range *range)
{
    struct redirection *call = context;
    if (range->target)
        call->needs_turn |= call->inquiry.is_before;
    else if (!call->inquiry.is_before)
        copy_back(call, range);
    else if (!range->argument.exists)
        call->has_nested_writes = true;
    else if (range->address + range->size > call->written_ends[range->argument.index])
        call->written_ends[range->argument.index] = range->address + range->size;
}

static void point_at_sources(struct redirection *call, long number)
{
    const char *letters = syscall_row((uint64_t)number)->letters;
    for (unsigned i = 0; letters[i]; i++)
        if (letters[i] == 'x' || letters[i] == 'p')
            call->arguments[i] = shadow_source_of(call->arguments[i]);
}

static void release_all(struct redirection *call)
{
    while (call->count)
        release(&call->buffers[--call->count]);
    call->arena_used = 0;
}

static void plan(struct redirection *call, long number)
{
    const uint64_t *arguments = call->inquiry.arguments;
    memcpy(call->arguments, arguments, sizeof call->arguments);
    point_at_sources(call, number);
    if (!call->uses_scratch && !shadow_hides_mappings())
        return;
    bool is_known = syscall_may_write(&call->inquiry);
    bool has_placed_nested = place_all_nested(call, number);
    call->needs_turn |= !is_known || (call->has_nested_writes && !has_placed_nested);
    for (unsigned i = 0; i < COUNT_OF(call->written_ends); i++) {
        /* A futex is known by its address. */
        if (call->written_ends[i] && number == SYS_futex)
            call->needs_turn = true;
        else if (call->written_ends[i])
            call->arguments[i] =
                place(call, arguments[i], call->written_ends[i] - arguments[i], WRITTEN);
    }
}

void redirect_call(struct redirection *call, long number, const uint64_t *arguments,
                   bool has_company)
{
    memset(call, 0, offsetof(struct redirection, buffers));
    call->arena_used = 0;
    call->inquiry = (struct syscall_inquiry){.number = (uint64_t)number,
                                             .arguments = arguments,
                                             .read = guest_read_for,
                                             .report = note_range,
                                             .context = call};
    call->uses_scratch = has_company;
    plan(call, number);
    if (call->needs_turn && call->uses_scratch) {
        release_all(call);
        call->uses_scratch = false;
        plan(call, number);
    }
    call->needs_turn &= has_company;
}

long redirect_finish(struct redirection *call, long result)
{
    /* Twice, since how much was written can depend on a length that the first round copies back. */
    for (int round = 0; round < (call->count > 1 ? 2 : 1) && call->count; round++)
        syscall_wrote(&call->inquiry,
                      result == SYSCALL_NOT_STARTED ? FF_SYSCALL_RESTARTED : result);
    release_all(call);
    return call->has_faulted ? -EFAULT : result;
}
