/* read_location.c: copy DWARF expressions out of libdw, so that they can be used without it. */
#include "symbols/declarations/reader.h"

static size_t index_of_offset(const Dwarf_Op *ops, size_t count, uint64_t offset)
{
    size_t index = 0;
    while (index < count && ops[index].offset < offset)
        index++;
    return index;
}

/* The register that an entry value is of, or UINT64_MAX. */
static uint64_t entry_value_register(Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
    Dwarf_Attribute inner;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation_attr(attribute, op, &inner) != 0 ||
        dwarf_getlocation(&inner, &ops, &count) != 0 || count != 1)
        return UINT64_MAX;
    if (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31)
        return ops->atom - DW_OP_reg0;
    return ops->atom == DW_OP_GNU_regval_type || ops->atom == DW_OP_regval_type ? ops->number
                                                                                : UINT64_MAX;
}

/* What cannot be read becomes atom 0, which no one can evaluate. */
static struct operation copy_operation(Dwarf_Attribute *attribute, const Dwarf_Op *ops,
                                       size_t count, const Dwarf_Op *op)
{
    struct operation copy = {op->atom, op->number, op->number2, NULL};
    Dwarf_Attribute indirect;
    Dwarf_Block block;
    switch (op->atom) {
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        if (dwarf_getlocation_attr(attribute, op, &indirect) != 0)
            return (struct operation){0};
        if (dwarf_formaddr(&indirect, &copy.number) == 0)
            return (struct operation){DW_OP_addr, copy.number, 0, NULL};
        copy.atom = attribute_number(&indirect, &copy.number) ? DW_OP_constu : 0;
        return copy;
    case DW_OP_implicit_value:
        if (dwarf_getlocation_implicit_value(attribute, op, &block) != 0)
            return (struct operation){0};
        return (struct operation){DW_OP_implicit_value, block.length, 0, block.data};
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return (struct operation){DW_OP_entry_value, entry_value_register(attribute, op), 0, NULL};
    case DW_OP_GNU_push_tls_address:
        return (struct operation){.atom = DW_OP_form_tls_address};
    case DW_OP_bra:
    case DW_OP_skip:
        copy.number = index_of_offset(ops, count, op->offset + 3 + (int16_t)op->number);
        return copy;
    default:
        return copy;
    }
}

/* In a list, a range of no length stands for the instant before the instruction there, when a
 * parameter still has the value that it was given. */
static struct location read_location(struct reader *reader, Dwarf_Attribute *attribute,
                                     uint64_t address, bool *is_listed)
{
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
    for (ptrdiff_t offset = 0;
         (offset = dwarf_getlocations(attribute, offset, &base, &start, &end, &ops, &count)) > 0;) {
        if (address != start && (address < start || address >= end))
            continue;
        struct operation *copies = reader_keep(reader, g_new(struct operation, count));
        for (size_t i = 0; i < count; i++)
            copies[i] = copy_operation(attribute, ops, count, &ops[i]);
        *is_listed = end != (Dwarf_Addr)-1;
        return (struct location){copies, count};
    }
    return (struct location){0};
}

static struct location read_constant(struct reader *reader, Dwarf_Attribute *attribute,
                                     const struct type *type)
{
    struct operation value = {.atom = DW_OP_implicit_value};
    Dwarf_Block block;
    uint64_t number;
    if (dwarf_formblock(attribute, &block) == 0) {
        value.number = block.length;
        value.bytes = block.data;
    } else if (attribute_number(attribute, &number)) {
        __int128 wide = type->is_signed ? (__int128)(int64_t)number : (__int128)number;
        value.number = sizeof wide;
        value.bytes = reader_keep(reader, g_memdup2(&wide, sizeof wide));
    } else {
        return (struct location){0};
    }
    return (struct location){reader_keep(reader, g_memdup2(&value, sizeof value)), 1};
}

struct location read_variable_location(struct reader *reader, Dwarf_Die *variable,
                                       const struct type *type, uint64_t address, bool *is_listed)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(variable, DW_AT_location, &attribute))
        return read_location(reader, &attribute, address, is_listed);
    if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        return read_constant(reader, &attribute, type);
    return (struct location){0};
}

struct location read_frame_base(struct reader *reader, Dwarf_Die *function, uint64_t address)
{
    Dwarf_Attribute attribute;
    bool is_listed;
    return read_location(reader, dwarf_attr(function, DW_AT_frame_base, &attribute), address,
                         &is_listed);
}

bool read_fixed_address(Dwarf_Die *variable, uint64_t *address, bool *is_thread_local)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
        dwarf_getlocation(&attribute, &ops, &count) != 0 || count == 0)
        return false;
    struct operation first = copy_operation(&attribute, ops, count, ops);
    *address = first.number;
    *is_thread_local = count == 2 && copy_operation(&attribute, ops, count, &ops[1]).atom ==
                                         DW_OP_form_tls_address;
    return *is_thread_local || (count == 1 && first.atom == DW_OP_addr);
}
