#include "analysis/origin/echo.h"

enum { ECHO_SIZE = 16, VECTOR_SIZE = 64 };

static enum echo_kind kind_of(const struct dataflow_instruction *flow,
                              enum dataflow_operation operation)
{
    const char *name = ZydisMnemonicGetString(flow->decoded.mnemonic);
    name += strspn(name, "vp");
    if (g_str_has_prefix(name, "min") || g_str_has_prefix(name, "max"))
        return ECHO_EXTREME;
    if (g_str_has_prefix(name, "and") || g_str_has_prefix(name, "or"))
        return ECHO_MASK;
    return g_str_has_prefix(name, "add") || operation == OPERATION_ADD ? ECHO_SUM : ECHO_NEVER;
}

struct echo_plan echo_plan_of(const struct dataflow_instruction *flow)
{
    const struct dataflow_operand *result = &flow->operands[0];
    if (!flow->named_count || flow->mask != PLACE_NONE)
        return (struct echo_plan){ECHO_NEVER};
    struct dataflow_source source;
    dataflow_source(flow, result->place, NULL, &source);
    if (source.kind != SOURCE_COMPUTED || source.data_count != 2 ||
        source.data[0].place == source.data[1].place)
        return (struct echo_plan){ECHO_NEVER};
    return (struct echo_plan){kind_of(flow, source.operation),
                              {result->place, result->size},
                              {source.data[0].place, source.data[1].place}};
}

static size_t copy_some(uint8_t into[ECHO_SIZE], const void *bytes, size_t size)
{
    if (!bytes)
        return 0;
    memcpy(into, bytes, MIN(size, ECHO_SIZE));
    return MIN(size, ECHO_SIZE);
}

/* Copies the bytes from a place on, as far as they are in the trace. Returns how many those are. */
static size_t bytes_at(dataflow_place place, const struct step *step, bool is_after,
                       uint8_t bytes[ECHO_SIZE])
{
    const ff_registers *registers = step->registers + is_after;
    unsigned vector = (place - PLACE_VECTOR) / (unsigned)VECTOR_SIZE;
    if (place < PLACE_VECTOR)
        return copy_some(bytes, (const uint8_t *)registers->general + place, 8 - place % 8);
    if (vector < G_N_ELEMENTS(registers->xmm))
        return copy_some(bytes, registers->xmm[vector], ECHO_SIZE);
    if (place != PLACE_MEMORY || step->access_count != 1 || !step->values)
        return 0;
    return copy_some(bytes, is_after ? step->values->stored : step->values->loaded,
                     step->accesses->size);
}

struct echo echo_of(const struct echo_plan *plan, const struct step *step)
{
    struct echo echo = {0};
    if (plan->kind == ECHO_NEVER)
        return echo;
    uint8_t result[ECHO_SIZE] = {0}, inputs[2][ECHO_SIZE] = {0};
    size_t size = bytes_at(plan->result.place, step, true, result);
    for (unsigned i = 0; i < 2; i++) {
        size_t held = bytes_at(plan->inputs[i], step, false, inputs[i]);
        size = MIN(size, held);
    }
    for (size_t at = 0; at < MIN(size, plan->result.size); at++) {
        echo.known |= 1U << at;
        for (unsigned i = 0; i < 2; i++)
            echo.equal[i] |= (unsigned)(result[at] == inputs[i][at]) << at;
    }
    return echo;
}

unsigned echo_at(const struct echo_plan *plan, struct echo echo, struct span places)
{
    places = span_common(places, span_at(plan->result.place, plan->result.size));
    if (!span_size(places) || places.end - plan->result.place > ECHO_SIZE)
        return ECHO_UNKNOWN;
    unsigned bits = ((1U << span_size(places)) - 1) << (places.start - plan->result.place);
    if (bits & ~echo.known)
        return ECHO_UNKNOWN;
    return (bits & ~echo.equal[0] ? 0 : ECHOES_FIRST) | (bits & ~echo.equal[1] ? 0 : ECHOES_SECOND);
}
