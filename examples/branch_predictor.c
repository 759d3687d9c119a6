/* branch_predictor.c: how well would a gshare predictor guess a trace's conditional branches? */
#include <footfall/footfall.h>
#include <stdio.h>

static uint8_t counters[1 << 14]; /* 0 and 1 guess "not taken", 2 and 3 "taken" */
static unsigned long history, branches, taken_branches, misses;

static void predict(const ff_instruction *branch, const ff_instruction *next)
{
    bool taken = next->address != branch->address + branch->length;
    uint8_t *counter = &counters[(branch->address ^ history) % sizeof counters];
    branches++;
    taken_branches += taken;
    misses += taken != (*counter >= 2);
    *counter += taken ? *counter < 3 : -(*counter > 0);
    history = history << 1 | taken;
}

static void follow(const ff_batch *batch)
{
    static const ff_thread *thread;
    static const ff_instruction *previous;
    if (batch->event || batch->thread != thread) /* what runs next is not the branch's outcome */
        previous = NULL;
    thread = batch->thread;
    for (size_t i = 0; i < batch->run_count; i++) {
        const ff_instruction *next = &batch->runs[i].block->instructions[batch->runs[i].first];
        for (unsigned left = batch->runs[i].count; left > 0; left--, previous = next++)
            if (previous && previous->kind == FF_INSTRUCTION_BRANCH)
                predict(previous, next);
    }
}

int main(int argc, char **argv)
{
    ff_error error = {"usage: branch_predictor FILE"};
    ff_trace *trace = NULL;
    ff_cursor *cursor = NULL;
    const ff_batch *batch;
    ff_status status = argc == 2 ? ff_trace_open(argv[1], &trace, &error) : FF_ERR_ARGUMENT;
    if (status == FF_OK)
        status = ff_cursor_open(trace, 0, &cursor, &error);
    while (status == FF_OK && (status = ff_cursor_next(cursor, &batch, &error)) == FF_OK)
        follow(batch);
    if (status == FF_END)
        printf("%lu branches, %lu taken, %lu mispredicted\n", branches, taken_branches, misses);
    else
        fprintf(stderr, "%s\n", error.text);
    ff_cursor_close(cursor);
    ff_trace_close(trace);
    return status == FF_END ? 0 : 2;
}
