/* names.c: name the variable, and the member or element of it, that some bytes lie in. */
#include "model/values/locals.h"
#include "model/values/values.h"
#include "symbols/demangle.h"

#include <inttypes.h>
#include <string.h>

enum { DEEPEST = 64 };

static bool holds(uint64_t start, uint64_t length, uint64_t address, uint64_t size)
{
    return address - start < length && size <= length - (address - start);
}

/* Bit-fields share their bytes, so none of them is the answer. In a union, an atomic member comes
 * first, then one that fits exactly. */
const struct member *type_member_at(const struct type *type, uint64_t offset, uint64_t size)
{
    const struct member *best = NULL;
    for (const struct member *m = type->members; m < type->members + type->member_count; m++) {
        bool is_open = m->type->kind == TYPE_ARRAY && !m->type->size;
        if (m->bit_size || m->is_virtual || (m->is_base && !m->type->member_count) ||
            !holds(m->offset, is_open ? INT64_MAX : m->type->size, offset, size))
            continue;
        /* A derived class may use the padding of its base. */
        if (!best || best->is_base ||
            (!best->type->is_atomic &&
             (m->type->is_atomic || (m->type->size == size && best->type->size != size))))
            best = m;
    }
    return best;
}

/* Returns false if no part holds the bytes. */
static bool enter_part(struct data_name *name, uint64_t offset, uint64_t size, GString *text)
{
    const struct type *type = name->type;
    if (type->kind == TYPE_ARRAY) {
        const struct type *element = type_target(type);
        if (!element->size || !holds(0, element->size, offset % element->size, size))
            return false;
        g_string_append_printf(text, "[%" PRIu64 "]", offset / element->size);
        name->address += offset - offset % element->size;
        name->type = element;
    } else {
        const struct member *member =
            type_is_record(type) ? type_member_at(type, offset, size) : NULL;
        if (!member)
            return false;
        if (member->name)
            g_string_append_printf(text, ".%s", member->name);
        name->address += member->offset;
        name->type = member->type;
    }
    name->size = name->type->size;
    return true;
}

/* `name` comes with the whole variable's address, size and type. */
static void name_part(const char *variable, uint64_t address, uint64_t size, struct data_name *name)
{
    GString *text = g_string_new(variable);
    name->variable_length = text->len;
    if (!name->type && address > name->address) {
        g_string_append_printf(text, "+%" PRIu64, address - name->address);
        name->address = address;
        name->size = size;
    }
    for (unsigned depth = 0; name->type && !name->type->is_atomic && depth < DEEPEST; depth++)
        if (!enter_part(name, address - name->address, size, text))
            break;
    name->is_atomic = name->type && name->type->is_atomic;
    name->text = g_string_free(text, FALSE);
}

bool data_name_of_global(ff_symbolizer *symbols, const ff_module *module, uint64_t file_address,
                         uint64_t size, struct data_name *name)
{
    const ff_symbol *symbol = ff_object_at(symbols, module, file_address);
    if (!symbol)
        return false;
    const struct declaration *declared = declaration_of_symbol(symbols, module, symbol);
    /* In C, the symbol of a function's static variable has more than its name. */
    g_autofree char *variable = declared && declared->name && !is_mangled(symbol->name)
                                    ? g_strdup(declared->name)
                                    : demangle(symbol->name, true);
    *name = (struct data_name){
        .address = symbol->address, .size = symbol->size, .type = declared ? declared->type : NULL};
    name_part(variable, file_address, size, name);
    return true;
}

bool data_name_of_local(ff_state *state, uint64_t address, uint64_t size, struct data_name *name)
{
    struct machine machine = machine_of_state(state);
    for (struct locals at = {.machine = &machine}; locals_next_frame(&at);) {
        for (size_t i = 0; i < at.frame.scope->count; i++) {
            const struct declaration *local = &at.frame.scope->variables[i];
            struct value value;
            *name = (struct data_name){.size = local->type->size, .type = local->type};
            locals_value(&at.frame, local, &value);
            if (!value_address(&value, &name->address) || address - name->address >= name->size)
                continue;
            g_autofree char *variable =
                g_strdup_printf("%s::%s", local->function ? local->function : "", local->name);
            name_part(variable, address, size, name);
            return true;
        }
    }
    return false;
}

bool data_name_of_target(ff_state *state, uint64_t address, uint64_t size, struct data_name *name)
{
    struct machine machine = machine_of_state(state);
    for (struct locals at = {.machine = &machine}; locals_next_frame(&at);) {
        for (size_t i = 0; i < at.frame.scope->count; i++) {
            const struct declaration *local = &at.frame.scope->variables[i];
            bool is_pointer = local->type->kind == TYPE_POINTER;
            /* Names with two underscores belong to the compiler or to a library's insides. */
            if ((!is_pointer && local->type->kind != TYPE_REFERENCE) || !local->name ||
                g_str_has_prefix(local->name, "__"))
                continue;
            const struct type *target = type_target(local->type);
            struct value value;
            uint64_t start;
            locals_value(&at.frame, local, &value);
            if (!value_read(&value, sizeof start, &start) ||
                !holds(start, target->size, address, size))
                continue;
            *name = (struct data_name){.address = start, .size = target->size, .type = target};
            name_part("", address, size, name);
            g_autofree char *part = name->text;
            name->variable_length = strlen(local->name);
            name->text = is_pointer && part[0] == '.'
                             ? g_strconcat(local->name, "->", part + 1, NULL)
                             : g_strconcat(local->name, is_pointer ? "[0]" : "", part, NULL);
            return true;
        }
    }
    return false;
}
