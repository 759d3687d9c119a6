/* control.c: the ways out of a block.
 *
 * The program's stack holds its own return addresses. So that the processor can still predict
 * returns, a *paired* call is a real one too, made on the thread's return stack. The code after it
 * is its *landing*, which checks that the return is really to the next instruction. */
#include "engine/cache/entries.h"
#include "engine/cache/routines.h"
#include "engine/cache/space.h"
#include "engine/cache/stops.h"
#include "engine/translate/translation.h"

struct exit *control_new_exit(struct translation *t, enum exit_kind kind, uint64_t target,
                              unsigned after, unsigned approach)
{
    struct exit *exit = &t->block->exits[t->block->exit_count++];
    *exit = (struct exit){.target = target,
                          .from = t->block,
                          .placement = t->placement,
                          .kind = kind,
                          .after = after,
                          .approach = approach,
                          .distance = after + (t->has_polled ? 0 : t->block->leeway)};
    routines_add_stub(exit);
    return exit;
}

static uint64_t next_address(const struct instruction *instruction)
{
    return instruction->pc + instruction->decoded.length;
}

static bool is_call(const struct instruction *instruction)
{
    return instruction->kind == FF_INSTRUCTION_CALL ||
           instruction->kind == FF_INSTRUCTION_CALL_INDIRECT;
}

/* A call to the next instruction only asks where it is, and never returns. */
static bool is_paired_call(const struct translation *t)
{
    return variant_pairs_calls(t->block->variant) && is_call(t->instruction) &&
           t->instruction->target != next_address(t->instruction);
}

bool control_is_paired_return(const struct translation *t)
{
    return variant_pairs_calls(t->block->variant) &&
           t->instruction->kind == FF_INSTRUCTION_RETURN && !t->instruction->released;
}

/* push $address, or for a high one push literal(%rip): one store, so a return can forward it. */
static void push_return_address(struct translation *t)
{
    uint64_t address = next_address(t->instruction);
    if (address <= INT32_MAX) {
        EMIT(&t->at, 0x68);
        emit_u32(&t->at, (uint32_t)address);
        return;
    }
    EMIT(&t->at, 0xff, 0x35, 0, 0, 0, 0);
    retarget(t->at - 4, space_literal(address));
}

/* Start a lookup; then pop %r9, or mov target, %r9
 * A paired return needs less: mov %rcx, spill(%r11); pop %rcx */
static void fetch_indirect_target(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    const ZydisDecodedOperand *first = &instruction->arguments[0];
    if (instruction->kind == FF_INSTRUCTION_RETURN)
        t->block->last_stack_change = 8 + instruction->released;
    if (control_is_paired_return(t)) {
        emit_memory(&t->at, OP_STORE, RCX, at_register(R11, SPILL_AT_RETURN));
        EMIT(&t->at, 0x59);
        return;
    }
    routines_emit_lookup_start(&t->at);
    t->recovery->r9_saved_at = t->at - t->block->entry;
    if (instruction->kind == FF_INSTRUCTION_RETURN) {
        EMIT(&t->at, 0x41, 0x59);
        t->recovery->own_end = t->at - t->block->entry;
        emit_advance(&t->at, RSP, instruction->released);
    } else if (first->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        copy_load(t, OP_LOAD, R9, &instruction->operands[0]);
    } else if (argument_register(first) != R9) {
        emit_registers(&t->at, OP_LOAD, R9, argument_register(first));
    }
}

void control_perform(struct translation *t)
{
    if (t->instruction->control == CONTROL_INDIRECT)
        fetch_indirect_target(t);
    if (is_call(t->instruction)) {
        push_return_address(t);
        t->block->last_stack_change = -8;
    }
}

static struct exit *leave_by(struct translation *t, unsigned condition, enum exit_kind kind,
                             uint64_t target, unsigned approach)
{
    struct exit *exit = control_new_exit(t, kind, target, t->block->count, approach);
    exit->is_jump = condition == ALWAYS;
    exit->displacement = emit_branch(&t->at, condition, exit->stub);
    return exit;
}

/* Goes to the miss routine once rsp is above where the selected function was entered:
 *     mov %gs:not_region_stack, %rcx; lea (%rsp,%rcx), %rcx; bswap %rcx; movzbl %cl, %ecx
 *     jrcxz 1f; jmp 2f; 1: jmp lookup_miss; 2: */
static void check_function_is_on_stack(struct translation *t)
{
    emit_restore(&t->at, RCX, FIELD(not_region_stack));
    emit_memory(&t->at, OP_LEA, RCX, (struct address){RSP, RCX, 1, 0});
    EMIT(&t->at, 0x48, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9, 0xe3, 2, 0xeb, 5);
    emit_jump(&t->at, routines.lookup_miss[false]);
}

static void jump_indirectly(struct translation *t)
{
    unsigned variant = t->block->variant;
    if (variant & VARIANT_ONE_STEP) {
        emit_jump(&t->at, routines.lookup_miss[false]);
        return;
    }
    if (variant & VARIANT_IN_FUNCTION)
        check_function_is_on_stack(t);
    routines_emit_lookup(&t->at, variant, false);
}

/* xchg %rsp, %r11; call target */
static void call_in_pair(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    emit_swap_stacks(&t->at);
    if (instruction->control == CONTROL_CALL) {
        leave_by(t, AS_CALL, EXIT_BRANCH, instruction->target, APPROACH_CALL);
    } else {
        routines_emit_lookup(&t->at, t->block->variant, true);
    }
    t->lands = true;
}

/* The landing; jmp next */
struct exit *control_land(struct translation *t)
{
    struct block *block = t->block;
    uint64_t next = block->pc + block->size;
    t->placement = HOME;
    struct exit *landing =
        control_new_exit(t, EXIT_BRANCH, next, block->count,
                         block->variant & VARIANT_RECORDING ? APPROACH_CHECK : 0);
    entries_emit_landing(&t->at, landing);
    landing->distance = LEEWAY_LEAST; /* the return has polled, or its block has */
    block->recoveries[block->count - 1].host_end = t->at - block->entry;
    return landing;
}

/* xchg %rsp, %r11; ret
 * If the block has not polled, first: test the count; jrcxz stop; mov -8(%rsp), %rcx */
static void return_in_pair(struct translation *t)
{
    bool polls = !t->logs_stack && !t->has_polled;
    uint8_t *if_stopped = NULL;
    if (polls) {
        routines_emit_count_test(&t->at, R10);
        EMIT(&t->at, OPCODE_JRCXZ, 0);
        if_stopped = t->at;
        emit_memory(&t->at, OP_LOAD, RCX, at_register(RSP, -8));
    }
    emit_swap_stacks(&t->at);
    EMIT(&t->at, 0xc3);
    if (polls) {
        emit_short_target(&t->at, if_stopped);
        emit_jump(&t->at, routines.return_and_stop);
    }
}

/* movl $low, %gs:stub_jump; movl $high, %gs:stub_jump + 4; mov %rsp, %gs:stub_slot */
static void note_way_to_stub(struct translation *t)
{
    uint64_t origin = is_call(t->instruction) ? 0 : t->instruction->pc;
    emit_set_field(&t->at, FIELD(probing.stub_jump), (uint32_t)origin);
    emit_set_field(&t->at, FIELD(probing.stub_jump) + sizeof(uint32_t), (uint32_t)(origin >> 32));
    emit_save(&t->at, RSP, FIELD(probing.stub_slot));
}

static void transfer(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    if (instruction->control != CONTROL_INDIRECT && stop_at(instruction->target)->is_stub)
        note_way_to_stub(t);
    if (instruction->control != CONTROL_JUMP)
        registers_go_home(t);
    if (instruction->control == CONTROL_INDIRECT)
        emit_set_number(&t->at, FIELD(source), space_number(t->block));
    if (is_paired_call(t))
        call_in_pair(t);
    else if (control_is_paired_return(t))
        return_in_pair(t);
    else if (instruction->control == CONTROL_INDIRECT)
        jump_indirectly(t);
    else
        leave_by(t, ALWAYS, EXIT_BRANCH, instruction->target, 0);
}

/* A path entry gives only a count, so a block's last branch cannot tell its two ways apart by
 * it. The way on is the one that announces its target. After popf, the trap flag may have asked
 * for a stop before the next instruction. */
static void go_on(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    bool checks =
        t->logs_stack ? instruction->kind == FF_INSTRUCTION_BRANCH : instruction->pops_flags;
    leave_by(t, ALWAYS, t->exits_for_accesses ? EXIT_VARYING : instruction->exit,
             next_address(instruction), checks ? APPROACH_CHECK : 0);
}

/*     loop 1f; jmp next; 1: jmp target */
static void leave_by_count(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    emit_bytes(&t->at, instruction->bytes, instruction->decoded.length);
    uint8_t *if_taken = t->at;
    go_on(t);
    emit_short_target(&t->at, if_taken);
    leave_by(t, ALWAYS, EXIT_BRANCH, instruction->target, 0);
}

void control_cut(struct translation *t)
{
    progress_note(t, t->block->count);
    go_on(t);
}

void control_leave(struct translation *t, bool is_last)
{
    const struct instruction *instruction = t->instruction;
    enum control control = instruction->control;
    if (!is_last && control != CONTROL_BRANCH)
        return;
    progress_note(t, t->block->count);
    if (control == CONTROL_BRANCH)
        leave_by(t, instruction->condition, EXIT_BRANCH, instruction->target, 0);

    if (control == CONTROL_JUMP || control == CONTROL_CALL || control == CONTROL_INDIRECT)
        transfer(t);
    else if (control == CONTROL_COUNTED_BRANCH)
        leave_by_count(t);
    else if (is_last)
        go_on(t);
}
