/* faults.c: work out what an instruction that faulted tried to do, and with which operand. */
#include "analysis/crash/crash.h"

#include "model/stack/next_frames.h"
#include "symbols/disassemble.h"
#include "util/text.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>

enum { NULL_PAGES_SIZE = 1 << 16, DEEP_STACK = 100 /* frames */ };

/* An instruction, with the registers and memory before it. */
struct suspect {
    ff_state *state;
    const ff_thread *thread;
    moment when;
    struct dataflow_instruction flow;
};

static bool read_register(void *context, struct dataflow_span places, void *bytes)
{
    const struct suspect *suspect = context;
    struct datum datum = datum_in_register(suspect->thread, suspect->when, places);
    return datum_read(suspect->state, &datum, bytes);
}

static uint64_t number_in(const struct suspect *suspect, struct datum datum)
{
    uint64_t number = 0;
    if (span_size(datum.span) <= sizeof number)
        datum_read(suspect->state, &datum, &number);
    return number;
}

static bool address_of(const struct suspect *suspect, dataflow_place place, uint64_t *address)
{
    struct dataflow_values values = {.read_register = read_register, .context = (void *)suspect};
    return dataflow_address(&suspect->flow, place, &values, address);
}

/* Without a thread if it lies nowhere. */
static struct datum datum_at(const struct suspect *suspect, dataflow_place place, unsigned size)
{
    uint64_t start = place;
    bool in_memory = dataflow_is_memory(place);
    if (place == PLACE_NONE || (in_memory && !address_of(suspect, place, &start)))
        return (struct datum){0};
    return (struct datum){suspect->thread, suspect->when, span_at(start, size),
                          .in_memory = in_memory};
}

static bool decode(struct diagnosis *diagnosis, uint64_t address, moment when,
                   struct suspect *suspect)
{
    ff_state *state = diagnosis->answer.state;
    const ff_thread *thread = diagnosis->signal->thread;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    *suspect = (struct suspect){.state = state, .thread = thread, .when = when};
    state_move(state, thread, when);
    ff_instruction instruction = {.address = address, .bytes = bytes};
    instruction.length = (uint8_t)state_read_at(
        state, state_spot(state, span_at(address, sizeof bytes)), bytes, NULL);
    if (!dataflow_decode(&instruction, &suspect->flow))
        return false;
    char text[DISASSEMBLY_SIZE];
    instruction.length = suspect->flow.decoded.length;
    disassemble(&instruction, text);
    diagnosis->crash->instruction = answer_keep(&diagnosis->answer, g_strdup(text));
    return true;
}

/* ---- The stack ---- */

/* The trace does not have the instruction that faulted, so its stack follows from the last one's.
 */
static void blame_next_instruction(struct diagnosis *diagnosis)
{
    struct answer *answer = &diagnosis->answer;
    const struct signal_mark *signal = diagnosis->signal;
    struct datum code = {signal->thread, signal->when, span_at(signal->interrupted_address, 1),
                         .in_memory = true};
    const struct loaded_module *loaded = datum_module(answer->state, &code);
    blame_last_instruction(diagnosis);
    ff_stack *stack = &diagnosis->crash->stack;
    if (!stack->count)
        return;
    GArray *frames =
        frames_of_next(answer->state->history->view->symbols, stack, diagnosis->last.kind,
                       loaded ? loaded->code : NULL, code.span.start);
    stack->frames = answer_keep_array(answer, frames, &stack->count);
    stack->position = moment_position(signal->when);
}

/* ---- Addresses ---- */

static bool is_canonical(uint64_t address)
{
    return address + FF_ALL_MEMORY < 2 * FF_ALL_MEMORY;
}

static bool is_near_null(uint64_t address)
{
    return address + SPACE_PAGE < NULL_PAGES_SIZE;
}

static struct spot spot_of(const struct diagnosis *diagnosis, uint64_t address)
{
    const struct signal_mark *signal = diagnosis->signal;
    return (struct spot){image_space(signal->thread->image), signal->when, span_at(address, 1)};
}

/* `deed` goes before the address: "wrote to". */
static void diagnose_address(struct diagnosis *diagnosis, const char *deed, uint64_t address,
                             bool is_null)
{
    struct spot spot = spot_of(diagnosis, address);
    struct origin origin = spot_origin(diagnosis->answer.state->history->spaces, &spot);
    ff_crash_kind kind = FF_CRASH_WILD_POINTER;
    const char *why = is_canonical(address) ? "where nothing is mapped" : "which is no address";
    if (is_null || is_near_null(address)) {
        kind = FF_CRASH_NULL_POINTER;
        why = "through a null pointer";
    } else if (diagnosis->signal->number == SIGBUS && diagnosis->signal->code == BUS_ADRERR) {
        kind = FF_CRASH_OTHER;
        why = "past the end of a mapped file";
    } else if (diagnosis->signal->code == SEGV_ACCERR) {
        kind = FF_CRASH_PROTECTION;
        why = "which the protection of that memory forbids";
    } else if (origin.change && origin.change->kind == CHANGE_UNMAPPED) {
        why = "which is no longer mapped";
    }
    diagnosis->crash->has_address = true;
    diagnosis->crash->address = address;
    diagnose_as(diagnosis, kind, "it %s 0x%" PRIx64 ", %s", deed, address, why);
}

/* ---- Bad jumps ---- */

static struct datum target_of(const struct suspect *jump)
{
    const struct dataflow_instruction *flow = &jump->flow;
    if (flow->decoded.mnemonic == ZYDIS_MNEMONIC_RET)
        return datum_at(jump, PLACE_MEMORY, 8);
    bool is_indirect = (flow->decoded.mnemonic == ZYDIS_MNEMONIC_CALL ||
                        flow->decoded.mnemonic == ZYDIS_MNEMONIC_JMP) &&
                       !(flow->decoded.raw.imm[0].size);
    return is_indirect ? datum_at(jump, flow->operands[0].place, 8) : (struct datum){0};
}

static void diagnose_jump(struct diagnosis *diagnosis, bool returns, uint64_t target)
{
    diagnose_address(diagnosis, "jumped to", target, false);
    diagnosis->is_pointer = true;
    if (returns)
        diagnose_as(diagnosis, FF_CRASH_SMASHED_STACK,
                    "its return address had been overwritten with 0x%" PRIx64, target);
}

/* ---- Bad accesses ---- */

static void diagnose_overflow(struct diagnosis *diagnosis)
{
    const ff_stack *stack = &diagnosis->crash->stack;
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const ff_function *commonest = NULL;
    size_t most = 0, depth = 0;
    for (const ff_frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        size_t count =
            GPOINTER_TO_SIZE(g_hash_table_lookup(counts, frame->function)) + !frame->inlined;
        g_hash_table_insert(counts, (void *)frame->function, GSIZE_TO_POINTER(count));
        commonest = count > most ? frame->function : commonest;
        most = MAX(most, count);
        depth += !frame->inlined;
    }
    if (depth < DEEP_STACK)
        diagnose_as(diagnosis, FF_CRASH_STACK_OVERFLOW,
                    "the stack overflowed, though only %zu calls deep: a frame is too large",
                    depth);
    else
        diagnose_as(diagnosis, FF_CRASH_STACK_OVERFLOW,
                    "the stack overflowed, with %s calls of %s on it", text_count(most).text,
                    commonest->name);
}

/* A pop or a return that faults has a stack pointer that is wrong, and not just too low. */
static bool overflows_stack(const struct diagnosis *diagnosis, const struct suspect *suspect,
                            const struct dataflow_memory *memory, uint64_t address)
{
    uint64_t pointer =
        number_in(suspect, datum_in_general(suspect->thread, suspect->when, GENERAL_RSP));
    struct spot top = spot_of(diagnosis, pointer);
    const struct spaces *spaces = suspect->state->history->spaces;
    bool is_usable =
        origin_is_mapped(spot_origin(spaces, &top)) && spot_protection(spaces, &top) != PROT_NONE;
    return is_canonical(address) && !(memory->is_implied && memory->is_loaded) &&
           address + SPACE_PAGE > pointer && (address < pointer || !is_usable);
}

/* The memory operand that faulted, or NULL. A general protection fault names no address. */
static const struct dataflow_memory *
faulting_operand(const struct signal_mark *signal, const struct suspect *suspect, uint64_t *address)
{
    const struct dataflow_instruction *flow = &suspect->flow;
    for (unsigned i = 0; i < flow->memory_count; i++) {
        const struct dataflow_memory *memory = &flow->memory[i];
        if (!address_of(suspect, PLACE_MEMORY + i * PLACE_MEMORY_SIZE, address))
            continue;
        if (signal->code == SI_KERNEL
                ? !is_canonical(*address) || (memory->size >= 16 && *address % memory->size)
                : memory->lane_size || signal->fault_address - *address < memory->size) {
            *address = signal->code == SI_KERNEL ? *address : signal->fault_address;
            return memory;
        }
    }
    return NULL;
}

static void diagnose_access(struct diagnosis *diagnosis, const struct suspect *suspect,
                            const struct dataflow_memory *memory, uint64_t address)
{
    bool has_index = memory->index != PLACE_NONE && !memory->lane_size;
    struct datum terms[2] = {
        datum_at(suspect, memory->base, 8),
        datum_at(suspect, has_index ? memory->index : PLACE_NONE, memory->index_size)};
    diagnosis->is_pointer = terms[0].thread;
    diagnosis->culprit =
        terms[terms[0].thread && has_index
                  ? choose_culprit(&diagnosis->answer.window, terms, &diagnosis->is_pointer)
                  : has_index];
    diagnosis->is_literal = !diagnosis->culprit.thread;
    diagnose_address(diagnosis, memory->is_stored ? "wrote to" : "read from", address,
                     diagnosis->is_pointer && !number_in(suspect, diagnosis->culprit));
    if (overflows_stack(diagnosis, suspect, memory, address)) {
        diagnose_overflow(diagnosis);
        diagnosis->culprit.thread = NULL;
    } else if (diagnosis->signal->code == SI_KERNEL && is_canonical(address)) {
        diagnose_as(diagnosis, FF_CRASH_MISALIGNED,
                    "it needed an address that is a multiple of %u, and had 0x%" PRIx64,
                    memory->size, address);
    }
}

static void diagnose_memory_fault(struct diagnosis *diagnosis, const struct suspect *suspect)
{
    const struct signal_mark *signal = diagnosis->signal;
    uint64_t address;
    const struct dataflow_memory *memory =
        suspect ? faulting_operand(signal, suspect, &address) : NULL;
    if (memory) {
        diagnose_access(diagnosis, suspect, memory, address);
    } else if (signal->code != SI_KERNEL) {
        diagnose_address(diagnosis, "used", signal->fault_address, false);
    } else if (suspect && (diagnosis->culprit = target_of(suspect)).thread) {
        diagnose_jump(diagnosis, suspect->flow.decoded.mnemonic == ZYDIS_MNEMONIC_RET,
                      number_in(suspect, diagnosis->culprit));
    }
}

/* ---- Other faults ---- */

static void diagnose_division(struct diagnosis *diagnosis, const struct suspect *suspect)
{
    const struct dataflow_operand *divisor = &suspect->flow.operands[0];
    diagnosis->culprit = datum_at(suspect, divisor->place, divisor->size);
    uint64_t number = 0;
    if (!diagnosis->culprit.thread || divisor->size > sizeof number ||
        !datum_read(suspect->state, &diagnosis->culprit, &number))
        diagnose_as(diagnosis, FF_CRASH_OTHER, "a division faulted");
    else if (number)
        diagnose_as(diagnosis, FF_CRASH_DIVISION_OVERFLOW, "a quotient was too large to hold");
    else
        diagnose_as(diagnosis, FF_CRASH_DIVISION_BY_ZERO, "it divided by zero");
}

void diagnose_fault(struct diagnosis *diagnosis)
{
    const struct signal_mark *signal = diagnosis->signal;
    const struct executed *last = &diagnosis->last;
    bool is_of_memory = signal->number == SIGSEGV || signal->number == SIGBUS;
    struct suspect suspect;
    if (is_of_memory && signal->code != SI_KERNEL &&
        signal->fault_address == signal->interrupted_address) {
        blame_last_instruction(diagnosis);
        if (decode(diagnosis, last->address, moment_before(last->position), &suspect))
            diagnosis->culprit = target_of(&suspect);
        diagnose_jump(diagnosis, last->kind == FF_INSTRUCTION_RETURN, signal->fault_address);
        return;
    }
    if (signal->number == SIGTRAP) {
        blame_last_instruction(diagnosis);
        diagnose_as(diagnosis, FF_CRASH_OTHER, "it ran into a breakpoint or a trap");
        return;
    }
    blame_next_instruction(diagnosis);
    bool is_decoded = decode(diagnosis, signal->interrupted_address, signal->when - 1, &suspect);
    diagnose_as(diagnosis, FF_CRASH_OTHER, "the processor refused an instruction");
    if (is_of_memory)
        diagnose_memory_fault(diagnosis, is_decoded ? &suspect : NULL);
    else if (signal->number == SIGILL)
        diagnose_as(diagnosis, FF_CRASH_ILLEGAL_INSTRUCTION,
                    is_decoded && suspect.flow.decoded.mnemonic == ZYDIS_MNEMONIC_UD2
                        ? "it reached a trap, which compilers put where a program cannot go on"
                        : "it reached an instruction that this processor does not have");
    else if (is_decoded && signal->code == FPE_INTDIV)
        diagnose_division(diagnosis, &suspect);
    else
        diagnose_as(diagnosis, FF_CRASH_OTHER, "an arithmetic instruction faulted");
}
