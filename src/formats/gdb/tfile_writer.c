/* tfile_writer.c: the file of GDB's `target tfile`: lines of definitions, then binary frames.
 *
 * GDB takes every register inside the block for known. So the target description gives those that
 * are not recorded the number -1, which keeps them out of it. */
#include "formats/ctf/ctf_stream.h"
#include "formats/gdb/gdb_frames.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    VARIABLE_SIZE = 13,
    MEMORY_HEADER_SIZE = 11,
};

static void choose_registers(struct gdb_frames *frames)
{
    g_autoptr(GArray) all = gdb_described_registers(GDB_ANY_REGISTERS);
    for (guint i = 0; i < all->len; i++)
        if (g_array_index(all, struct gdb_described, i).set <= frames->held)
            g_array_append_val(frames->block, g_array_index(all, struct gdb_described, i));
}

static void describe_target(struct writer *out, const struct gdb_frames *frames)
{
    g_autofree char *description = gdb_frames_description(frames, false);
    g_auto(GStrv) lines = g_strsplit(description, "\n", -1);
    for (char **line = lines; *line && **line; line++)
        writer_printf(out, "tdesc %s\n", *line);
}

static void end_with_hex(struct writer *out, const char *text)
{
    writer_hex_bytes(out, (const uint8_t *)text, strlen(text));
    writer_char(out, '\n');
}

static void write_definitions(struct writer *out, const struct gdb_frames *frames)
{
    writer_printf(out, "\x7fTRACE0\nR %zx\nstatus 0;tstop::0;tframes:%x;tcreated:%x\n",
                  gdb_block_size(frames), frames->choices->len, frames->choices->len);
    describe_target(out, frames);
    writer_text(out, "tsv 1:0:0:");
    end_with_hex(out, GDB_POSITION_VARIABLE);
    writer_text(out, "tsv 2:0:0:");
    end_with_hex(out, GDB_THREAD_VARIABLE);
    for (guint i = frames->tracepoints->len; i-- > 0;) { /* GDB numbers them from the last */
        const struct tracepoint *point = &g_array_index(frames->tracepoints, struct tracepoint, i);
        g_autofree char *name = g_strdup_printf("%x:%" PRIx64, i + 1, point->address);
        g_autofree char *place = g_strdup_printf("*0x%" PRIx64, point->address);
        writer_printf(out, "tp T%s:E:0:0\ntp V%s:%x:0\ntp Z%s:at:0:%zx:", name, name, point->hits,
                      name, strlen(place));
        end_with_hex(out, place);
    }
    writer_char(out, '\n');
}

static char *put_variable(char *out, uint32_t number, uint64_t value)
{
    return put_u64(put_u32(put_u8(out, 'V'), number), value);
}

static void write_frame(struct writer *out, const struct gdb_frames *frames)
{
    const struct gdb_frame *frame = &frames->frame;
    const struct memory_block *blocks = (const struct memory_block *)frame->blocks->data;
    uint32_t size = 1 + (uint32_t)gdb_block_size(frames) + 2 * VARIABLE_SIZE;
    char *next = writer_reserve(out, sizeof(uint16_t) + sizeof size + size);
    for (guint i = 0; i < frame->blocks->len; i++)
        size += MEMORY_HEADER_SIZE + blocks[i].size;
    next = put_u8(put_u32(put_u16(next, frame->choice.tracepoint), size), 'R');
    next = put_variable(gdb_put_block(next, frames), 1, frame->choice.position);
    writer_commit(out, put_variable(next, 2, (uint64_t)frame->choice.thread->tid));
    for (guint i = 0; i < frame->blocks->len; i++) {
        next = put_u8(writer_reserve(out, MEMORY_HEADER_SIZE), 'M');
        writer_commit(out, put_u16(put_u64(next, blocks[i].address), blocks[i].size));
        writer_bytes(out, frame->bytes->data + blocks[i].offset, blocks[i].size);
    }
}

static ff_status write_frames(struct writer *out, struct gdb_frames *frames, ff_error *error)
{
    ff_status status = FF_OK;
    choose_registers(frames);
    write_definitions(out, frames);
    while (!writer_failed(out) && (status = gdb_frames_next(frames, error)) == FF_OK)
        write_frame(out, frames);
    writer_commit(out, put_u32(writer_reserve(out, sizeof(uint32_t)), 0));
    writer_flush(out);
    return status == FF_END ? FF_OK : status;
}

/* The user did not name this file, so only an earlier script of ours is replaced. */
static ff_status open_script(const char *path, struct writer **script, ff_error *error)
{
    char start[sizeof GDB_SCRIPT_SIGNATURE] = "";
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    bool ours =
        file && fgets(start, sizeof start, file) && strcmp(start, GDB_SCRIPT_SIGNATURE) == 0;
    if (file)
        (void)fclose(file);
    if (!ours && g_file_test(path, G_FILE_TEST_EXISTS))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "the script for GDB would replace %s; move that, or choose another name", path);
    return writer_open(path, script, error);
}

static bool is_stream(const char *path)
{
    return strcmp(path, "-") == 0 ||
           (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

static ff_status export_tfile(const struct export_job *job, ff_error *error)
{
    struct gdb_frames frames;
    struct writer *script = NULL;
    g_autofree char *path = is_stream(job->path) ? NULL : g_strconcat(job->path, ".gdb", NULL);
    ff_status status = gdb_frames_open(job, &frames, error);
    if (status == FF_OK && path)
        status = open_script(path, &script, error);
    if (status == FF_OK && path)
        status = gdb_write_script(job, frames.state, "tfile", NULL, script, error);
    if (status == FF_OK)
        status = write_frames(job->out, &frames, error);
    gdb_frames_close(&frames);
    if (writer_failed(job->out)) {
        writer_finish(script, FF_ERR_IO, error);
        return status;
    }
    status = writer_finish(script, status, error);
    if (status == FF_OK && path)
        gdb_note_script(job, path);
    return status;
}

const struct exporter tfile_exporter = {
    .name = "tfile",
    .summary = "Trace frames for GDB's 'target tfile'",
    .least_level = FF_LEVEL_FULL,
    .need = EXPORT_STATE,
    .options = gdb_frame_options,
    .run = export_tfile,
};
