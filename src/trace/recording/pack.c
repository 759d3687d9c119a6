#include "trace/recording/pack.h"

#include "trace/checksum.h"
#include "trace/encode.h"
#include "trace/trace.h"

#include <errno.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

static bool copy_range(const ff_trace *trace, off_t offset, uint64_t end, int output)
{
    while ((uint64_t)offset < end)
        if (sendfile(output, trace->file, &offset, end - (uint64_t)offset) <= 0)
            return false;
    return true;
}

static bool keep_file(struct encoder *encoder, const struct packed_file *file, int output)
{
    struct buffer bytes = {0}, record = {0};
    off_t size = lseek(file->descriptor, 0, SEEK_END);
    uint64_t id = checksum_body(file->path, strlen(file->path));
    bool is_kept = size >= 0;
    for (uint64_t piece = 0; is_kept && piece * KEPT_PIECE_SIZE < (uint64_t)size; piece++) {
        bytes.size = record.size = 0;
        size_t wanted = kept_piece_size((uint64_t)size, piece);
        errno = ENOSPC; /* the cause of a short write */
        is_kept = buffer_reserve(&bytes, wanted) &&
                  pread(file->descriptor, bytes.data, wanted, (off_t)(piece * KEPT_PIECE_SIZE)) ==
                      (ssize_t)wanted;
        bytes.size = wanted;
        is_kept = is_kept &&
                  encode_kept(encoder, id, (uint64_t)size, piece, file->path, &bytes, &record) &&
                  write(output, record.data, record.size) == (ssize_t)record.size;
    }
    buffer_free(&bytes);
    buffer_free(&record);
    return is_kept;
}

ff_status recording_pack(ff_trace *trace, const struct packed_file *files, size_t count, int output,
                         ff_error *error)
{
    if (!trace->summary.is_replay)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "%s cannot be packed: it was not recorded with --level replay", trace->path);
    if (trace->summary.damaged)
        return FAIL(error, FF_ERR_CORRUPT, "%s cannot be packed: %s", trace->path,
                    trace->damage.text);
    struct encoder *encoder = encoder_new(FF_LEVEL_FULL);
    bool is_written = encoder && copy_range(trace, 0, trace->end_offset, output);
    for (size_t i = 0; is_written && i < count; i++)
        is_written = keep_file(encoder, &files[i], output);
    is_written =
        is_written && copy_range(trace, (off_t)trace->end_offset, trace->whole_size, output);
    int cause = errno;
    encoder_free(encoder);
    return is_written ? FF_OK
                      : FAIL(error, FF_ERR_IO, "cannot pack %s: %s", trace->path, strerror(cause));
}
