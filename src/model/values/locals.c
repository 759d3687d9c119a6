#include "model/values/locals.h"

#include "model/state/unwinder.h"
#include "model/values/signature.h"

#include <string.h>

enum { MOST_FRAMES = 1 << 16 }; /* a damaged stack can lead round in a circle */

static size_t read_memory(void *state, uint64_t address, size_t size, G_GNUC_UNUSED unsigned unit,
                          void *bytes)
{
    return address + size < address
               ? 0
               : state_read_at(state, state_spot(state, span_at(address, size)), bytes, NULL);
}

static bool is_unmapped(void *state, uint64_t address)
{
    return state_is_unmapped(state, address);
}

static bool read_register(void *state, unsigned number, size_t offset, size_t size, void *bytes)
{
    uint8_t whole[FF_MAX_REGISTER_SIZE];
    size_t whole_size;
    char name[8];
    register_name(number, offset + size, name);
    if (ff_state_register(state, name, whole, &whole_size, NULL) != FF_OK ||
        offset + size > whole_size)
        return false;
    memcpy(bytes, whole + offset, size);
    return true;
}

static bool find_rule(void *state, struct unwind_rule *rule)
{
    return unwind_rule_by_arrival(state, rule);
}

struct machine machine_of_state(ff_state *state)
{
    return (struct machine){.read = read_memory,
                            .is_unmapped = is_unmapped,
                            .read_register = read_register,
                            .context = state,
                            .modules = state->modules,
                            .now = state->now,
                            .find_rule = find_rule};
}

bool locals_next_frame(struct locals *at)
{
    do {
        if (at->depth++ ? !activation_caller(&at->frame, at->saved, &at->frame)
                        : !activation_innermost(at->machine, &at->frame))
            return false;
    } while (!at->frame.scope && at->depth < MOST_FRAMES);
    return at->depth < MOST_FRAMES;
}

/* At a function's first instruction, a parameter is still where the caller put it. */
static bool find_argument(const struct activation *frame, const struct declaration *variable,
                          struct value *value)
{
    ff_symbolizer *symbols = frame->machine->modules->symbols;
    const ff_function *function = ff_function_at(symbols, frame->mapping, frame->address);
    if (frame->saved || function_offset(function, frame->mapping, frame->address) ||
        variable->function != frame->scope->function || strstr(function->symbol, ".cold"))
        return false;
    const struct prototype *prototype = prototype_at(symbols, function->module, function->address);
    g_autofree struct signature *signature =
        prototype ? signature_new(prototype, function->symbol) : NULL;
    for (size_t i = 0; signature && i < signature->count; i++) {
        if (g_strcmp0(signature->arguments[i].name, variable->name) == 0) {
            signature_value(signature, &signature->arguments[i], frame->machine, frame->bias,
                            value);
            return true;
        }
    }
    return false;
}

void locals_value(const struct activation *frame, const struct declaration *variable,
                  struct value *value)
{
    if (!find_argument(frame, variable, value))
        value_at_location(frame, variable->location, variable->type, value);
}
