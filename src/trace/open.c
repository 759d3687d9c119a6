/* open.c: open a trace by reading the head of every record, as far as the file is whole. */
#include "trace/open.h"

#include "trace/checksum.h"
#include "trace/placement.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *ff_version(void)
{
    return FOOTFALL_VERSION;
}

static ff_status check_file_header(ff_trace *trace, ff_error *error)
{
    struct stat facts;
    if (fstat(trace->file, &facts) != 0)
        return FAIL(error, FF_ERR_IO, "%s: %s", trace->path, strerror(errno));
    if (!S_ISREG(facts.st_mode))
        return FAIL(error, FF_ERR_NOT_TRACE, "%s: not a footfall trace: it is %s", trace->path,
                    S_ISDIR(facts.st_mode) ? "a directory" : "no regular file");
    trace->summary.file_size = (uint64_t)facts.st_size;

    struct file_header header = {.version = FORMAT_VERSION};
    size_t size = (size_t)facts.st_size < sizeof header ? (size_t)facts.st_size : sizeof header;
    ff_status status = trace_read_at(trace, &header, size, 0, error);
    if (status != FF_OK)
        return status;
    if (memcmp(header.magic, FORMAT_MAGIC, sizeof header.magic) != 0 || header.version == 0)
        return FAIL(error, FF_ERR_NOT_TRACE, "%s: not a footfall trace%s", trace->path,
                    size ? "" : ": it is empty");
    if (header.version > FORMAT_VERSION)
        return FAIL(error, FF_ERR_VERSION,
                    "%s: format version %" PRIu32 " is newer than this footfall reads (%d)",
                    trace->path, header.version, FORMAT_VERSION);
    trace->summary.format_version = header.version;
    return FF_OK;
}

static ff_status damaged(ff_trace *trace, const char *what, uint64_t offset)
{
    return FAIL(&trace->damage, FF_ERR_CORRUPT, "%s at byte %" PRIu64, what, offset);
}

/* FF_ERR_CORRUPT means that the file is whole only up to `*offset`. */
static ff_status read_record(ff_trace *trace, uint64_t *offset, struct buffer *head,
                             ff_error *error)
{
    static const char cut[] = "the file is cut short: it ends inside the record";
    struct record_header header;
    uint64_t file_size = trace->summary.file_size;
    if (*offset + sizeof header > file_size)
        return damaged(trace, cut, *offset);
    ff_status status = trace_read_at(trace, &header, sizeof header, *offset, error);
    if (status != FF_OK)
        return status;
    if (header.head_size > LIMIT_HEAD_SIZE || header.body_size > LIMIT_BODY_SIZE)
        return damaged(trace, "the file is damaged: a record past the size limit", *offset);
    struct body body = {*offset + sizeof header + header.head_size, header.body_check,
                        header.body_size};
    if (body.offset + body.size > file_size)
        return damaged(trace, cut, *offset);

    if (!buffer_reserve(head, header.head_size))
        return trace_out_of_memory(error);
    status = trace_read_at(trace, head->data, header.head_size, *offset + sizeof header, error);
    if (status != FF_OK)
        return status;
    if (!trace_check_agrees(checksum_head(&header, head->data), header.head_check))
        return damaged(trace, "the file is damaged: bad checksum in the record", *offset);
    status = trace_add_record(trace, &header, head->data, body);
    if (status == FF_ERR_NOMEM)
        return trace_out_of_memory(error);
    if (status != FF_OK)
        return damaged(trace, "the file is damaged: a malformed record", *offset);
    if (trace->ended)
        trace->end_offset = *offset;
    *offset = body.offset + body.size;
    return FF_OK;
}

static ff_status read_records(ff_trace *trace, ff_error *error)
{
    struct buffer head = {0};
    ff_status status = FF_OK;
    uint64_t offset = sizeof(struct file_header);
    while (status == FF_OK && offset < trace->summary.file_size)
        status = read_record(trace, &offset, &head, error);
    buffer_free(&head);
    trace->whole_size = offset;

    if (status == FF_OK && !trace->ended)
        status = damaged(trace,
                         "the file is cut short (the recorder was killed, ran out of disk or is "
                         "still running): no end record",
                         trace->summary.file_size);
    if (status == FF_ERR_CORRUPT) {
        trace->summary.damaged = true;
        trace->summary.incomplete = trace->damage.text;
        status = FF_OK;
    }
    trace->summary.complete = !trace->summary.incomplete[0];
    return status;
}

static void forget_counts(ff_trace *trace)
{
    ff_summary *summary = &trace->summary;
    summary->calls = summary->loads = summary->stores = summary->modifies = FF_UNKNOWN_COUNT;
    if (trace_needs_replay_to_count(trace)) {
        summary->instructions = summary->syscalls = summary->signals = FF_UNKNOWN_COUNT;
        for (size_t i = 0; i < BUFFER_COUNT(trace->threads, void *); i++)
            BUFFER_ITEMS(trace->threads, ff_thread *)[i]->instructions = FF_UNKNOWN_COUNT;
    }
}

static ff_status load(ff_trace *trace, ff_error *error)
{
    ff_status status = check_file_header(trace, error);
    if (status == FF_OK)
        status = read_records(trace, error);
    if (status != FF_OK)
        return status;
    trace->block_room = trace->block_count;
    trace->blocks = trace_allocate(trace, trace->block_room * sizeof(struct block *));
    if (!trace->blocks || !trace_order_slices(trace) || !trace_index_kept(trace))
        return trace_out_of_memory(error);
    trace_place_fallbacks(trace);
    if (!trace->summary.is_replay)
        return placements_number_blocks(trace, error);
    forget_counts(trace);
    return FF_OK;
}

ff_status trace_create(const ff_trace *begun, const char *path, ff_trace **trace, ff_error *error)
{
    char *name = strdup(path);
    if (!(*trace = name ? malloc(sizeof **trace) : NULL)) {
        free(name);
        close(begun->file);
        return trace_out_of_memory(error);
    }
    **trace = *begun;
    (*trace)->path = name;
    (*trace)->summary = (ff_summary){.incomplete = "", .host = "", .region = ""};
    pthread_mutex_init(&(*trace)->lock, NULL);
    pthread_mutex_init(&(*trace)->replay_lock, NULL);
    return FF_OK;
}

static ff_status open_begun(const ff_trace *begun, const char *path, ff_trace **trace,
                            ff_error *error)
{
    ff_status status = trace_create(begun, path, trace, error);
    if (status == FF_OK)
        status = load(*trace, error);
    if (status != FF_OK) {
        ff_trace_close(*trace);
        *trace = NULL;
    }
    return status;
}

ff_status trace_open_descriptor(int file, const char *name, bool shares_blocks, ff_trace **trace,
                                ff_error *error)
{
    return open_begun(&(ff_trace){.file = file, .shares_blocks = shares_blocks, .place_count = 1},
                      name, trace, error);
}

ff_trace trace_borrow_tables(const ff_trace *recording, int file, uint64_t first_position)
{
    return (ff_trace){.file = file,
                      .images = recording->images,
                      .threads = recording->threads,
                      .modules = recording->modules,
                      .mappings = recording->mappings,
                      .place_count = recording->place_count,
                      .shares_blocks = recording->shares_blocks,
                      .lender = recording,
                      .first_position = first_position};
}

ff_status trace_open_expansion(ff_trace *recording, int file, uint64_t first_position,
                               ff_trace **expansion, ff_error *error)
{
    for (size_t i = 0; !recording->is_window && i < BUFFER_COUNT(recording->threads, void *); i++)
        BUFFER_ITEMS(recording->threads, ff_thread *)[i]->instructions = 0;
    const ff_trace begun = trace_borrow_tables(recording, file, first_position);
    return open_begun(&begun, recording->path, expansion, error);
}

ff_status trace_open_excerpt(ff_trace *recording, int file, uint64_t first_position,
                             ff_trace **excerpt, ff_error *error)
{
    ff_trace begun = trace_borrow_tables(recording, file, first_position);
    begun.is_excerpt = begun.shares_blocks = true;
    ff_status status = open_begun(&begun, recording->path, excerpt, error);
    if (status == FF_OK)
        (*excerpt)->summary.instructions = recording->summary.instructions;
    return status;
}

static ff_status open_trace(const char *path, bool shares_blocks, ff_trace **trace, ff_error *error)
{
    *trace = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return FAIL(error, FF_ERR_IO, "%s: %s", path, strerror(errno));
    return trace_open_descriptor(file, path, shares_blocks, trace, error);
}

ff_status ff_trace_open(const char *path, ff_trace **trace, ff_error *error)
{
    return open_trace(path, false, trace, error);
}

ff_status ff_trace_open_shared(const char *path, ff_trace **trace, ff_error *error)
{
    return open_trace(path, true, trace, error);
}

void ff_trace_close(ff_trace *trace)
{
    if (!trace)
        return;
    trace_close_examiner(trace);
    ff_trace_close(trace->expansion);
    for (size_t i = 0; i < BUFFER_COUNT(trace->streams, void *); i++)
        ff_trace_close(BUFFER_ITEMS(trace->streams, ff_trace *)[i]);
    if (trace->lender)
        trace->images = trace->threads = trace->modules = trace->mappings = (struct buffer){0};
    for (size_t i = 0; i < BUFFER_COUNT(trace->mappings, void *); i++)
        buffer_free(&BUFFER_ITEMS(trace->mappings, struct mapping *)[i]->block_ids);
    for (size_t i = 0; i < BUFFER_COUNT(trace->allocations, void *); i++)
        free(BUFFER_ITEMS(trace->allocations, void *)[i]);
    struct buffer *buffers[] = {
        &trace->images,     &trace->threads,     &trace->modules,    &trace->mappings,
        &trace->code,       &trace->link_lists,  &trace->chunks,     &trace->slices,
        &trace->boundaries, &trace->allocations, &trace->links,      &trace->slice_starts,
        &trace->fallbacks,  &trace->kept_pieces, &trace->kept_files, &trace->streams};
    for (size_t i = 0; i < sizeof buffers / sizeof(struct buffer *); i++)
        buffer_free(buffers[i]);
    ZSTD_freeDCtx(trace->decompressor);
    pthread_mutex_destroy(&trace->lock);
    pthread_mutex_destroy(&trace->replay_lock);
    if (trace->file >= 0)
        close(trace->file);
    free(trace->path);
    free(trace);
}

const ff_summary *ff_trace_summary(const ff_trace *trace)
{
    return &trace->summary;
}
