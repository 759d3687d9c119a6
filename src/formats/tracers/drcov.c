/* drcov.c: the basic blocks that ran, in DynamoRIO's drcov version 2, for Lighthouse. */
#include "formats/base/common.h"
#include "model/basic_blocks.h"
#include "model/space/modules.h"
#include "util/text.h"

#include <inttypes.h>

struct record {
    uint32_t offset;
    uint16_t size, module;
};

struct coverage {
    GPtrArray *mappings; /* the first that ran of each module, by id */
    GHashTable *ids;     /* by module, plus one */
    GTree *records;      /* each once, whichever process ran it and at whatever base */
    uint64_t left_out;   /* blocks */
};

static void ignore_block(G_GNUC_UNUSED void *state, G_GNUC_UNUSED const struct basic_block *block,
                         G_GNUC_UNUSED const ff_block *within)
{
}

static ff_status number_blocks(void *blocks, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    basic_blocks_visit(blocks, batch, ignore_block, NULL);
    return FF_OK;
}

static uint64_t sort_key(const struct record *record)
{
    return (uint64_t)record->module << 48 | (uint64_t)record->offset << 16 | record->size;
}

static int compare_records(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    return (sort_key(left) > sort_key(right)) - (sort_key(left) < sort_key(right));
}

static void add_block(struct coverage *coverage, const struct basic_block *block)
{
    const ff_mapping *mapping = block->mapping;
    uint64_t offset = mapping ? block->instructions->address - mapping_base(mapping) : UINT64_MAX;
    if (offset > UINT32_MAX || coverage->mappings->len > UINT16_MAX) {
        coverage->left_out++;
        return;
    }
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(coverage->ids, mapping->module));
    if (!id) {
        g_ptr_array_add(coverage->mappings, (void *)block->first_mapping);
        id = coverage->mappings->len;
        g_hash_table_insert(coverage->ids, (void *)mapping->module, GUINT_TO_POINTER(id));
    }
    struct record record = {(uint32_t)offset, (uint16_t)block->size, (uint16_t)(id - 1)};
    g_tree_insert(coverage->records, g_memdup2(&record, sizeof record), NULL);
}

static void write_modules(const struct export_job *job, const GPtrArray *mappings)
{
    g_autofree uint64_t *spans = module_spans_new(job->view->trace);
    writer_printf(job->out,
                  "DRCOV VERSION: 2\nDRCOV FLAVOR: footfall\nModule Table: version 2, count %u\n"
                  "Columns: id, base, end, entry, path\n",
                  mappings->len);
    for (guint id = 0; id < mappings->len; id++) {
        const ff_mapping *mapping = mappings->pdata[id];
        const char *path = mapping->module->path;
        g_autofree char *safe = export_name(path, strstr(path, ", ") ? "," : "");
        uint64_t base = mapping_base(mapping);
        writer_printf(job->out, "%u, 0x%" PRIx64 ", 0x%" PRIx64 ", 0x0, %s\n", id, base,
                      base + spans[mapping->module->index], safe);
    }
}

static gboolean write_record(void *record, G_GNUC_UNUSED void *value, void *out)
{
    writer_bytes(out, record, sizeof(struct record));
    return FALSE;
}

static ff_status export_drcov(const struct export_job *job, ff_error *error)
{
    g_autoptr(basic_blocks_t) blocks = basic_blocks_new(job->view);
    ff_status status = export_walk(job, 0, number_blocks, blocks, error);
    if (status != FF_OK)
        return status;
    g_autoptr(GPtrArray) mappings = g_ptr_array_new();
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GTree) records = g_tree_new_full(compare_records, NULL, g_free, NULL);
    struct coverage coverage = {mappings, ids, records, 0};
    for (guint i = 0; i < blocks->in_order->len; i++)
        add_block(&coverage, blocks->in_order->pdata[i]);

    write_modules(job, mappings);
    writer_printf(job->out, "BB Table: %d bbs\n", g_tree_nnodes(records));
    g_tree_foreach(records, write_record, job->out);
    if (coverage.left_out)
        export_note(job, "left out %s blocks that lie in no module",
                    text_count(coverage.left_out).text);
    return FF_OK;
}

const struct exporter drcov_exporter = {
    .name = "drcov",
    .summary = "The basic blocks that ran, for Lighthouse",
    .least_level = FF_LEVEL_FLOW,
    .need = EXPORT_FLOW,
    .run = export_drcov,
};
