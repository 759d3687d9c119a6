/* gdb_ctf.c: the CTF dialect of GDB's `target ctf`. A packet is a frame; the first holds
 * definitions.
 *
 * GDB reads registers in a fixed order of its own, and takes all up to the block's end for known.
 * So for a stored trace it ends after xmm15, and the target description hides the flags and x87. */
#include "formats/ctf/ctf_stream.h"
#include "formats/gdb/gdb_frames.h"

#include <inttypes.h>

/* Readers take any visible file for a stream. */
#define SCRIPT ".load.gdb"
#define DESCRIPTION ".target.xml"

enum { REGISTER, VARIABLE, MEMORY, FRAME, STATUS, VARIABLE_DEFINITION, TRACEPOINT_DEFINITION };

enum {
    SPARE = 1, /* GDB ignores a register that ends where the block does */
    HEADER_SIZE = 14,
    ROOM_FOR_EVENT = 160, /* any but the bytes of memory or registers */
    STOPPED_BY_TSTOP = 2,
    TRACEPOINT_TYPE = 27, /* bp_tracepoint in GDB 13 */
};

static const char metadata[] =
    "typealias integer { size = 8; align = 8; signed = false; encoding = ascii; } := ascii;\n"
    "typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
    "typealias integer { size = 16; align = 16; signed = false; } := uint16_t;\n"
    "typealias integer { size = 32; align = 32; signed = false; } := uint32_t;\n"
    "typealias integer { size = 64; align = 64; signed = false; base = hex; } := uint64_t;\n"
    "typealias integer { size = 32; align = 32; signed = true; } := int32_t;\n"
    "typealias integer { size = 64; align = 64; signed = true; } := int64_t;\n"
    "typealias string { encoding = ascii; } := chars;\n"
    "trace { major = 1; minor = 8; byte_order = le;\n"
    "    packet.header := struct { uint32_t magic; }; };\n"
    "stream {\n"
    "    packet.context := struct { uint32_t content_size; uint32_t packet_size; uint16_t tpnum; "
    "};\n"
    "    event.header := struct { uint32_t id; }; };\n"
    "event { name = \"register\"; id = 0; fields := struct { ascii contents[%zu]; }; };\n"
    "event { name = \"tsv\"; id = 1; fields := struct { uint64_t val; uint32_t num; }; };\n"
    "event { name = \"memory\"; id = 2; fields := struct {\n"
    "    uint64_t address; uint16_t length; uint8_t contents[length]; }; };\n"
    "event { name = \"frame\"; id = 3; fields := struct { }; };\n"
    "event { name = \"status\"; id = 4; fields := struct {\n"
    "    int32_t stop_reason; int32_t stopping_tracepoint; int32_t traceframe_count;\n"
    "    int32_t traceframes_created; int32_t buffer_free; int32_t buffer_size;\n"
    "    int32_t disconnected_tracing; int32_t circular_buffer; }; };\n"
    "event { name = \"tsv_def\"; id = 5; fields := struct {\n"
    "    int64_t initial_value; int32_t number; int32_t builtin; chars name; }; };\n"
    "event { name = \"tp_def\"; id = 6; fields := struct {\n"
    "    uint64_t addr; uint64_t traceframe_usage; int32_t number; int32_t enabled;\n"
    "    int32_t step; int32_t pass; int32_t hit_count; int32_t type; chars cond;\n"
    "    uint32_t action_num; chars actions[action_num];\n"
    "    uint32_t step_action_num; chars step_actions[step_action_num];\n"
    "    chars at_string; chars cond_string; uint32_t cmd_num; chars cmd_strings[cmd_num]; }; };\n";

static void append_registers(GArray *block, const GArray *all, const char *first, const char *last)
{
    bool is_inside = false;
    for (guint i = 0; i < all->len; i++) {
        const struct gdb_described *next = &g_array_index(all, struct gdb_described, i);
        is_inside |= strcmp(next->name, first) == 0;
        if (is_inside)
            g_array_append_vals(block, next, 1);
        is_inside &= strcmp(next->name, last) != 0;
    }
}

static void choose_registers(struct gdb_frames *frames)
{
    g_autoptr(GArray) all = gdb_described_registers(MAX(frames->held, REGISTERS_BASIC));
    append_registers(frames->block, all, "rax", "xmm15");
    if (frames->held == REGISTERS_STORED)
        return;
    append_registers(frames->block, all, "mxcsr", "mxcsr");
    append_registers(frames->block, all, "ymm0h", "zmm31h");
    append_registers(frames->block, all, "fs_base", "gs_base");
    append_registers(frames->block, all, "orig_rax", "orig_rax");
}

static void put_header(char *out, const struct ctf_packet *packet, void *tracepoint)
{
    out = put_u32(put_u32(out, CTF_MAGIC), (uint32_t)packet->content_bits);
    put_u16(put_u32(out, (uint32_t)packet->packet_bits), *(const uint16_t *)tracepoint);
}

static const struct ctf_layout layout = {HEADER_SIZE, 1 << 16, false, put_header};

/* The event's fields begin at a multiple of `alignment`. */
static char *put_event(const struct ctf_stream *stream, char *out, uint32_t id, size_t alignment)
{
    return ctf_align(stream, put_u32(ctf_align(stream, out, 4), id), alignment);
}

static char *define_variable(const struct ctf_stream *stream, char *out, uint32_t number,
                             const char *name)
{
    out = put_u64(put_event(stream, out, VARIABLE_DEFINITION, 8), 0);
    return put_string(put_u32(put_u32(out, number), 0), name);
}

static char *define_tracepoint(const struct ctf_stream *stream, char *out, uint32_t number,
                               const struct tracepoint *tracepoint)
{
    const uint32_t settings[] = {number, true, 0, 0, tracepoint->hits, TRACEPOINT_TYPE};
    g_autofree char *place = g_strdup_printf("*0x%" PRIx64, tracepoint->address);
    out =
        put_u64(put_u64(put_event(stream, out, TRACEPOINT_DEFINITION, 8), tracepoint->address), 0);
    out = put_string(put_bytes(out, settings, sizeof settings), "");
    out = put_u32(put_u32(ctf_align(stream, out, 4), 0), 0);
    out = put_string(put_string(out, place), "");
    return put_u32(ctf_align(stream, out, 4), 0);
}

static void write_definitions(struct ctf_stream *stream, const struct gdb_frames *frames)
{
    const GArray *tracepoints = frames->tracepoints;
    const uint32_t count = frames->choices->len, status[8] = {STOPPED_BY_TSTOP, 0, count, count};
    char *out = ctf_stream_reserve(stream, (tracepoints->len + 4) * ROOM_FOR_EVENT, 0);
    out = put_event(stream, put_event(stream, out, FRAME, 1), STATUS, 4);
    out = put_bytes(out, status, sizeof status);
    out = define_variable(stream, out, 1, GDB_POSITION_VARIABLE);
    out = define_variable(stream, out, 2, GDB_THREAD_VARIABLE);
    for (guint i = tracepoints->len; i-- > 0;) /* GDB numbers them from the last */
        out = define_tracepoint(stream, out, i + 1,
                                &g_array_index(tracepoints, struct tracepoint, i));
    ctf_stream_commit(stream, out);
    ctf_stream_end_packet(stream);
}

static char *put_variable(const struct ctf_stream *stream, char *out, uint32_t number,
                          uint64_t value)
{
    return put_u32(put_u64(put_event(stream, out, VARIABLE, 8), value), number);
}

static void write_frame(struct ctf_stream *stream, const struct gdb_frames *frames)
{
    const struct gdb_frame *frame = &frames->frame;
    char *out = ctf_stream_reserve(
        stream,
        (frame->blocks->len + 4) * ROOM_FOR_EVENT + gdb_block_size(frames) + frame->bytes->len, 0);
    out = put_event(stream, put_event(stream, out, FRAME, 1), REGISTER, 1);
    out = put_u8(gdb_put_block(out, frames), 0);
    out = put_variable(stream, out, 1, frame->choice.position);
    out = put_variable(stream, out, 2, (uint64_t)frame->choice.thread->tid);
    for (guint i = 0; i < frame->blocks->len; i++) {
        const struct memory_block *block = &g_array_index(frame->blocks, struct memory_block, i);
        out = put_u16(put_u64(put_event(stream, out, MEMORY, 8), block->address), block->size);
        out = put_bytes(out, frame->bytes->data + block->offset, block->size);
    }
    ctf_stream_commit(stream, out);
    ctf_stream_end_packet(stream);
}

static ff_status write_stream(const struct export_job *job, struct gdb_frames *frames,
                              ff_error *error)
{
    struct ctf_stream *stream =
        ctf_stream_open(job->directory, "datastream", &layout, &frames->frame.choice.tracepoint);
    write_definitions(stream, frames);
    ff_status status = FF_OK;
    while (!ctf_stream_failed(stream) && (status = gdb_frames_next(frames, error)) == FF_OK)
        write_frame(stream, frames);
    return ctf_stream_finish(stream, status == FF_END ? FF_OK : status, error);
}

static ff_status describe(const struct export_job *job, struct gdb_frames *frames, ff_error *error)
{
    choose_registers(frames);
    g_autofree char *text = g_strdup_printf(metadata, gdb_block_size(frames) + SPARE);
    g_autofree char *description = gdb_frames_description(frames, frames->held == REGISTERS_STORED);
    struct writer *out = NULL;
    ff_status status = ctf_write_metadata(job->directory, "metadata", text, error);
    if (status == FF_OK)
        status = writer_open_staged(job->directory, DESCRIPTION, &out, error);
    if (status == FF_OK)
        writer_text(out, description);
    return writer_finish(out, status, error);
}

static ff_status export_gdb_ctf(const struct export_job *job, ff_error *error)
{
    struct gdb_frames frames;
    struct writer *script = NULL;
    ff_status status = gdb_frames_open(job, &frames, error);
    if (status == FF_OK)
        status = writer_open_staged(job->directory, SCRIPT, &script, error);
    if (status == FF_OK)
        status = gdb_write_script(job, frames.state, "ctf", DESCRIPTION, script, error);
    status = writer_finish(script, status, error);
    if (status == FF_OK)
        status = describe(job, &frames, error);
    if (status == FF_OK)
        status = write_stream(job, &frames, error);
    gdb_frames_close(&frames);
    g_autofree char *path = g_build_filename(job->path, SCRIPT, NULL);
    if (status == FF_OK)
        gdb_note_script(job, path);
    return status;
}

const struct exporter gdb_ctf_exporter = {
    .name = "gdb-ctf",
    .summary = "Trace frames for GDB's 'target ctf'",
    .least_level = FF_LEVEL_FULL,
    .need = EXPORT_STATE,
    .writes_directory = true,
    .options = gdb_frame_options,
    .run = export_gdb_ctf,
};
