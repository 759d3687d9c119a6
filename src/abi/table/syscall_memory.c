/* syscall_memory.c: answer from a row's plain buffers, and from its rule if it has one. */
#include "abi/table/syscall_memory.h"

#include "abi/table/rules.h"

#include <footfall/footfall.h>
#include <time.h>

static void wrote_countdown(struct syscall_inquiry *call, place timeout)
{
    struct timespec left = {0};
    if (call->is_before)
        fetch(call, &left, timeout, sizeof left);
    uint32_t was_running = left.tv_sec || left.tv_nsec;
    if (!recall(call, &was_running) || call->result == -EINVAL ||
        call->result == FF_SYSCALL_RESTARTED)
        perhaps_wrote(call, timeout, TIME);
    else if (was_running)
        wrote(call, timeout, TIME);
}

/* Where the table counts items, the kernel takes an int. A negative one is refused. */
static uint64_t count_in(const struct syscall_inquiry *call, const struct syscall_buffer *buffer)
{
    uint64_t count = call->arguments[buffer->count];
    if (buffer->shape == BUFFER_ITEMS && buffer->unit == 1)
        return count;
    return (int32_t)count < 0 ? 0 : (uint32_t)count;
}

static void describe(struct syscall_inquiry *call, const struct syscall_buffer *buffer)
{
    place where = at_argument(call, buffer->pointer);
    switch (buffer->shape) {
    case BUFFER_FIXED:
        wrote_on_success(call, where, buffer->unit);
        break;
    case BUFFER_ALWAYS:
        wrote(call, where, buffer->unit);
        break;
    case BUFFER_FOUND:
        wrote(call, where, result_up_to(call, 1) * buffer->unit);
        break;
    case BUFFER_ON_ERROR:
        if (call->is_bound || call->result == -buffer->count)
            wrote(call, where, buffer->unit);
        break;
    case BUFFER_COUNTED:
        wrote_on_success(call, where, count_in(call, buffer) * buffer->unit);
        break;
    case BUFFER_UP_TO:
        perhaps_wrote(call, where, count_in(call, buffer) * buffer->unit);
        break;
    case BUFFER_ITEMS:
        wrote(call, where, result_up_to(call, count_in(call, buffer)) * buffer->unit);
        break;
    case BUFFER_RECEIVED:
        wrote_received(call, where, call->arguments[buffer->count]);
        break;
    case BUFFER_VECTOR:
        wrote_vector(call, where, count_in(call, buffer), result_up_to(call, UINT64_MAX), 0);
        break;
    case BUFFER_MESSAGE:
        wrote_message(call, where, result_up_to(call, UINT64_MAX));
        break;
    case BUFFER_WITH_LENGTH:
        wrote_with_length(call, where, at_argument(call, buffer->count));
        break;
    case BUFFER_COUNTDOWN:
        wrote_countdown(call, where);
        break;
    default:
        break;
    }
}

static void begin(struct syscall_inquiry *call, bool is_before, int64_t result)
{
    call->result = result;
    call->is_before = is_before;
    call->is_bound = is_before || result == -EFAULT || result == -EIO;
    call->next_kept = 0;
    call->precision = SYSCALL_EXACT;
}

static enum syscall_precision describe_writes(struct syscall_inquiry *call)
{
    const struct syscall_row *row = syscall_row(call->number);
    for (size_t i = 0; i < LENGTH_OF(row->writes) && row->writes[i].shape; i++)
        describe(call, &row->writes[i]);
    if (row->rule)
        row->rule(call);
    if (row->is_undescribed || row->is_asynchronous)
        wrote_anywhere(call);
    return call->precision;
}

/* The most that a buffer's shape lets a call write is what it offers to be read. */
void syscall_reads(struct syscall_inquiry *inquiry)
{
    const struct syscall_row *row = syscall_row(inquiry->number);
    begin(inquiry, true, 0);
    for (size_t i = 0; i < LENGTH_OF(row->reads); i++) {
        const struct syscall_buffer *buffer = &row->reads[i];
        place where = at_argument(inquiry, buffer->pointer);
        if (buffer->shape == BUFFER_VECTOR)
            wrote(inquiry, where, count_in(inquiry, buffer) * IOVEC);
        if (buffer->shape == BUFFER_MESSAGE)
            read_message(inquiry, where);
        else
            describe(inquiry, buffer);
    }
}

bool syscall_may_write(struct syscall_inquiry *inquiry)
{
    begin(inquiry, true, 0);
    inquiry->kept_count = 0;
    return describe_writes(inquiry) != SYSCALL_UNKNOWN;
}

enum syscall_precision syscall_wrote(struct syscall_inquiry *inquiry, int64_t result)
{
    begin(inquiry, false, result);
    return result == -ENOSYS ? SYSCALL_EXACT : describe_writes(inquiry);
}
