/* storage.c: get checked bytes out of the file, and memory to keep them in. */
#include "trace/checksum.h"
#include "trace/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define POOL_SIZE (256 << 10)
#define ZSTD_BEST_RATIO (ZSTD_BLOCKSIZE_MAX / 4) /* a block of one repeated byte */

static void *allocate_owned(ff_trace *trace, size_t size)
{
    void *memory = calloc(1, size);
    if (memory && buffer_append(&trace->allocations, &memory, sizeof memory))
        return memory;
    free(memory);
    return NULL;
}

void *trace_allocate(ff_trace *trace, size_t size)
{
    size = (size + 16) & ~(size_t)15;
    if (size > POOL_SIZE / 8)
        return allocate_owned(trace, size);
    if (size > trace->pool_left) {
        trace->pool = allocate_owned(trace, POOL_SIZE);
        trace->pool_left = trace->pool ? POOL_SIZE : 0;
        if (!trace->pool)
            return NULL;
    }
    trace->pool_left -= size;
    trace->pool += size;
    return trace->pool - size;
}

ff_status trace_corrupt(const ff_trace *trace, ff_error *error, const char *what, uint64_t offset)
{
    return FAIL(error, FF_ERR_CORRUPT, "%s: damaged at byte %" PRIu64 ": %s", trace->path, offset,
                what);
}

ff_status trace_read_at(const ff_trace *trace, void *into, size_t size, uint64_t offset,
                        ff_error *error)
{
    if (trace->source) {
        stream_read_at(trace, into, size, offset);
        return FF_OK;
    }
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(trace->file, (char *)into + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return FAIL(error, FF_ERR_IO, "%s: %s", trace->path,
                        got ? strerror(errno) : "the file shrank while it was open");
        done += (size_t)got;
    }
    return FF_OK;
}

/* Weak, so that the fuzzer and the mutation test can reach what lies behind the checksums. */
__attribute__((weak)) bool trace_check_agrees(uint64_t computed, uint64_t stored)
{
    return computed == stored;
}

ff_status trace_read_body(const ff_trace *trace, struct body body, struct buffer *into,
                          ff_error *error)
{
    into->size = 0;
    if (!buffer_reserve(into, body.size))
        return trace_out_of_memory(error);
    ff_status status = trace_read_at(trace, into->data, body.size, body.offset, error);
    if (status != FF_OK)
        return status;
    if (!trace_check_agrees(checksum_body(into->data, body.size), body.check))
        return trace_corrupt(trace, error, "bad checksum", body.offset);
    into->size = body.size;
    return FF_OK;
}

ff_status trace_decompress(const ff_trace *trace, ZSTD_DCtx *decompressor, const uint8_t *frame,
                           size_t size, size_t padding, uint64_t offset, struct buffer *into,
                           ff_error *error)
{
    unsigned long long plain = ZSTD_getFrameContentSize(frame, size);
    if (plain >= ZSTD_CONTENTSIZE_ERROR)
        return trace_corrupt(trace, error, "not a zstd frame", offset);
    if (plain > LIMIT_BODY_SIZE)
        return FAIL(error, FF_ERR_LIMIT, "%s: a stream of %llu bytes is past the limit of %d",
                    trace->path, plain, LIMIT_BODY_SIZE);
    if (plain > (uint64_t)size * ZSTD_BEST_RATIO)
        return trace_corrupt(trace, error, "bad zstd frame", offset);
    into->size = 0;
    if (!buffer_reserve(into, plain + padding))
        return trace_out_of_memory(error);
    if (ZSTD_decompressDCtx(decompressor, into->data, plain, frame, size) != plain)
        return trace_corrupt(trace, error, "bad zstd frame", offset);
    memset(into->data + plain, 0, padding);
    into->size = plain;
    return FF_OK;
}

ff_status trace_load_body(ff_trace *trace, struct body body, struct buffer *into, ff_error *error)
{
    if (!trace->decompressor && !(trace->decompressor = ZSTD_createDCtx()))
        return trace_out_of_memory(error);
    struct buffer stored = {0};
    ff_status status = trace_read_body(trace, body, &stored, error);
    if (status == FF_OK)
        status = trace_decompress(trace, trace->decompressor, stored.data, stored.size, 0,
                                  body.offset, into, error);
    buffer_free(&stored);
    return status;
}
