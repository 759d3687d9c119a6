/* control.c: the ways out of a block. Each stores how many instructions ran, in the path entry. */
#include "engine/cache/space.h"
#include "engine/translate/translation.h"

/* The stub: movl $number, %gs:exit; jmp leave */
struct exit *control_new_exit(struct translation *t, enum exit_kind kind, uint64_t target,
                              unsigned after)
{
    struct exit *exit = &t->block->exits[t->block->exit_count++];
    *exit = (struct exit){
        .target = target, .from = t->block, .stub = space.cold.next, .kind = kind, .after = after};
    emit_set_field(&space.cold.next, FIELD(exit), exit_number(exit));
    emit_jump(&space.cold.next, space.leave);
    return exit;
}

/* push $address, or for a high one push literal(%rip): one store, so a return can forward it. */
static void push_return_address(struct translation *t)
{
    uint64_t address = t->instruction->pc + t->instruction->decoded.length;
    if (address <= INT32_MAX) {
        EMIT(&t->at, 0x68);
        emit_u32(&t->at, (uint32_t)address);
        return;
    }
    EMIT(&t->at, 0xff, 0x35, 0, 0, 0, 0);
    retarget(t->at - 4, space_literal(address));
}

/* mov %rax, %gs:saved_rax; mov %rcx, %gs:saved_rcx; then pop %rax, or mov target, %rax */
static void fetch_indirect_target(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    const ZydisDecodedOperand *first = &instruction->arguments[0];
    emit_save(&t->at, RAX, FIELD(saved_rax));
    emit_save(&t->at, RCX, FIELD(saved_rcx));
    t->recovery->rax_rcx_saved_at = t->at - t->block->entry;
    if (instruction->kind == FF_INSTRUCTION_RETURN) {
        int32_t extra =
            first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? (uint16_t)first->imm.value.u : 0;
        EMIT(&t->at, 0x58);
        emit_advance(&t->at, RSP, extra);
        t->block->last_stack_change = 8 + extra;
    } else if (first->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        copy_load(t, OP_LOAD, RAX, &instruction->operands[0]);
    } else if (argument_register(first) != RAX) {
        emit_registers(&t->at, OP_LOAD, RAX, argument_register(first));
    }
}

void control_perform(struct translation *t)
{
    ff_instruction_kind kind = t->instruction->kind;
    if (t->instruction->control == CONTROL_INDIRECT)
        fetch_indirect_target(t);
    if (kind == FF_INSTRUCTION_CALL || kind == FF_INSTRUCTION_CALL_INDIRECT) {
        push_return_address(t);
        t->block->last_stack_change = -8;
    }
}

/* lea bytes(word cursor), word cursor; movl $run, (path cursor) */
static void log_run(struct translation *t, unsigned count)
{
    ff_instruction_kind kind = t->instruction->kind;
    uint32_t run = raw_run(count, t->accesses,
                           kind == FF_INSTRUCTION_CALL || kind == FF_INSTRUCTION_CALL_INDIRECT);
    emit_advance(&t->at, t->word.now, (int32_t)t->word_bytes);
    t->word_bytes = 0;
    if (t->has_exited) {
        emit_memory(&t->at, OP_SET_32, 0, at_register(t->path.now, 0));
        emit_u32(&t->at, run);
    } else {
        memcpy(t->first_run, &run, sizeof run);
        t->has_exited = true;
    }
}

static void leave_by(struct translation *t, unsigned condition, struct exit *exit)
{
    exit->displacement = emit_branch(&t->at, condition, exit->stub);
}

static void leave_if(struct translation *t, unsigned condition, struct exit *exit)
{
    leave_by(t, condition, exit);
    if (t->path.now != t->path.home || t->word.now != t->word.home)
        t->detours[t->detour_count++] =
            (struct detour){exit->displacement, exit, t->path, t->word, t->written};
}

/* Goes to the miss routine once rsp is above where the selected function was entered:
 *     mov %gs:not_region_stack, %rcx; lea (%rsp,%rcx), %rcx; bswap %rcx; movzbl %cl, %ecx
 *     jrcxz 1f; jmp 2f; 1: jmp lookup_miss; 2: */
static void check_function_is_on_stack(struct translation *t)
{
    emit_restore(&t->at, RCX, FIELD(not_region_stack));
    emit_memory(&t->at, OP_LEA, RCX, (struct address){RSP, RCX, 1, 0});
    EMIT(&t->at, 0x48, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9, 0xe3, 2, 0xeb, 5);
    emit_jump(&t->at, space.lookup_miss);
}

/* movzwl %ax, %ecx; jmp *table(,%rcx,8) */
static void look_up_target(struct translation *t)
{
    unsigned variant = t->block->variant;
    if (variant & VARIANT_ONE_STEP) {
        emit_jump(&t->at, space.lookup_miss);
        return;
    }
    if (variant & VARIANT_IN_FUNCTION)
        check_function_is_on_stack(t);
    emit_registers(&t->at, OP_LOAD_16, RCX, RAX);
    emit_memory(&t->at, 0xff, 4,
                (struct address){NO_REG, RCX, 8, (int32_t)(uintptr_t)space_lookup_table(variant)});
}

/* A path entry gives only a count, so a block's last branch cannot tell its two ways apart by
 * it. The way on is the one that announces its target. */
static void go_on(struct translation *t, unsigned count, bool follows_branch)
{
    const struct instruction *instruction = t->instruction;
    struct exit *exit =
        control_new_exit(t, t->exits_for_accesses ? EXIT_VARYING : instruction->exit,
                         instruction->pc + instruction->decoded.length, count);
    exit->must_announce = follows_branch;
    leave_by(t, ALWAYS, exit);
}

/*     loop 1f; jmp next; 1: jmp target */
static void leave_by_count(struct translation *t, unsigned count)
{
    const struct instruction *instruction = t->instruction;
    emit_bytes(&t->at, instruction->bytes, instruction->decoded.length);
    uint8_t *after = t->at;
    go_on(t, count, true);
    after[-1] = (uint8_t)(t->at - after);
    leave_by(t, ALWAYS, control_new_exit(t, EXIT_BRANCH, instruction->target, count));
}

static void move_cursors_home(struct translation *t)
{
    registers_go_home(&t->at, t->path, t->word, t->written);
    t->path.now = t->path.home;
    t->word.now = t->word.home;
}

void control_cut(struct translation *t, unsigned count)
{
    log_run(t, count);
    move_cursors_home(t);
    go_on(t, count, t->instruction->control == CONTROL_BRANCH);
}

void control_leave(struct translation *t, unsigned count, bool is_last)
{
    const struct instruction *instruction = t->instruction;
    enum control control = instruction->control;
    if (!is_last && control != CONTROL_BRANCH)
        return;
    log_run(t, count);
    if (is_last)
        move_cursors_home(t);
    if (control == CONTROL_BRANCH)
        leave_if(t, instruction->decoded.opcode & 15,
                 control_new_exit(t, EXIT_BRANCH, instruction->target, count));

    if (control == CONTROL_JUMP || control == CONTROL_CALL)
        leave_by(t, ALWAYS, control_new_exit(t, EXIT_BRANCH, instruction->target, count));
    else if (control == CONTROL_INDIRECT)
        look_up_target(t);
    else if (control == CONTROL_COUNTED_BRANCH)
        leave_by_count(t, count);
    else if (is_last)
        go_on(t, count, control == CONTROL_BRANCH);
}

void control_finish(struct translation *t)
{
    for (const struct detour *detour = t->detours; detour < t->detours + t->detour_count;
         detour++) {
        retarget(detour->displacement, t->at);
        registers_go_home(&t->at, detour->path, detour->word, detour->written);
        leave_by(t, ALWAYS, detour->exit);
    }
}
