#include "symbols/unwind.h"

#include "symbols/modules.h"

#include <dwarf.h>
#include <stdlib.h>

static const struct unwind_place lost = {.base = UNWIND_LOST};

static struct unwind_place based_on(uint64_t base, uint64_t offset)
{
    return base < UNWIND_REGISTERS ? (struct unwind_place){(uint8_t)base, false, (int32_t)offset}
                                   : lost;
}

/* Compilers and glibc use only a base, an offset and one load. */
static struct unwind_place follow(const Dwarf_Op *ops, size_t count)
{
    struct unwind_place place = lost;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (op->atom == DW_OP_call_frame_cfa)
            place = (struct unwind_place){.base = UNWIND_FRAME_ADDRESS};
        else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            place = based_on(op->atom - DW_OP_breg0, op->number);
        else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
            place = based_on(op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
        else if (op->atom == DW_OP_plus_uconst && !place.is_loaded)
            place.offset = (int32_t)((uint64_t)place.offset + op->number);
        else if (op->atom == DW_OP_deref && !place.is_loaded)
            place.is_loaded = true;
        else if (op->atom != DW_OP_stack_value)
            return lost;
    }
    return place;
}

/* The linker's formula for the PLT: rsp + 8, and 8 more once an entry has pushed its number. */
static bool is_plt_formula(const Dwarf_Op *ops, size_t count)
{
    return count == 9 && ops[0].atom == DW_OP_breg7 && ops[1].atom == DW_OP_breg16 &&
           ops[2].atom == DW_OP_lit15 && ops[5].atom == DW_OP_ge;
}

static struct unwind_place frame_address_of(Dwarf_Frame *frame, uint64_t address)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0)
        return lost;
    if (!is_plt_formula(ops, count))
        return follow(ops, count);
    bool has_pushed = (address & 15) >= (uint64_t)(ops[4].atom - DW_OP_lit0);
    return based_on(UNWIND_RSP, ops[0].number + (has_pushed ? 8 : 0));
}

static struct unwind_place register_of(Dwarf_Frame *frame, unsigned number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0)
        return lost;
    if (!count && number == UNWIND_RSP)
        return (struct unwind_place){.base = UNWIND_FRAME_ADDRESS};
    if (!count) /* libdw's own idea of the saved registers leaves rbx out */
        return UNWIND_CALLEE_SAVED >> number & 1 ? based_on(number, 0) : lost;
    struct unwind_place place = follow(ops, count);
    if (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx)
        return place;
    return place.is_loaded ? lost : (struct unwind_place){place.base, true, place.offset};
}

static Dwarf_Frame *find_frame(ff_symbolizer *symbolizer, const ff_module *module, uint64_t address)
{
    const struct module_names *names = &symbolizer->modules[module->index];
    Dwarf_Frame *frame;
    if (module_file(symbolizer, module) &&
        dwarf_cfi_addrframe(names->unwind_table, address, &frame) == 0)
        return frame;
    /* Go, for one, has only .debug_frame. */
    Dwarf *dwarf = symbolizer_debug_info(symbolizer, module)->dwarf;
    return dwarf_cfi_addrframe(dwarf_getcfi(dwarf), address, &frame) == 0 ? frame : NULL;
}

bool symbolizer_unwind_rule(ff_symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address,
                            struct unwind_rule *rule)
{
    if (!mapping)
        return false;
    *rule = (struct unwind_rule){.frame_address = lost};
    g_mutex_lock(&symbolizer->debug_lock);
    Dwarf_Frame *frame = find_frame(symbolizer, mapping->module, address - mapping->bias);
    if (frame && dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame) == UNWIND_RIP) {
        rule->frame_address = frame_address_of(frame, address);
        for (unsigned i = 0; i < UNWIND_REGISTERS; i++)
            rule->registers[i] = register_of(frame, i);
    }
    g_mutex_unlock(&symbolizer->debug_lock);
    free(frame);
    return rule->frame_address.base != UNWIND_LOST;
}
