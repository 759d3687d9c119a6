/* stream.h: read a recording's instructions while it is being replayed.
 *
 * The expander writes an ordinary trace into a pipe. Its replayers take turns, and hand in their
 * logs whenever another thread is to run, so the chunks come in the one order. The reader keeps all
 * the code, but only the latest chunk. */
#pragma once

#include <footfall/footfall.h>

#define STREAM_MOST_BLOCKS ((uint32_t)1 << 24)

/* For a recording of which trace_is_all_replayed() holds. The replay ends when the cursor is
 * closed. The cursor can seek forwards, and back as
 * far as the start of its latest batch. Its blocks are as after ff_trace_open_shared(), but have
 * ids of their own. Originals last as long as the recording.
 *
 * Unless `probe_socket` is -1, the same replay serves the probe at its other end. */
ff_status stream_open(ff_trace *recording, const ff_replay_options *options, unsigned want,
                      int probe_socket, ff_cursor **cursor, ff_error *error);
