/* lines.h: one module's DWARF line tables. Private to this folder; not for several threads. */
#pragma once

#include "symbols/symbolizer.h"

struct line_table;

/* `recorded_at` is in nanoseconds since 1970. */
bool module_file_unchanged(const ff_module *module, uint64_t recorded_at);

/* The table is empty if the file has changed or has no debug information. */
struct line_table *line_table_open(const ff_module *module, uint64_t recorded_at);
void line_table_close(struct line_table *table); /* accepts NULL */

bool line_table_lookup(struct line_table *table, uint64_t file_address, struct source_line *line);

/* Finds the first line of `file` from `line` on that has code. Appends the addresses of its
 * statements, as uint64_t, and returns its number; 0 if there is none. */
unsigned line_table_find(struct line_table *table, const char *file, unsigned line,
                         GArray *addresses);
