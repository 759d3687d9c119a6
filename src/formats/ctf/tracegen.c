/* tracegen.c: the CTF layout of the Valgrind tool tracegen: one stream of 512-byte packets.
 *
 * Every integer is aligned to its size, so each event ends on a multiple of 8. Only the first of a
 * packet differs: its id shares a word with the end of the packet context. */
#include "formats/ctf/tracegen.h"

#include "formats/ctf/ctf_directory.h"
#include "formats/ctf/ctf_stream.h"

#include <sys/stat.h>

enum { EVENT_INSTR, EVENT_MEM };
enum { PACKET_SIZE = 512, PACKET_HEADER_SIZE = 52, INSTR_SIZE = 24, MEM_SIZE = 40 };

/* tracegen gives every trace this uuid. A packet starts with the magic number and its bytes. */
#define UUID "cf95b1b6-5d6a-11e6-8e1e-50465d9e565c"
#define PACKET_START                                                                               \
    "\xc1\x1f\xfc\xc1\xcf\x95\xb1\xb6\x5d\x6a\x11\xe6\x8e\x1e\x50\x46\x5d\x9e\x56\x5c"

static const char metadata[] =
    "typealias integer { size = 8; align = 8; signed = false; base = 10; } := u8;\n"
    "typealias integer { size = 16; align = 16; signed = false; base = 10; } := u16;\n"
    "typealias integer { size = 32; align = 32; signed = false; base = 10; } := u32;\n"
    "typealias integer { size = 64; align = 64; signed = false; base = 10; } := u64;\n"
    "trace {\n"
    "    major = 1;\n"
    "    minor = 8;\n"
    "    byte_order = le;\n"
    "    uuid = \"" UUID "\";\n"
    "    packet.header := struct { u32 magic; u8 uuid[16]; u8 stream_id; };\n"
    "};\n"
    "env {\n"
    "    domain = \"bare\";\n"
    "    tracer_name = \"barectf\";\n"
    "    tracer_major = 2;\n"
    "    tracer_minor = 2;\n"
    "    tracer_patch = 0;\n"
    "};\n"
    "clock { name = default; freq = 1000000000; offset_s = 1434072888; };\n"
    "typealias integer {\n"
    "    size = 64; align = 64; signed = false; base = 10; map = clock.default.value;\n"
    "} := clock_value;\n"
    "stream {\n"
    "    id = 0;\n"
    "    packet.context := struct {\n"
    "        clock_value timestamp_begin; clock_value timestamp_end;\n"
    "        u32 packet_size; u32 content_size; u32 events_discarded;\n"
    "    };\n"
    "    event.header := struct { u16 id; };\n"
    "    event.context := struct { u64 tid; };\n"
    "};\n"
    "event { name = \"instr\"; id = 0; stream_id = 0; fields := struct { u64 pc; }; };\n"
    "event {\n"
    "    name = \"mem\";\n"
    "    id = 1;\n"
    "    stream_id = 0;\n"
    "    fields := struct {\n"
    "        enum : u8 { read = 0, write = 1, modify = 2 } op; u64 addr; u64 size;\n"
    "    };\n"
    "};\n";

struct tracegen {
    struct ctf_stream *stream;
    GHashTable *numbers; /* of threads, by tid; NULL to write the tid itself */
    uint64_t time;       /* of the latest event that has one */
};

static void put_packet_header(char *out, const struct ctf_packet *packet,
                              G_GNUC_UNUSED void *context)
{
    out = put_u32(put_bytes(out, PACKET_START, strlen(PACKET_START)), 0);
    out = put_u64(put_u64(out, packet->first_time), packet->last_time);
    put_u32(put_u32(out, (uint32_t)packet->packet_bits), (uint32_t)packet->content_bits);
}

static inline char *begin_event(const struct tracegen *tracegen, uint16_t id, size_t size,
                                uint64_t tid)
{
    char *out = ctf_stream_reserve(tracegen->stream, size, tracegen->time);
    bool is_first = out == tracegen->stream->start + PACKET_HEADER_SIZE;
    put_u64(out, id);
    return put_u64(out + (is_first ? 4 : 8), tid);
}

/* Valgrind counts threads from 1. */
static uint64_t id_of(const struct tracegen *tracegen, const ff_thread *thread)
{
    void *tid = GINT_TO_POINTER(thread->tid);
    return GPOINTER_TO_UINT(tracegen->numbers ? g_hash_table_lookup(tracegen->numbers, tid) : tid);
}

static GHashTable *number_threads(const ff_trace *trace)
{
    GHashTable *numbers = g_hash_table_new(NULL, NULL);
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(trace, i)); i++)
        if (!g_hash_table_contains(numbers, GINT_TO_POINTER(thread->tid)))
            g_hash_table_insert(numbers, GINT_TO_POINTER(thread->tid),
                                GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
    return numbers;
}

static ff_status write_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct tracegen *shared = state;
    if (batch->event) {
        shared->time = MAX(shared->time, batch->event->time);
        return FF_OK;
    }
    const struct tracegen tracegen = *shared; /* a copy stays in registers across the stores */
    uint64_t tid = id_of(&tracegen, batch->thread);
    for (struct step step = steps_of(batch); step_next(&step);) {
        if (step.kind == STEP_INSTRUCTION) {
            char *out = begin_event(&tracegen, EVENT_INSTR, INSTR_SIZE, tid);
            ctf_stream_commit(tracegen.stream, put_u64(out, step.instruction->address));
        }
        for (size_t i = 0; i < step.access_count; i++) {
            const ff_access *access = &step.accesses[i];
            char *out = put_u64(begin_event(&tracegen, EVENT_MEM, MEM_SIZE, tid), access->kind);
            ctf_stream_commit(tracegen.stream,
                              put_u64(put_u64(out, access->address), access->size));
        }
    }
    return ctf_stream_failed(tracegen.stream) ? FF_END : FF_OK;
}

static ff_status write_trace(const struct export_job *job, bool has_events, ff_error *error)
{
    static const struct ctf_layout layout = {PACKET_HEADER_SIZE, PACKET_SIZE, true,
                                             put_packet_header};
    g_autoptr(GHashTable) numbers =
        export_flag(job, "kernel-tids") ? NULL : number_threads(job->view->trace);
    struct tracegen tracegen = {ctf_stream_open(job->directory, "stream", &layout, NULL), numbers,
                                0};
    ff_status status = ctf_write_metadata(job->directory, "metadata", metadata, error);
    if (status == FF_OK && has_events)
        status = export_walk(job, FF_WANT_ACCESSES, write_batch, &tracegen, error);
    return ctf_stream_finish(tracegen.stream, status, error);
}

static ff_status export_tracegen(const struct export_job *job, ff_error *error)
{
    return write_trace(job, true, error);
}

static ff_status export_no_events(const struct export_job *job, ff_error *error)
{
    return write_trace(job, false, error);
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    enum { USUAL_CONTENT_SIZE = PACKET_SIZE - PACKET_HEADER_SIZE - INSTR_SIZE / 2 };
    uint64_t content = counts->instructions * INSTR_SIZE + counts->accesses * MEM_SIZE;
    return content / USUAL_CONTENT_SIZE * PACKET_SIZE;
}

static bool is_earlier_metadata(const char *path)
{
    g_autoptr(GString) start = file_start(path, 1 << 16);
    return g_str_has_prefix(start->str, "/* CTF 1.8") && strstr(start->str, UUID);
}

ff_status tracegen_check_directory(const char *directory, ff_error *error)
{
    g_autofree char *metadata_path = g_build_filename(directory, "metadata", NULL);
    g_autofree char *stream_path = g_build_filename(directory, "stream", NULL);
    bool has_metadata = is_earlier_metadata(metadata_path);
    g_autoptr(GString) start = file_start(stream_path, strlen(PACKET_START));
    struct stat file;
    const char *foreign = NULL;
    if (lstat(metadata_path, &file) == 0 && !has_metadata)
        foreign = metadata_path;
    else if (lstat(stream_path, &file) == 0 && strcmp(start->str, PACKET_START) != 0 &&
             !(has_metadata && S_ISREG(file.st_mode) && file.st_size == 0))
        foreign = stream_path;
    if (foreign)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "%s is not part of an earlier tracegen trace; move it, or name another "
                    "directory with --output-dir",
                    foreign);
    return FF_OK;
}

const struct exporter tracegen_exporter = {
    .name = "tracegen",
    .summary = "The CTF layout of the Valgrind tool tracegen",
    .least_level = FF_LEVEL_MEMORY,
    .need = EXPORT_MEMORY,
    .writes_directory = true,
    .options =
        (const struct export_option[]){
            {"kernel-tids", NULL, "Write the kernel's thread ids, not 1, 2, 3"},
            {0},
        },
    .estimate = estimate,
    .run = export_tracegen,
};

const struct exporter empty_tracegen_exporter = {
    .name = "tracegen",
    .least_level = FF_LEVEL_FLOW,
    .writes_directory = true,
    .run = export_no_events,
};
