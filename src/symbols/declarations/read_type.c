/* read_type.c: turn the entries of types into struct type.
 *
 * What a type holds by value is read with it. What it points to is left for type_target(), since
 * that leads to most of a program's types. */
#include "symbols/declarations/reader.h"

#include <string.h>

/* A type that was read, whose target is read only when it is asked for. */
struct read_type {
    struct type type;
    struct reader *reader;
    Dwarf_Die entry;
    bool is_being_read;
};

static const struct type *read_nested(struct reader *reader, Dwarf_Die *entry, unsigned depth);

static const struct type *read_inner(struct reader *reader, Dwarf_Die *entry, unsigned depth)
{
    Dwarf_Die inner;
    return read_nested(reader, entry_reference(entry, DW_AT_type, &inner), depth + 1);
}

/* It is opaque until it is filled in. */
static struct read_type *add_type(struct reader *reader, Dwarf_Die *entry)
{
    struct read_type *read = g_new(struct read_type, 1);
    *read = (struct read_type){{.kind = TYPE_OPAQUE, .alignment = 1}, reader, *entry, false};
    g_hash_table_insert(reader->types, entry->addr, read);
    return read;
}

static void become(struct read_type *read, const struct type *other)
{
    read->type = *other;
    read->type.pointer = NULL;
    if (other->read_target)
        read->entry = ((const struct read_type *)other)->entry;
}

/* In C these are typedefs, and in C++ types of their own. */
static void note_wide_character(struct type *type, const char *name)
{
    static const char *const names[] = {"wchar_t", "char16_t", "char32_t"};
    for (size_t i = 0; name && i < G_N_ELEMENTS(names); i++) {
        if (strcmp(name, names[i]) == 0 && type->kind == TYPE_INTEGER && type->size <= 4) {
            type->kind = TYPE_CHARACTER;
            type->literal_prefix = "LuU"[i];
        }
    }
}

static const struct type *float_of_size(uint64_t size)
{
    return type_builtin(size == 4 ? "float" : size == 8 ? "double" : "long double");
}

static enum type_kind scalar_kind(uint64_t encoding, uint64_t size, bool is_quad)
{
    if (encoding == DW_ATE_float && size > 1)
        return size == 16 && !is_quad ? TYPE_X87 : TYPE_FLOAT;
    if (encoding == DW_ATE_boolean)
        return TYPE_BOOL;
    if (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char)
        return size == 1 ? TYPE_CHARACTER : TYPE_INTEGER;
    bool is_integer =
        encoding == DW_ATE_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_UTF;
    return is_integer ? TYPE_INTEGER : TYPE_OPAQUE;
}

static void read_base(struct type *type, Dwarf_Die *entry)
{
    uint64_t encoding = entry_number(entry, DW_AT_encoding, 0), size = type->size;
    bool is_quad = type->name && strstr(type->name, "128");
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    type->alignment = MAX(size, 1);
    if (encoding == DW_ATE_complex_float && !is_quad && size == 2 * float_of_size(size / 2)->size) {
        type->kind = TYPE_COMPLEX;
        type->target = float_of_size(size / 2);
        type->alignment = size / 2;
    } else if (size && size <= 16 && !(size & (size - 1))) {
        type->kind = scalar_kind(encoding, size, is_quad);
    }
    if (type->kind == TYPE_OPAQUE) /* nor is it known how it is passed */
        type->size = 0;
    note_wide_character(type, type->name);
}

static void keep_members(struct reader *reader, struct type *type, GArray *members)
{
    type->member_count = members->len;
    type->members = reader_keep(reader, g_array_free(members, FALSE));
}

static void read_enum(struct reader *reader, struct type *type, Dwarf_Die *entry, unsigned depth)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(struct member));
    const struct type *underlying = read_inner(reader, entry, depth);
    type->size = CLAMP(type->size ? type->size : underlying->size, 1, 16);
    type->kind = TYPE_ENUM;
    type->alignment = type->size;
    type->is_signed = underlying->is_signed;
    FOR_EACH_CHILD (child, entry) {
        struct member value = {.name = index_whole_name(reader, child),
                               .number = (int64_t)entry_number(child, DW_AT_const_value, 0)};
        type->is_signed |= value.number < 0 && underlying->kind == TYPE_VOID;
        if (value.name)
            g_array_append_val(values, value);
    }
    keep_members(reader, type, values);
}

/* A length that is not constant counts as 0. */
static void read_array(struct reader *reader, struct type *type, Dwarf_Die *dimension,
                       const struct type *element, unsigned depth)
{
    Dwarf_Die next = *dimension;
    if (depth < DEEPEST_ENTRY && next_sibling(&next) &&
        !g_hash_table_contains(reader->types, next.addr)) {
        struct type *row = &add_type(reader, &next)->type;
        read_array(reader, row, &next, element, depth + 1);
        element = row;
    }
    uint64_t count = entry_number(dimension, DW_AT_count,
                                  entry_number(dimension, DW_AT_upper_bound, UINT64_MAX) + 1);
    *type = (struct type){.kind = TYPE_ARRAY,
                          .size = count * element->size,
                          .alignment = element->alignment,
                          .is_nontrivial = element->is_nontrivial,
                          .target = element};
}

/* Its expression is: dup, deref, a constant, minus, deref, plus. */
static bool locate_virtual_base(Dwarf_Die *entry, struct member *base)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(entry, DW_AT_data_member_location, &attribute), &ops,
                          &count) != 0 ||
        count != 6)
        return false;
    bool is_literal = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31;
    base->offset = is_literal ? (uint64_t)(ops[2].atom - DW_OP_lit0) : ops[2].number;
    return true;
}

static uint64_t member_offset(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    /* libdw gives a constant in this form too. */
    bool is_given = dwarf_getlocation(dwarf_attr(entry, DW_AT_data_member_location, &attribute),
                                      &ops, &count) == 0;
    return is_given && count == 1 ? ops[0].number
                                  : entry_number(entry, DW_AT_data_member_location, 0);
}

static void locate_field(Dwarf_Die *entry, struct member *field)
{
    uint64_t bits = 8 * member_offset(entry) + entry_number(entry, DW_AT_data_bit_offset, 0);
    field->bit_size = (uint8_t)MIN(entry_number(entry, DW_AT_bit_size, 0), 120);
    /* The older attribute counts from the top of the field's storage. */
    if (dwarf_hasattr(entry, DW_AT_bit_offset))
        bits += 8 * entry_number(entry, DW_AT_byte_size, field->type->size) -
                entry_number(entry, DW_AT_bit_offset, 0) - field->bit_size;
    field->offset = bits / 8;
    field->bit_offset = bits % 8;
}

static bool has_atomic_name(const char *name)
{
    static const char *const beginnings[] = {
        "std::atomic<",      "std::__atomic_base<",   "std::atomic_flag",
        "std::__1::atomic<", "std::__1::atomic_flag", "core::sync::atomic::Atomic",
    };
    for (size_t i = 0; name && i < G_N_ELEMENTS(beginnings); i++)
        if (g_str_has_prefix(name, beginnings[i]))
            return true;
    return false;
}

static void read_record(struct reader *reader, struct type *type, Dwarf_Die *entry, unsigned depth)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(struct member));
    bool is_packed = false, has_variants = false;
    FOR_EACH_CHILD (child, entry) {
        int tag = dwarf_tag(child);
        has_variants |= tag == DW_TAG_variant_part;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(child, DW_AT_declaration))
            continue;
        struct member member = {dwarf_diename(child), read_inner(reader, child, depth),
                                .is_base = tag == DW_TAG_inheritance,
                                .is_virtual = entry_number(child, DW_AT_virtuality, 0)};
        if (!member.is_virtual)
            locate_field(child, &member);
        else if (!locate_virtual_base(child, &member))
            continue;
        uint64_t alignment = MAX(entry_number(child, DW_AT_alignment, member.type->alignment), 1);
        is_packed |= (!member.bit_size && member.offset % alignment) || type->size % alignment;
        type->alignment = MAX(type->alignment, alignment);
        type->is_nontrivial |= member.type->is_nontrivial || member.is_virtual;
        g_array_append_val(members, member);
    }
    keep_members(reader, type, members);
    type->alignment = MAX(entry_number(entry, DW_AT_alignment, is_packed ? 1 : type->alignment), 1);
    type->is_atomic = has_atomic_name(type->name);
    uint64_t convention = entry_number(entry, DW_AT_calling_convention, 0);
    type->is_nontrivial = convention ? convention == DW_CC_pass_by_reference
                                     : type->is_nontrivial || class_is_nontrivial(entry);
    if (!has_variants)
        type->kind = dwarf_tag(entry) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
}

/* A unit may only declare what another defines. */
static Dwarf_Die *find_definition(struct reader *reader, Dwarf_Die *entry, Dwarf_Die *definition)
{
    if (entry_reference(entry, DW_AT_signature, definition))
        return definition;
    const struct indexed *found =
        index_find(reader, NAMES_OF_TAGS, index_whole_name(reader, entry), NULL);
    if (found)
        *definition = found->entry;
    return found ? definition : NULL;
}

static void read_tagged(struct reader *reader, struct read_type *read, Dwarf_Die *entry,
                        unsigned depth)
{
    Dwarf_Die definition;
    bool is_declared =
        dwarf_hasattr(entry, DW_AT_declaration) || dwarf_hasattr(entry, DW_AT_signature);
    read->type.name = index_whole_name(reader, entry);
    if (is_declared && find_definition(reader, entry, &definition))
        become(read, read_nested(reader, &definition, depth + 1));
    else if (dwarf_tag(entry) == DW_TAG_enumeration_type)
        read_enum(reader, &read->type, entry, depth);
    else if (!is_declared)
        read_record(reader, &read->type, entry, depth);
}

static const struct type *read_target(const struct type *pointer)
{
    struct read_type *read = (struct read_type *)pointer;
    g_mutex_lock(&read->reader->symbols->debug_lock);
    const struct type *target = read_type_of(read->reader, &read->entry);
    reader_unlock(read->reader);
    return target;
}

static struct type address_type(enum type_kind kind)
{
    return (struct type){.kind = kind, .size = 8, .alignment = 8, .read_target = read_target};
}

static void read_anew(struct reader *reader, struct read_type *read, Dwarf_Die *entry,
                      unsigned depth)
{
    struct type *type = &read->type;
    Dwarf_Die dimension;
    int tag = dwarf_tag(entry);
    type->name = dwarf_diename(entry);
    type->size = entry_number(entry, DW_AT_byte_size, 0);
    switch (tag) {
    case DW_TAG_base_type:
        return read_base(type, entry);
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        become(read, read_inner(reader, entry, depth));
        type->is_atomic |= tag == DW_TAG_atomic_type;
        type->name = type->name ? type->name : dwarf_diename(entry);
        return note_wide_character(type, dwarf_diename(entry));
    case DW_TAG_unspecified_type: /* that of nullptr */
    case DW_TAG_pointer_type:
        *type = address_type(TYPE_POINTER);
        return;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        *type = address_type(TYPE_REFERENCE);
        return;
    case DW_TAG_ptr_to_member_type:
        type->size = read_inner(reader, entry, depth)->kind == TYPE_FUNCTION ? 16 : 8;
        type->alignment = 8;
        return;
    case DW_TAG_subroutine_type:
        type->kind = TYPE_FUNCTION;
        return;
    case DW_TAG_array_type:
        if (first_child(entry, &dimension))
            read_array(reader, type, &dimension, read_inner(reader, entry, depth), depth);
        type->is_vector = dwarf_hasattr(entry, DW_AT_GNU_vector);
        type->alignment = type->is_vector ? MAX(type->size, 1) : type->alignment;
        return;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return read_tagged(reader, read, entry, depth);
    default:
        type->size = 0;
    }
}

static const struct type *read_nested(struct reader *reader, Dwarf_Die *entry, unsigned depth)
{
    static struct type itself = {.kind = TYPE_OPAQUE, .alignment = 1};
    if (!entry)
        return type_builtin("void");
    struct read_type *read = g_hash_table_lookup(reader->types, entry->addr);
    if (!read) {
        read = add_type(reader, entry);
        read->is_being_read = true;
        if (depth < DEEPEST_ENTRY)
            read_anew(reader, read, entry, depth);
        read->is_being_read = false;
    }
    return read->is_being_read ? &itself : &read->type; /* only a damaged type holds itself */
}

const struct type *read_type(struct reader *reader, Dwarf_Die *entry)
{
    return read_nested(reader, entry, 0);
}

const struct type *read_type_of(struct reader *reader, Dwarf_Die *entry)
{
    return read_inner(reader, entry, 0);
}
