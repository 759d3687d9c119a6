#include "model/values/locals.h"

#include "model/values/signature.h"

#include <string.h>

static size_t read_memory(void *state, uint64_t address, size_t size, G_GNUC_UNUSED unsigned unit,
                          void *bytes)
{
    return address + size < address
               ? 0
               : state_read_at(state, state_spot(state, span_at(address, size)), bytes, NULL);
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

struct machine machine_of_state(ff_state *state)
{
    return (struct machine){read_memory, read_register, state, state->modules, state->now};
}

/* Where the caller's register lies, given the rule of the frame that `at` stands in. */
static struct piece find_saved(const struct locals *at, struct unwind_place place)
{
    const struct unwind_frame *frame = &at->unwinder.frame;
    if (place.base < UNWIND_REGISTERS && !place.is_loaded && !place.offset)
        return at->saved[place.base];
    if (!(frame->known >> place.base & 1))
        return (struct piece){PIECE_MISSING};
    return (struct piece){place.is_loaded ? PIECE_MEMORY : PIECE_NUMBER, .size = 8,
                          .address = frame->values[place.base] + (uint64_t)(int64_t)place.offset};
}

static void follow_registers(struct locals *at, ff_symbolizer *symbols)
{
    const struct unwinder *unwinder = &at->unwinder;
    struct piece saved[UNWIND_REGISTERS];
    struct unwind_rule rule;
    bool has_rule = unwinder->depth &&
                    symbolizer_unwind_rule(symbols, unwinder->mapping, unwinder->address, &rule);
    for (unsigned i = 0; i < UNWIND_REGISTERS; i++)
        saved[i] = has_rule ? find_saved(at, rule.registers[i])
                            : (struct piece){PIECE_REGISTER, i, .size = 8};
    memcpy(at->saved, saved, sizeof saved);
}

bool locals_next_frame(struct locals *at)
{
    ff_symbolizer *symbols = at->machine->modules->symbols;
    do {
        follow_registers(at, symbols);
        if (!unwinder_next(&at->unwinder))
            return false;
        const ff_mapping *mapping = at->unwinder.mapping;
        at->scope = mapping
                        ? scope_at(symbols, mapping->module, at->unwinder.address - mapping->bias)
                        : NULL;
    } while (!at->scope);
    return true;
}

uint64_t locals_frame_address(const struct locals *at)
{
    const struct unwind_frame *frame = &at->unwinder.frame;
    return frame->known >> UNWIND_FRAME_ADDRESS & 1 ? frame->values[UNWIND_FRAME_ADDRESS] : 0;
}

/* At a function's first instruction, a parameter is still where the caller put it. */
static bool find_argument(const struct locals *at, const struct declaration *variable,
                          struct value *value)
{
    ff_symbolizer *symbols = at->machine->modules->symbols;
    const ff_mapping *mapping = at->unwinder.mapping;
    const ff_function *function = ff_function_at(symbols, mapping, at->unwinder.address);
    if (at->unwinder.depth > 1 || function_offset(function, mapping, at->unwinder.address) ||
        variable->function != at->scope->variables[at->scope->count - 1].function ||
        strstr(function->symbol, ".cold"))
        return false;
    const struct prototype *prototype = prototype_at(symbols, mapping->module, function->address);
    g_autofree struct signature *signature =
        prototype ? signature_new(prototype, function->symbol) : NULL;
    for (size_t i = 0; signature && i < signature->count; i++) {
        if (g_strcmp0(signature->arguments[i].name, variable->name) == 0) {
            signature_value(signature, &signature->arguments[i], at->machine, mapping->bias, value);
            return true;
        }
    }
    return false;
}

void locals_value(const struct locals *at, const struct declaration *variable, struct value *value)
{
    struct activation activation = {at->machine, at->unwinder.mapping->bias, at->scope->frame_base,
                                    locals_frame_address(at),
                                    .saved = at->unwinder.depth > 1 ? at->saved : NULL};
    if (!find_argument(at, variable, value))
        value_at_location(&activation, variable->location, variable->type, value);
}
