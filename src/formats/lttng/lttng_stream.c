/* lttng_stream.c: the packets and metadata that LTTng's two domains share. */
#include "formats/lttng/lttng_stream.h"

#include <inttypes.h>

enum { PACKET_HEADER_SIZE = 2 * 4 + 6 * 8 + 4, PACKET_SIZE = 1 << 16, NANOSECONDS = 1000000000 };

static const char types[] =
    "typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
    "typealias integer { size = 32; align = 8; signed = true; } := i32;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := i64;\n"
    "typealias integer { size = 8; align = 8; signed = false; base = 16; } := x8;\n"
    "typealias integer { size = 32; align = 8; signed = false; base = 16; } := x32;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
    "typealias integer { size = 8; align = 8; signed = true; encoding = UTF8; } := character;\n"
    "trace {\n"
    "    major = 1;\n"
    "    minor = 8;\n"
    "    byte_order = le;\n"
    "    packet.header := struct { u32 magic; u32 stream_id; };\n"
    "};\n";

static const char stream_start[] =
    "typealias integer {\n"
    "    size = 64; align = 8; signed = false; map = clock.monotonic.value;\n"
    "} := clock_value;\n"
    "stream {\n"
    "    id = 0;\n"
    "    packet.context := struct {\n"
    "        clock_value timestamp_begin; clock_value timestamp_end;\n"
    "        u64 content_size; u64 packet_size; u64 packet_seq_num; u64 events_discarded;\n"
    "        u32 cpu_id;\n"
    "    };\n"
    "    event.header := struct { u32 id; clock_value timestamp; };\n";

static void put_packet_header(char *out, const struct ctf_packet *packet, void *context)
{
    const struct lttng_stream *stream = context;
    out = put_u32(put_u32(out, CTF_MAGIC), 0);
    out = put_u64(put_u64(out, packet->first_time), packet->last_time);
    out = put_u64(put_u64(out, packet->content_bits), packet->packet_bits);
    put_u32(put_u64(put_u64(out, packet->sequence), 0), stream->cpu);
}

void lttng_stream_open(struct lttng_stream *stream, const struct export_job *job,
                       const char *channel, uint32_t number)
{
    static const struct ctf_layout layout = {PACKET_HEADER_SIZE, PACKET_SIZE, false,
                                             put_packet_header};
    g_autofree char *name = g_strdup_printf("%s_%u", channel, number);
    *stream = (struct lttng_stream){ctf_stream_open(job->directory, name, &layout, stream), 0};
}

/* Trace Compass chooses the names of events by the tracer's name and version. */
GString *lttng_metadata_new(const struct view *view, const char *domain, const char *tracer,
                            const char *contexts)
{
    const ff_summary *summary = view->summary;
    g_autofree char *host = ctf_quote(summary->host);
    GString *text = g_string_new(types);
    g_string_append_printf(text,
                           "env {\n    hostname = %s;\n    domain = \"%s\";\n"
                           "    sysname = \"Linux\";\n    tracer_name = \"%s\";\n"
                           "    tracer_major = 2;\n    tracer_minor = 13;\n"
                           "    tracer_patchlevel = 0;\n    written_by = \"footfall\";\n};\n",
                           host, domain, tracer);
    g_string_append_printf(text,
                           "clock {\n    name = monotonic;\n    freq = %d;\n"
                           "    offset_s = %" PRIu64 ";\n    offset = %" PRIu64 ";\n"
                           "    absolute = true;\n};\n",
                           NANOSECONDS, summary->start_time / NANOSECONDS,
                           summary->start_time % NANOSECONDS);
    g_string_append_printf(text, "%s    event.context := struct { %s };\n};\n", stream_start,
                           contexts);
    return text;
}

void lttng_declare_event(GString *metadata, uint32_t id, const char *name, const char *fields)
{
    g_string_append_printf(metadata,
                           "event {\n    name = \"%s\";\n    id = %u;\n    stream_id = 0;\n"
                           "    fields := struct { %s };\n};\n",
                           name, id, fields);
}
