/* digest.c: sum up all that a trace says, in a way that does not depend on its blocks or chunks.
 *
 *     trace_digest FILE [STEP]
 *
 * Prints the running sum after every STEP instructions, and at the end. Two traces that print the
 * same have the same instructions, registers, accesses, values and events, in the same order. */
#include <footfall/footfall.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t sum;

static void add(const void *bytes, size_t size)
{
    sum = XXH3_64bits_withSeed(bytes, size, sum);
}

static void add_access(const ff_batch *batch, size_t index)
{
    const ff_access *access = &batch->accesses[index];
    add((const uint64_t[]){access->address, access->size, access->kind}, 3 * sizeof(uint64_t));
    if (batch->values && batch->values[index].loaded)
        add(batch->values[index].loaded, access->size);
    if (batch->values && batch->values[index].stored)
        add(batch->values[index].stored, access->size);
}

static void add_runs(const ff_batch *batch, uint64_t step)
{
    uint64_t position = batch->position;
    size_t access = 0;
    for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
        size_t end = access + run->access_count;
        for (unsigned i = run->first; i < run->first + run->count; i++) {
            const ff_instruction *instruction = &run->block->instructions[i];
            if (position % step == 0)
                printf("%" PRIu64 " %016" PRIx64 "\n", position, sum);
            add((const uint64_t[]){instruction->address, batch->thread->index},
                2 * sizeof(uint64_t));
            add(instruction->bytes, instruction->length);
            if (batch->registers)
                add(&batch->registers[position - batch->position], sizeof(ff_registers));
            for (; access < end && batch->accesses[access].instruction == i; access++)
                add_access(batch, access);
            position++;
        }
        for (; access < end; access++)
            add_access(batch, access);
    }
}

static void add_event(const ff_batch *batch)
{
    const ff_event *event = batch->event;
    add((const uint64_t[]){event->type, event->time, batch->position, batch->thread->index},
        4 * sizeof(uint64_t));
    add(event->fields, sizeof event->fields);
    add(event->data, event->data_size);
    if (batch->registers)
        add(batch->registers, sizeof *batch->registers);
}

int main(int argc, char **argv)
{
    ff_error error = {"usage: trace_digest FILE [STEP]"};
    ff_trace *trace = NULL;
    ff_cursor *cursor = NULL;
    const ff_batch *batch;
    uint64_t step = argc > 2 ? strtoull(argv[2], NULL, 10) : 1000000;
    ff_status status = argc > 1 && step ? ff_trace_open(argv[1], &trace, &error) : FF_ERR_ARGUMENT;
    if (status == FF_OK)
        status = ff_cursor_open(trace, FF_WANT_VALUES | FF_WANT_REGISTERS, &cursor, &error);
    while (status == FF_OK && (status = ff_cursor_next(cursor, &batch, &error)) == FF_OK) {
        add_runs(batch, step);
        if (batch->event)
            add_event(batch);
    }
    if (status == FF_END)
        printf("%" PRIu64 " %016" PRIx64 "\n", ff_trace_summary(trace)->instructions, sum);
    else
        fprintf(stderr, "%s\n", error.text);
    ff_cursor_close(cursor);
    ff_trace_close(trace);
    return status != FF_END;
}
