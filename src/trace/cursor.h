/* cursor.h: what verification needs of a cursor beyond the public interface. */
#pragma once

#include "trace/trace.h"

/* Covers exactly one chunk, whose positions then count from 0. */
ff_status cursor_seek_chunk(ff_cursor *cursor, const struct chunk *chunk, ff_error *error);

/* Counts the rest of a repetition instead of handing it out. */
void cursor_count_repetition(ff_cursor *cursor, struct counts *counts);

/* At the end of cursor_seek_chunk's chunk: whether all of its streams were used. */
bool cursor_used_whole_chunk(const ff_cursor *cursor);

/* On the chunks of this very file, even if it is a recording. */
ff_status cursor_open_stored(ff_trace *trace, unsigned want, ff_cursor **cursor, ff_error *error);
