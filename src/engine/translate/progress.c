/* progress.c: keep track of how far the thread has come, and let it be stopped.
 *
 * Code that records writes a path entry for each run of a block, and stops at a guard page. Other
 * code adds to a count that starts below zero, and stops at a poll that finds it no longer so. */
#include "engine/cache/space.h"
#include "engine/translate/translation.h"

#define GREATER_OR_EQUAL 13

/* Then a poll just before it may change the flags, and no fault can show that. */
static bool sets_every_flag_safely(const struct instruction *instruction)
{
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_AND: /* these four clear the auxiliary carry, though no manual says so */
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_TEST:
        return !instruction->accesses_memory;
    default:
        return false;
    }
}

/* The count of instructions at the first exit from `instruction` on. */
static unsigned count_at_next_exit(const struct translation *t,
                                   const struct instruction *instruction)
{
    while (instruction + 1 < t->end && instruction->control != CONTROL_BRANCH)
        instruction++;
    return (unsigned)(instruction - t->first) + 1;
}

void progress_plan(struct translation *t, unsigned distance)
{
    t->counted = 0;
    t->has_polled = false;
    t->poll = t->logs_stack || t->block->variant & VARIANT_ONE_STEP ? t->end : t->first;
    while (t->poll < t->end && !sets_every_flag_safely(t->poll))
        t->poll++;

    unsigned first_exit = count_at_next_exit(t, t->first);
    enum control control = t->first[first_exit - 1].control;
    if (t->poll < t->first + first_exit)
        t->block->leeway = LEEWAY_TO_POLL;
    else if (control == CONTROL_INDIRECT || control == CONTROL_ENGINE)
        t->block->leeway = LEEWAY_MOST;
    else
        t->block->leeway =
            distance > LEEWAY_LEAST && distance <= LEEWAY_MOST ? distance : LEEWAY_LEAST;
}

/* lea bytes(word), word; movl $run, (path) */
static void log_run(struct translation *t, unsigned count)
{
    ff_instruction_kind kind = t->instruction->kind;
    uint32_t run = raw_run(count, t->accesses,
                           kind == FF_INSTRUCTION_CALL || kind == FF_INSTRUCTION_CALL_INDIRECT);
    emit_advance(&t->at, t->placement.second, (int32_t)t->word_bytes);
    t->word_bytes = 0;
    if (t->counted) {
        emit_memory(&t->at, OP_SET_32, 0, at_register(t->placement.progress, 0));
        emit_u32(&t->at, run);
    } else {
        memcpy(t->first_run, &run, sizeof run);
    }
}

void progress_note(struct translation *t, unsigned count)
{
    if (t->counted == count)
        return;
    if (t->logs_stack)
        log_run(t, count);
    else
        emit_advance(&t->at, t->placement.progress, (int32_t)(count - t->counted));
    t->counted = count;
}

/* add $instructions, progress; jge stop
 * stop: lea -unfinished(progress), progress; the instruction, which mends the flags; the stub */
static void poll(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    unsigned count = count_at_next_exit(t, instruction), after = t->block->count + 1U;
    emit_registers(&t->at, 0x83 | OP_WIDE, 0, t->placement.progress);
    EMIT(&t->at, count - t->counted, 0x0f, 0x80 | GREATER_OR_EQUAL, 0, 0, 0, 0);
    retarget(t->at - 4, space.cold.next);
    emit_advance(&space.cold.next, t->placement.progress, (int32_t)(after - count));
    emit_bytes(&space.cold.next, instruction->bytes, instruction->decoded.length);
    control_new_exit(t, EXIT_POLL, instruction->pc + instruction->decoded.length, after, 0);
    t->counted = count;
    t->has_polled = true;
}

void progress_before(struct translation *t)
{
    const struct instruction *instruction = t->instruction;
    /* A comparison and its branch run as one if nothing comes between them. */
    if (instruction == t->poll)
        poll(t);
    else if (!t->logs_accesses && instruction + 1 < t->end &&
             instruction->control == CONTROL_NONE && instruction[1].control == CONTROL_BRANCH)
        progress_note(t, t->block->count + 2U);
}
