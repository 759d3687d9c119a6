#include "engine/cache/routines.h"

#include "engine/base/switch.h"
#include "engine/cache/emit.h"
#include "engine/cache/space.h"

#define CACHE_LINE 64

/* movl $how, %gs:exit; jmp leave */
static void emit_leave(uint8_t **at, uint32_t how)
{
    emit_set_field(at, FIELD(exit), how);
    emit_jump(at, space.routines.leave);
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
}

void routines_add_stub(struct exit *exit)
{
    exit->stub = space.cold.next;
    if (exit->approach & APPROACH_CALL)
        emit_swap_stacks(&space.cold.next);
    emit_leave(&space.cold.next, space_number(exit));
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

/* The routine keeps the return's address in rdi, and the program's rdi beside its rcx. */
#define RDI_SPILL (RETURN_SPILL - 8)

/* mov %rdi, %gs:pc; mov spill(%r11), %rcx; mov %rcx, %gs:saved_rcx; mov spill(%r11), %rdi */
static void emit_as_lookup(uint8_t **at)
{
    emit_save(at, RDI, FIELD(pc));
    emit_memory(at, OP_LOAD, RCX, at_register(R11, RETURN_SPILL));
    emit_save(at, RCX, FIELD(saved_rcx));
    emit_memory(at, OP_LOAD, RDI, at_register(R11, RDI_SPILL));
}

/* xchg %rsp, %r11; ret $8 */
static void emit_take_frame(uint8_t **at)
{
    emit_swap_stacks(at);
    EMIT(at, 0xc2, sizeof(uint64_t), 0);
}

/* A return that the newest frame does not match is an indirect jump. Unless the stack is empty, it
 * still takes that frame, so that both it and the processor's stay in step with the calls.
 *
 *         as a lookup; mov (%r11), %rcx; jrcxz 2f
 *         lea 1f(%rip), %rcx; mov %rcx, (%r11); take the frame
 *     1:  xchg %rsp, %r11
 *     2:  movzwl %gs:pc, %ecx; jmp *table(,%rcx,8) */
static void emit_unmatched_return(uint8_t **at, unsigned variant)
{
    emit_as_lookup(at);
    emit_memory(at, OP_LOAD, RCX, at_register(R11, 0));
    EMIT(at, OPCODE_JRCXZ, 0);
    uint8_t *if_empty = *at;
    EMIT(at, 0x48, 0x8d, 0x0d, 0, 0, 0, 0);
    uint8_t *displacement = *at - 4;
    emit_memory(at, OP_STORE, RCX, at_register(R11, 0));
    emit_take_frame(at);
    retarget(displacement, *at);
    emit_swap_stacks(at);
    emit_short_target(at, if_empty);
    routines_emit_lookup(at, variant, NO_REG, false);
}

/* mov %rdi, spill(%r11); mov %rcx, %rdi; mov 8(%r11), %rcx; not %rcx; lea 1(%rcx,%rdi), %rcx
 * jrcxz 1f; jmp unmatched
 * 1: mov spill(%r11), %rcx; mov spill(%r11), %rdi; take the frame
 * One that polls goes on at 1 with: test the count; jrcxz stop
 * stop: as a lookup; lea 16(%r11), %r11; jmp lookup_miss */
static void emit_return(uint8_t **at, const uint8_t *unmatched, bool polls)
{
    emit_memory(at, OP_STORE, RDI, at_register(R11, RDI_SPILL));
    emit_registers(at, OP_LOAD, RDI, RCX);
    emit_memory(at, OP_LOAD, RCX, at_register(R11, offsetof(struct return_frame, address)));
    emit_registers(at, 0xf7 | OP_WIDE, 2, RCX);
    emit_memory(at, OP_LEA, RCX, (struct address){RCX, RDI, 1, 1});
    EMIT(at, OPCODE_JRCXZ, 5);
    emit_jump(at, unmatched);
    if (polls) {
        routines_emit_count_test(at, R10);
        EMIT(at, OPCODE_JRCXZ, 0);
    }
    uint8_t *if_stopped = *at;
    emit_memory(at, OP_LOAD, RCX, at_register(R11, RETURN_SPILL));
    emit_memory(at, OP_LOAD, RDI, at_register(R11, RDI_SPILL));
    emit_take_frame(at);
    if (polls) {
        emit_short_target(at, if_stopped);
        emit_as_lookup(at);
        emit_advance(at, R11, sizeof(struct return_frame));
        emit_jump(at, space.routines.lookup_miss[false]);
    }
}

void routines_prepare(unsigned variant)
{
    if (!variant_pairs_calls(variant) || space.routines.returns[variant][0])
        return;
    uint8_t **at = &space.hot.next;
    const uint8_t *unmatched = *at;
    space_add_fragment(*at, NULL, R10);
    emit_unmatched_return(at, variant);
    for (unsigned polls = 0; polls < 2; polls++) {
        *at += -(uintptr_t)*at % CACHE_LINE;
        space.routines.returns[variant][polls] = *at;
        emit_return(at, unmatched, polls);
    }
}
