/* trace.h: an open trace, as the reader's files share it. */
#pragma once

#include "trace/buffer.h"
#include "trace/inputs.h"
#include "trace/start.h"
#include "util/fail.h"

#include <pthread.h>
#include <zstd.h>

/* Where a record's body lies. */
struct body {
    uint64_t offset, check;
    uint32_t size;
};

struct module {
    ff_module public;
    struct body body;
    size_t symbol_count;
    ff_symbol *symbols; /* loaded on demand */
};

struct fallback {
    ff_fallback public;
    uint64_t order; /* of the first slice that is stored */
};

struct kept_piece {
    uint64_t id, piece, file_size;
    const char *path;
    struct body body;
};

struct kept_file {
    ff_kept_file public;
    uint64_t id;
};

struct image {
    ff_image public;
    struct image *space; /* the image that its address space began with */
    /* In that image: the space that it was copied from, and the mappings made in it. */
    const struct image *forked_from;
    struct mapping *first_mapping, *last_mapping;
    const struct fallback *fallback;
};

/* See placement.h. */
struct mapping {
    ff_mapping public;
    struct mapping *original; /* itself, unless it is a repeat */
    struct mapping *next;     /* in its address space */
    uint32_t place;           /* from 1 for the originals that have repeats, else 0 */
    /* Unless blocks are shared. A block's rank is its index in the first of these. */
    struct buffer block_ids; /* of an original */
    uint32_t first_id;       /* of a repeat */
    ff_block **copies;       /* likewise, by rank; made on demand */
};

/* A RECORD_CODE or RECORD_LINKS. */
struct list {
    struct body body;
    uint32_t first, count;
    const uint8_t **items; /* of code, loaded on demand */
    const uint8_t *end;
    bool is_damaged; /* as found when the trace opened */
};

struct chunk {
    struct body body;
    ff_thread *thread;
    struct counts counts;
    uint32_t stream_sizes[STREAM_COUNT];
    uint32_t slice_count;
    uint64_t first_order;
    size_t first_slice;  /* in the trace's slice_starts */
    bool is_interleaved; /* another chunk of its thread has a slice between two of its own */
};

struct slice {
    uint64_t order, position, instructions;
    uint32_t chunk, index_in_chunk;
};

struct link {
    uint32_t target;
    uint32_t next; /* of the same block, counting from 1 */
    uint8_t after; /* this many instructions */
};

struct ff_trace {
    int file;
    char *path;
    ff_summary summary;
    ff_error damage;
    bool started, ended;
    uint64_t end_offset; /* of the End record */
    uint64_t whole_size; /* of the file, up to any damage */

    struct buffer images, threads, modules, mappings; /* of pointers */
    struct buffer code, link_lists, chunks, slices;
    uint32_t block_count, link_count; /* as stored */
    uint32_t block_room;              /* of the tables by stored id; more only in a stream */
    uint32_t place_count, id_count;
    bool shares_blocks;
    uint32_t *block_ranks;
    struct buffer slice_starts; /* in file order: the instructions before each, in its chunk */
    struct buffer boundaries;   /* positions at which a chunk starts */

    /* Guards what is loaded on demand. A compiled block is published atomically. */
    pthread_mutex_t lock;
    struct buffer allocations; /* of pointers, freed on closing */
    uint8_t *pool;
    size_t pool_left;
    ZSTD_DCtx *decompressor;
    struct block **blocks;
    uint32_t slots_used; /* by the blocks compiled so far: one more than the highest */
    struct moving_blocks *idle_moving_blocks;
    uint32_t *first_links;
    struct buffer links;

    /* Of a recording. Its expansion is a trace of its own, which borrows the recording's tables. */
    struct recording recording;
    bool marks_matter;
    struct buffer fallbacks; /* of pointers */
    struct buffer kept_pieces, kept_files;
    pthread_mutex_t replay_lock;
    void (*progress)(uint64_t done, uint64_t total);
    ff_trace *expansion;
    struct buffer streams; /* of pointers to traces, which are kept for their blocks */
    bool is_window;        /* the expansion has only some of the positions */
    ff_status replay_status;
    ff_error replay_failure;
    struct examiner *examiner; /* or NULL */
    bool examines_sparingly;

    /* Of an expansion, an excerpt or a stream. */
    const ff_trace *lender;
    uint64_t first_position;
    struct stream_source *source; /* only of a stream, whose tables have one chunk at a time */
    bool is_excerpt;              /* of one address space, so its slices have gaps between them */
};

/* Zeroed memory that lives until the trace closes. Needs the lock once the trace is open. */
void *trace_allocate(ff_trace *trace, size_t size);

static inline ff_status trace_out_of_memory(ff_error *error)
{
    return FAIL(error, FF_ERR_NOMEM, "out of memory");
}

ff_status trace_corrupt(const ff_trace *trace, ff_error *error, const char *what, uint64_t offset);

ff_status trace_read_at(const ff_trace *trace, void *into, size_t size, uint64_t offset,
                        ff_error *error);
bool trace_check_agrees(uint64_t computed, uint64_t stored);

/* Replaces the contents of `into`, having checked the checksum. */
ff_status trace_read_body(const ff_trace *trace, struct body body, struct buffer *into,
                          ff_error *error);

/* Replaces the contents of `into`, and leaves `padding` zero bytes after them. */
ff_status trace_decompress(const ff_trace *trace, ZSTD_DCtx *decompressor, const uint8_t *frame,
                           size_t size, size_t padding, uint64_t offset, struct buffer *into,
                           ff_error *error);

/* Reads and decompresses a body of one frame. Needs the lock. */
ff_status trace_load_body(ff_trace *trace, struct body body, struct buffer *into, ff_error *error);

/* Takes in one record while the trace opens. */
ff_status trace_add_record(ff_trace *trace, const struct record_header *header, const uint8_t *head,
                           struct body body);

/* Puts the slices in order and gives them positions. */
bool trace_order_slices(ff_trace *trace);
/* The position of the first slice that has that order or a later one, or else the end. */
uint64_t trace_position_of_order(const ff_trace *trace, uint64_t order);
/* The first slice that has an instruction at or after `position`; their count if none has. */
size_t trace_find_slice(const ff_trace *trace, uint64_t position);

/* ---- Recordings ---- */

/* Whether such a record describes images, threads, modules or mappings. */
bool trace_is_table_record(uint32_t type);
bool trace_chunk_fell_back(const struct chunk *chunk);
bool trace_index_kept(ff_trace *trace);
void trace_place_fallbacks(ff_trace *trace);

/* Readers see a region of it, or a part of its log may lack what came before. */
static inline bool trace_needs_replay_to_count(const ff_trace *trace)
{
    return trace->summary.is_replay && (region_has_options(&trace->recording.region) ||
                                        trace->marks_matter || trace->summary.damaged);
}

/* An empty trace that has the recording's images, threads, modules and mappings. */
ff_trace trace_borrow_tables(const ff_trace *recording, int file, uint64_t first_position);
/* `begun` has the descriptor, which the trace takes over even on failure. */
ff_status trace_create(const ff_trace *begun, const char *path, ff_trace **trace, ff_error *error);

/* These take over the file. */
ff_status trace_open_expansion(ff_trace *recording, int file, uint64_t first_position,
                               ff_trace **expansion, ff_error *error);
ff_status trace_open_excerpt(ff_trace *recording, int file, uint64_t first_position,
                             ff_trace **excerpt, ff_error *error);
/* The trace that has this one's instructions: itself, or its expansion, which is made if need be.
 * On failure, itself. */
ff_status trace_with_runs(const ff_trace *trace, ff_trace **stored, ff_error *error);
ff_status trace_check_replay(const ff_trace *trace, ff_error *error);
void trace_close_examiner(ff_trace *trace); /* if it has one */

/* Replaces a stream's chunk by the next one, or returns FF_END and leaves it. */
ff_status stream_next_chunk(ff_trace *stream, ff_error *error);
/* In place of the file: the bytes must lie in the latest record. */
void stream_read_at(const ff_trace *stream, void *into, size_t size, uint64_t offset);
/* Ends its replay, and frees all that its blocks do not need. */
void stream_stop(ff_trace *stream);
