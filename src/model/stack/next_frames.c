/* next_frames.c: work out an instruction's stack from that of the one before it. */
#include "model/stack/next_frames.h"

/* The index after the first frame from `index` on that is not inlined. */
static size_t past_function(const ff_stack *stack, size_t index)
{
    while (index < stack->count && stack->frames[index++].inlined)
        continue;
    return index;
}

/* Where the frames that are outside `function` begin, in the stack of the instruction before. */
static size_t first_caller(const ff_stack *stack, ff_instruction_kind last,
                           const ff_function *function)
{
    const ff_function *top = stack->frames[0].function;
    bool jumps = last == FF_INSTRUCTION_JUMP || last == FF_INSTRUCTION_JUMP_INDIRECT;
    bool calls = last == FF_INSTRUCTION_CALL || last == FF_INSTRUCTION_CALL_INDIRECT;
    if (calls || (jumps && top != function && !function_is_stub(top)))
        return 0;
    size_t index = past_function(stack, 0);
    for (size_t i = index; last == FF_INSTRUCTION_RETURN && i < stack->count; i++)
        if (stack->frames[i].function == function)
            return past_function(stack, i);
    return index;
}

GArray *frames_of_next(ff_symbolizer *symbols, const ff_stack *stack, ff_instruction_kind last,
                       const ff_mapping *mapping, uint64_t address)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    symbolizer_append_frames(symbols, mapping, address, frames, NULL);
    size_t first = first_caller(stack, last, g_array_index(frames, ff_frame, 0).function);
    return g_array_append_vals(frames, stack->frames + first, (guint)(stack->count - first));
}
