#include "engine/cache/space.h"
#include "engine/translate/translation.h"

/* Neither is ever a scratch register that an instruction addresses through. */
static const enum reg spares[] = {R15, R14, R13, R12, R9, R8, RBP, RBX};
/* These need no REX prefix and no displacement. */
static const enum reg addressable[] = {RDI, RSI, RDX, RCX, RAX};

static enum reg first_free(const enum reg *candidates, size_t count, unsigned taken)
{
    for (size_t i = 0; i < count; i++)
        if (!(taken >> candidates[i] & 1))
            return candidates[i];
    return NO_REG;
}

static int32_t register_field(enum reg reg)
{
    return FIELD(registers) + (int32_t)(reg * sizeof(uint64_t));
}

/* The register that the block will need last. Of those that it no longer needs, one that it never
 * did is best, since a loop will be back. */
static enum reg choose_place(const struct translation *t, enum reg home)
{
    unsigned free = 1U << home;
    for (size_t i = 0; i < COUNT_OF(spares); i++)
        free |= 1U << spares[i];
    free &= ~(1U << t->placement.progress | 1U << t->placement.second);
    for (const struct instruction *next = t->instruction; next < t->end && free & ~next->used;
         next++)
        free &= ~next->used;
    if (free & ~t->used)
        free &= ~t->used;
    return free >> home & 1 ? home : first_free(spares, COUNT_OF(spares), ~free);
}

/* mov to, %gs:to; mov from, to; mov %gs:from, from
 * With NO_REG for one of them, the thread's `returns` stands in for it. */
static void move(struct translation *t, uint8_t *place, enum reg to)
{
    enum reg from = *place;
    if (from == to)
        return;
    if (to != NO_REG)
        emit_save(&t->at, to, register_field(to));
    if (to == NO_REG)
        emit_save(&t->at, from, FIELD(returns));
    else if (from == NO_REG)
        emit_restore(&t->at, to, FIELD(returns));
    else
        emit_registers(&t->at, OP_LOAD, to, from);
    *place = to;
    if (place == &t->placement.progress)
        space_add_fragment(t->at, t->block, to);
    if (from != NO_REG)
        emit_restore(&t->at, from, register_field(from));
}

void registers_make_way(struct translation *t)
{
    struct placement *placement = &t->placement;
    unsigned used = t->instruction->used;
    if (used >> placement->progress & 1)
        move(t, &placement->progress, choose_place(t, R10));
    if (used >> placement->second & 1)
        move(t, &placement->second, t->logs_accesses ? choose_place(t, R11) : NO_REG);
}

void registers_go_home(struct translation *t)
{
    move(t, &t->placement.progress, R10);
    move(t, &t->placement.second, R11);
}

/* One that the block leaves alone is best: nothing then waits for its reload. */
static enum reg choose_scratch(const struct translation *t)
{
    unsigned cursors = 1U << t->placement.progress | 1U << t->placement.second;
    const unsigned taken[] = {t->used | cursors, t->instruction->used | cursors};
    enum reg reg = NO_REG;
    for (size_t i = 0; i < COUNT_OF(taken) && reg == NO_REG; i++) {
        if (!t->instruction->needs_new_address)
            reg = first_free(spares, COUNT_OF(spares), taken[i]);
        if (reg == NO_REG)
            reg = first_free(addressable, COUNT_OF(addressable), taken[i]);
    }
    if (reg == NO_REG)
        engine_fail("no register is free for the instruction at %#lx", t->instruction->pc);
    return reg;
}

/* mov scratch, %gs:saved_scratch */
enum reg scratch_borrow(struct translation *t)
{
    struct recovery *recovery = t->recovery;
    if (recovery->scratch == NO_REG) {
        recovery->scratch = choose_scratch(t);
        emit_save(&t->at, recovery->scratch, FIELD(saved_scratch));
        recovery->spilled_at = t->at - t->block->entry;
    }
    return t->scratch = recovery->scratch;
}

/* mov %gs:saved_scratch, scratch */
void scratch_return(struct translation *t)
{
    if (t->scratch != NO_REG)
        emit_restore(&t->at, t->scratch, FIELD(saved_scratch));
    t->scratch = NO_REG;
}
