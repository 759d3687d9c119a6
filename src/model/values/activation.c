/* activation.c: go from a function's frame to its caller's.
 *
 * It follows where each register is kept, and not just its value, since a caller's variable in a
 * saved register lies wherever that was saved. */
#include "model/values/activation.h"

#include "symbols/unwind.h"

#include <string.h>

struct piece activation_register(const struct activation *activation, uint64_t number)
{
    if (activation->saved)
        return number <= DWARF_RIP ? activation->saved[number] : (struct piece){PIECE_MISSING};
    return (struct piece){PIECE_REGISTER, (unsigned)number, number <= DWARF_RIP ? 8 : 64, {0}};
}

bool activation_read(const struct activation *activation, struct piece piece, size_t size,
                     uint64_t *number)
{
    struct value word;
    word.machine = activation->machine;
    word.count = 1;
    word.pieces[0] = piece;
    *number = 0;
    return size <= sizeof *number && value_read(&word, size, number);
}

static struct piece follow(const struct activation *activation, struct unwind_place place)
{
    uint64_t base = place.base == UNWIND_FRAME_ADDRESS ? activation->frame_address : 0;
    if (place.base < UNWIND_REGISTERS && !place.is_loaded && !place.offset)
        return activation_register(activation, place.base);
    if (!base &&
        (place.base >= UNWIND_REGISTERS ||
         !activation_read(activation, activation_register(activation, place.base), 8, &base)))
        return (struct piece){PIECE_MISSING};
    return (struct piece){place.is_loaded ? PIECE_MEMORY : PIECE_NUMBER, .size = 8,
                          .address = base + (uint64_t)(int64_t)place.offset};
}

static const ff_mapping *code_at(const struct machine *machine, uint64_t address)
{
    const struct loaded_module *loaded =
        machine->modules ? modules_find(machine->modules, machine->now, address) : NULL;
    return loaded ? loaded->code : NULL;
}

static bool find_rule(const struct activation *activation, struct unwind_rule *rule)
{
    const struct machine *machine = activation->machine;
    if (activation->mapping &&
        symbolizer_unwind_rule(machine->modules->symbols, activation->mapping, activation->address,
                               rule))
        return true;
    return !activation->saved && machine->find_rule && machine->find_rule(machine->context, rule);
}

/* Fills in what follows from its machine, its registers and its address. */
static void complete(struct activation *activation)
{
    struct unwind_rule rule;
    const ff_mapping *mapping = code_at(activation->machine, activation->address);
    activation->mapping = mapping;
    if (find_rule(activation, &rule) &&
        !activation_read(activation, follow(activation, rule.frame_address), 8,
                         &activation->frame_address))
        activation->frame_address = 0;
    activation->bias = mapping ? mapping->bias : 0;
    activation->scope = mapping ? scope_at(activation->machine->modules->symbols, mapping->module,
                                           activation->address - mapping->bias)
                                : NULL;
}

bool activation_innermost(const struct machine *machine, struct activation *activation)
{
    *activation = (struct activation){.machine = machine};
    if (!machine->read_register(machine->context, DWARF_RIP, 0, 8, &activation->address))
        return false;
    complete(activation);
    return true;
}

bool activation_caller(const struct activation *callee, struct piece saved[UNWIND_REGISTERS],
                       struct activation *caller)
{
    struct unwind_rule rule;
    struct piece found[UNWIND_REGISTERS];
    uint64_t next;
    if (!callee->frame_address || !find_rule(callee, &rule))
        return false;
    for (unsigned i = 0; i < UNWIND_REGISTERS; i++)
        found[i] = callee->is_at_entry && rule.registers[i].base == UNWIND_LOST && i != UNWIND_RIP
                       ? activation_register(callee, i)
                       : follow(callee, rule.registers[i]);
    if (!activation_read(callee, found[UNWIND_RIP], 8, &next) || !next)
        return false;
    *caller = (struct activation){callee->machine, .address = next - !rule.is_signal_frame,
                                  .saved = memcpy(saved, found, sizeof found)};
    complete(caller);
    return true;
}
