/* fuzz_trace.c: inputs are trace files, for the reader and then for the commands above it. */
#include "../unit/model.h"
#include "../unit/read_everything.h"
#include "../unit/records.h"
#include "commands.h"
#include "trace/trace.h"

#define ROOM_TO_GROW 64
#define MODEL_RUNS 40
#define MOST_STEPS 50000 /* a few bytes can rightly stand for a long run */
#define EXPORT(format)                                                                             \
    {                                                                                              \
        &export_command, "input -o - --format " format                                             \
    }

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

bool trace_check_agrees(uint64_t computed, uint64_t stored)
{
    (void)computed;
    (void)stored;
    return true;
}

static const struct {
    const struct command *command;
    const char *arguments;
} uses[] = {
    {&info_command, "input --undescribed"},
    {&info_command, "input --json"},
    {&dump_command, "input"},
    {&dump_command, "input --json --registers"},
    {&dump_command, "input --function _start --from 3"},
    {&calls_command, "input --limit 3"},
    {&profile_command, "input --by line"},
    {&profile_command, "input --by opcode"},
    {&profile_command, "input --inline --baseline ../served.trace"},
    {&annotate_command, "input --function _start"},
    {&cache_command, "input --LL 64k,8,64"},
    {&diff_command, "input ../served.trace"},
    {&diff_command, "input input --json"},
    {&who_command, "input 0x402000:64 --all --reads"},
    {&top_command, "input"},
    {&export_command, "input --format lttng -o output"},
    {&export_command, "input --format ctf -o output"},
    {&export_command, "input --format tfile -o frames --count 20 --stack 64"},
    EXPORT("callgrind"),
    EXPORT("champsim"),
    EXPORT("chrome"),
    EXPORT("csv"),
    EXPORT("drcov"),
    EXPORT("folded"),
    EXPORT("lackey"),
    EXPORT("pin-trace"),
    EXPORT("pinatrace --values"),
    EXPORT("pvtrace"),
    EXPORT("simpoint"),
    EXPORT("store-values"),
    EXPORT("tenet"),
};

/* A changed file's totals may understate it, so its accesses are counted. */
static bool is_short_trace(const char *path)
{
    ff_error error;
    ff_trace *trace = NULL;
    ff_cursor *cursor = NULL;
    const ff_batch *batch;
    uint64_t steps = UINT64_MAX;
    if (ff_trace_open(path, &trace, &error) == FF_OK &&
        ff_cursor_open(trace, FF_WANT_ACCESSES, &cursor, &error) == FF_OK)
        steps = ff_trace_summary(trace)->instructions;
    while (steps <= MOST_STEPS && ff_cursor_next(cursor, &batch, &error) == FF_OK)
        steps += batch->access_count;
    ff_cursor_close(cursor);
    ff_trace_close(trace);
    return steps <= MOST_STEPS;
}

/* An input's size chooses its command, so that it does the same when it is run again. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ff_error error;
    read_everything(data, size, &error);
    write_file("input", data, size);
    size_t use = size % G_N_ELEMENTS(uses);
    if (is_short_trace("input"))
        run_command(uses[use].command, uses[use].arguments);
    return 0;
}

static void mutate_bytes(GByteArray *bytes, GRand *random)
{
    (void)random;
    size_t size = bytes->len;
    g_byte_array_set_size(bytes, size + ROOM_TO_GROW);
    g_byte_array_set_size(bytes, LLVMFuzzerMutate(bytes->data, size, bytes->len));
}

static GByteArray *model_file(GRand *random)
{
    ff_level level = g_rand_int_range(random, FF_LEVEL_FLOW, FF_LEVEL_FULL + 1);
    return model_file_new(level, g_rand_int(random), MODEL_RUNS);
}

static GByteArray *mutated_file(const uint8_t *data, size_t size, GRand *random)
{
    g_autoptr(GArray) records = records_split(data, size);
    records_mutate(records, mutate_bytes, random);
    return records_join(records);
}

/* Mostly changes what the stored bytes decompress to. A new random trace now and then brings in
 * what no small program has. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (seed % 8 == 0)
        return LLVMFuzzerMutate(data, size, most);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GByteArray) file =
        seed % 256 == 1 ? model_file(random) : mutated_file(data, size, random);
    size = MIN(file->len, most);
    memcpy(data, file->data, size);
    return size;
}
