/* ctf.c: footfall's own CTF 1.8 dialect, with one stream for each thread.
 *
 * Instructions have no time of their own, so the clock counts positions. Readers then merge the
 * streams into the trace's order. Real times are a field of the events that have one. */
#include "abi/syscalls.h"
#include "formats/base/common.h"
#include "formats/ctf/ctf_stream.h"

enum event_id {
    EVENT_INSTR,
    EVENT_MEM,
    EVENT_SYSCALL_ENTRY,
    EVENT_SYSCALL_EXIT,
    EVENT_SIGNAL,
    EVENT_SIGNAL_RETURN,
    EVENT_REGION_START,
    EVENT_REGION_END,
    EVENT_KERNEL_WRITE,
    EVENT_FAULTED_MEM,
};

enum {
    PACKET_HEADER_SIZE = 4 + 4 * 8 + 2 * 4,
    EVENT_HEADER_SIZE = 1 + 8,
    INSTR_SIZE = EVENT_HEADER_SIZE + 8 + 1,
    MEM_SIZE = EVENT_HEADER_SIZE + 1 + 8 + 4,
    VALUE_LENGTHS_SIZE = 2 * 4,
    MOST_EVENT_SIZE = 128, /* without its data */
};

static const char declarations[] =
    "typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
    "typealias integer { size = 8; align = 8; signed = false; base = 16; } := x8;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
    "typealias integer { size = 32; align = 8; signed = true; } := i32;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := i64;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
    "trace {\n"
    "    major = 1;\n"
    "    minor = 8;\n"
    "    byte_order = le;\n"
    "    packet.header := struct { u32 magic; };\n"
    "};\n"
    "clock { name = position; description = \"instructions\"; freq = 1000000000; };\n"
    "typealias integer {\n"
    "    size = 64; align = 8; signed = false; map = clock.position.value;\n"
    "} := position_t;\n"
    "stream {\n"
    "    packet.context := struct {\n"
    "        position_t timestamp_begin; position_t timestamp_end;\n"
    "        u64 content_size; u64 packet_size; i32 pid; i32 tid;\n"
    "    };\n"
    "    event.header := struct { u8 id; position_t timestamp; };\n"
    "};\n";

#define MEM_FIELDS "enum : u8 { read = 0, write = 1, modify = 2 } op; x64 addr; u32 size;"
#define VALUE_FIELDS                                                                               \
    " u32 loaded_size; x8 loaded[loaded_size]; u32 stored_size; x8 stored[stored_size];"

static const struct {
    const char *name, *fields;
} events[] = {
    [EVENT_INSTR] = {"instr", "x64 pc; u8 length;"},
    [EVENT_MEM] = {"mem", MEM_FIELDS},
    [EVENT_SYSCALL_ENTRY] = {"syscall_entry",
                             "u64 time; u64 number; string name; x64 args[6]; string path;"},
    [EVENT_SYSCALL_EXIT] = {"syscall_exit", "u64 time; u64 number; string name; i64 ret;"},
    [EVENT_SIGNAL] = {"signal", "u64 time; u64 number; i64 code; x64 addr; x64 handler;"},
    [EVENT_SIGNAL_RETURN] = {"signal_return", "u64 time;"},
    [EVENT_REGION_START] = {"region_start", "u64 time;"},
    [EVENT_REGION_END] = {"region_end", "u64 time;"},
    [EVENT_KERNEL_WRITE] = {"kernel_write", "u64 time; x64 addr; u32 size; x8 stored[size];"},
    [EVENT_FAULTED_MEM] = {"faulted_mem", MEM_FIELDS},
};

struct ctf_export {
    const struct export_job *job;
    struct ctf_stream **streams; /* by thread index */
};

static ff_status write_metadata(const struct export_job *job, ff_error *error)
{
    const ff_summary *summary = job->view->summary;
    g_autofree char *host = ctf_quote(summary->host);
    g_autoptr(GString) text = g_string_new(declarations);
    g_string_append_printf(text,
                           "env {\n    tracer_name = \"footfall\";\n    hostname = %s;\n"
                           "    level = \"%s\";\n    complete = %d;\n"
                           "    start_time = %" G_GUINT64_FORMAT ";\n};\n",
                           host, level_name(summary->level), summary->complete,
                           summary->start_time);
    for (size_t id = 0; id < G_N_ELEMENTS(events); id++) {
        bool has_values =
            summary->level == FF_LEVEL_FULL && (id == EVENT_MEM || id == EVENT_FAULTED_MEM);
        g_string_append_printf(text,
                               "event {\n    name = \"%s\";\n    id = %zu;\n"
                               "    fields := struct { %s%s };\n};\n",
                               events[id].name, id, events[id].fields,
                               has_values ? VALUE_FIELDS : "");
    }
    return ctf_write_metadata(job->directory, "metadata", text->str, error);
}

static void put_packet_header(char *out, const struct ctf_packet *packet, void *context)
{
    const ff_thread *thread = context;
    out = put_u32(out, CTF_MAGIC);
    out = put_u64(put_u64(out, packet->first_time), packet->last_time);
    out = put_u64(put_u64(out, packet->content_bits), packet->packet_bits);
    put_u32(put_u32(out, (uint32_t)thread->image->pid), (uint32_t)thread->tid);
}

static struct ctf_stream *stream_of(struct ctf_export *export, const ff_thread *thread)
{
    static const struct ctf_layout layout = {PACKET_HEADER_SIZE, 1 << 16, false, put_packet_header};
    struct ctf_stream **stream = &export->streams[thread->index];
    if (!*stream) {
        g_autofree char *name = g_strdup_printf("thread_%u_%d", thread->index, thread->tid);
        *stream = ctf_stream_open(export->job->directory, name, &layout, (void *)thread);
    }
    return *stream;
}

static inline char *begin_event(struct ctf_stream *stream, enum event_id id, size_t size,
                                uint64_t position)
{
    return put_u64(put_u8(ctf_stream_reserve(stream, size, position), id), position);
}

static char *put_sized(char *out, const uint8_t *bytes, uint32_t size)
{
    return bytes ? put_bytes(put_u32(out, size), bytes, size) : put_u32(out, 0);
}

static inline void write_accesses(struct ctf_stream *stream, const struct step *step)
{
    enum event_id id = step->kind == STEP_FAULTED_ACCESSES ? EVENT_FAULTED_MEM : EVENT_MEM;
    for (size_t i = 0; i < step->access_count; i++) {
        const ff_access *access = &step->accesses[i];
        size_t size = MEM_SIZE + (step->values ? VALUE_LENGTHS_SIZE + 2 * (size_t)access->size : 0);
        char *out = begin_event(stream, id, size, step->position);
        out = put_u32(put_u64(put_u8(out, access->kind), access->address), access->size);
        if (step->values) {
            out = put_sized(out, step->values[i].loaded, access->size);
            out = put_sized(out, step->values[i].stored, access->size);
        }
        ctf_stream_commit(stream, out);
    }
}

static char *put_event_fields(char *out, enum event_id id, const ff_event *event)
{
    switch (id) {
    case EVENT_SYSCALL_ENTRY:
        out = put_u64(out, event->syscall.number);
        out = put_string(out, syscall_label(event->syscall.number).text);
        out = put_bytes(out, event->syscall.arguments, sizeof event->syscall.arguments);
        return put_string(out, event->data_size ? (const char *)event->data : "");
    case EVENT_SYSCALL_EXIT:
        out = put_u64(out, event->syscall_return.number);
        out = put_string(out, syscall_label(event->syscall_return.number).text);
        return put_u64(out, (uint64_t)event->syscall_return.result);
    case EVENT_SIGNAL:
        out = put_u64(put_u64(out, event->signal.number), (uint64_t)event->signal.code);
        return put_u64(put_u64(out, event->signal.fault_address), event->signal.handler);
    case EVENT_KERNEL_WRITE:
        return put_sized(put_u64(out, event->memory.address), event->data, event->data_size);
    default:
        return out;
    }
}

static void write_event(struct ctf_stream *stream, const ff_event *event, uint64_t position)
{
    static const uint8_t ids[FF_EVENT_MEMORY + 1] = {
        [FF_EVENT_SYSCALL] = EVENT_SYSCALL_ENTRY,
        [FF_EVENT_SYSCALL_RETURN] = EVENT_SYSCALL_EXIT,
        [FF_EVENT_SIGNAL] = EVENT_SIGNAL,
        [FF_EVENT_SIGNAL_RETURN] = EVENT_SIGNAL_RETURN,
        [FF_EVENT_REGION_START] = EVENT_REGION_START,
        [FF_EVENT_REGION_END] = EVENT_REGION_END,
        [FF_EVENT_MEMORY] = EVENT_KERNEL_WRITE,
    };
    if (event->type == FF_EVENT_THREAD_END)
        ctf_stream_rest(stream);
    enum event_id id = event->type < G_N_ELEMENTS(ids) ? ids[event->type] : 0;
    if (!id || (id == EVENT_KERNEL_WRITE && !shows_kernel_write(event)))
        return;
    /* It takes the position of the instruction that it follows, to stay next to it in a merge. */
    uint64_t time = MAX(position - (position > 0), stream->packet.last_time);
    char *out = begin_event(stream, id, MOST_EVENT_SIZE + event->data_size, time);
    ctf_stream_commit(stream, put_event_fields(put_u64(out, event->time), id, event));
}

static ff_status write_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct ctf_stream *stream = stream_of(state, batch->thread);
    for (struct step step = steps_of(batch); step_next(&step);) {
        if (step.event) {
            write_event(stream, step.event, step.position);
        } else if (step.kind == STEP_INSTRUCTION) {
            char *out = begin_event(stream, EVENT_INSTR, INSTR_SIZE, step.position);
            out = put_u8(put_u64(out, step.instruction->address), step.instruction->length);
            ctf_stream_commit(stream, out);
        }
        write_accesses(stream, &step);
    }
    return ctf_stream_failed(stream) ? FF_END : FF_OK;
}

static ff_status export_ctf(const struct export_job *job, ff_error *error)
{
    uint32_t threads = trace_thread_count(job->view->trace);
    struct ctf_export export = {job, g_new0(struct ctf_stream *, threads)};
    ff_status status = write_metadata(job, error);
    if (status == FF_OK)
        status = export_walk(job, FF_WANT_ACCESSES | FF_WANT_VALUES, write_batch, &export, error);
    for (uint32_t i = 0; i < threads; i++)
        status = ctf_stream_finish(export.streams[i], status, error);
    g_free(export.streams);
    return status;
}

static uint64_t estimate(const struct export_job *job, const struct selected_counts *counts)
{
    enum { USUAL_VALUE_SIZE = 8 };
    bool has_values = job->view->summary->level == FF_LEVEL_FULL;
    uint64_t mem_size = MEM_SIZE + (has_values ? VALUE_LENGTHS_SIZE + USUAL_VALUE_SIZE : 0);
    return counts->instructions * INSTR_SIZE + counts->accesses * mem_size +
           counts->syscalls * MOST_EVENT_SIZE;
}

const struct exporter ctf_exporter = {
    .name = "ctf",
    .summary = "Common Trace Format 1.8, for babeltrace and Trace Compass",
    .least_level = FF_LEVEL_FLOW,
    .writes_directory = true,
    .estimate = estimate,
    .run = export_ctf,
};
