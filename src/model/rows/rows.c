/* rows.c: unfold each batch into rows, then fill the caller's columns from them one by one. */
#include "model/rows/sites.h"
#include "util/fail.h"

#include <footfall/rows.h>

struct row {
    uint64_t position;
    const struct site *site;
};

struct ff_rows {
    ff_rows_kind kind;
    ff_column *columns;
    size_t column_count;
    ff_cursor *cursor;
    struct sites sites;
    const ff_batch *batch;
    GArray *unfolded; /* of struct row, for that batch; the rows of accesses are in their order */
    size_t given;     /* how many of them the caller has had */
};

#define BIT(column) (1U << FF_COLUMN_##column)

enum {
    LINE_COLUMNS = BIT(FILE) | BIT(LINE),
    NAME_COLUMNS = BIT(FUNCTION) | BIT(MODULE) | LINE_COLUMNS,
    VALUE_COLUMNS = BIT(LOADED) | BIT(STORED),
};

static ff_status check_columns(ff_rows_kind kind, const ff_column *columns, size_t count,
                               unsigned *wanted, ff_error *error)
{
    unsigned last = kind == FF_ROWS_ACCESSES ? FF_COLUMN_STORED : FF_COLUMN_LINE;
    if ((unsigned)kind > FF_ROWS_ACCESSES)
        return FAIL(error, FF_ERR_ARGUMENT, "there are no rows of kind %d", (int)kind);
    for (size_t i = 0; i < count; i++) {
        if ((unsigned)columns[i] > last)
            return FAIL(error, FF_ERR_ARGUMENT, "these rows have no column %d", (int)columns[i]);
        *wanted |= 1U << columns[i];
    }
    return FF_OK;
}

ff_status ff_rows_open(ff_trace *trace, ff_symbolizer *symbolizer, ff_rows_kind kind,
                       const ff_column *columns, size_t column_count, ff_rows **rows,
                       ff_error *error)
{
    *rows = NULL;
    unsigned wanted = 0;
    ff_status status = check_columns(kind, columns, column_count, &wanted, error);
    if (status != FF_OK)
        return status;
    ff_level level = ff_trace_summary(trace)->level;
    if (kind == FF_ROWS_ACCESSES && level < FF_LEVEL_MEMORY)
        return FAIL(error, FF_ERR_ARGUMENT, "accesses need a trace recorded with --level memory");
    if (wanted & VALUE_COLUMNS && level < FF_LEVEL_FULL)
        return FAIL(error, FF_ERR_ARGUMENT, "values need a trace recorded with --level full");
    if (wanted & NAME_COLUMNS && !symbolizer)
        return FAIL(error, FF_ERR_ARGUMENT, "columns of names need a symbolizer");

    ff_cursor *cursor;
    unsigned want = wanted & VALUE_COLUMNS ? FF_WANT_VALUES : FF_WANT_ACCESSES;
    status = ff_cursor_open(trace, kind == FF_ROWS_ACCESSES ? want : 0, &cursor, error);
    if (status != FF_OK)
        return status;
    *rows = g_new(ff_rows, 1);
    **rows = (ff_rows){.kind = kind,
                       .columns = g_memdup2(columns, column_count * sizeof *columns),
                       .column_count = column_count,
                       .cursor = cursor,
                       .unfolded = g_array_new(FALSE, FALSE, sizeof(struct row))};
    sites_init(&(*rows)->sites, wanted & NAME_COLUMNS ? symbolizer : NULL, wanted & LINE_COLUMNS);
    return FF_OK;
}

void ff_rows_close(ff_rows *rows)
{
    if (!rows)
        return;
    ff_cursor_close(rows->cursor);
    sites_clear(&rows->sites);
    g_array_unref(rows->unfolded);
    g_free(rows->columns);
    g_free(rows);
}

void ff_rows_seek(ff_rows *rows, const ff_thread *thread, uint64_t from, uint64_t count)
{
    ff_cursor_select_thread(rows->cursor, thread);
    ff_cursor_seek(rows->cursor, from, count);
    rows->given = rows->unfolded->len;
}

static void unfold(ff_rows *rows, const ff_batch *batch)
{
    bool of_accesses = rows->kind == FF_ROWS_ACCESSES;
    size_t count = of_accesses ? batch->access_count : batch->instruction_count;
    if (batch->kind == FF_BATCH_FAULTED_ACCESSES)
        count = 0;
    rows->batch = batch;
    rows->given = 0;
    struct row *row = (struct row *)g_array_set_size(rows->unfolded, (guint)count)->data;
    const ff_access *access = batch->accesses;
    uint64_t position = batch->position;
    for (size_t i = 0; count && i < batch->run_count; i++) {
        const ff_run *run = &batch->runs[i];
        const struct site *sites = sites_of(&rows->sites, run->block);
        uint64_t origin = position - run->first; /* where the block's first instruction would be */
        if (of_accesses)
            for (uint32_t left = run->access_count; left > 0; left--, access++)
                *row++ = (struct row){origin + access->instruction, &sites[access->instruction]};
        else
            for (unsigned index = run->first; index < run->first + run->count; index++)
                *row++ = (struct row){origin + index, &sites[index]};
        position += run->count;
    }
}

static uint64_t first_word(const uint8_t *bytes, size_t size)
{
    uint64_t word = 0;
    if (bytes)
        memcpy(&word, bytes, MIN(size, sizeof word));
    return word;
}

/* Writes the next `count` rows' cells from element `at` on. */
static void fill_column(const ff_rows *rows, ff_column column, void *array, size_t at, size_t count)
{
#define FILL(type, cell)                                                                           \
    for (size_t i = first; i < first + count; i++)                                                 \
        ((type *)array)[at - first + i] = (cell);                                                  \
    break

    const size_t first = rows->given;
    const struct row *row = (const struct row *)rows->unfolded->data;
    const ff_access *accesses = rows->batch->accesses;
    const ff_value *values = rows->batch->values;
    const int32_t pid = rows->batch->thread->image->pid, tid = rows->batch->thread->tid;
    const bool of_accesses = rows->kind == FF_ROWS_ACCESSES;
    switch (column) {
    case FF_COLUMN_POSITION:
        FILL(uint64_t, row[i].position);
    case FF_COLUMN_PID:
        FILL(int32_t, pid);
    case FF_COLUMN_TID:
        FILL(int32_t, tid);
    case FF_COLUMN_CODE_ADDRESS:
        FILL(uint64_t, row[i].site->address);
    case FF_COLUMN_LENGTH:
        FILL(uint8_t, row[i].site->length);
    case FF_COLUMN_KIND:
        FILL(uint8_t, of_accesses ? accesses[i].kind : row[i].site->kind);
    case FF_COLUMN_FUNCTION:
        FILL(int32_t, row[i].site->function);
    case FF_COLUMN_MODULE:
        FILL(int32_t, row[i].site->module);
    case FF_COLUMN_FILE:
        FILL(int32_t, row[i].site->file);
    case FF_COLUMN_LINE:
        FILL(uint32_t, row[i].site->line);
    case FF_COLUMN_ADDRESS:
        FILL(uint64_t, accesses[i].address);
    case FF_COLUMN_SIZE:
        FILL(uint32_t, accesses[i].size);
    case FF_COLUMN_LOADED:
        FILL(uint64_t, first_word(values[i].loaded, accesses[i].size));
    case FF_COLUMN_STORED:
        FILL(uint64_t, first_word(values[i].stored, accesses[i].size));
    }
#undef FILL
}

ff_status ff_rows_read(ff_rows *rows, void *const *arrays, size_t capacity, size_t *count,
                       ff_error *error)
{
    for (*count = 0; *count < capacity;) {
        if (rows->given == rows->unfolded->len) {
            const ff_batch *batch;
            ff_status status = ff_cursor_next(rows->cursor, &batch, error);
            if (status != FF_OK)
                return status == FF_END && *count ? FF_OK : status;
            unfold(rows, batch);
        }
        size_t taken = MIN(capacity - *count, rows->unfolded->len - rows->given);
        for (size_t i = 0; i < rows->column_count; i++)
            fill_column(rows, rows->columns[i], arrays[i], *count, taken);
        rows->given += taken;
        *count += taken;
    }
    return FF_OK;
}

const char *ff_rows_name(const ff_rows *rows, ff_column column, uint32_t index)
{
    if (column < FF_COLUMN_FUNCTION || column > FF_COLUMN_FILE)
        return NULL;
    return sites_name(&rows->sites, NAMES_OF_FUNCTIONS + (column - FF_COLUMN_FUNCTION), index);
}

const char *ff_rows_warning(const ff_rows *rows, uint32_t index)
{
    return sites_name(&rows->sites, WARNINGS, index);
}
