/* decode.c: time how fast the public API delivers every instruction and access of a trace.
 *
 *     decode TRACE THREADS
 *
 * Each address is read, so that the time includes handing them over. */
#include <footfall/footfall.h>

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_THREADS = 1024 };

struct totals {
    uint64_t instructions, accesses, address_sum;
};

static ff_trace *trace;
static _Atomic uint64_t next_position, instructions, accesses, address_sum;

static void require(ff_status status, const ff_error *error)
{
    if (status != FF_OK && status != FF_END)
        errx(1, "%s", error->text);
}

static void read_batch(const ff_batch *batch, struct totals *totals)
{
    uint64_t sum = 0;
    for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
        const ff_instruction *first = run->block->instructions + run->first;
        for (unsigned i = 0; i < run->count; i++)
            sum += first[i].address;
    }
    for (size_t i = 0; i < batch->access_count; i++)
        sum += batch->accesses[i].address;
    totals->instructions += batch->instruction_count;
    totals->accesses += batch->access_count;
    totals->address_sum += sum;
}

static bool claim_window(uint64_t *from, uint64_t *to)
{
    *from = next_position;
    do
        *to = ff_trace_boundary_after(trace, *from);
    while (!atomic_compare_exchange_weak(&next_position, from, *to));
    return *from < *to;
}

static void *read_windows(void *unused)
{
    ff_cursor *cursor;
    ff_error error;
    struct totals totals = {0};
    require(ff_cursor_open(trace, FF_WANT_ACCESSES, &cursor, &error), &error);
    for (uint64_t from, to; claim_window(&from, &to);) {
        const ff_batch *batch;
        ff_status status;
        ff_cursor_seek(cursor, from, to - from);
        while ((status = ff_cursor_next(cursor, &batch, &error)) == FF_OK)
            read_batch(batch, &totals);
        require(status, &error);
    }
    ff_cursor_close(cursor);
    instructions += totals.instructions;
    accesses += totals.accesses;
    address_sum += totals.address_sum;
    return unused;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int count = argc == 3 ? atoi(argv[2]) : 0;
    if (count < 1 || count > MAX_THREADS)
        errx(2, "usage: decode TRACE THREADS");
    double start = now();
    ff_error error;
    require(ff_trace_open(argv[1], &trace, &error), &error);
    pthread_t threads[MAX_THREADS];
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, read_windows, NULL) != 0)
            errx(1, "cannot start a thread");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);

    const ff_summary *summary = ff_trace_summary(trace);
    if (instructions != summary->instructions ||
        accesses != summary->loads + summary->stores + summary->modifies)
        errx(1, "what was decoded differs from the trace's summary");
    printf("{\"instructions\": %" PRIu64 ", \"address_sum\": %" PRIu64 ", \"seconds\": %f}\n",
           (uint64_t)instructions, (uint64_t)address_sum, now() - start);
    return 0;
}
