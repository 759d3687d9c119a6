/* kept.c: the copies of programs and libraries that a recording holds, in pieces. */
#include "trace/recording/recording.h"
#include "trace/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int compare_pieces(const void *left, const void *right)
{
    const struct kept_piece *a = left, *b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return a->piece < b->piece ? -1 : a->piece > b->piece;
}

bool trace_index_kept(ff_trace *trace)
{
    struct kept_piece *pieces = BUFFER_ITEMS(trace->kept_pieces, struct kept_piece);
    size_t count = BUFFER_COUNT(trace->kept_pieces, struct kept_piece);
    if (count)
        qsort(pieces, count, sizeof *pieces, compare_pieces);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && pieces[end].id == pieces[first].id)
            end++;
        struct kept_file file = {{pieces[first].path, pieces[first].file_size}, pieces[first].id};
        bool is_whole = (end - first) * KEPT_PIECE_SIZE >= file.public.size;
        if (is_whole && !buffer_append(&trace->kept_files, &file, sizeof file))
            return false;
    }
    return true;
}

const ff_kept_file *ff_trace_kept_file(const ff_trace *trace, uint32_t index)
{
    return index < BUFFER_COUNT(trace->kept_files, struct kept_file)
               ? &BUFFER_ITEMS(trace->kept_files, struct kept_file)[index].public
               : NULL;
}

ff_status trace_read_kept(ff_trace *trace, uint64_t id, uint64_t piece, struct buffer *into,
                          ff_error *error)
{
    const struct kept_piece key = {.id = id, .piece = piece};
    size_t count = BUFFER_COUNT(trace->kept_pieces, struct kept_piece);
    const struct kept_piece *found =
        count ? bsearch(&key, trace->kept_pieces.data, count, sizeof key, compare_pieces) : NULL;
    if (!found)
        return FAIL(error, FF_ERR_CORRUPT, "%s: a part of a kept file is missing", trace->path);
    pthread_mutex_lock(&trace->lock);
    ff_status status = trace_load_body(trace, found->body, into, error);
    pthread_mutex_unlock(&trace->lock);
    if (status == FF_OK && into->size != kept_piece_size(found->file_size, piece))
        return trace_corrupt(trace, error, "a kept file of the wrong size", found->body.offset);
    return status;
}

ff_status ff_trace_write_kept_file(ff_trace *trace, const ff_kept_file *kept, int descriptor,
                                   ff_error *error)
{
    struct buffer bytes = {0};
    ff_status status = FF_OK;
    for (uint64_t offset = 0; status == FF_OK && offset < kept->size; offset += bytes.size) {
        status = trace_read_kept(trace, ((const struct kept_file *)kept)->id,
                                 offset / KEPT_PIECE_SIZE, &bytes, error);
        errno = ENOSPC; /* the cause of a short write */
        if (status == FF_OK &&
            pwrite(descriptor, bytes.data, bytes.size, (off_t)offset) != (ssize_t)bytes.size)
            status = FAIL(error, FF_ERR_IO, "cannot write the copy of %s: %s", kept->path,
                          strerror(errno));
    }
    buffer_free(&bytes);
    return status;
}
