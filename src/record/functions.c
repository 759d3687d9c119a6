/* functions.c: tell the engine which function an address lies in. It asks when --function must know
 * whether a jump to another stack starts a coroutine. */
#include "record/recorder.h"

struct mapped_functions {
    GArray *starts;
    uint64_t bias;
};

static GMutex
    lock; /* in a replay, mappings are added by another thread than the one that answers */

GArray *functions_find_starts(const ff_symbol *symbols, size_t count)
{
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < count; i++)
        if (symbols[i].kind == FF_SYMBOL_FUNCTION || symbols[i].kind == FF_SYMBOL_PLT)
            g_array_append_val(starts, symbols[i].address);
    return starts;
}

void functions_add_mapping(struct recorder *recorder, uint32_t number, GArray *starts,
                           uint64_t bias)
{
    if (starts->len == 0)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!recorder->mapped_functions)
        recorder->mapped_functions = g_array_new(FALSE, TRUE, sizeof(struct mapped_functions));
    GArray *mapped = recorder->mapped_functions;
    g_array_set_size(mapped, MAX(mapped->len, number + 1));
    g_array_index(mapped, struct mapped_functions, number) =
        (struct mapped_functions){g_array_ref(starts), bias};
}

void functions_answer(struct recorder *recorder, struct message_question question)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const GArray *all = recorder->mapped_functions;
    struct mapped_functions mapped = {0};
    if (all && question.mapping < all->len)
        mapped = g_array_index(all, struct mapped_functions, question.mapping);
    uint64_t address = question.address - mapped.bias, reply = 0;
    for (guint low = 0, high = mapped.starts ? mapped.starts->len : 0; low < high;) {
        guint middle = low + (high - low) / 2;
        uint64_t start = g_array_index(mapped.starts, uint64_t, middle);
        if (start > address) {
            high = middle;
        } else {
            low = middle + 1;
            reply = address - start + 1;
        }
    }
    recorder->channel->function_reply = reply;
}
