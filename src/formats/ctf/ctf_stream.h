/* ctf_stream.h: write the files of a CTF 1.8 trace; shared by every dialect.
 *
 * A dialect brings its metadata text, its packet header and its events:
 *
 *     char *out = ctf_stream_reserve(stream, MOST_BYTES, time);
 *     out = put_u64(put_u16(out, EVENT_ID), address);
 *     ctf_stream_commit(stream, out);
 *
 * A stream holds no open file between packets, so a trace may have thousands of them. */
#pragma once

#include "util/staging.h"
#include "util/writer.h"

#define CTF_MAGIC 0xC1FC1FC1U
/* How every metadata file of ours begins. */
#define CTF_SIGNATURE "/* CTF 1.8 */\n/* Written by footfall. */\n"

struct ctf_packet {
    uint64_t sequence; /* from 0 */
    uint64_t first_time, last_time;
    uint64_t content_bits, packet_bits;
};

struct ctf_layout {
    size_t header_size; /* of the packet header and context */
    size_t packet_size; /* the most bytes in a packet, unless one event needs more */
    bool padded;        /* every packet is filled up to packet_size */
    /* Fills in the header_size bytes, which are zero, when a packet ends. */
    void (*put_header)(char *out, const struct ctf_packet *packet, void *context);
};

struct ctf_stream {
    char *next, *end; /* the room left in the open packet */
    char *start;      /* of the open packet */
    struct ctf_packet packet;
    /* Private from here on. */
    const struct ctf_layout *layout;
    void *context;
    char *buffer, *name;
    size_t capacity, finished_size;
    const char *path;
    int failure;
};

/* Writes `text` after the signature line. `name` is "metadata" or "SUBDIRECTORY/metadata". */
ff_status ctf_write_metadata(struct staging *directory, const char *name, const char *text,
                             ff_error *error);

/* `text` in quotes, as a string literal of the metadata language. Free with g_free. */
char *ctf_quote(const char *text);

/* `layout` and `context` are borrowed. */
struct ctf_stream *ctf_stream_open(struct staging *directory, const char *name,
                                   const struct ctf_layout *layout, void *context);

/* Frees the stream (NULL is accepted). Returns `status`, or if that is FF_OK its own failure. */
ff_status ctf_stream_finish(struct ctf_stream *stream, ff_status status, ff_error *error);

/* Ends the open packet, if there is one. */
void ctf_stream_end_packet(struct ctf_stream *stream);
/* The same, and gives back the buffer until the next event: for a stream that goes quiet. */
void ctf_stream_rest(struct ctf_stream *stream);
void ctf_stream_begin_packet(struct ctf_stream *stream, size_t room, uint64_t time);

/* Room for an event of at most `size` bytes, padding included. Times must not go backwards. */
static inline char *ctf_stream_reserve(struct ctf_stream *stream, size_t size, uint64_t time)
{
    if (__builtin_expect((size_t)(stream->end - stream->next) < size, 0))
        ctf_stream_begin_packet(stream, size, time);
    stream->packet.last_time = time;
    return stream->next;
}

static inline void ctf_stream_commit(struct ctf_stream *stream, char *end)
{
    stream->next = end;
}

static inline bool ctf_stream_failed(const struct ctf_stream *stream)
{
    return stream->failure != 0;
}

/* Pads with zeros to a multiple of `alignment` bytes, a power of two, from the packet's start. */
static inline char *ctf_align(const struct ctf_stream *stream, char *out, size_t alignment)
{
    size_t padding = (size_t)(stream->start - out) & (alignment - 1);
    memset(out, 0, padding);
    return out + padding;
}

/* Little-endian, without alignment. */
static inline char *put_u8(char *out, uint8_t value)
{
    return put_bytes(out, &value, sizeof value);
}

static inline char *put_u16(char *out, uint16_t value)
{
    return put_bytes(out, &value, sizeof value);
}

static inline char *put_u32(char *out, uint32_t value)
{
    return put_bytes(out, &value, sizeof value);
}

static inline char *put_u64(char *out, uint64_t value)
{
    return put_bytes(out, &value, sizeof value);
}

/* With its zero byte. */
static inline char *put_string(char *out, const char *text)
{
    return put_bytes(out, text, strlen(text) + 1);
}
