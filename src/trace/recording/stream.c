#include "trace/recording/stream.h"

#include "trace/block.h"
#include "trace/cursor.h"
#include "trace/recording/expander_call.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define PIPE_SIZE (1 << 20) /* a few chunks */

struct stream_source {
    struct expander expander;
    struct buffer record; /* the latest: its head and its body */
    uint64_t offset;      /* of that head, as if the pipe were a file */
};

void stream_read_at(const ff_trace *stream, void *into, size_t size, uint64_t offset)
{
    memcpy(into, stream->source->record.data + (offset - stream->source->offset), size);
}

/* The pipe ends early only if the replay fails, and the expander then says why. */
static ff_status receive(const ff_trace *stream, void *bytes, size_t size, ff_error *error)
{
    for (ssize_t got; size; size -= (size_t)got, bytes = (char *)bytes + got) {
        if ((got = TEMP_FAILURE_RETRY(read(stream->file, bytes, size))) > 0)
            continue;
        ff_status status = expander_await(&stream->source->expander, error);
        return status != FF_OK ? status
                               : FAIL(error, FF_ERR_IO, "the replay of %s broke off", stream->path);
    }
    return FF_OK;
}

static void drop_chunk(ff_trace *stream)
{
    if (stream->chunks.size)
        stream->first_position += BUFFER_ITEMS(stream->chunks, struct chunk)->counts.instructions;
    stream->chunks.size = stream->slices.size = stream->slice_starts.size = 0;
    stream->boundaries.size = 0;
}

/* A body is gone with the next record, so nothing can be loaded on demand. */
static ff_status load_body(ff_trace *stream, enum record_type type, ff_error *error)
{
    if (stream->block_count > stream->block_room)
        return FAIL(error, FF_ERR_LIMIT,
                    "%s runs more than %" PRIu32 " blocks of code; use 'footfall expand' first",
                    stream->path, stream->block_room);
    if (type == RECORD_CODE)
        return block_load_code(stream, (struct list *)(stream->code.data + stream->code.size) - 1,
                               error);
    if (type == RECORD_LINKS) {
        stream->link_lists.size = 0;
        return block_add_links(stream, BUFFER_ITEMS(stream->link_lists, struct list),
                               stream->first_links, error);
    }
    return type != RECORD_CHUNK || trace_order_slices(stream) ? FF_OK : trace_out_of_memory(error);
}

static ff_status take_record(ff_trace *stream, enum record_type *type, ff_error *error)
{
    struct stream_source *source = stream->source;
    struct record_header header;
    ff_status status = receive(stream, &header, sizeof header, error);
    if (status != FF_OK)
        return status;
    size_t size = (size_t)header.head_size + header.body_size;
    source->offset += source->record.size + sizeof header;
    source->record.size = 0;
    if (!buffer_reserve(&source->record, size))
        return trace_out_of_memory(error);
    source->record.size = size;
    if ((status = receive(stream, source->record.data, size, error)) != FF_OK)
        return status;

    if ((*type = header.type) == RECORD_CHUNK)
        drop_chunk(stream);
    const struct body body = {source->offset + header.head_size, header.body_check,
                              header.body_size};
    status = trace_add_record(stream, &header, source->record.data, body);
    if (status == FF_OK)
        return load_body(stream, *type, error);
    return status == FF_ERR_NOMEM
               ? trace_out_of_memory(error)
               : FAIL(error, status, "%s: its replay gives a malformed record", stream->path);
}

ff_status stream_next_chunk(ff_trace *stream, ff_error *error)
{
    ff_status status = FF_OK;
    for (enum record_type type = 0; status == FF_OK && type != RECORD_CHUNK;)
        status = stream->ended ? FF_END : take_record(stream, &type, error);
    return status;
}

void stream_stop(ff_trace *stream)
{
    expander_stop(&stream->source->expander);
    close(stream->file);
    stream->file = -1;
    buffer_free(&stream->source->record);
    buffer_free(&stream->links);
}

static bool keep_stream(ff_trace *recording, ff_trace *stream)
{
    pthread_mutex_lock(&recording->lock);
    bool is_kept = buffer_append(&recording->streams, &stream, sizeof(ff_trace *));
    pthread_mutex_unlock(&recording->lock);
    if (!is_kept)
        ff_trace_close(stream);
    return is_kept;
}

/* Takes over the pipe. */
static ff_status create(ff_trace *recording, int pipe, uint64_t first_position, ff_trace **stream,
                        ff_error *error)
{
    ff_trace begun = trace_borrow_tables(recording, pipe, first_position);
    begun.shares_blocks = true;
    begun.block_room = STREAM_MOST_BLOCKS;
    ff_status status = trace_create(&begun, recording->path, stream, error);
    if (status != FF_OK)
        return status;
    if (!keep_stream(recording, *stream))
        return trace_out_of_memory(error);
    (*stream)->source = trace_allocate(*stream, sizeof(struct stream_source));
    (*stream)->blocks = trace_allocate(*stream, begun.block_room * sizeof(struct block *));
    (*stream)->first_links = trace_allocate(*stream, begun.block_room * sizeof(uint32_t));
    return (*stream)->source && (*stream)->blocks && (*stream)->first_links
               ? FF_OK
               : trace_out_of_memory(error);
}

/* Its first record says what level it has. */
static ff_status begin(ff_trace *stream, unsigned want, ff_cursor **cursor, ff_error *error)
{
    ff_status status = receive(stream, &(struct file_header){0}, sizeof(struct file_header), error);
    if (status == FF_OK)
        status = take_record(stream, &(enum record_type){0}, error);
    if (status == FF_OK)
        return cursor_open_stored(stream, want, cursor, error);
    stream_stop(stream);
    return status;
}

ff_status stream_open(ff_trace *recording, const ff_replay_options *options, unsigned want,
                      int probe_socket, ff_cursor **cursor, ff_error *error)
{
    const ff_replay_options asked = expander_window(recording, *options);
    int ends[2];
    *cursor = NULL;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, FF_ERR_IO, "cannot replay %s: %s", recording->path, strerror(errno));
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    ff_trace *stream;
    ff_status status = create(recording, ends[0], asked.from, &stream, error);
    if (status == FF_OK)
        status = expander_start(recording, probe_socket < 0 ? JOB_STREAM : JOB_PROBED_STREAM,
                                ends[1], probe_socket, &stream->source->expander, error);
    close(ends[1]);
    if (status != FF_OK)
        return status;
    expander_send(stream->source->expander.socket, &asked, sizeof asked);
    return begin(stream, want, cursor, error);
}
