/* tfile_writer.c: the file of GDB's `target tfile`: lines of definitions, then binary frames.
 *
 * GDB takes every register inside the block for known. So the target description gives those that
 * are not recorded the number -1, which keeps them out of it. */
#include "abi/gdb_layout.h"
#include "formats/ctf/ctf_stream.h"
#include "formats/gdb/gdb_frames.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    REGISTER_BLOCK_SIZE = sizeof(ff_registers),
    VARIABLE_SIZE = 13,
    MEMORY_HEADER_SIZE = 11,
};

static const struct {
    const char *feature; /* NULL to stay in the last */
    const char *names, *type;
    unsigned bits;
    bool recorded;
} register_groups[] = {
    {"core", "rax rbx rcx rdx rsi rdi", "int64", 64, true},
    {NULL, "rbp rsp", "data_ptr", 64, true},
    {NULL, "r8 r9 r10 r11 r12 r13 r14 r15", "int64", 64, true},
    {NULL, "rip", "code_ptr", 64, true},
    {NULL, "eflags cs ss ds es fs gs", "int32", 32, false},
    {NULL, "st0 st1 st2 st3 st4 st5 st6 st7", "i387_ext", 80, false},
    {NULL, "fctrl fstat ftag fiseg fioff foseg fooff fop", "int", 32, false},
    {"sse", "xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7", "vec128", 128, true},
    {NULL, "xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15", "vec128", 128, true},
    {NULL, "mxcsr", "int", 32, false},
    {"linux", "orig_rax", "int", 64, false},
    {"segments", "fs_base gs_base", "int", 64, true},
};

static void describe_vectors(struct writer *out)
{
    static const struct {
        const char *name, *element;
        unsigned count;
    } views[] = {
        {"v4_float", "ieee_single", 4}, {"v2_double", "ieee_double", 2}, {"v16_int8", "int8", 16},
        {"v8_int16", "int16", 8},       {"v4_int32", "int32", 4},        {"v2_int64", "int64", 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        writer_printf(out, "tdesc <vector id=\"%s\" type=\"%s\" count=\"%u\"/>\n", views[i].name,
                      views[i].element, views[i].count);
    writer_text(out, "tdesc <union id=\"vec128\">\n");
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        writer_printf(out, "tdesc <field name=\"%s\" type=\"%s\"/>\n", views[i].name,
                      views[i].name);
    writer_text(out, "tdesc <field name=\"uint128\" type=\"uint128\"/></union>\n");
}

static void describe_target(struct writer *out)
{
    unsigned recorded = 0;
    writer_text(out,
                "tdesc <target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>\n");
    for (size_t i = 0; i < G_N_ELEMENTS(register_groups); i++) {
        const __auto_type group = &register_groups[i];
        if (group->feature)
            writer_printf(out, "tdesc %s<feature name=\"org.gnu.gdb.i386.%s\">\n",
                          i ? "</feature>" : "", group->feature);
        if (g_strcmp0(group->feature, "sse") == 0)
            describe_vectors(out);
        g_auto(GStrv) names = g_strsplit(group->names, " ", -1);
        for (char **name = names; *name; name++)
            writer_printf(out,
                          "tdesc <reg name=\"%s\" bitsize=\"%u\" type=\"%s\" regnum=\"%u\"/>\n",
                          *name, group->bits, group->type, group->recorded ? recorded++ : UINT_MAX);
    }
    writer_text(out, "tdesc </feature></target>\n");
}

static void end_with_hex(struct writer *out, const char *text)
{
    writer_hex_bytes(out, (const uint8_t *)text, strlen(text));
    writer_char(out, '\n');
}

static void write_definitions(struct writer *out, const struct gdb_frames *frames)
{
    writer_printf(out, "\x7fTRACE0\nR %x\nstatus 0;tstop::0;tframes:%x;tcreated:%x\n",
                  REGISTER_BLOCK_SIZE, frames->choices->len, frames->choices->len);
    describe_target(out);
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

static void write_frame(struct writer *out, const struct gdb_frame *frame)
{
    const struct memory_block *blocks = (const struct memory_block *)frame->blocks->data;
    uint32_t size = 1 + REGISTER_BLOCK_SIZE + 2 * VARIABLE_SIZE;
    char *next = writer_reserve(out, sizeof(uint16_t) + sizeof size + size);
    for (guint i = 0; i < frame->blocks->len; i++)
        size += MEMORY_HEADER_SIZE + blocks[i].size;
    next = put_u8(put_u32(put_u16(next, frame->choice.tracepoint), size), 'R');
    uint8_t registers[GDB_REGISTERS_SIZE];
    gdb_lay_out(&frame->registers, registers);
    for (size_t i = 0; i < sizeof registers; i++)
        if (gdb_byte_is_recorded(i))
            next = put_u8(next, registers[i]);
    next = put_variable(next, 1, frame->choice.position);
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
    write_definitions(out, frames);
    while (!writer_failed(out) && (status = gdb_frames_next(frames, error)) == FF_OK)
        write_frame(out, &frames->frame);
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
        status = gdb_write_script(job, frames.state->program, "tfile", script, error);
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
    .options = gdb_frame_options,
    .run = export_tfile,
};
