/* reader.c: libFuzzer's entry to the reader. Its inputs are trace files. */
#include "../unit/read_everything.h"
#include "../unit/records.h"
#include "trace/trace.h"

#define ROOM_TO_GROW 64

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

/* One change in eight is to the stored bytes, the others to what they decompress to. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (seed % 8 == 0)
        return LLVMFuzzerMutate(data, size, most);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) records = records_split(data, size);
    records_mutate(records, mutate_bytes, random);
    g_autoptr(GByteArray) file = records_join(records);
    size = MIN(file->len, most);
    memcpy(data, file->data, size);
    return size;
}
