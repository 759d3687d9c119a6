/* stack_cuts.c: find where in a batch the stack might change, without knowing the stack.
 *
 * This is the only work that is done for every run, with hardly a branch to mispredict. */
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
    return g_new0(struct block_shape, view_block_limit(view));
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
        .function =
            ff_function_at(view->symbols, block->mapping, block->instructions->address)->id + 1,
        .count = (uint8_t)block->count,
        .last_kind = calls_next_instruction(last) ? FF_INSTRUCTION_PLAIN : last->kind,
        .usual_count = count_usual(view, block),
    };
}

/* What the next run must agree with, to be in one stretch with the latest. */
struct stretch {
    uint32_t instructions, accesses; /* from the start of the batch */
    uint32_t function;               /* 0 if no run can follow */
    uint64_t stack_pointer;
};

/* Makes a cut after the run, and returns whether one is needed before it. */
static inline bool cut_after(const struct view *view, struct block_shape *shapes, const ff_run *run,
                             struct stretch *stretch, struct cut *cut)
{
    struct block_shape *known = &shapes[run->block->id];
    if (G_UNLIKELY(!known->function))
        *known = shape_of(view, run->block);
    const struct block_shape shape = *known;
    unsigned end = run->first + run->count;
    unsigned kind = shape.last_kind & -(unsigned)(end == shape.count);
    cut->instructions = stretch->instructions += run->count;
    cut->accesses = stretch->accesses += run->access_count;
    cut->last_kind = (uint16_t)kind;
    cut->is_unusual = end > shape.usual_count;
    if (G_UNLIKELY(cut->is_unusual)) {
        stretch->stack_pointer = stretch->function = 0;
        return true;
    }
    bool begins = shape.function != stretch->function;
    /* A jump through a table stays in its frame, unless the stack pointer rose before it. */
    unsigned least_leaving = FF_INSTRUCTION_CALL - (run->stack_pointer > stretch->stack_pointer);
    uint64_t stays = -(uint64_t)(kind < least_leaving);
    stretch->function = shape.function & (uint32_t)stays;
    stretch->stack_pointer = run->stack_pointer & stays;
    return begins;
}

/* Every run gets a cut, and those that are needed are picked out afterwards. Writing each straight
 * to its place would make the next run's loads wait for that place to be known. */
size_t find_cuts(const struct view *view, struct block_shape *shapes, const ff_batch *batch,
                 struct cut *cuts)
{
    enum { GROUP = 64 };
    struct cut before[GROUP + 1]; /* each run of a group */
    struct stretch stretch = {0};
    struct cut *next = cuts;
    before[0] = (struct cut){0};
    for (size_t first = 0, count = batch->run_count; first < count; first += GROUP) {
        const ff_run *runs = batch->runs + first;
        unsigned size = (unsigned)MIN(count - first, GROUP);
        uint64_t needed = 0;
        for (unsigned i = 0; i < size; i++)
            needed |= (uint64_t)cut_after(view, shapes, &runs[i], &stretch, &before[i + 1]) << i;
        for (needed &= first ? UINT64_MAX : ~1ULL; needed; needed &= needed - 1) {
            unsigned i = (unsigned)__builtin_ctzll(needed);
            *next = before[i];
            next++->runs = (uint32_t)(first + i);
        }
        before[0] = before[size];
    }
    if (batch->run_count == 0)
        return 0;
    *next = before[0];
    next->runs = (uint32_t)batch->run_count;
    return (size_t)(next + 1 - cuts);
}
