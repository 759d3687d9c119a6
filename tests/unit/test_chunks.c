/* test_chunks.c: random traces read back as their model says, whole and through any window. */
#include "model.h"
#include "random.h"
#include "read_everything.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEEDS = 12, RUNS = 1200, WINDOWS = 25 };

static const unsigned wants[] = {0,
                                 FF_WANT_ACCESSES,
                                 FF_WANT_VALUES,
                                 FF_WANT_REGISTERS,
                                 FF_WANT_VALUES | FF_WANT_REGISTERS,
                                 FF_WANT_EVENTS_ONLY};

struct reading {
    const struct model *model;
    uint32_t seed;
    ff_trace *trace;
    ff_cursor *cursor;
    unsigned want;
    const ff_thread *only;
    uint64_t from, end;
    size_t next; /* of the model's facts */
};

static bool is_wanted(const struct reading *reading, const struct fact *fact)
{
    static const unsigned needs[] = {[FACT_REGISTERS] = FF_WANT_REGISTERS,
                                     [FACT_ACCESS] = FF_WANT_ACCESSES | FF_WANT_VALUES,
                                     [FACT_VALUE] = FF_WANT_VALUES};
    if (reading->only && fact->thread != reading->only->index)
        return false;
    if (fact->kind == FACT_INSTRUCTION)
        return reading->want != FF_WANT_EVENTS_ONLY;
    return fact->kind == FACT_EVENT || reading->want & needs[fact->kind];
}

/* NULL at the window's end. */
static const struct fact *next_expected(struct reading *reading)
{
    const GArray *facts = reading->model->facts;
    while (reading->next < facts->len) {
        const struct model_fact *noted = &g_array_index(facts, struct model_fact, reading->next);
        if (noted->window_position >= reading->end)
            break;
        reading->next++;
        if (noted->window_position >= reading->from && is_wanted(reading, &noted->fact))
            return &noted->fact;
    }
    return NULL;
}

static void print_fact(const char *label, const struct fact *fact)
{
    if (fact)
        print_error("%s kind %u, thread %u, position %" PRIu64 ": %" PRIx64 " %" PRIx64 " %" PRIx64
                    "\n",
                    label, fact->kind, fact->thread, fact->position, fact->numbers[0],
                    fact->numbers[1], fact->numbers[2]);
}

static void compare(struct reading *reading, const struct fact *found)
{
    const struct fact *expected = next_expected(reading);
    if (expected && found ? memcmp(expected, found, sizeof *found) == 0 : expected == found)
        return;
    print_fact("expected", expected);
    print_fact("found   ", found);
    fail_msg("level %d, seed %u, want %u, window %" PRIu64 " to %" PRIu64,
             reading->model->summary.level, reading->seed, reading->want, reading->from,
             reading->end);
}

static void expect(struct reading *reading, const ff_batch *batch, uint64_t offset,
                   struct fact found)
{
    found.thread = batch->thread->index;
    found.position = batch->position + offset;
    compare(reading, &found);
}

static const struct aftermath *aftermath(const struct reading *reading, uint64_t position)
{
    return &g_array_index(reading->model->aftermaths, struct aftermath, position);
}

/* Moves `offset`, in the batch's instructions, and `access` past the run. */
static void check_run(struct reading *reading, const ff_batch *batch, const ff_run *run,
                      uint64_t *offset, size_t *access)
{
    const ff_block *block = run->block;
    size_t end = *access + run->access_count;
    for (int i = run->first; i < run->first + MAX(run->count, 1); i++) {
        if (run->count)
            expect(reading, batch, *offset,
                   instruction_fact(block->id, i, &block->instructions[i]));
        if (batch->registers)
            expect(reading, batch, *offset, registers_fact(&batch->registers[*offset]));
        for (; *access < end && batch->accesses[*access].instruction == i; ++*access) {
            const ff_access *made = &batch->accesses[*access];
            bool faulted = batch->kind == FF_BATCH_FAULTED_ACCESSES;
            expect(reading, batch, *offset, access_fact(made, block->id, faulted));
            if (batch->values)
                expect(reading, batch, *offset, value_fact(&batch->values[*access], made->size));
        }
        *offset += run->count > 0;
    }
    assert_int_equal(*access, end);
    assert_ptr_equal(block->mapping, block->id % 2 ? ff_trace_mapping(reading->trace, 0) : NULL);
    if (run->count)
        assert_int_equal(run->stack_pointer,
                         aftermath(reading, batch->position + *offset - 1)->stack_pointer);
}

static void check_batch(struct reading *reading, const ff_batch *batch)
{
    uint64_t count = 0;
    size_t accesses = 0;
    for (size_t i = 0; i < batch->run_count; i++)
        check_run(reading, batch, &batch->runs[i], &count, &accesses);
    assert_int_equal(count, batch->instruction_count);
    assert_int_equal(accesses, batch->access_count);
    if (batch->event)
        expect(reading, batch, 0, event_fact(batch->event));
    if (batch->registers && batch->event)
        expect(reading, batch, 0, registers_fact(batch->registers));
    else if (batch->registers)
        assert_int_equal(digest(0, &batch->registers[count], sizeof(ff_registers)),
                         aftermath(reading, batch->position + count - 1)->registers_digest);
}

/* Goes on in the model from where the last window ended. */
static void check_window(struct reading *reading, uint64_t from, uint64_t count)
{
    reading->from = from;
    reading->end = count == UINT64_MAX ? count : from + count;
    ff_cursor_seek(reading->cursor, from, count);
    const ff_batch *batch;
    ff_error error;
    ff_status status;
    while ((status = ff_cursor_next(reading->cursor, &batch, &error)) == FF_OK)
        check_batch(reading, batch);
    if (status != FF_END)
        fail_msg("seed %u: %s", reading->seed, error.text);
    compare(reading, NULL);
}

static void check_whole(struct reading *reading, GRand *random)
{
    (void)random;
    check_window(reading, 0, UINT64_MAX);
}

static void check_tiling(struct reading *reading, GRand *random)
{
    uint64_t total = reading->model->summary.instructions;
    for (uint64_t from = 0, count; from <= total; from += count) {
        count = random_below(random, one_in(random, 2) ? 4 : 4 * total / WINDOWS);
        if (from < total && one_in(random, 4))
            count = ff_trace_boundary_after(reading->trace, from) - from;
        check_window(reading, from, count);
    }
    assert_int_equal(reading->next, reading->model->facts->len);
}

/* In no order, with a window left half read before each. */
static void check_jumps(struct reading *reading, GRand *random)
{
    uint64_t total = reading->model->summary.instructions;
    for (int i = 0; i < WINDOWS / 4; i++) {
        const ff_batch *batch;
        reading->only = ff_trace_thread(reading->trace, random_below(random, 6));
        ff_cursor_select_thread(reading->cursor, reading->only);
        ff_cursor_seek(reading->cursor, random_below(random, total), UINT64_MAX);
        assert_in_range(ff_cursor_next(reading->cursor, &batch, NULL), FF_OK, FF_END);
        uint64_t from = random_below(random, total + 2);
        reading->next = 0;
        check_window(reading, from, random_below(random, 400));
    }
}

static void check_summary(ff_trace *trace, const ff_summary *expected)
{
    const ff_summary *summary = ff_trace_summary(trace);
    assert_string_equal(summary->incomplete, "");
    assert_int_equal(summary->level, expected->level);
    assert_int_equal(summary->threads, expected->threads);
    assert_int_equal(summary->chunks, expected->chunks);
    assert_int_equal(summary->instructions, expected->instructions);
    assert_int_equal(summary->loads, expected->loads);
    assert_int_equal(summary->stores, expected->stores);
    assert_int_equal(summary->modifies, expected->modifies);
    assert_int_equal(summary->calls, expected->calls);
    assert_int_equal(summary->syscalls, expected->syscalls);
    assert_int_equal(summary->signals, expected->signals);
}

typedef void checker(struct reading *reading, GRand *random);

/* Each `want` opens the file again, because blocks are decoded differently when first met. */
static void check_model(ff_level level, uint32_t seed, unsigned unused_blocks, checker *check)
{
    struct model model = model_new(level, seed, RUNS, unused_blocks);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    size_t size;
    const void *file = g_bytes_get_data(model.file, &size);
    for (size_t i = 0; i < G_N_ELEMENTS(wants); i++) {
        struct reading reading = {.model = &model, .seed = seed, .want = wants[i]};
        ff_error error;
        assert_int_equal(open_bytes(file, size, &reading.trace, &error), FF_OK);
        check_summary(reading.trace, &model.summary);
        if (i == 0 && ff_trace_verify(reading.trace, 3, &error) != FF_OK)
            fail_msg("level %d, seed %u: %s", level, seed, error.text);
        assert_int_equal(ff_cursor_open(reading.trace, wants[i], &reading.cursor, &error), FF_OK);
        check(&reading, random);
        ff_cursor_close(reading.cursor);
        ff_trace_close(reading.trace);
    }
    model_clear(&model);
}

static void check_models(uint32_t first_seed, checker *check)
{
    for (ff_level level = FF_LEVEL_FLOW; level <= FF_LEVEL_FULL; level++)
        for (uint32_t seed = first_seed; seed < first_seed + SEEDS; seed++)
            check_model(level, seed, 0, check);
}

static void whole_traces_read_back(void **state)
{
    (void)state;
    check_models(0, check_whole);
}

static void adjacent_windows_tile_the_trace(void **state)
{
    (void)state;
    check_models(1000, check_tiling);
}

static void seeks_and_threads_in_any_order(void **state)
{
    (void)state;
    check_models(2000, check_jumps);
}

/* The unused blocks are all alike, as those of code that is translated again and again are. */
static void ids_of_two_sizes_after_many_equal_blocks(void **state)
{
    (void)state;
    check_model(FF_LEVEL_MEMORY, 3001, (1 << 14) - 6, check_whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_traces_read_back),
        cmocka_unit_test(adjacent_windows_tile_the_trace),
        cmocka_unit_test(seeks_and_threads_in_any_order),
        cmocka_unit_test(ids_of_two_sizes_after_many_equal_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
