/* reader.c: libFuzzer's entry to the reader. Its inputs are trace files. */
#include "../unit/model.h"
#include "../unit/read_everything.h"
#include "../unit/records.h"
#include "trace/trace.h"

#define ROOM_TO_GROW 64
#define MODEL_RUNS 40

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

bool trace_check_agrees(uint64_t computed, uint64_t stored)
{
    (void)computed;
    (void)stored;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ff_error error;
    read_everything(data, size, &error);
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
