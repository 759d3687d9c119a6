/* lttng_stream.h: the packets, event headers and metadata that LTTng's two domains share.
 *
 * Time keeps its order only within a thread, so each thread has a stream, and a new packet
 * whenever it is seen on another CPU. */
#pragma once

#include "formats/base/timeline.h"
#include "formats/ctf/ctf_stream.h"

enum {
    LTTNG_EVENT_HEADER_SIZE = 4 + 8,
    LTTNG_NAME_SIZE = 16,
    LTTNG_KERNEL_CONTEXTS_SIZE = 3 * 4 + LTTNG_NAME_SIZE,
};

struct lttng_stream {
    struct ctf_stream *ctf;
    uint32_t cpu; /* of the open packet */
};

/* Its file is named `channel`, such as "ust/channel0", and `number`. `stream` must not move. */
void lttng_stream_open(struct lttng_stream *stream, const struct export_job *job,
                       const char *channel, uint32_t number);

/* The metadata up to the events. `contexts` declares the fields that follow each event's header.
 * Its types are u8, u32, i32, u64, i64, x8, x32, x64 and character. */
GString *lttng_metadata_new(const struct view *view, const char *domain, const char *tracer,
                            const char *contexts);
void lttng_declare_event(GString *metadata, uint32_t id, const char *name, const char *fields);

/* Puts the header, with room for `size` more bytes. */
static inline char *lttng_begin_event(struct lttng_stream *stream, const struct track *track,
                                      uint32_t id, size_t size)
{
    if (stream->cpu != track->cpu) {
        ctf_stream_end_packet(stream->ctf);
        stream->cpu = track->cpu;
    }
    char *out = ctf_stream_reserve(stream->ctf, LTTNG_EVENT_HEADER_SIZE + size, track->time);
    return put_u64(put_u32(out, id), track->time);
}

/* `thread` is NULL for an idle CPU. */
static inline char *put_kernel_contexts(char *out, const ff_thread *thread,
                                        const char name[LTTNG_NAME_SIZE])
{
    out = put_u32(put_u32(out, thread ? thread->image->pid : 0), thread ? thread->tid : 0);
    return put_bytes(put_u32(out, thread ? thread->image->ppid : 0), name, LTTNG_NAME_SIZE);
}

static inline char *put_name(char *out, const struct track *track)
{
    return put_bytes(out, track->name, sizeof track->name);
}
