#include "engine/cache/routines.h"

#include "engine/base/switch.h"
#include "engine/cache/emit.h"
#include "engine/cache/space.h"

struct routines routines;

/* movl $how, %gs:exit; jmp leave */
static void emit_leave(uint8_t **at, uint32_t how)
{
    emit_set_field(at, FIELD(exit), how);
    emit_jump(at, routines.leave);
}

void routines_emit_lookup_start(uint8_t **at)
{
    emit_save(at, RCX, FIELD(saved_rcx));
    emit_save(at, R9, FIELD(saved_r9));
}

void routines_emit_lookup_end(uint8_t **at)
{
    emit_restore(at, RCX, FIELD(saved_rcx));
    emit_restore(at, R9, FIELD(saved_r9));
}

/* mov spill(%r11), %rcx; start a lookup; mov -8(%rsp), %r9 */
static void emit_return_as_lookup(uint8_t **at, int32_t spill)
{
    emit_memory(at, OP_LOAD, RCX, at_register(R11, spill));
    routines_emit_lookup_start(at);
    emit_memory(at, OP_LOAD, R9, at_register(RSP, -8));
}

/* leave:       jmp *cache_leave
 * lookup_miss: for a call, xchg %rsp, %r11; then mov %r9, %gs:pc; end the lookup, and leave */
static void emit_ways_out(void)
{
    uint8_t **at = &space.cold.next;
    routines = (struct routines){.leave = *at};
    EMIT(at, 0xff, 0x25, 0, 0, 0, 0);
    retarget(*at - 4, space_literal((uint64_t)cache_leave));
    for (unsigned is_call = 0; is_call < 2; is_call++) {
        routines.lookup_miss[is_call] = *at;
        if (is_call)
            emit_swap_stacks(at);
        emit_save(at, R9, FIELD(pc));
        routines_emit_lookup_end(at);
        emit_leave(at, is_call ? LEFT_BY_CALL_LOOKUP : LEFT_BY_LOOKUP);
    }
    routines.return_and_stop = *at;
    emit_return_as_lookup(at, SPILL_AT_RETURN);
    emit_jump(at, routines.lookup_miss[false]);
}

void routines_add_stub(struct exit *exit)
{
    exit->stub = space.cold.next;
    if (exit->approach & APPROACH_CALL)
        emit_swap_stacks(&space.cold.next);
    emit_set_number(&space.cold.next, FIELD(exit), space_number(exit));
    emit_jump(&space.cold.next, routines.leave);
}

void routines_emit_count_test(uint8_t **at, enum reg progress)
{
    emit_registers(at, OP_LOAD, RCX, progress);
    EMIT(at, 0x48, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9);
}

void routines_emit_lookup(uint8_t **at, unsigned variant, bool is_call)
{
    emit_registers(at, OP_LOAD_16, RCX, R9);
    int32_t table =
        (int32_t)(uintptr_t)space_lookup_table(variant, is_call, routines.lookup_miss[is_call]);
    emit_memory(at, 0xff, is_call ? 2 : 4, (struct address){NO_REG, RCX, 8, table});
}

/* return_elsewhere: as a lookup; look it up
 * return_from_empty: xchg %rsp, %r11; as a lookup; lea -8(%r11), %r11; look it up */
void routines_prepare(unsigned variant)
{
    static uint32_t generation;
    if (generation != space.generation)
        emit_ways_out();
    generation = space.generation;
    if (!variant_pairs_calls(variant) || routines.return_elsewhere[variant])
        return;
    uint8_t **at = &space.hot.next;
    space_add_fragment(*at, NULL, R10);
    routines.return_elsewhere[variant] = *at;
    emit_return_as_lookup(at, SPILL_AT_LANDING);
    routines_emit_lookup(at, variant, false);

    routines.return_from_empty[variant] = *at;
    emit_swap_stacks(at);
    emit_return_as_lookup(at, SPILL_AT_LANDING);
    emit_advance(at, R11, -8);
    routines_emit_lookup(at, variant, false);
}
