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

static struct operation copy_conversion(Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
    Dwarf_Die type;
    if (!op->number)
        return (struct operation){.atom = DW_OP_nop};
    if (dwarf_getlocation_die(attribute, op, &type) != 0)
        return (struct operation){0};
    uint64_t encoding = entry_number(&type, DW_AT_encoding, 0);
    uint64_t size = entry_number(&type, DW_AT_byte_size, 0); /* clang gives 0 for one bit */
    bool is_integer = encoding >= DW_ATE_signed && encoding <= DW_ATE_unsigned_char && size <= 8;
    return (struct operation){is_integer ? DW_OP_convert : 0, MAX(8 * size, 1),
                              encoding <= DW_ATE_signed_char, NULL};
}

/* What cannot be read becomes atom 0, which no one can evaluate. */
static struct operation copy_operation(Dwarf_Attribute *attribute, const Dwarf_Op *ops,
                                       size_t count, const Dwarf_Op *op)
{
    struct operation copy = {op->atom, op->number, op->number2, NULL};
    Dwarf_Attribute indirect;
    Dwarf_Block block;
    Dwarf_Die entry;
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
    case DW_OP_GNU_parameter_ref:
        copy.number =
            dwarf_getlocation_die(attribute, op, &entry) == 0 ? (uintptr_t)entry.addr : UINT64_MAX;
        return copy;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        return copy_conversion(attribute, op);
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
        *is_listed = end != (Dwarf_Addr)-1;
        if (address != start && (address < start || address >= end))
            continue;
        struct operation *copies = reader_keep(reader, g_new(struct operation, count));
        for (size_t i = 0; i < count; i++)
            copies[i] = copy_operation(attribute, ops, count, &ops[i]);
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

struct location read_expression(struct reader *reader, Dwarf_Die *entry, unsigned attribute,
                                uint64_t address)
{
    Dwarf_Attribute found;
    bool is_listed;
    return read_location(reader, dwarf_attr(entry, attribute, &found), address, &is_listed);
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
