#include "model/state/unwinder.h"

enum { MOST_FRAMES = 1 << 20 }; /* a damaged stack can lead round in a circle */

static bool read_word(void *state, uint64_t address, uint64_t *word)
{
    return state_read_at(state, state_spot(state, span_at(address, sizeof *word)), (uint8_t *)word,
                         NULL) == sizeof *word;
}

bool unwind_rule_by_arrival(ff_state *state, struct unwind_rule *rule)
{
    struct executed last;
    if (!history_instruction(state->history, NULL, state->thread, moment_position(state->now), true,
                             &last))
        return false;
    if (last.kind == FF_INSTRUCTION_CALL || last.kind == FF_INSTRUCTION_CALL_INDIRECT) {
        *rule = unwind_rule_at_entry();
        return true;
    }
    /* A jump leaves the frame as it was. */
    return (last.kind == FF_INSTRUCTION_JUMP || last.kind == FF_INSTRUCTION_JUMP_INDIRECT) &&
           symbolizer_unwind_rule(state->modules->symbols, last.mapping, last.address, rule);
}

static bool find_next_frame(struct unwinder *at)
{
    ff_registers registers;
    if (at->depth) {
        at->frame = at->caller;
        at->address = at->frame.values[UNWIND_RIP] - !at->is_signal_frame;
        return at->has_caller && at->depth < MOST_FRAMES;
    }
    if (ff_state_registers(at->state, &registers, NULL) != FF_OK)
        return false;
    at->frame = unwind_frame_of(registers.general, registers.rip);
    at->address = registers.rip;
    return true;
}

bool unwinder_next(struct unwinder *at)
{
    if (!find_next_frame(at))
        return false;
    ff_state *state = at->state;
    const struct loaded_module *loaded = modules_find(state->modules, state->now, at->address);
    struct unwind_rule rule;
    at->depth++;
    at->mapping = loaded ? loaded->code : NULL;
    bool has_rule =
        symbolizer_unwind_rule(state->modules->symbols, at->mapping, at->address, &rule) ||
        (at->depth == 1 && unwind_rule_by_arrival(state, &rule));
    at->is_signal_frame = has_rule && rule.is_signal_frame;
    at->is_outermost = has_rule && rule.registers[UNWIND_RIP].base == UNWIND_LOST;
    at->has_caller = has_rule && unwind_step(&at->frame, &rule, read_word, state, &at->caller) &&
                     at->caller.values[UNWIND_RIP];
    return true;
}
