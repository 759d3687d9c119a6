/* ctf_stream.c: gather CTF events into packets, and packets into large writes. */
#include "formats/ctf/ctf_stream.h"

#include "util/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 18 };

ff_status ctf_write_metadata(struct staging *directory, const char *name, const char *text,
                             ff_error *error)
{
    struct writer *out;
    ff_status status = writer_open_staged(directory, name, &out, error);
    if (status == FF_OK) {
        writer_text(out, CTF_SIGNATURE);
        writer_text(out, text);
    }
    return writer_finish(out, status, error);
}

char *ctf_quote(const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    return g_strconcat("\"", escaped, "\"", NULL);
}

static void write_finished_packets(struct ctf_stream *stream)
{
    if (!stream->failure) {
        int file = open(stream->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        stream->failure = file < 0 ? errno : write_all(file, stream->buffer, stream->finished_size);
        if (file >= 0 && close(file) != 0 && !stream->failure)
            stream->failure = errno;
    }
    stream->finished_size = 0;
}

struct ctf_stream *ctf_stream_open(struct staging *directory, const char *name,
                                   const struct ctf_layout *layout, void *context)
{
    struct ctf_stream *stream = g_new0(struct ctf_stream, 1);
    stream->layout = layout;
    stream->context = context;
    stream->name = g_strdup(name);
    stream->path = staging_path(directory, name);
    return stream;
}

void ctf_stream_end_packet(struct ctf_stream *stream)
{
    if (!stream->start)
        return;
    size_t content = (size_t)(stream->next - stream->start);
    size_t size = stream->layout->padded ? (size_t)(stream->end - stream->start) : content;
    memset(stream->next, 0, size - content);
    memset(stream->start, 0, stream->layout->header_size);
    stream->packet.content_bits = 8 * content;
    stream->packet.packet_bits = 8 * size;
    stream->layout->put_header(stream->start, &stream->packet, stream->context);
    stream->packet.sequence++;
    stream->finished_size += size;
    stream->start = stream->next = stream->end = NULL;
}

void ctf_stream_begin_packet(struct ctf_stream *stream, size_t room, uint64_t time)
{
    ctf_stream_end_packet(stream);
    size_t size = MAX(stream->layout->packet_size, stream->layout->header_size + room);
    if (stream->finished_size > 0 && size > stream->capacity - stream->finished_size)
        write_finished_packets(stream);
    if (size > stream->capacity) {
        stream->capacity = MAX(size, (size_t)BUFFER_SIZE);
        g_free(stream->buffer);
        stream->buffer = g_malloc(stream->capacity);
    }
    stream->start = stream->buffer + stream->finished_size;
    stream->next = stream->start + stream->layout->header_size;
    stream->end = stream->start + size;
    stream->packet.first_time = stream->packet.last_time = time;
}

void ctf_stream_rest(struct ctf_stream *stream)
{
    ctf_stream_end_packet(stream);
    write_finished_packets(stream);
    g_clear_pointer(&stream->buffer, g_free);
    stream->capacity = 0;
}

ff_status ctf_stream_finish(struct ctf_stream *stream, ff_status status, ff_error *error)
{
    if (!stream)
        return status;
    ctf_stream_rest(stream);
    if (status == FF_OK && stream->failure)
        status = FAIL(error, FF_ERR_IO, "cannot write %s: %s", stream->name,
                      g_strerror(stream->failure));
    g_free(stream->name);
    g_free(stream);
    return status;
}
