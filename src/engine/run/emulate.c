/* emulate.c: the few instructions that the engine carries out in the program's place. */
#include "engine/base/support.h"
#include "engine/run/dispatch.h"
#include "engine/run/process/exit.h"
#include "engine/run/processor_inputs.h"
#include "engine/run/signal/signals.h"
#include "engine/translate/decode.h"

#define USER_CODE_SEGMENT 0x33

static uint64_t cut_to_size(uint64_t value, const ZydisDecodedOperand *argument)
{
    return argument->size == 32 ? (uint32_t)value : value;
}

/* Used to serialise, or to change stacks in one step. Only within 64-bit code. */
static bool return_far(struct thread *thread, const struct instruction *instruction)
{
    bool is_interrupt = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_IRETQ;
    uint64_t frame[5]; /* rip, cs, and for an interrupt flags, rsp, ss */
    size_t size = is_interrupt ? sizeof frame : 2 * sizeof *frame;
    if (instruction->decoded.operand_width != 64 ||
        !guest_read(frame, thread->registers[RSP], size) || (uint16_t)frame[1] != USER_CODE_SEGMENT)
        return false;
    const ZydisDecodedOperand *extra = &instruction->arguments[0];
    thread->pc = frame[0];
    thread->registers[RSP] +=
        size + (extra->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? extra->imm.value.u : 0);
    if (is_interrupt) {
        thread->flags =
            (thread->flags & ~(uint64_t)FLAGS_CHANGEABLE) | (frame[2] & FLAGS_CHANGEABLE);
        thread->registers[RSP] = frame[3];
    }
    return true;
}

static bool emulate(struct thread *thread, const struct instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->arguments[0];
    uint64_t *reg = &thread->registers[argument_register(first) % NO_REG];
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_RDGSBASE:
        *reg = cut_to_size(thread->gs_base, first);
        return true;
    case ZYDIS_MNEMONIC_WRGSBASE:
        thread->gs_base = cut_to_size(*reg, first);
        return true;
    case ZYDIS_MNEMONIC_WRFSBASE:
        thread->fs_base = (uint64_t)((int64_t)(cut_to_size(*reg, first) << 16) >> 16);
        return true;
    case ZYDIS_MNEMONIC_XBEGIN: /* a transaction may always abort at once */
        thread->registers[RAX] = 0;
        thread->pc += first->imm.value.u;
        return true;
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_RET:
        return return_far(thread, instruction);
    default:
        return processor_input_emulate(thread, instruction);
    }
}

void emulate_last_instruction(struct thread *thread, const struct block *block)
{
    uint64_t pc = block_last_pc(block);
    struct instruction instruction;
    if (!decode_at(pc, &instruction))
        engine_fail("the instruction at %#lx changed while it ran", pc);
    thread->log.needs_state = true;
    if (!emulate(thread, &instruction))
        exit_unsupported(thread, pc, ZydisMnemonicGetString(instruction.decoded.mnemonic),
                         "the engine cannot load a code segment, FS or GS from a selector");
}
