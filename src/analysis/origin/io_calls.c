/* io_calls.c: go from a call that read some bytes to the one that wrote them, and to its memory. */
#include "analysis/origin/io_log.h"

#include <sys/socket.h>

static const struct io_call *call_at(const struct io_log *log, guint index)
{
    return &g_array_index(log->calls, struct io_call, index);
}

const struct io_call *io_call_at(const struct io_log *log, struct mark mark)
{
    for (guint i = 0; i < log->calls->len; i++)
        if (call_at(log, i)->mark.position == mark.position)
            return call_at(log, i);
    return NULL;
}

static bool overlap(const struct io_call *one, const struct io_call *other)
{
    return one != other && one->period.start < other->period.end &&
           other->period.start < one->period.end;
}

static bool may_hold(const struct io_call *writer, uint64_t offset)
{
    return writer->to.offset == FF_UNKNOWN_OFFSET ||
           span_has(span_at(writer->to.offset, writer->size), offset);
}

/* Calls that were in the kernel together may have been served in either order. */
static bool has_rival(const struct io_log *log, const struct io_call *reader,
                      const struct io_call *writer)
{
    const struct io_file *file = reader->from.file;
    for (guint i = 0; i < log->calls->len; i++) {
        const struct io_call *call = call_at(log, i);
        if ((call->to.file == file && overlap(call, writer)) ||
            (call->from.file == file && file->is_stream && overlap(call, reader)))
            return true;
    }
    return false;
}

const struct io_call *io_sender(const struct io_log *log, const struct io_call *reader,
                                uint64_t offset, bool *is_unordered)
{
    *is_unordered = false;
    for (guint i = log->calls->len; i-- > 0;) {
        const struct io_call *writer = call_at(log, i);
        if (writer->to.file != reader->from.file || writer->period.start > reader->period.end ||
            !may_hold(writer, offset))
            continue;
        *is_unordered = writer->to.offset == FF_UNKNOWN_OFFSET || has_rival(log, reader, writer);
        return *is_unordered ? NULL : writer;
    }
    return NULL;
}

static bool has_shape(const struct syscall_row *row, enum buffer_shape shape)
{
    return row->reads[0].shape == shape || row->writes[0].shape == shape;
}

GArray *io_buffers(ff_state *state, const struct io_call *call)
{
    const struct syscall_row *row = call->row;
    GArray *buffers = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct msghdr message = {.msg_iov = (void *)call->arguments[1],
                             .msg_iovlen = call->arguments[2]};
    state_move(state, call->mark.thread, moment_before(call->mark.position));
    if (row->from.exists && row->to.exists)
        return buffers;
    if (!has_shape(row, BUFFER_VECTOR) && !has_shape(row, BUFFER_MESSAGE))
        return g_array_append_vals(buffers,
                                   &(struct span[]){span_at(call->arguments[1], call->size)}, 1);
    if (has_shape(row, BUFFER_MESSAGE) &&
        (ff_state_read(state, call->arguments[1] + offsetof(struct msghdr, msg_iov),
                       sizeof message.msg_iov + sizeof message.msg_iovlen, &message.msg_iov, NULL,
                       NULL) != FF_OK))
        return buffers;
    struct iovec piece;
    for (uint64_t i = 0, left = call->size;
         left && i < MIN(message.msg_iovlen, IOV_MAX) &&
         ff_state_read(state, (uintptr_t)message.msg_iov + i * sizeof piece, sizeof piece, &piece,
                       NULL, NULL) == FF_OK;
         i++) {
        struct span span = span_at((uintptr_t)piece.iov_base, MIN(piece.iov_len, left));
        g_array_append_val(buffers, span);
        left -= span_size(span);
    }
    return buffers;
}
