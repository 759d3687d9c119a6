/* lackey.c: the lines of `valgrind --tool=lackey --trace-mem=yes`. */
#include "formats/base/block_text.h"
#include "formats/base/export.h"
#include "formats/tracers/superblocks.h"

struct lackey {
    struct writer *out;
    struct block_texts *texts;
    bool superblocks;
};

static inline char *put_line(char *out, const char start[3], uint64_t address, uint32_t size)
{
    out = put_hex(put_bytes(out, start, 3), address, 8);
    return put_text(put_decimal(put_text(out, ","), size), "\n");
}

static void render(GString *text, G_GNUC_UNUSED const ff_block *block,
                   const ff_instruction *instruction, G_GNUC_UNUSED void *context)
{
    char line[ACCESS_TEXT_ROOM];
    char *end = put_line(line, "I  ", instruction->address, instruction->length);
    g_string_append_len(text, line, end - line);
}

static inline char *put_access(char *out, const ff_access *access)
{
    static const char starts[][4] = {[FF_LOAD] = " L ", [FF_STORE] = " S ", [FF_MODIFY] = " M "};
    return put_line(out, starts[access->kind], access->address, access->size);
}

static ff_status write_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    const struct lackey *lackey = state;
    struct writer *out = lackey->out;
    const ff_access *access = first_access(batch);
    for (size_t i = 0; i < batch->run_count; i++) {
        const ff_run *run = &batch->runs[i];
        if (lackey->superblocks)
            writer_commit(out, put_superblock_line(writer_reserve(out, SUPERBLOCK_LINE_ROOM), run));
        access = write_run(out, lackey->texts, run, access, put_access);
    }
    return FF_OK;
}

static ff_status export_lackey(const struct export_job *job, ff_error *error)
{
    g_autoptr(block_texts_t) texts = block_texts_new(job->view, render, NULL);
    struct lackey lackey = {job->out, texts, export_flag(job, "superblocks")};
    return export_walk(job, FF_WANT_ACCESSES, write_batch, &lackey, error);
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    return (counts->instructions + counts->accesses) * strlen("I  7f0000001000,4\n");
}

const struct exporter lackey_exporter = {
    .name = "lackey",
    .summary = "The memory trace of Valgrind's lackey",
    .least_level = FF_LEVEL_MEMORY,
    .need = EXPORT_MEMORY,
    .options =
        (const struct export_option[]){
            {"superblocks", NULL, "Add an SB line wherever a block is entered"},
            {0},
        },
    .estimate = estimate,
    .run = export_lackey,
};
