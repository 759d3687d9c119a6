#include "engine/run/unsupported.h"

#include "engine/run/process/exit.h"
#include "engine/run/process/trial.h"
#include "engine/translate/decode.h"

#include <stdio.h>

struct fetched {
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size;
    struct instruction instruction;
};

static enum decode_result fetch(struct fetched *code, uint64_t pc)
{
    code->size = 0;
    while (code->size < sizeof code->bytes &&
           guest_read(code->bytes + code->size, pc + code->size, 1))
        code->size++;
    return decode(code->bytes, code->size, pc, &code->instruction);
}

void unsupported_check_step(struct thread *thread)
{
    struct fetched code;
    const ZydisDecodedInstruction *decoded = &code.instruction.decoded;
    if (thread->registers[RCX] > 1 && fetch(&code, thread->pc) == DECODED &&
        decoded->meta.category == ZYDIS_CATEGORY_STRINGOP &&
        decoded->attributes &
            (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        exit_unsupported(thread, thread->pc, ZydisMnemonicGetString(decoded->mnemonic),
                         "with the trap flag set, a rep would not trap after each element");
}

void unsupported_check_illegal(struct thread *thread)
{
    struct fetched code;
    if (fetch(&code, thread->pc) != DECODE_INVALID)
        return;
    struct trial trial = trial_run(code.bytes, code.size);
    if (trial.signal == SIGILL && trial.at_first_byte)
        return;
    char name[16 + 3 * sizeof code.bytes];
    int length = snprintf(name, sizeof name, "the bytes");
    for (size_t i = 0; i < code.size; i++)
        length += snprintf(name + length, sizeof name - (size_t)length, " %02x", code.bytes[i]);
    exit_unsupported(
        thread, thread->pc, name,
        "the decoder does not know this instruction, and the processor gives no SIGILL for it");
}
