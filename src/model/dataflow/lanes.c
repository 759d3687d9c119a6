/* lanes.c: sum up the sources of eight bytes as the flow of one lane. */
#include "model/dataflow/lanes.h"

#include <string.h>

#include "model/dataflow/rules.h"

enum { LANE_SIZE = 8, TOP = LANE_SIZE - 1 };

static bool is_lane(dataflow_place place)
{
    return dataflow_is_memory(place) || (place < PLACE_MASK && place % LANE_SIZE == 0);
}

static bool all_are(const struct dataflow_source *bytes, unsigned kinds)
{
    for (unsigned i = 0; i < LANE_SIZE; i++)
        if (!(kinds >> bytes[i].kind & 1))
            return false;
    return true;
}

/* Whether each byte has one or two inputs, which are that byte of the same lanes. */
static bool moves_whole_lanes(const struct dataflow_source *bytes)
{
    unsigned count = bytes->data_count;
    if (count + bytes->has_literal > 2)
        return false;
    for (unsigned i = 0; i < LANE_SIZE; i++)
        for (unsigned j = 0; j < count; j++)
            if (bytes[i].data_count != count || !is_lane(bytes->data[j].place) ||
                bytes[i].data[j].size != 1 || bytes[i].data[j].place != bytes->data[j].place + i)
                return false;
    return true;
}

/* The top byte shows the whole operation: it depends on all of a sum's inputs, and on the top byte
 * of a bitwise operation's. */
static void describe_operation(const struct dataflow_instruction *instruction,
                               const struct dataflow_source *top, struct lane_flow *flow)
{
    static const uint8_t kinds[] = {
        [OPERATION_OTHER] = LANE_OTHER,
        [OPERATION_ADD] = LANE_SUM,
        [OPERATION_AND] = LANE_AND,
        [OPERATION_OR] = LANE_OR,
        [OPERATION_SUBTRACT] = LANE_DIFFERENCE,
    };
    bool is_bitwise = top->operation == OPERATION_AND || top->operation == OPERATION_OR;

    dataflow_place inputs[2] = {PLACE_NONE, PLACE_NONE};
    for (unsigned i = 0; i < MIN(top->data_count, G_N_ELEMENTS(inputs)); i++) {
        inputs[i] = top->data[i].place + top->data[i].size - LANE_SIZE;
        if (top->data[i].size != (is_bitwise ? 1 : LANE_SIZE) || !is_lane(inputs[i]))
            return;
    }
    *flow =
        (struct lane_flow){flow->to, inputs[0], inputs[1], kinds[top->operation], 1, top->literal};
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_LEA) {
        flow->first = instruction->computed_address.base;
        flow->second = instruction->computed_address.index;
        flow->scale = instruction->computed_address.scale;
    } else if (instruction->is_repeated) {
        flow->scale = instruction->memory[0].size;
    } else if (flow->kind == LANE_DIFFERENCE && top->has_literal) {
        flow->kind = LANE_SUM;
        flow->literal = -top->literal;
    }
}

static struct lane_flow describe_lane(const struct dataflow_instruction *instruction,
                                      dataflow_place lane, const struct dataflow_source *bytes)
{
    struct lane_flow flow = {lane, PLACE_NONE, PLACE_NONE, LANE_OTHER, 1, 0};
    if (all_are(bytes, 1 << SOURCE_CONSTANT | 1 << SOURCE_ZERO)) {
        flow.kind = LANE_CONSTANT;
        for (unsigned i = 0; i < LANE_SIZE; i++)
            flow.literal |= (uint64_t)bytes[i].constant << 8 * i;
    } else if ((all_are(bytes, 1 << SOURCE_COPY) || all_are(bytes, 1 << SOURCE_CHOICE)) &&
               moves_whole_lanes(bytes)) {
        flow.kind = bytes->kind == SOURCE_COPY ? LANE_COPY : LANE_SELECT;
        flow.first = bytes->data[0].place;
        flow.second = bytes->data_count == 2 ? bytes->data[1].place : PLACE_NONE;
    } else if (bytes[TOP].operation != OPERATION_OTHER) {
        describe_operation(instruction, &bytes[TOP], &flow);
    }
    return flow;
}

/* Every mask of components that xsave and xrstor read is taken to be that of the xmm registers. */
static bool read_xmm_component(void *bytes, size_t size)
{
    memset(bytes, 0, size);
    *(uint8_t *)bytes = 2;
    return true;
}

static bool assume_register(G_GNUC_UNUSED void *context, struct dataflow_span span, void *bytes)
{
    return read_xmm_component(bytes, span.size);
}

static bool assume_memory(G_GNUC_UNUSED void *context, G_GNUC_UNUSED uint64_t address, size_t size,
                          void *bytes)
{
    return read_xmm_component(bytes, size);
}

unsigned dataflow_lanes(const struct dataflow_instruction *instruction,
                        struct lane_flow flows[MAX_LANE_FLOWS])
{
    static const struct dataflow_values only_xmm = {assume_register, assume_memory, NULL};
    const struct dataflow_values *values =
        instruction->rule->amend == amend_saved_state ? &only_xmm : NULL;
    unsigned count = 0;
    for (unsigned i = 0; i < instruction->output_count; i++) {
        struct dataflow_span output = instruction->outputs[i];
        for (unsigned lane = output.place & -LANE_SIZE;
             lane < output.place + output.size && is_lane(lane); lane += LANE_SIZE) {
            bool is_listed = false;
            for (unsigned j = 0; j < count; j++)
                is_listed |= flows[j].to == lane;
            struct dataflow_source bytes[LANE_SIZE];
            for (unsigned j = 0; j < LANE_SIZE; j++)
                dataflow_source(instruction, lane + j, values, &bytes[j]);
            if (!is_listed && !all_are(bytes, 1 << SOURCE_UNCHANGED))
                flows[count++] = describe_lane(instruction, lane, bytes);
        }
    }
    return count;
}
