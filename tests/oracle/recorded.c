/* recorded.c: flatten the end of a trace into one entry per instruction, by the public API. */
#include "oracle.h"

#include <err.h>
#include <inttypes.h>

static bool next_batch(ff_cursor *cursor, const ff_batch **batch)
{
    ff_error error;
    ff_status status = ff_cursor_next(cursor, batch, &error);
    if (status != FF_OK && status != FF_END)
        errx(1, "%s", error.text);
    return status == FF_OK;
}

static ff_cursor *open_cursor(ff_trace *trace, unsigned want)
{
    ff_cursor *cursor;
    ff_error error;
    if (ff_cursor_open(trace, want, &cursor, &error) != FF_OK)
        errx(1, "%s", error.text);
    return cursor;
}

static uint64_t position_of(ff_trace *trace, uint64_t address)
{
    ff_cursor *cursor = open_cursor(trace, 0);
    for (const ff_batch *batch; next_batch(cursor, &batch);) {
        uint64_t position = batch->position;
        for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
            for (unsigned i = run->first; i < run->first + run->count; i++, position++) {
                if (run->block->instructions[i].address == address) {
                    ff_cursor_close(cursor);
                    return position;
                }
            }
        }
    }
    errx(1, "the trace has no instruction at %#" PRIx64, address);
}

static void add_access(struct recorded *entry, const ff_batch *batch, size_t index)
{
    const ff_access *from = &batch->accesses[index];
    struct access access = {.address = from->address, .size = from->size, .kind = from->kind};
    if (batch->values) {
        access.loaded = g_memdup2(batch->values[index].loaded, from->size);
        access.stored = g_memdup2(batch->values[index].stored, from->size);
    }
    g_array_append_val(entry->accesses, access);
}

static ff_registers *registers_at(const ff_batch *batch, size_t index)
{
    return batch->registers ? g_memdup2(&batch->registers[index], sizeof(ff_registers)) : NULL;
}

/* `entries` starts at the batch's position. */
static void add_batch(struct recorded *entries, const ff_batch *batch)
{
    size_t done = 0, access = 0;
    for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
        for (uint32_t i = 0; i < run->access_count; i++, access++) {
            unsigned offset = batch->accesses[access].instruction - run->first;
            if (offset >= MAX(run->count, 1u))
                errx(1, "an access near position %" PRIu64 " is outside its run", batch->position);
            add_access(&entries[done + offset], batch, access);
        }
        for (unsigned i = 0; i < run->count; i++, done++) {
            entries[done].instruction = run->block->instructions[run->first + i];
            entries[done].before = registers_at(batch, done);
        }
        if (run->count)
            entries[done - 1].stack_pointer = run->stack_pointer;
    }
    if (done != batch->instruction_count || access != batch->access_count)
        errx(1, "the runs at position %" PRIu64 " do not add up to their batch", batch->position);
    if (done)
        entries[done - 1].after = registers_at(batch, done);
}

GArray *recorded_load(ff_trace *trace, uint64_t begin)
{
    uint64_t first = position_of(trace, begin);
    uint64_t count = ff_trace_summary(trace)->instructions - first;
    GArray *entries = g_array_new(false, true, sizeof(struct recorded));
    g_array_set_size(entries, count);
    for (uint64_t i = 0; i < count; i++)
        g_array_index(entries, struct recorded, i).accesses = accesses_new();

    ff_cursor *cursor = open_cursor(trace, FF_WANT_VALUES | FF_WANT_REGISTERS);
    ff_cursor_seek(cursor, first, count);
    for (const ff_batch *batch; next_batch(cursor, &batch);) {
        if (batch->kind == FF_BATCH_EVENT)
            continue;
        if (batch->position < first ||
            batch->position + MAX(batch->instruction_count, 1) > first + count)
            errx(1, "the batch at position %" PRIu64 " is outside its window", batch->position);
        add_batch(&g_array_index(entries, struct recorded, batch->position - first), batch);
    }
    ff_cursor_close(cursor);
    return entries;
}
