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

bool registers_suffice(uint16_t used)
{
    unsigned free = 0;
    for (size_t i = 0; i < COUNT_OF(spares); i++)
        free += !(used >> spares[i] & 1);
    return free >= (used >> R10 & 1U) + (used >> R11 & 1U);
}

void registers_plan(struct translation *t, uint16_t used)
{
    t->path = (struct cursor){R10, R10, R10};
    t->word = (struct cursor){R11, R11, R11};
    t->used = used;
    t->written = 0;
    t->scratch = NO_REG;
    if (used >> R10 & 1)
        t->path.spare = first_free(spares, COUNT_OF(spares), used);
    if (used >> R11 & 1)
        t->word.spare = first_free(spares, COUNT_OF(spares), used | 1U << t->path.spare);
}

static int32_t register_field(enum reg reg)
{
    return FIELD(registers) + (int32_t)(reg * sizeof(uint64_t));
}

/* mov spare, %gs:spare; mov home, spare; mov %gs:home, home */
static void move_aside(struct translation *t, struct cursor *cursor)
{
    if (!(t->instruction->used >> cursor->home & 1) || cursor->now != cursor->home)
        return;
    emit_save(&t->at, cursor->spare, register_field(cursor->spare));
    emit_registers(&t->at, OP_LOAD, cursor->spare, cursor->home);
    emit_restore(&t->at, cursor->home, register_field(cursor->home));
    cursor->now = cursor->spare;
}

void registers_make_way(struct translation *t)
{
    move_aside(t, &t->path);
    move_aside(t, &t->word);
    t->written |= t->instruction->written;
}

/* mov home, %gs:home; mov spare, home; mov %gs:spare, spare */
static void move_home(uint8_t **at, struct cursor cursor, uint16_t written)
{
    if (cursor.now == cursor.home)
        return;
    if (written >> cursor.home & 1)
        emit_save(at, cursor.home, register_field(cursor.home));
    emit_registers(at, OP_LOAD, cursor.home, cursor.spare);
    emit_restore(at, cursor.spare, register_field(cursor.spare));
}

void registers_go_home(uint8_t **at, struct cursor path, struct cursor word, uint16_t written)
{
    move_home(at, path, written);
    move_home(at, word, written);
}

/* One that the block leaves alone is best: nothing then waits for its reload. */
static enum reg choose_scratch(const struct translation *t)
{
    unsigned cursors = 1U << t->path.spare | 1U << t->word.spare;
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
