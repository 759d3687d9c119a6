/* table.h: the tables that commands print. Each column is as wide as its widest cell.
 *
 *     struct table *table = table_new("CALLS|<FUNCTION");
 *     table_count(table, 1500);
 *     table_text(table, "main");
 *     table_finish(table, out);
 *
 * Cells fill the rows from left to right. Any bytes may go in: they are made safe for a terminal.
 */
#pragma once

#include "util/writer.h"

struct table;

/* `headings` has a '|' between columns. A heading that begins with '<' aligns its column to the
 * left, and the others align to the right. If all are empty, there is no heading line. */
struct table *table_new(const char *headings);
/* One more column. Call it before the first cell. */
void table_add_column(struct table *table, const char *heading);

void table_text(struct table *table, const char *bytes);
void table_printf(struct table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void table_count(struct table *table, uint64_t count); /* 1,234,567 */
void table_size(struct table *table, uint64_t bytes);  /* 1.2 MiB */

/* Ends the table with "and 12 more; HINT", unless `rows` is 0. The hint is borrowed. */
void table_omit(struct table *table, uint64_t rows, const char *hint);

/* Writes the table and frees it. */
void table_finish(struct table *table, struct writer *out);
