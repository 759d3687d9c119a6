/* format.c: write a value as GDB's "info args" does, with its default settings. */
#include "model/values/literal.h"
#include "model/values/value.h"
#include "symbols/demangle.h"
#include "util/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    DEEPEST = 20,            /* GDB's "print max-depth" */
    MOST_COMPARED = 1 << 14, /* bytes of an array that are searched for repeats */
    MOST_TEXT = 1 << 20,     /* after this, what is nested is left out */
};

struct output {
    GString *text;
    bool knows_some;
};

static void append_decimal(GString *text, __int128 number, bool is_signed)
{
    char digits[40 + PUT_NUMBER_ROOM], *start = digits + 40;
    unsigned __int128 rest = (unsigned __int128)number;
    if (is_signed && number < 0) {
        g_string_append_c(text, '-');
        rest = -rest;
    }
    for (; rest >> 64; rest /= 10)
        *--start = (char)('0' + rest % 10);
    g_string_append_len(text, digits, put_decimal(digits, (uint64_t)rest) - digits);
    g_string_append_len(text, start, digits + 40 - start);
}

static void append_hex(GString *text, uint64_t number)
{
    char digits[2 + PUT_NUMBER_ROOM] = "0x";
    g_string_append_len(text, digits, put_hex(digits + 2, number, 1) - digits);
}

/* ---- Scalars. Each returns false, having written nothing, if the value is not known. ---- */

static bool is_flag_enum(const struct type *type)
{
    for (size_t i = 0; i < type->member_count; i++)
        if (type->members[i].number < 0 || __builtin_popcountll(type->members[i].number) > 1)
            return false;
    return true;
}

static void append_enum(GString *text, const struct type *type, __int128 number)
{
    uint64_t mask = type->size < 8 ? (1ULL << 8 * type->size) - 1 : UINT64_MAX;
    uint64_t rest = (uint64_t)number & mask;
    for (size_t i = 0; i < type->member_count; i++)
        if (((uint64_t)type->members[i].number & mask) == rest)
            return (void)g_string_append(text, type->members[i].name);
    if (!number || !is_flag_enum(type))
        return append_decimal(text, number, type->is_signed);
    const char *joint = "(";
    for (size_t i = 0; i < type->member_count; i++) {
        if (rest & (uint64_t)type->members[i].number) {
            g_string_append_printf(text, "%s%s", joint, type->members[i].name);
            rest &= ~(uint64_t)type->members[i].number;
            joint = " | ";
        }
    }
    if (rest)
        g_string_append_printf(text, "%sunknown: 0x%" PRIx64, joint, rest);
    g_string_append_c(text, ')');
}

static bool format_integral(GString *text, const struct value *value)
{
    const struct type *type = value->type;
    __int128 number;
    if (!value_integer(value, &number))
        return false;
    if (type->kind == TYPE_ENUM)
        append_enum(text, type, number);
    else if (type->kind == TYPE_BOOL && number <= 1)
        g_string_append(text, number ? "true" : "false");
    else
        append_decimal(text, number, type->is_signed);
    if (type->kind == TYPE_CHARACTER)
        literal_append_character(g_string_append_c(text, ' '), type, (uint32_t)number);
    return true;
}

static bool format_real(GString *text, const struct value *value)
{
    /* By the logarithm of the size; the first is of x87. */
    static const struct {
        const char *format;
        unsigned fraction_bits;
    } kinds[] = {{"%.21g", 64}, {"%.5g", 10}, {"%.9g", 23}, {"%.17g", 52}, {"%.36g", 112}};
    size_t kind = value->type->kind == TYPE_X87 ? 0 : (size_t)__builtin_ctzll(value->type->size);
    union {
        unsigned __int128 all;
        __float128 quad;
    } bits = {0};
    long double number;
    char digits[64];
    if (!value_real(value, &number) || !value_read(value, kind ? value->type->size : 10, &bits))
        return false;
    if (isnan(number)) {
        bits.all &= ((unsigned __int128)1 << kinds[kind].fraction_bits) - 1;
        g_string_append(text, signbit(number) ? "-nan(" : "nan(");
        append_hex(text, (uint64_t)(bits.all >> 64 ? bits.all >> 64 : bits.all));
        if (bits.all >> 64)
            g_string_append_printf(text, "%016" PRIx64, (uint64_t)bits.all);
        g_string_append_c(text, ')');
        return true;
    }
    if (kinds[kind].fraction_bits > 64)
        strfromf128(digits, sizeof digits, kinds[kind].format, bits.quad);
    else
        strfroml(digits, sizeof digits, kinds[kind].format, number);
    g_string_append(text, g_strdelimit(digits, ",", '.')); /* whatever the locale */
    return true;
}

static void append_symbol(GString *text, const struct machine *machine, uint64_t address)
{
    const struct modules *modules = machine->modules;
    const struct loaded_module *loaded =
        modules ? modules_find(modules, machine->now, address) : NULL;
    if (!loaded)
        return;
    const ff_symbol *object =
        ff_object_at(modules->symbols, loaded->module, address - loaded->bias);
    const ff_function *function =
        object ? NULL : ff_function_at(modules->symbols, loaded->code, address);
    if (!object && !*function->symbol)
        return;
    g_autofree char *name = object ? demangle(object->name, true) : g_strdup(function->name);
    char *dot = strrchr(name, '.'); /* gcc numbers the static variables of functions */
    if (object && dot && g_ascii_string_to_unsigned(dot + 1, 10, 0, UINT64_MAX, NULL, NULL))
        *dot = 0;
    uint64_t offset = address - loaded->bias - (object ? object->address : function->address);
    g_string_append_printf(text, offset ? " <%s+%" PRIu64 ">" : " <%s>", name, offset);
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void append_unreadable(GString *text, const struct machine *machine, uint64_t address)
{
    if (machine->is_unmapped && machine->is_unmapped(machine->context, address))
        g_string_append_printf(text, "<error: Cannot access memory at address 0x%" PRIx64 ">",
                               address);
    else
        g_string_append(text, "<unavailable>");
}

static void append_string_at(GString *text, const struct machine *machine,
                             const struct type *character, uint64_t address)
{
    uint8_t bytes[(MOST_ELEMENTS + 1) * sizeof(uint32_t)];
    size_t unit = character->size, length = 0;
    size_t known =
        machine->read(machine->context, address, (MOST_ELEMENTS + 1) * unit, unit, bytes) / unit;
    while (length < known && !is_zero(bytes + length * unit, unit))
        length++;
    bool is_cut = length == known && length <= MOST_ELEMENTS;
    if (length || !is_cut)
        literal_append_string(text, character, bytes, MIN(length, MOST_ELEMENTS),
                              length > MOST_ELEMENTS);
    if (is_cut)
        append_unreadable(text, machine, address + length * unit);
}

static void append_pointer(GString *text, const struct value *value, uint64_t address)
{
    const struct type *target = type_target(value->type);
    append_hex(text, address);
    append_symbol(text, value->machine, address);
    if (address && target->kind == TYPE_CHARACTER)
        append_string_at(g_string_append_c(text, ' '), value->machine, target, address);
}

static bool format_pointer(GString *text, const struct value *value)
{
    uint64_t address;
    if (!value_read(value, sizeof address, &address))
        return false;
    if (value->type->kind == TYPE_REFERENCE)
        append_hex(g_string_append_c(text, '@'), address);
    else
        append_pointer(text, value, address);
    return true;
}

static bool format_text_array(GString *text, const struct value *value)
{
    const struct type *character = type_target(value->type);
    size_t size = MIN(value->type->size, MOST_COMPARED), count = size / character->size;
    g_autofree uint8_t *bytes = g_malloc(size);
    if (!value_read(value, size, bytes))
        return false;
    bool goes_on = size < value->type->size;
    count -= !goes_on && is_zero(bytes + size - character->size, character->size);
    literal_append_string(text, character, bytes, count, goes_on);
    return true;
}

static bool format_leaf(GString *text, const struct value *value)
{
    const struct type *type = value->type;
    uint64_t address;
    if (type_is_integral(type))
        return format_integral(text, value);
    if (type_is_real(type))
        return format_real(text, value);
    if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE)
        return format_pointer(text, value);
    if (type->kind != TYPE_ARRAY)
        return false;
    if (type->size)
        return type_target(type)->kind == TYPE_CHARACTER && !type->is_vector &&
               format_text_array(text, value);
    if (!value_address(value, &address))
        return false;
    append_pointer(text, value, address);
    return true;
}

/* ---- What nests ---- */

static void format_nested(struct output *out, const struct value *value, unsigned depth);

/* Equal elements have equal text, whatever lies in their padding. */
static void format_array(struct output *out, const struct value *array, unsigned depth)
{
    const struct type *type = type_target(array->type);
    uint64_t count = array->type->size / type->size, index = 0;
    uint64_t searched = MIN(count, MAX(MOST_COMPARED / type->size, MOST_ELEMENTS));
    g_autoptr(GString) first = g_string_new(NULL), next = g_string_new(NULL);
    GString *text = out->text;
    struct value element, copy = {array->type, array->machine, .count = 1};
    g_autofree uint8_t *bytes =
        type->size <= MOST_COMPARED ? g_malloc(searched * type->size) : NULL;
    if (bytes && value_read(array, searched * type->size, bytes)) { /* one read is the quickest */
        copy.pieces[0] = (struct piece){PIECE_BYTES, .size = searched * type->size, .bytes = bytes};
        array = &copy;
    }
    for (uint64_t shown = 0; index < searched && shown < MOST_ELEMENTS;) {
        uint64_t repeats = 0;
        for (; index + repeats < searched; repeats++) {
            out->text = g_string_truncate(repeats ? next : first, 0);
            value_part(array, type, (index + repeats) * type->size, &element);
            format_nested(out, &element, depth + 1);
            if (repeats && !g_string_equal(first, next))
                break;
        }
        g_string_append(g_string_append(text, index ? ", " : "{"), first->str);
        if (repeats > MOST_REPEATS)
            g_string_append_printf(text, " <repeats %" PRIu64 " times>", repeats);
        index += repeats > MOST_REPEATS ? repeats : 1;
        shown += repeats > MOST_REPEATS ? MOST_REPEATS : 1;
    }
    out->text = g_string_append(text, index < count ? "...}" : "}");
}

/* A virtual base lies where the vtable says, which is mostly within the object. So a machine that
 * notes what is read must be asked for all of it. */
static void ask_for_whole(const struct value *record)
{
    size_t size = MIN(record->type->size, MOST_COMPARED);
    g_autofree uint8_t *bytes = g_malloc(size);
    value_read(record, size, bytes);
}

static void format_record(struct output *out, const struct value *record, unsigned depth)
{
    const struct type *type = record->type;
    bool has_fields = false;
    g_string_append_c(out->text, '{');
    for (const struct member *member = type->members; member < type->members + type->member_count;
         member++) {
        struct value part;
        if (member->is_virtual)
            ask_for_whole(record);
        if (member->is_base)
            g_string_append_printf(out->text, "<%s> = ", member->type->name);
        else if (member->name)
            g_string_append(g_string_append(out->text, member->name), " = ");
        value_member(record, member, &part);
        format_nested(out, &part, depth + !member->is_base);
        g_string_append(out->text, ", ");
        has_fields |= !member->is_base;
    }
    if (has_fields)
        g_string_truncate(out->text, out->text->len - 2);
    g_string_append(out->text, has_fields ? "}" : "<No data fields>}");
    out->knows_some |= depth == 0 && type->member_count == 0;
}

static void format_complex(struct output *out, const struct value *value, unsigned depth)
{
    const struct type *half = type_target(value->type);
    struct value part;
    for (unsigned i = 0; i < 2; i++) {
        value_part(value, half, i * half->size, &part);
        format_nested(out, &part, depth);
        g_string_append(out->text, i ? "i" : " + ");
    }
}

static void format_nested(struct output *out, const struct value *value, unsigned depth)
{
    const struct type *type = value->type;
    bool is_array = type->kind == TYPE_ARRAY && type->size;
    if (format_leaf(out->text, value))
        out->knows_some = true;
    else if (type->kind == TYPE_COMPLEX)
        format_complex(out, value, depth);
    else if (!is_array && !type_is_record(type))
        g_string_append(out->text,
                        value_is_optimized_out(value) ? "<optimized out>" : "<unavailable>");
    else if (depth >= DEEPEST || out->text->len > MOST_TEXT)
        g_string_append(out->text, "{...}");
    else if (is_array)
        format_array(out, value, depth);
    else
        format_record(out, value, depth);
}

bool value_format(const struct value *value, GString *text)
{
    struct output out = {text, false};
    uint64_t address;
    format_nested(&out, value, 0);
    if (value->type->kind == TYPE_REFERENCE && value_read(value, sizeof address, &address)) {
        struct value target;
        value_in_memory(value->machine, type_target(value->type), address, &target);
        g_string_append(text, ": ");
        format_nested(&out, &target, 0);
    }
    return out.knows_some;
}
