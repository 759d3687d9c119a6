/* verify.c: read every body, decode every chunk, and compare what it holds with its head. */
#include "trace/block.h"
#include "trace/cursor.h"

#include <string.h>

#define MAX_THREADS 256

struct verification {
    ff_trace *trace;
    size_t next_chunk;
    ff_status status; /* the first failure, under the trace's lock */
    ff_error *error;
};

/* Adds up whole accesses as vectors, and looks only at the lane with the kind. */
static void count_accesses(const ff_batch *batch, struct counts *counts)
{
    typedef uint16_t lanes __attribute__((vector_size(sizeof(ff_access))));
    lanes stores = {0}, modifies = {0}; /* a batch cannot fill 16 bits */
#pragma GCC unroll 4
    for (size_t i = 0; i < batch->access_count; i++) {
        lanes access;
        memcpy(&access, &batch->accesses[i], sizeof access);
        stores += access & FF_STORE;
        modifies += access / FF_MODIFY;
    }
    size_t kind = offsetof(ff_access, kind) / sizeof(uint16_t);
    counts->loads += batch->access_count - stores[kind] - modifies[kind];
    counts->stores += stores[kind];
    counts->modifies += modifies[kind];
}

static uint64_t count_calls(const ff_batch *batch)
{
    uint64_t calls = 0;
    for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++)
        calls += ((const struct block *)run->block)->calls[run->count / 64] >> run->count % 64 & 1;
    return calls;
}

static void count_batch(const ff_batch *batch, struct counts *counts)
{
    count_accesses(batch, counts);
    counts->instructions += batch->instruction_count;
    counts->calls += count_calls(batch);
    counts->syscalls += batch->event && batch->event->type == FF_EVENT_SYSCALL;
    counts->signals += batch->event && batch->event->type == FF_EVENT_SIGNAL;
}

static ff_status verify_chunk(ff_trace *trace, ff_cursor *cursor, const struct chunk *chunk,
                              ff_error *error)
{
    struct counts counts = {0};
    const ff_batch *batch;
    ff_status status = cursor_seek_chunk(cursor, chunk, error);
    while (status == FF_OK && (status = ff_cursor_next(cursor, &batch, error)) == FF_OK) {
        count_batch(batch, &counts);
        cursor_count_repetition(cursor, &counts);
    }
    if (status != FF_END)
        return status;
    if (memcmp(&counts, &chunk->counts, sizeof counts) != 0 || !cursor_used_whole_chunk(cursor))
        return trace_corrupt(trace, error, "a chunk disagrees with its head", chunk->body.offset);
    return FF_OK;
}

static void *verify_chunks(void *argument)
{
    struct verification *shared = argument;
    ff_trace *trace = shared->trace;
    size_t count = BUFFER_COUNT(trace->chunks, struct chunk), index;
    ff_cursor *cursor;
    ff_error error;
    ff_status status = cursor_open_stored(trace, FF_WANT_ACCESSES, &cursor, &error);
    while (status == FF_OK &&
           (index = __atomic_fetch_add(&shared->next_chunk, 1, __ATOMIC_RELAXED)) < count) {
        const struct chunk *chunk = &BUFFER_ITEMS(trace->chunks, struct chunk)[index];
        if (!trace->summary.is_replay || trace_chunk_fell_back(chunk))
            status = verify_chunk(trace, cursor, chunk, &error);
    }
    ff_cursor_close(cursor);

    pthread_mutex_lock(&trace->lock);
    if (status != FF_OK && shared->status == FF_OK) {
        __atomic_store_n(&shared->next_chunk, count, __ATOMIC_RELAXED);
        shared->status = FAIL(shared->error, status, "%s", error.text);
    }
    pthread_mutex_unlock(&trace->lock);
    return NULL;
}

static ff_status verify_tables(ff_trace *trace, ff_error *error)
{
    ff_status status = block_load_links(trace, error);
    const ff_module *module;
    for (uint32_t i = 0; status == FF_OK && (module = ff_trace_module(trace, i)); i++) {
        const ff_symbol *symbols;
        size_t count;
        status = ff_trace_symbols(trace, module, &symbols, &count, error);
    }
    for (uint32_t id = 0; status == FF_OK && id < trace->block_count; id++) {
        const struct block *block;
        status = block_load(trace, id, &block, error);
    }
    struct buffer bytes = {0};
    const struct kept_piece *pieces = BUFFER_ITEMS(trace->kept_pieces, struct kept_piece);
    for (size_t i = 0; status == FF_OK && i < BUFFER_COUNT(trace->kept_pieces, struct kept_piece);
         i++)
        status = trace_read_body(trace, pieces[i].body, &bytes, error);
    buffer_free(&bytes);
    return status;
}

ff_status ff_trace_verify(ff_trace *trace, unsigned threads, ff_error *error)
{
    struct verification shared = {.trace = trace, .error = error};
    shared.status = verify_tables(trace, error);
    if (shared.status != FF_OK)
        return shared.status;

    pthread_t helpers[MAX_THREADS];
    unsigned started = 0;
    while (started + 1 < threads && started < MAX_THREADS &&
           pthread_create(&helpers[started], NULL, verify_chunks, &shared) == 0)
        started++;
    verify_chunks(&shared);
    while (started)
        pthread_join(helpers[--started], NULL);

    if (shared.status == FF_OK && trace->summary.is_replay && !trace->expansion)
        shared.status = trace_check_replay(trace, error);
    if (shared.status == FF_OK && trace->summary.damaged)
        return FAIL(error, FF_ERR_CORRUPT, "%s: %s", trace->path, trace->damage.text);
    return shared.status;
}
