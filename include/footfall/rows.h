/* rows.h: a trace's instructions or accesses as a table, read into one array for each column.
 *
 * This is for data frames and other callers that pay for each call:
 *
 *     const ff_column columns[] = {FF_COLUMN_ADDRESS, FF_COLUMN_FUNCTION};
 *     ff_rows_open(trace, symbolizer, FF_ROWS_ACCESSES, columns, 2, &rows, &error);
 *     while (ff_rows_read(rows, (void *[]){addresses, functions}, ROOM, &count, &error) == FF_OK)
 *         ...
 *
 * One thread at a time may use an ff_rows; several may share a trace and a symbolizer. */
#ifndef FOOTFALL_ROWS_H
#define FOOTFALL_ROWS_H

#include <footfall/symbols.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What an instruction accessed before it faulted is left out, as it is from the summary. */
typedef enum { FF_ROWS_INSTRUCTIONS, FF_ROWS_ACCESSES } ff_rows_kind;

/* Each with the type of its array's elements. */
typedef enum {
    FF_COLUMN_POSITION,     /* uint64_t */
    FF_COLUMN_PID,          /* int32_t */
    FF_COLUMN_TID,          /* int32_t */
    FF_COLUMN_CODE_ADDRESS, /* uint64_t: of the instruction */
    FF_COLUMN_LENGTH,       /* uint8_t: of the instruction */
    FF_COLUMN_KIND,         /* uint8_t: the row's ff_instruction_kind or ff_access_kind */
    /* These name the instruction. The first three are int32_t indexes for ff_rows_name(), or -1
     * where there is no such name. */
    FF_COLUMN_FUNCTION,
    FF_COLUMN_MODULE,
    FF_COLUMN_FILE,
    FF_COLUMN_LINE, /* uint32_t: 0 if it is not known */
    /* Only accesses have the rest. */
    FF_COLUMN_ADDRESS, /* uint64_t */
    FF_COLUMN_SIZE,    /* uint32_t */
    /* uint64_t, at FF_LEVEL_FULL: the first 8 bytes at most, or 0 if it did not load or store. */
    FF_COLUMN_LOADED,
    FF_COLUMN_STORED,
} ff_column;

typedef struct ff_rows ff_rows;

/* `symbolizer` may be NULL if no column has names. The rows start out covering the whole trace.
 * FF_ERR_ARGUMENT: these rows have no such column, or the trace's level does not hold it. */
FF_API ff_status ff_rows_open(ff_trace *trace, ff_symbolizer *symbolizer, ff_rows_kind kind,
                              const ff_column *columns, size_t column_count, ff_rows **rows,
                              ff_error *error);
FF_API void ff_rows_close(ff_rows *rows); /* accepts NULL */

/* Covers the rows of up to `count` instructions from position `from`. If `thread` is not NULL,
 * those of other threads are left out. */
FF_API void ff_rows_seek(ff_rows *rows, const ff_thread *thread, uint64_t from, uint64_t count);

/* Fills `arrays`, which are in the order of the columns and have room for `capacity` rows. `*count`
 * is less than that only at the end. FF_END if no row was left. */
FF_API ff_status ff_rows_read(ff_rows *rows, void *const *arrays, size_t capacity, size_t *count,
                              ff_error *error);

/* These count from 0 and return NULL past the last. Both lists grow as rows are read, and live
 * until `rows` is closed. Equal names in a column have one index. */
FF_API const char *ff_rows_name(const ff_rows *rows, ff_column column, uint32_t index);
/* Why a module's lines are missing, with the cure. */
FF_API const char *ff_rows_warning(const ff_rows *rows, uint32_t index);

#ifdef __cplusplus
}
#endif

#endif
