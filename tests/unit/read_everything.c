#include "read_everything.h"

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A few bytes can rightly stand for a long run, so the work on one file is bounded. */
#define MOST_BATCHES 200
#define MOST_BLOCKS 1000
#define MOST_VERIFIED_INSTRUCTIONS 1000000

static volatile size_t sink;

static void touch(const void *data, size_t size)
{
    if (size)
        sink = ((const uint8_t *)data)[0] + ((const uint8_t *)data)[size - 1];
}

static void touch_text(const char *text)
{
    sink = strlen(text);
}

static ff_status open_with(__typeof__(ff_trace_open) *open, const void *data, size_t size,
                           ff_trace **trace, ff_error *error)
{
    int file = memfd_create("trace", MFD_CLOEXEC);
    g_assert_true(write(file, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    ff_status status = open(path, trace, error);
    close(file);
    return status;
}

ff_status open_bytes(const void *data, size_t size, ff_trace **trace, ff_error *error)
{
    return open_with(ff_trace_open, data, size, trace, error);
}

ff_status open_bytes_shared(const void *data, size_t size, ff_trace **trace, ff_error *error)
{
    return open_with(ff_trace_open_shared, data, size, trace, error);
}

static void read_catalog(const ff_trace *trace)
{
    const ff_summary *summary = ff_trace_summary(trace);
    touch_text(summary->host);
    touch_text(summary->region);
    g_assert_true(summary->complete == !summary->incomplete[0]);
    g_assert_false(summary->complete && summary->damaged);
    const ff_image *image;
    for (uint32_t i = 0; (image = ff_trace_image(trace, i)); i++) {
        g_assert_true(image->index == i && (!image->parent || image->parent->index < i));
        touch_text(image->path);
        touch_text(image->name);
        touch_text(image->untraced);
        touch(image->arguments, image->arguments_size + 1);
        touch(image->auxv, image->auxv_count * 2 * sizeof *image->auxv);
    }
    uint64_t instructions = 0;
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(trace, i)); i++) {
        touch(thread->image, sizeof *thread->image);
        instructions += thread->instructions;
    }
    g_assert_true(instructions == summary->instructions);
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(trace, i)); i++) {
        touch_text(mapping->module->path);
        touch_text(mapping->image->path);
    }
}

static bool read_symbols(ff_trace *trace)
{
    const ff_module *module;
    for (uint32_t i = 0; (module = ff_trace_module(trace, i)); i++) {
        const ff_symbol *symbols;
        size_t count;
        ff_error error;
        touch(module->build_id, module->build_id_size);
        if (ff_trace_symbols(trace, module, &symbols, &count, &error) != FF_OK)
            return false;
        for (size_t s = 0; s < count; s++) {
            touch_text(symbols[s].name);
            g_assert_true(!s || symbols[s - 1].address <= symbols[s].address);
        }
    }
    return true;
}

static bool read_blocks(ff_trace *trace)
{
    for (uint32_t id = 0; id < MIN(ff_trace_block_count(trace), MOST_BLOCKS); id++) {
        const ff_block *block;
        ff_error error;
        if (ff_trace_block(trace, id, &block, &error) != FF_OK)
            return false;
        g_assert_true(block->id == id && block->count - 1 < FF_MAX_BLOCK_INSTRUCTIONS);
        for (uint32_t i = 0; i < block->count; i++)
            touch(block->instructions[i].bytes, block->instructions[i].length);
    }
    return true;
}

static void read_access(const ff_batch *batch, const ff_run *run, size_t index)
{
    g_assert_true(index < batch->access_count);
    const ff_access *access = &batch->accesses[index];
    g_assert_true(access->size && access->kind <= FF_MODIFY);
    g_assert_true(access->instruction >= run->first &&
                  access->instruction < run->first + MAX(run->count, 1));
    if (!batch->values)
        return;
    const ff_value *value = &batch->values[index];
    g_assert_true(!value->loaded == (access->kind == FF_STORE));
    g_assert_true(!value->stored == (access->kind == FF_LOAD));
    touch(value->loaded, value->loaded ? access->size : 0);
    touch(value->stored, value->stored ? access->size : 0);
}

static void read_batch(const ff_batch *batch)
{
    size_t instructions = 0, accesses = 0;
    for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
        g_assert_true(run->first + (uint32_t)MAX(run->count, 1) <= run->block->count);
        instructions += run->count;
        for (uint32_t i = 0; i < run->access_count; i++)
            read_access(batch, run, accesses++);
    }
    g_assert_true(instructions == batch->instruction_count && accesses == batch->access_count);
    touch(batch->thread, sizeof *batch->thread);
    touch(batch->registers, batch->registers ? (instructions + 1) * sizeof(ff_registers) : 0);
    g_assert_true(!batch->event == (batch->kind != FF_BATCH_EVENT));
    if (batch->event)
        g_assert_true(batch->event->type <= FF_EVENT_MEMORY &&
                      batch->event->data[batch->event->data_size] == 0);
}

static bool read_window(ff_cursor *cursor, uint64_t from, uint64_t count)
{
    ff_cursor_seek(cursor, from, count);
    uint64_t position = from;
    for (int i = 0; i < MOST_BATCHES; i++) {
        const ff_batch *batch;
        ff_error error;
        ff_status status = ff_cursor_next(cursor, &batch, &error);
        if (status != FF_OK)
            return status == FF_END;
        read_batch(batch);
        if (batch->kind != FF_BATCH_RUNS)
            continue;
        g_assert_true(batch->position >= position);
        position = batch->position + batch->instruction_count;
        g_assert_true(position - from <= count);
    }
    return true;
}

static bool read_batches(ff_trace *trace, unsigned want)
{
    ff_cursor *cursor;
    ff_error error;
    g_assert_true(ff_cursor_open(trace, want, &cursor, &error) == FF_OK);
    uint64_t third = MIN(ff_trace_summary(trace)->instructions / 3, MOST_VERIFIED_INSTRUCTIONS);
    bool read = read_window(cursor, 0, UINT64_MAX);
    read &= read_window(cursor, third, third);
    ff_cursor_select_thread(cursor, ff_trace_thread(trace, 1));
    read &= read_window(cursor, ff_trace_boundary_before(trace, third * 2) + 1, 7);
    ff_cursor_close(cursor);
    return read;
}

ff_status read_everything(const void *data, size_t size, ff_error *error)
{
    ff_trace *trace;
    ff_status status = (size / 2 % 2 ? open_bytes_shared : open_bytes)(data, size, &trace, error);
    if (status != FF_OK)
        return status;
    read_catalog(trace);
    bool read = read_symbols(trace);
    read &= read_blocks(trace);
    read &= read_batches(trace, FF_WANT_ACCESSES);
    read &= read_batches(trace, FF_WANT_VALUES | FF_WANT_REGISTERS);
    read &= read_batches(trace, size % 2 ? FF_WANT_EVENTS_ONLY : 0);
    if (!read || ff_trace_summary(trace)->instructions <= MOST_VERIFIED_INSTRUCTIONS)
        status = ff_trace_verify(trace, 1, error);
    g_assert_true(read || status != FF_OK); /* what verifies can be read */
    ff_trace_close(trace);
    return status;
}
