/* trial.c: in each trial, the instruction runs from a random state, and then
 *
 * - every byte that the table calls unchanged, copied, filled or constant must have that value;
 * - every lane that changed must have a flow, which must give its value;
 * - each input byte is changed, and only outputs that name it may change;
 * - in a move, a shuffle, an extension or a zeroing idiom, each byte that is named must matter. */
#include "trial.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "claims.h"
#include "model/dataflow/lanes.h"

enum { MOST_TRIES = 1000 };

static const char *cell_name(unsigned cell, char name[32])
{
    char plain[DATAFLOW_NAME_SIZE] = "memory";
    unsigned offset = cell - FIRST_MEMORY_CELL;
    if (cell < FIRST_MEMORY_CELL)
        offset = dataflow_register_name((struct dataflow_span){cell, 1}, plain);
    snprintf(name, 32, "%s[%u]", plain, offset);
    return name;
}

static bool disagree(const struct trial *trial, unsigned cell, const char *what, unsigned other)
{
    char names[2][32];
    for (unsigned i = 0; i < trial->setup.zydis.info.length; i++)
        printf("%02x", trial->setup.code[i]);
    printf(" %s: %s %s %s\n", trial->setup.zydis.text, cell_name(cell, names[0]), what,
           other == NO_CELL ? "" : cell_name(other, names[1]));
    return false;
}

/* ---- Values ---- */

static bool has_claimed_value(const struct trial *trial, const struct claim *claim)
{
    const uint8_t *before = trial->setup.state.cells;
    const unsigned *data = claim_inputs(trial, claim);
    uint8_t value = trial->after.cells[claim->output];
    switch (claim->source.kind) {
    case SOURCE_UNCHANGED:
        return value == before[claim->output];
    case SOURCE_COPY:
        return value == before[*data];
    case SOURCE_SIGN:
        return value == (before[*data] & 0x80 ? 0xff : 0);
    case SOURCE_ZERO:
        return value == 0;
    case SOURCE_CONSTANT:
        return value == claim->source.constant;
    case SOURCE_CHOICE:
        for (unsigned i = 0; i < claim->data_count; i++)
            if (value == before[data[i]])
                return true;
        return claim->source.has_literal && value == 0;
    case SOURCE_UNDESCRIBED:
        return !claim->knows_values || value == before[claim->output];
    default:
        return true;
    }
}

static bool leaves_the_rest(const struct trial *trial, const struct machine *before,
                            const struct machine *after)
{
    for (unsigned word = 0; word < CELL_COUNT; word += 8) {
        if (memcmp(&before->cells[word], &after->cells[word], 8) == 0)
            continue;
        for (unsigned cell = word; cell < word + 8; cell++)
            if (before->cells[cell] != after->cells[cell] && !trial->is_claimed[cell])
                return disagree(trial, cell, "changed, and is no output", NO_CELL);
    }
    return true;
}

static bool check_values(const struct trial *trial)
{
    for (unsigned i = 0; i < trial->claims->len; i++) {
        const struct claim *claim = &g_array_index(trial->claims, struct claim, i);
        if (!has_claimed_value(trial, claim))
            return disagree(trial, claim->output,
                            claim->source.kind == SOURCE_UNDESCRIBED ? "is undescribed"
                                                                     : "has another value",
                            NO_CELL);
    }
    return leaves_the_rest(trial, &trial->setup.state, &trial->after);
}

/* ---- Lanes ---- */

static uint64_t lane_value(const struct trial *trial, const struct machine *machine,
                           dataflow_place lane, uint64_t otherwise)
{
    uint64_t value = lane == PLACE_NONE ? otherwise : 0;
    for (unsigned i = 0; i < 8 && lane != PLACE_NONE; i++)
        value |= (uint64_t)machine->cells[cell_of(trial, lane + i, 0)] << 8 * i;
    return value;
}

static uint64_t select_bytes(uint64_t wanted, uint64_t first, uint64_t second)
{
    uint64_t value = 0;
    for (uint64_t byte = 0xff; byte; byte <<= 8)
        value |= ((first ^ wanted) & byte ? second : first) & byte;
    return value;
}

static bool gives_value(const struct trial *trial, const struct lane_flow *flow)
{
    const struct machine *before = &trial->setup.state;
    bool is_bitwise = flow->kind == LANE_AND || flow->kind == LANE_OR;
    uint64_t first = lane_value(trial, before, flow->first, 0);
    uint64_t second = lane_value(trial, before, flow->second, is_bitwise ? flow->literal : 0);
    uint64_t value = lane_value(trial, &trial->after, flow->to, 0);
    const uint64_t expected[] = {
        [LANE_OTHER] = value,
        [LANE_CONSTANT] = flow->literal,
        [LANE_COPY] = first,
        [LANE_SUM] = first + second * flow->scale + flow->literal,
        [LANE_DIFFERENCE] = first - second,
        [LANE_AND] = first & second,
        [LANE_OR] = first | second,
        [LANE_SELECT] = select_bytes(value, first, second),
    };
    return value == expected[flow->kind];
}

/* Leaves out the cases in which what lanes.h assumes does not hold. */
static bool check_lanes(const struct trial *trial)
{
    const struct dataflow_instruction *instruction = &trial->instruction;
    const uint8_t *before = trial->setup.state.cells;
    if (instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP
            ? before[DIRECTION] || !before[RCX]
            : instruction->memory[0].size >= 512 ||
                  (instruction->memory[0].lane_size && instruction->memory[0].is_stored))
        return true;
    struct lane_flow flows[MAX_LANE_FLOWS];
    bool has_flow[PLACE_MASK / 8] = {false};
    for (unsigned i = dataflow_lanes(instruction, flows); i-- > 0;) {
        if (!gives_value(trial, &flows[i]))
            return disagree(trial, cell_of(trial, flows[i].to, 0), "has a wrong flow", NO_CELL);
        if (!dataflow_is_memory(flows[i].to))
            has_flow[flows[i].to / 8] = true;
    }
    for (unsigned lane = 0; lane < PLACE_MASK; lane += 8)
        if (!has_flow[lane / 8] && memcmp(&before[lane], &trial->after.cells[lane], 8) != 0)
            return disagree(trial, lane, "changed, and has no flow", NO_CELL);
    return true;
}

/* ---- Changed inputs ---- */

static bool names(const unsigned *inputs, unsigned count, unsigned cell)
{
    while (count--)
        if (inputs[count] == cell)
            return true;
    return false;
}

/* `input` is the one cell that was changed, or NO_CELL for all that the table does not name. */
static bool check_claim(struct trial *trial, const struct claim *claim, unsigned input,
                        const struct machine *changed, const struct machine *after)
{
    unsigned output = claim->output;
    const unsigned *inputs = claim_inputs(trial, claim);
    bool differs = after->cells[output] != trial->after.cells[output];
    bool is_address = input != NO_CELL && trial->setup.is_address[input];
    if (claim->source.kind >= SOURCE_OUTSIDE ||
        (is_address && (claim->reads_memory || output >= FIRST_MEMORY_CELL)))
        return true;
    bool is_exact =
        trial->is_exact && claim->knows_values && !is_address && output / 2 != PLACE_X87_STATUS / 2;
    if (names(inputs + claim->data_count, claim->input_count - claim->data_count, input)) {
        trial->is_condition[input] |= is_exact;
        trial->has_mattered[input] |= differs;
        return true;
    }
    if (claim->source.kind == SOURCE_UNCHANGED)
        differs = after->cells[output] != changed->cells[output];
    bool is_data = names(inputs, claim->data_count, input);
    if (differs && !is_data)
        return disagree(trial, output, input == NO_CELL ? "has an unnamed input" : "depends on",
                        input);
    if (!differs && is_data && is_exact)
        return disagree(trial, output, "does not depend on", input);
    return true;
}

static bool check_change(struct trial *trial, unsigned input, const struct machine *changed)
{
    static struct machine after;
    if (machine_run(changed, &after))
        return true;
    for (unsigned i = 0; i < trial->claims->len; i++)
        if (!check_claim(trial, &g_array_index(trial->claims, struct claim, i), input, changed,
                         &after))
            return false;
    return (input != NO_CELL && trial->setup.is_address[input]) ||
           leaves_the_rest(trial, changed, &after);
}

/* Bytes that are named change one by one, with their top bit, which decides a sign. All the others
 * change at once. */
static bool check_changes(struct trial *trial)
{
    static struct machine changed, all_changed;
    const struct setup *setup = &trial->setup;
    changed = all_changed = setup->state;
    uint32_t noise = g_rand_int(trial->random);
    for (unsigned cell = 0; cell < CELL_COUNT; cell++) {
        noise = noise * 1664525 + 1013904223;
        uint8_t bits = (noise >> 24 | 0x80) & setup->free_bits[cell];
        bits = bits ? bits : setup->free_bits[cell];
        if (!trial->is_named[cell] && !setup->is_address[cell]) {
            all_changed.cells[cell] ^= bits;
        } else if (bits) {
            changed.cells[cell] ^= bits;
            if (!check_change(trial, cell, &changed))
                return false;
            changed.cells[cell] ^= bits;
        }
    }
    return check_change(trial, NO_CELL, &all_changed);
}

/* By its name, so that the table has no say in it. */
static bool must_be_exact(const ZydisDisassembledInstruction *zydis)
{
    static GRegex *moves, *idioms;
    if (!moves) {
        moves =
            g_regex_new("^v?(k?mov(?!msk)|cmov|fcmov|p?maskmov|lddqu|xchg|fxch|bswap|push$|pop$|"
                        "c(bw|wde?|dqe?|qo)$|lods|stos|pmov([sz]x|[qdw][dwb])|p?shuf(?!bit)|"
                        "perm|[pk]?unpck|p?align|ps[lr]ldq|pinsr|pextr|insert|extract|"
                        "p?broadcast(?!m)|p?blend|p?gather|p?scatter|p?compress|p?expand|zero)",
                        0, 0, NULL);
        idioms = g_regex_new("^v?([pk]?xor|sub$|psub|pcmpgt|[pk]?andn)", 0, 0, NULL);
    }
    const char *name = ZydisMnemonicGetString(zydis->info.mnemonic);
    unsigned count = zydis->info.operand_count_visible;
    const ZydisDecodedOperand *last = &zydis->operands[count ? count - 1 : 0];
    bool has_same_inputs = count > 1 && last->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                           last[-1].type == last->type && last[-1].reg.value == last->reg.value &&
                           last->size >= zydis->operands->size && zydis->operands->element_size;
    return g_regex_match(moves, name, 0, NULL) ||
           (has_same_inputs && g_regex_match(idioms, name, 0, NULL));
}

static bool run_trial(struct trial *trial)
{
    ff_instruction code = {CODE_ADDRESS, trial->setup.code,
                           .length = trial->setup.zydis.info.length};
    if (!dataflow_decode(&code, &trial->instruction))
        return disagree(trial, 0, "does not decode", NO_CELL);
    make_claims(trial);
    return check_values(trial) && check_lanes(trial) && check_changes(trial);
}

static unsigned find_idle_condition(const struct trial *trial)
{
    unsigned cell = 0;
    while (cell < CELL_COUNT && (!trial->is_condition[cell] || trial->has_mattered[cell]))
        cell++;
    return cell;
}

enum verdict try_instruction(const uint8_t *code, size_t length, unsigned trial_count)
{
    struct trial *trial = &(struct trial){0};
    g_autoptr(GArray) claims = trial->claims = g_array_new(false, false, sizeof(struct claim));
    g_autoptr(GArray) inputs = trial->inputs = g_array_sized_new(false, false, sizeof(unsigned), 1);
    g_autoptr(GRand) random = trial->random = g_rand_new_with_seed(1);
    struct setup *setup = &trial->setup;

    unsigned done = 0;
    for (unsigned tries = 0;
         tries < MOST_TRIES && (done < trial_count || find_idle_condition(trial) != NO_CELL);
         tries++) {
        setup_make(setup, code, length, tries, random);
        if (!tries)
            trial->is_exact = must_be_exact(&setup->zydis);
        machine_load(setup->code, length, setup->fills_x87);
        int signal = machine_run(&setup->state, &trial->after);
        if (signal == SIGILL)
            return CANNOT_RUN;
        if (!signal && !run_trial(trial))
            return DISAGREES;
        done += !signal;
    }
    unsigned idle = find_idle_condition(trial);
    if (idle != NO_CELL && !disagree(trial, idle, "is a condition that never matters", NO_CELL))
        return DISAGREES;
    return done ? AGREES : CANNOT_RUN;
}
