#include "engine/cache/routines.h"

#include "engine/base/switch.h"
#include "engine/cache/emit.h"
#include "engine/cache/space.h"

/* movl $how, %gs:exit; jmp leave */
static void emit_leave(uint8_t **at, uint32_t how)
{
    emit_set_field(at, FIELD(exit), how);
    emit_jump(at, space.routines.leave);
}

/* mov spill(%r11), %rcx; mov %rcx, %gs:saved_rcx; mov -8(%rsp), %rcx; mov %rcx, %gs:pc */
static void emit_return_as_lookup(uint8_t **at, int32_t spill)
{
    emit_memory(at, OP_LOAD, RCX, at_register(R11, spill));
    emit_save(at, RCX, FIELD(saved_rcx));
    emit_memory(at, OP_LOAD, RCX, at_register(RSP, -8));
    emit_save(at, RCX, FIELD(pc));
}

/* leave:       jmp *cache_leave
 * lookup_miss: for a call, xchg %rsp, %r11; then mov %gs:saved_rcx, %rcx, and leave */
void routines_emit(void)
{
    uint8_t **at = &space.cold.next;
    space.routines = (struct routines){.leave = *at};
    EMIT(at, 0xff, 0x25, 0, 0, 0, 0);
    retarget(*at - 4, space_literal((uint64_t)cache_leave));
    for (unsigned is_call = 0; is_call < 2; is_call++) {
        space.routines.lookup_miss[is_call] = *at;
        if (is_call)
            emit_swap_stacks(at);
        emit_restore(at, RCX, FIELD(saved_rcx));
        emit_leave(at, is_call ? LEFT_BY_CALL_LOOKUP : LEFT_BY_LOOKUP);
    }
    space.routines.return_and_stop = *at;
    emit_return_as_lookup(at, SPILL_AT_RETURN);
    emit_jump(at, space.routines.lookup_miss[false]);
}

void routines_add_stub(struct exit *exit)
{
    exit->stub = space.cold.next;
    if (exit->approach & APPROACH_CALL)
        emit_swap_stacks(&space.cold.next);
    emit_set_number(&space.cold.next, FIELD(exit), space_number(exit));
    emit_jump(&space.cold.next, space.routines.leave);
}

void routines_emit_count_test(uint8_t **at, enum reg progress)
{
    emit_registers(at, OP_LOAD, RCX, progress);
    EMIT(at, 0x48, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9);
}

void routines_emit_lookup(uint8_t **at, unsigned variant, enum reg target, bool is_call)
{
    if (target == NO_REG)
        emit_field(at, OP_LOAD_16, RCX, FIELD(pc));
    else
        emit_registers(at, OP_LOAD_16, RCX, target);
    int32_t table = (int32_t)(uintptr_t)space_lookup_table(variant, is_call);
    emit_memory(at, 0xff, is_call ? 2 : 4, (struct address){NO_REG, RCX, 8, table});
}

/* return_elsewhere: as a lookup; look it up
 * return_from_empty: xchg %rsp, %r11; as a lookup; lea -8(%r11), %r11; look it up */
void routines_prepare(unsigned variant)
{
    if (!variant_pairs_calls(variant) || space.routines.return_elsewhere[variant])
        return;
    uint8_t **at = &space.hot.next;
    space_add_fragment(*at, NULL, R10);
    space.routines.return_elsewhere[variant] = *at;
    emit_return_as_lookup(at, SPILL_AT_LANDING);
    routines_emit_lookup(at, variant, RCX, false);

    space.routines.return_from_empty[variant] = *at;
    emit_swap_stacks(at);
    emit_return_as_lookup(at, SPILL_AT_LANDING);
    emit_advance(at, R11, -8);
    routines_emit_lookup(at, variant, RCX, false);
}
