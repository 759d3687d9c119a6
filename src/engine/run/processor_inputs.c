#include "engine/run/processor_inputs.h"

#include "abi/cpu_features.h"
#include "engine/base/cpu.h"
#include "engine/base/shadow.h"
#include "engine/log/inputs.h"

#include <sys/prctl.h>
#include <x86intrin.h>

enum { FLAG_CARRY = 1, FLAG_ZERO = 1 << 6, FLAGS_ARITHMETIC = 0x8d5 };
enum { LEVEL_3_COMPONENTS = 7, LARGEST_STANDARD_AREA = 2688 /* up to AVX-512 */ };

static void set_pair(struct thread *thread, uint64_t value)
{
    thread->registers[RAX] = (uint32_t)value;
    thread->registers[RDX] = value >> 32;
}

static void set_argument(struct thread *thread, const ZydisDecodedOperand *argument, uint64_t value)
{
    uint64_t *reg = &thread->registers[argument_register(argument)];
    *reg = argument->size == 16   ? (*reg & ~0xffffULL) | (uint16_t)value
           : argument->size == 32 ? (uint32_t)value
                                  : value;
}

static void identify(struct thread *thread)
{
    uint64_t *registers = thread->registers;
    uint32_t result[4];
    cpu_identify(engine.channel->settings.cpu_level, (uint32_t)registers[RAX],
                 (uint32_t)registers[RCX], result);
    registers[RAX] = result[0];
    registers[RBX] = result[1];
    registers[RCX] = result[2];
    registers[RDX] = result[3];
}

static bool has_control(uint32_t which)
{
    uint32_t features[4] = {0};
    if (which == 1)
        cpu_identify(engine.channel->settings.cpu_level, 0xd, 1, features);
    return which == 0 || features[0] & 4;
}

static bool forbids_time_stamps(void)
{
    int counter = PR_TSC_ENABLE;
    if (channel_clock_avoids_rdtsc)
        raw_syscall(SYS_prctl, PR_GET_TSC, &counter);
    return counter == PR_TSC_SIGSEGV;
}

bool processor_input_is_refused(const struct thread *thread, const struct block *block)
{
    struct instruction instruction;
    uint32_t which = (uint32_t)thread->registers[RCX];
    if (!engine.has_inputs || engine.moment || !decode_at(block_last_pc(block), &instruction))
        return false;
    switch (instruction.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
        return forbids_time_stamps();
    case ZYDIS_MNEMONIC_XGETBV:
        return !has_control(which);
    case ZYDIS_MNEMONIC_RDPKRU:
        return which != 0;
    default:
        return false;
    }
}

static void read_control(struct thread *thread)
{
    uint32_t which = (uint32_t)thread->registers[RCX], low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    uint64_t value = (uint64_t)high << 32 | low;
    if (which == 1) /* the engine's own use of the registers must not show */
        value &= ((const struct xsave_area *)thread->vectors)->in_use | ~cpu.saved_components;
    set_pair(thread, engine.channel->settings.cpu_level ? value & LEVEL_3_COMPONENTS : value);
}

static void draw_random(struct thread *thread, const struct instruction *instruction)
{
    uint64_t value;
    bool drawn;
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_RDRAND)
        __asm__ volatile("rdrand %0" : "=r"(value), "=@ccc"(drawn));
    else
        __asm__ volatile("rdseed %0" : "=r"(value), "=@ccc"(drawn));
    set_argument(thread, &instruction->arguments[0], value);
    thread->flags = (thread->flags & ~(uint64_t)FLAGS_ARITHMETIC) | (drawn ? FLAG_CARRY : 0);
}

static void load_limit(struct thread *thread, const struct instruction *instruction)
{
    uint32_t limit = 0, selector = thread->registers[argument_register(&instruction->arguments[1])];
    bool valid;
    __asm__ volatile("lsl %2, %0" : "+r"(limit), "=@ccz"(valid) : "r"(selector));
    if (valid)
        set_argument(thread, &instruction->arguments[0], limit);
    thread->flags = (thread->flags & ~(uint64_t)FLAG_ZERO) | (valid ? FLAG_ZERO : 0);
}

static void read_time(struct thread *thread, bool with_processor)
{
    unsigned processor = 0;
    set_pair(thread, with_processor ? __rdtscp(&processor) : __rdtsc());
    if (with_processor)
        thread->registers[RCX] = processor;
    shadow_synchronize(); /* what is loaded next must be no older than this time */
}

bool processor_input_emulate(struct thread *thread, const struct instruction *instruction)
{
    uint64_t value = 0;
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
        read_time(thread, instruction->decoded.mnemonic == ZYDIS_MNEMONIC_RDTSCP);
        return true;
    case ZYDIS_MNEMONIC_CPUID:
        identify(thread);
        return true;
    case ZYDIS_MNEMONIC_XGETBV:
        read_control(thread);
        return true;
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
        draw_random(thread, instruction);
        return true;
    case ZYDIS_MNEMONIC_LSL:
        load_limit(thread, instruction);
        return true;
    case ZYDIS_MNEMONIC_RDPID:
        __asm__ volatile("rdpid %0" : "=r"(value));
        set_argument(thread, &instruction->arguments[0], value);
        return true;
    case ZYDIS_MNEMONIC_RDPKRU:
        __asm__ volatile("rdpkru" : "=a"(value) : "c"(0) : "rdx");
        set_pair(thread, (uint32_t)value);
        return true;
    default:
        return false;
    }
}

uint64_t operand_address(const struct thread *thread, const struct operand *operand)
{
    uint64_t address = (uint64_t)operand->displacement;
    if (operand->base != NO_REG)
        address += thread->registers[operand->base];
    if (operand->index != NO_REG)
        address += thread->registers[operand->index] * operand->scale;
    return (operand->is_32_bit ? (uint32_t)address : address) +
           (operand->segment == SEGMENT_FS   ? thread->fs_base
            : operand->segment == SEGMENT_GS ? thread->gs_base
                                             : 0);
}

void processor_input_log_saved_state(struct thread *thread, const struct block *block)
{
    struct instruction instruction;
    if (!engine.logs_inputs || !decode_at(block_last_pc(block), &instruction) ||
        !instruction.stores_x87_state)
        return;
    const struct operand *operand = &instruction.operands[0];
    uint64_t size = operand->size;
    if (operand_is_xsave_area(operand))
        size = cpu_xsave_size((uint32_t)thread->registers[RAX],
                              operand->shape == SHAPE_COMPACTED_XSAVE_AREA);
    /* A replaying processor with more registers stores further, which the log must then undo. */
    if (operand->shape == SHAPE_XSAVE_AREA && size < LARGEST_STANDARD_AREA)
        size = LARGEST_STANDARD_AREA;
    inputs_log_bytes(thread, INPUT_RESULT, operand_address(thread, operand), size);
}
