/* compile.c: turn instructions into operations on tags.
 *
 * A tag survives copies, the addition of a number, and masks that only align. Everything else gives
 * none, and so does a subtraction: what looks like a number may be a pointer that lost its tag. */
#include "analysis/check/program.h"

#include "analysis/check/optimize.h"
#include "symbols/symbolizer.h"

enum { WIDEST_OPERAND = 64, WIDEST_ALIGNMENT = 4096 };

struct compiler {
    GArray *ops;
    uint16_t now[REGISTER_SLOTS];   /* the slot that has each lane's tag by now */
    uint16_t halves[GENERAL_SLOTS]; /* and that of the pointer whose low half a register holds */
    uint16_t next_temporary;
    bool scans;
    /* Of the current instruction. */
    struct dataflow_instruction instruction;
    uint16_t first_access;
};

static void emit(struct compiler *compiler, struct op op)
{
    g_array_append_val(compiler->ops, op);
}

static uint16_t emit_value(struct compiler *compiler, struct op op)
{
    if (compiler->next_temporary == SLOTS - REGISTER_SLOTS) /* the rest are for optimize.c */
        return SLOT_NONE;
    op.to = compiler->next_temporary++;
    emit(compiler, op);
    return op.to;
}

static uint16_t read_lane(struct compiler *compiler, dataflow_place place)
{
    if (!dataflow_is_memory(place))
        return place < PLACE_MASK ? compiler->now[place / 8] : SLOT_NONE;
    return emit_value(compiler, (struct op){
                                    .code = OP_LOAD,
                                    .offset = (uint8_t)(place % PLACE_MEMORY_SIZE),
                                    .from = SLOT_NONE,
                                    .pointer = SLOT_NONE,
                                    .access = compiler->first_access + dataflow_memory_index(place),
                                });
}

static uint16_t sum(struct compiler *compiler, dataflow_place base, dataflow_place index,
                    unsigned scale)
{
    uint16_t first = read_lane(compiler, base), second = read_lane(compiler, index);
    if (first == second)
        return SLOT_NONE;
    if (scale > 1 || second == SLOT_NONE)
        return first;
    if (first == SLOT_NONE)
        return second;
    return emit_value(compiler, (struct op){.code = OP_SUM, .from = first, .pointer = second});
}

static uint16_t either(struct compiler *compiler, const struct lane_flow *flow)
{
    uint16_t first = read_lane(compiler, flow->first), second = read_lane(compiler, flow->second);
    if (first == SLOT_NONE || second == SLOT_NONE)
        return SLOT_NONE;
    return emit_value(compiler, (struct op){.code = OP_EITHER, .from = first, .pointer = second});
}

static void note_distance(struct compiler *compiler, uint16_t from, uint16_t subtracted)
{
    if (subtracted != SLOT_NONE && subtracted != from)
        emit(compiler, (struct op){.code = OP_DISTANCE, .from = from, .pointer = subtracted});
}

static uint16_t follow(struct compiler *compiler, const struct lane_flow *flow)
{
    uint64_t changed_bits = flow->kind == LANE_AND ? ~flow->literal : flow->literal;
    switch (flow->kind) {
    case LANE_COPY:
        return read_lane(compiler, flow->first);
    case LANE_SUM:
        return sum(compiler, flow->first, flow->second, flow->scale);
    case LANE_SELECT:
        return either(compiler, flow);
    case LANE_AND:
    case LANE_OR:
        return flow->second == PLACE_NONE && changed_bits < WIDEST_ALIGNMENT
                   ? read_lane(compiler, flow->first)
                   : SLOT_NONE;
    case LANE_DIFFERENCE: {
        uint16_t from = read_lane(compiler, flow->first);
        note_distance(compiler, from, read_lane(compiler, flow->second));
        return SLOT_NONE;
    }
    default:
        return SLOT_NONE;
    }
}

/* The slot of the pointer that an operand is, or is the low half of. */
static uint16_t read_half(struct compiler *compiler, const struct dataflow_operand *operand)
{
    if (operand->size < 4 || operand->place >= PLACE_VECTOR)
        return operand->size == 8 ? read_lane(compiler, operand->place) : SLOT_NONE;
    return compiler->halves[operand->place / 8];
}

/* Distances are also taken in 32 bits, and by adding a negated pointer. Returns read_half() of what
 * a move between registers copies. */
static uint16_t follow_halves(struct compiler *compiler)
{
    const struct dataflow_operand *operands = compiler->instruction.operands;
    switch (compiler->instruction.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return operands[1].size == 4 ? read_half(compiler, &operands[1]) : SLOT_NONE;
    case ZYDIS_MNEMONIC_SUB:
        if (operands[0].size == 4)
            note_distance(compiler, read_half(compiler, &operands[0]),
                          read_half(compiler, &operands[1]));
        return SLOT_NONE;
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_NOT:
        note_distance(compiler, SLOT_NONE, read_half(compiler, &operands[0]));
        return SLOT_NONE;
    default:
        return SLOT_NONE;
    }
}

/* Only an address in a register can be one in the heap. */
static bool may_be_in_heap(const struct dataflow_memory *memory)
{
    return memory->segment == PLACE_NONE && memory->base != SLOT_RSP * 8 &&
           (memory->base != PLACE_NONE || (memory->index != PLACE_NONE && memory->scale <= 1));
}

unsigned operand_pointer_slot(const struct dataflow_memory *memory)
{
    return may_be_in_heap(memory) && memory->base != PLACE_NONE &&
                   (memory->index == PLACE_NONE ||
                    (memory->index < PLACE_VECTOR && memory->scale > 1))
               ? memory->base / 8U
               : SLOT_NONE;
}

static void check_operand(struct compiler *compiler, unsigned index)
{
    const struct dataflow_memory *memory = &compiler->instruction.memory[index];
    if (!may_be_in_heap(memory))
        return;
    uint16_t pointer = sum(compiler, memory->base, memory->index, memory->scale);
    bool is_wide_load = !memory->is_stored && memory->size >= 8;
    emit(compiler, (struct op){.code = OP_CHECK,
                               .overread = is_wide_load ? OVERREAD_ALIGNED : OVERREAD_NEVER,
                               .from = SLOT_NONE,
                               .pointer = pointer,
                               .access = (uint16_t)(compiler->first_access + index)});
}

static void store_operand(struct compiler *compiler, unsigned index, const uint16_t *lanes)
{
    unsigned size = compiler->instruction.memory[index].size, count = size % 8 ? 0 : size / 8;
    struct op op = {.code = OP_CLEAR,
                    .from = SLOT_NONE,
                    .pointer = SLOT_NONE,
                    .access = (uint16_t)(compiler->first_access + index)};
    for (unsigned i = 0; i < count; i++)
        if (lanes[i] != SLOT_NONE)
            op.code = OP_STORE;
    if (op.code == OP_CLEAR)
        emit(compiler, op);
    for (unsigned i = 0; op.code == OP_STORE && i < count; i++) {
        op.offset = (uint8_t)(8 * i);
        op.from = lanes[i];
        emit(compiler, op);
    }
}

static void set_lane(struct compiler *compiler, unsigned lane, uint16_t slot, uint16_t half)
{
    if (lane == SLOT_RSP)
        return;
    compiler->now[lane] = slot;
    if (lane < GENERAL_SLOTS)
        compiler->halves[lane] = slot == SLOT_NONE ? half : slot;
}

static void compile_regular(struct compiler *compiler)
{
    const struct dataflow_instruction *instruction = &compiler->instruction;
    struct lane_flow flows[MAX_LANE_FLOWS];
    uint16_t results[MAX_LANE_FLOWS], stored[2][WIDEST_OPERAND / 8];
    for (unsigned i = 0; i < instruction->memory_count; i++) {
        check_operand(compiler, i);
        for (unsigned lane = 0; lane < WIDEST_OPERAND / 8; lane++)
            stored[i][lane] = SLOT_NONE;
    }
    unsigned count = dataflow_lanes(instruction, flows);
    for (unsigned i = 0; i < count; i++)
        results[i] = follow(compiler, &flows[i]);
    uint16_t half = follow_halves(compiler);
    for (unsigned i = 0; i < count; i++) {
        dataflow_place to = flows[i].to;
        if (dataflow_is_memory(to))
            stored[dataflow_memory_index(to)][to % PLACE_MEMORY_SIZE / 8] = results[i];
        else
            set_lane(compiler, to / 8U, results[i], half);
    }
    for (unsigned i = 0; i < instruction->memory_count; i++)
        if (instruction->memory[i].is_stored)
            store_operand(compiler, i, stored[i]);
}

/* Its program may run several times, once for each batch of its accesses. */
static void compile_varying(struct compiler *compiler)
{
    const struct dataflow_instruction *instruction = &compiler->instruction;
    struct op op = {.code = OP_VARYING, .from = SLOT_NONE, .pointer = SLOT_NONE};
    for (unsigned i = 0; i < instruction->memory_count; i++) {
        const struct dataflow_memory *memory = &instruction->memory[i];
        *(memory->is_stored ? &op.pointer : &op.from) = (uint16_t)operand_pointer_slot(memory);
        if (memory->is_stored && instruction->is_repeated && instruction->memory_count == 2)
            op.code = OP_VARYING_COPY;
    }
    if (!instruction->is_repeated && !instruction->memory[0].is_stored)
        op.overread = compiler->scans                                            ? OVERREAD_SCAN
                      : instruction->decoded.mnemonic == ZYDIS_MNEMONIC_VMOVDQU8 ? OVERREAD_TO_LINE
                                                                                 : OVERREAD_NEVER;
    if (instruction->memory_count == 2 && op.code == OP_VARYING)
        op.from = SLOT_NONE; /* cmps loads through both */
    emit(compiler, op);
    struct lane_flow flows[MAX_LANE_FLOWS];
    for (unsigned i = 0, count = dataflow_lanes(instruction, flows); i < count; i++) {
        unsigned lane = flows[i].to / 8U;
        bool steps = instruction->is_repeated && (lane == SLOT_RSI || lane == SLOT_RDI);
        if (!dataflow_is_memory(flows[i].to) && !steps)
            set_lane(compiler, lane, SLOT_NONE, SLOT_NONE);
    }
}

/* Whether each operand is one access, of no more than a vector. */
static bool is_plain(const struct dataflow_instruction *instruction, const ff_access *accesses,
                     size_t count)
{
    bool agrees = count == instruction->memory_count;
    for (unsigned i = 0; agrees && i < count; i++)
        agrees =
            accesses[i].size == instruction->memory[i].size && accesses[i].size <= WIDEST_OPERAND;
    return agrees;
}

/* These turn a comparison of vectors into a position. The C library moves and tests masks of 32 or
 * 64 bits even for wide characters; a compiler's loop over integers has shorter ones. */
static bool is_scan(const struct dataflow_instruction *instruction)
{
    static const ZydisMnemonic scans[] = {
        ZYDIS_MNEMONIC_PMOVMSKB,   ZYDIS_MNEMONIC_VPMOVMSKB, ZYDIS_MNEMONIC_PCMPISTRI,
        ZYDIS_MNEMONIC_VPCMPISTRI, ZYDIS_MNEMONIC_PCMPESTRI, ZYDIS_MNEMONIC_VPCMPESTRI,
        ZYDIS_MNEMONIC_VPCMPB,     ZYDIS_MNEMONIC_VPCMPUB,   ZYDIS_MNEMONIC_VPTESTNMB,
        ZYDIS_MNEMONIC_VPTESTMB,   ZYDIS_MNEMONIC_VPCMPEQB,  ZYDIS_MNEMONIC_PCMPEQB,
        ZYDIS_MNEMONIC_KMOVD,      ZYDIS_MNEMONIC_KMOVQ,     ZYDIS_MNEMONIC_KORTESTD,
        ZYDIS_MNEMONIC_KORTESTQ,
    };
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    for (size_t i = 0; i < G_N_ELEMENTS(scans); i++)
        if (mnemonic == scans[i])
            return true;
    /* As wcscmp() compares, in all the lanes where the other string has no terminator. */
    return (mnemonic == ZYDIS_MNEMONIC_VPCMPD || mnemonic == ZYDIS_MNEMONIC_VPCMPEQD) &&
           instruction->memory_count && instruction->decoded.avx.mask.reg > ZYDIS_REGISTER_K0;
}

/* A masked instruction is compiled by itself, so a search may go on behind the run's end. */
static bool leads_to_scan(const ff_block *block, unsigned index)
{
    struct dataflow_instruction next;
    for (; index < block->count && block->instructions[index].kind == FF_INSTRUCTION_PLAIN; index++)
        if (dataflow_decode(&block->instructions[index], &next) && is_scan(&next))
            return true;
    return false;
}

/* The loader has private copies of the string functions, which have no names to find them by. */
static bool is_in_loader(const ff_block *block)
{
    return block->mapping && module_matches(block->mapping->module, "ld");
}

/* Returns the index of the first instruction that varies, or the run's end. */
static unsigned compile_run(struct compiler *compiler, const ff_run *run, const ff_access *accesses)
{
    unsigned index = run->first, next = 0;
    for (; index < run->first + run->count; index++) {
        compiler->first_access = (uint16_t)next;
        while (next < run->access_count && accesses[next].instruction == index)
            next++;
        const ff_instruction *code = &run->block->instructions[index];
        if (!dataflow_decode(code, &compiler->instruction))
            compiler->instruction = (struct dataflow_instruction){0};
        if (code->accesses_vary ||
            !is_plain(&compiler->instruction, accesses + compiler->first_access,
                      next - compiler->first_access))
            break;
        compiler->scans |= is_scan(&compiler->instruction);
        compile_regular(compiler);
    }
    return index;
}

struct program *program_compile(const ff_run *run, const ff_access *accesses)
{
    g_autoptr(GArray) ops = g_array_sized_new(FALSE, FALSE, sizeof(struct op), 64);
    struct compiler compiler = {
        .ops = ops, .next_temporary = FIRST_TEMPORARY_SLOT, .scans = is_in_loader(run->block)};
    for (unsigned lane = 0; lane < REGISTER_SLOTS; lane++)
        set_lane(&compiler, lane, (uint16_t)lane, SLOT_NONE);
    compiler.now[SLOT_RSP] = compiler.halves[SLOT_RSP] = SLOT_NONE;

    unsigned varying = compile_run(&compiler, run, accesses);
    bool is_regular = varying == run->first + run->count;
    compiler.scans |= leads_to_scan(run->block, varying - is_regular);
    if (!is_regular && run->count == 1)
        compile_varying(&compiler);
    compiler.now[SLOT_RSP] = SLOT_RSP;
    if (is_regular || run->count == 1)
        ops_finish(ops, compiler.now, compiler.next_temporary, compiler.scans);
    else
        g_array_set_size(ops, 0);

    struct program *program = g_malloc(sizeof *program + ops->len * sizeof(struct op));
    *program = (struct program){
        .first = (uint8_t)run->first,
        .count = (uint8_t)run->count,
        .varying = (uint8_t)varying,
        .access_count = is_regular ? run->access_count : PROGRAM_VARIES,
    };
    memcpy(program->ops, ops->data, ops->len * sizeof(struct op));
    return program;
}
