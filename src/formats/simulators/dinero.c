/* dinero.c: input for the Dinero IV cache simulator, in extended or classic din.
 *
 * Dinero's `m` means "other", so a modify is a read and then a write. Sizes are hexadecimal. */
#include "formats/base/block_text.h"
#include "formats/base/export.h"

enum reference { READ, WRITE, FETCH };

struct dinero {
    struct writer *out;
    struct block_texts *texts;
    bool classic;
};

static inline char *put_line(char *out, bool classic, enum reference reference, uint64_t address,
                             uint32_t size)
{
    *out++ = (classic ? "012" : "rwi")[reference];
    out = put_hex(put_text(out, " "), address, 1);
    return put_text(classic ? out : put_hex(put_text(out, " "), size, 1), "\n");
}

static void render(GString *text, G_GNUC_UNUSED const ff_block *block,
                   const ff_instruction *instruction, void *context)
{
    const struct dinero *dinero = context;
    char line[ACCESS_TEXT_ROOM];
    char *end = put_line(line, dinero->classic, FETCH, instruction->address, instruction->length);
    g_string_append_len(text, line, end - line);
}

static inline char *put_access(char *out, bool classic, const ff_access *access)
{
    if (access->kind != FF_STORE)
        out = put_line(out, classic, READ, access->address, access->size);
    if (access->kind != FF_LOAD)
        out = put_line(out, classic, WRITE, access->address, access->size);
    return out;
}

static char *put_classic(char *out, const ff_access *access)
{
    return put_access(out, true, access);
}

static char *put_extended(char *out, const ff_access *access)
{
    return put_access(out, false, access);
}

static ff_status write_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    const struct dinero *dinero = state;
    const ff_access *access = first_access(batch);
    for (size_t i = 0; i < batch->run_count; i++)
        access = write_run(dinero->out, dinero->texts, &batch->runs[i], access,
                           dinero->classic ? put_classic : put_extended);
    return FF_OK;
}

static ff_status export_dinero(const struct export_job *job, ff_error *error)
{
    struct dinero dinero = {.out = job->out, .classic = export_flag(job, "classic")};
    g_autoptr(block_texts_t) texts = block_texts_new(job->view, render, &dinero);
    dinero.texts = texts;
    return export_walk(job, FF_WANT_ACCESSES, write_batch, &dinero, error);
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    return (counts->instructions + counts->accesses) * strlen("i 7f0000001000 4\n");
}

const struct exporter dinero_exporter = {
    .name = "dinero",
    .summary = "Extended din, for the Dinero IV cache simulator",
    .least_level = FF_LEVEL_MEMORY,
    .need = EXPORT_MEMORY,
    .options =
        (const struct export_option[]){
            {"classic", NULL, "Classic din, without sizes (-informat d)"},
            {0},
        },
    .estimate = estimate,
    .run = export_dinero,
};
