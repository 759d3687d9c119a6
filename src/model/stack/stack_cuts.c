/* stack_cuts.c: find where in a batch the stack might change, without knowing the stack.
 *
 * This is the only work that is done for every run, and it has no branch to mispredict. */
#include "model/stack/stack_model.h"

#include <string.h>

_Static_assert(FF_INSTRUCTION_JUMP_INDIRECT == FF_INSTRUCTION_CALL - 1, "find_cuts relies on it");

struct block_shape {
    uint32_t function; /* its id plus one; 0 until the block is first seen */
    uint8_t count, last_kind;
    /* Of instructions before it falls into another function, or loads the stack pointer. */
    uint8_t usual_count;
};

struct block_shape *block_shapes_new(const struct view *view)
{
    return g_new0(struct block_shape, ff_trace_block_count(view->trace));
}

uint8_t count_in_function(const struct view *view, const ff_block *block, unsigned first)
{
    const ff_instruction *instructions = block->instructions;
    const ff_function *function =
        ff_function_at(view->symbols, block->mapping, instructions[first].address);
    unsigned end = first + 1;
    while (end < block->count &&
           function_offset(function, block->mapping, instructions[end].address) < function->size)
        end++;
    return (uint8_t)(end - first);
}

bool loads_stack_pointer(const ff_block *block, unsigned first, unsigned count)
{
    for (unsigned i = first; i < first + count; i++)
        if (stack_load_of(block->instructions[i].bytes, block->instructions[i].length))
            return true;
    return false;
}

static uint8_t count_usual(const struct view *view, const ff_block *block)
{
    uint8_t count = 0, own = count_in_function(view, block, 0);
    while (count < own && !loads_stack_pointer(block, count, 1))
        count++;
    return count;
}

/* `call 1f; 1: pop` is how some code learns its address. */
static bool calls_next_instruction(const ff_instruction *instruction)
{
    return instruction->length == 5 && memcmp(instruction->bytes, "\xe8\0\0\0\0", 5) == 0;
}

G_GNUC_NO_INLINE static struct block_shape shape_of(const struct view *view, const ff_block *block)
{
    const ff_instruction *last = &block->instructions[block->count - 1];
    return (struct block_shape){
        .function = symbolizer_block_function(view->symbols, block)->id + 1,
        .count = (uint8_t)block->count,
        .last_kind = calls_next_instruction(last) ? FF_INSTRUCTION_PLAIN : last->kind,
        .usual_count = count_usual(view, block),
    };
}

size_t find_cuts(const struct view *view, struct block_shape *shapes, const ff_batch *batch,
                 struct cut *cuts)
{
    uint32_t instructions = 0, accesses = 0, function = 0;
    uint64_t stack_pointer = 0;
    size_t count = 0; /* with the one that is being extended */
    const ff_run *runs = batch->runs;
    for (size_t i = 0, run_count = batch->run_count; i < run_count; i++) {
        const ff_run run = runs[i];
        struct block_shape shape = shapes[run.block->id];
        if (G_UNLIKELY(!shape.function))
            shape = shapes[run.block->id] = shape_of(view, run.block);
        unsigned end = run.first + run.count;
        unsigned kind = shape.last_kind & -(unsigned)(end == shape.count);
        instructions += run.count;
        accesses += run.access_count;
        if (G_UNLIKELY(end > shape.usual_count)) {
            cuts[count++] = (struct cut){(uint32_t)i + 1, instructions, accesses, kind, true};
            function = 0;
            stack_pointer = 0;
            continue;
        }
        count += shape.function != function;
        cuts[count - 1] = (struct cut){(uint32_t)i + 1, instructions, accesses, kind, false};
        /* A jump through a table stays in its frame, unless the stack pointer rose before it. */
        unsigned least_leaving = FF_INSTRUCTION_CALL - (run.stack_pointer > stack_pointer);
        uint64_t stays = -(uint64_t)(kind < least_leaving);
        function = shape.function & (uint32_t)stays;
        stack_pointer = run.stack_pointer & stays;
    }
    return count;
}
