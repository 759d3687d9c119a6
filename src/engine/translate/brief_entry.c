/* brief_entry.c: in a replay, note an entry to a probed function without leaving the cache. */
#include "engine/cache/stops.h"
#include "engine/translate/translation.h"

#define IN_ENTRY(field) at_register(RAX, offsetof(struct brief_entry, field))

/* mov next, %rax, or the other way round */
static void move_cursor(uint8_t **at, bool stores)
{
    EMIT(at, 0x48, stores ? 0xa3 : 0xa1);
    emit_u64(at, (uintptr_t)&next_brief_entry);
}

/* mov %rax, %gs:saved_rax; mov next, %rax; a mov for each field; lea size(%rax), %rax;
 * mov %rax, next; mov %gs:saved_rax, %rax */
void brief_entry_note(struct translation *t)
{
    const struct stop *stop = stop_at(t->instruction->pc);
    if (!stop->is_brief)
        return;
    registers_go_home(t);
    emit_save(&t->at, RAX, FIELD(saved_rax));
    move_cursor(&t->at, false);
    emit_memory(&t->at, OP_SET_32, 0, IN_ENTRY(point));
    emit_u32(&t->at, stop->brief_point);
    emit_memory(&t->at, OP_STORE, t->placement.progress, IN_ENTRY(progress));
    emit_memory(&t->at, OP_STORE, RDI, IN_ENTRY(arguments[0]));
    emit_memory(&t->at, OP_STORE, RSI, IN_ENTRY(arguments[1]));
    emit_memory(&t->at, OP_STORE, RDX, IN_ENTRY(arguments[2]));
    emit_memory(&t->at, OP_STORE, RSP, IN_ENTRY(stack_pointer));
    emit_advance(&t->at, RAX, sizeof(struct brief_entry));
    move_cursor(&t->at, true);
    emit_restore(&t->at, RAX, FIELD(saved_rax));
}
