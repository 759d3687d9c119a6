/* place.c: find the bytes that a symbol, an address or an expression names. */
#include "model/values/lookup.h"
#include "model/values/values.h"
#include "util/fail.h"
#include "util/text.h"

#include <inttypes.h>

enum { MOST_SHOWN_AS_HEX = FF_MAX_REGISTER_SIZE };

static ff_status place_symbol(ff_state *state, const struct variable *variable,
                              struct value_place *place, ff_error *error)
{
    g_autoptr(GArray) candidates = variable->matches ? variable_candidates(state, variable) : NULL;
    ff_status status = variable_range(state, variable, candidates, &place->range, error);
    place->kind = place->range.size ? VALUE_IN_MEMORY : VALUE_NOWHERE;
    place->is_bare_address = !candidates && !variable->size;
    if (candidates && !variable->offset && !variable->size)
        place->type = lookup_symbol_type(state->modules->symbols, candidates);
    return status;
}

static bool is_computed(const struct value *value)
{
    return value->count == 1 &&
           (value->pieces->kind == PIECE_NUMBER || value->pieces->kind == PIECE_BYTES);
}

static ff_status refuse_placeless(const char *text, const struct value *value, ff_error *error)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    if (is_computed(value) && value_format(value, shown))
        return FAIL(error, FF_ERR_ARGUMENT, "'%s' is the value %s, which lies nowhere", text,
                    shown->str);
    if (value->count > 1)
        return FAIL(error, FF_ERR_UNAVAILABLE, "'%s' lies in pieces here; name one member", text);
    return FAIL(error, FF_ERR_UNAVAILABLE, "'%s' is optimized out here", text);
}

/* After an expression that names memory, +OFFSET:SIZE counts bytes. Any other sum is C's own. An
 * address that is worked out, as in &x, stands for what it points to. */
static ff_status evaluate(struct lookup *lookup, const struct variable *variable,
                          struct value *value, ff_error *error)
{
    uint64_t address;
    ff_status status = expression_evaluate(variable->name, &lookup->environment, value, error);
    bool is_in_memory = status == FF_OK && value_address(value, &address);
    if (is_in_memory && variable->offset && variable->size) {
        value_in_memory(value->machine, type_builtin("void"), address + variable->offset, value);
    } else if (status == FF_OK && variable->offset) {
        g_autofree char *sum = g_strdup_printf("%s+%" PRIu64, variable->name, variable->offset);
        status = expression_evaluate(sum, &lookup->environment, value, error);
    }
    bool is_pointer = status == FF_OK && value->type->kind == TYPE_POINTER;
    if (status == FF_OK && is_computed(value) && (is_pointer || variable->size) &&
        value_read(value, sizeof address, &address))
        value_in_memory(value->machine,
                        is_pointer ? type_target(value->type) : type_builtin("void"), address,
                        value);
    return status;
}

static ff_status place_expression(struct lookup *lookup, const struct variable *variable,
                                  struct value_place *place, ff_error *error)
{
    struct value value;
    ff_status status = evaluate(lookup, variable, &value, error);
    if (status != FF_OK)
        return status;
    const struct piece *piece = value.pieces;
    if (value.count != 1 || (piece->kind != PIECE_MEMORY && piece->kind != PIECE_REGISTER))
        return refuse_placeless(variable->name, &value, error);
    uint64_t size = variable->size ? variable->size : MAX(piece->size, 1);
    if (piece->address + size <= piece->address)
        return FAIL(error, FF_ERR_ARGUMENT, "that range runs past the end of the address space");
    if (piece->kind == PIECE_REGISTER && size > piece->size)
        return FAIL(error, FF_ERR_ARGUMENT, "'%s' has only %" PRIu64 " bytes", variable->name,
                    piece->size);
    place->kind = piece->kind == PIECE_MEMORY ? VALUE_IN_MEMORY : VALUE_IN_REGISTER;
    place->range = (ff_range){piece->address, size, 0, FF_POSITION_END};
    place->is_bare_address = !variable->size && !piece->size;
    if (!variable->size && value.type->kind != TYPE_OPAQUE && value.type->size) {
        place->type = value.type;
        place->bit_offset = value.bit_offset;
        place->bit_size = value.bit_size;
    }
    if (piece->kind == PIECE_REGISTER) {
        register_name(piece->number, piece->address + size, place->register_name);
    } else if (piece->address - lookup->global.address < lookup->global.size) {
        place->range.from = lookup->global.from;
        place->range.until = lookup->global.until;
        if (lookup->life_status != FF_OK)
            return FAIL(error, lookup->life_status, "%s", lookup->life_error.text);
    } else if (span_has(lookup->frame, piece->address)) {
        place->return_slot = lookup->frame.end;
    }
    return FF_OK;
}

ff_status place_find(ff_state *state, const char *text, struct value_place *place, ff_error *error)
{
    const struct variable *variable;
    struct lookup lookup;
    *place = (struct value_place){.range.until = FF_POSITION_END};
    ff_status status = state_parse_variable(state, text, &variable, error);
    if (!variable->matches && status != FF_OK)
        return status;
    lookup_start(&lookup, state);
    if (status != FF_OK || (variable->matches && lookup_prefers_local(&lookup, variable)))
        return place_expression(&lookup, variable, place, error);
    return place_symbol(state, variable, place, error);
}

ff_status place_find_in_memory(ff_state *state, const char *text, struct value_place *place,
                               ff_error *error)
{
    ff_status status = place_find(state, text, place, error);
    if (place->kind != VALUE_IN_REGISTER)
        return status;
    place->range = (ff_range){.until = FF_POSITION_END};
    return FAIL(error, FF_ERR_UNAVAILABLE,
                "'%s' is in the register %s here, not in memory; origin can follow it", text,
                place->register_name);
}

ff_status ff_state_variable(ff_state *state, const char *name, ff_range *range, ff_error *error)
{
    struct value_place place;
    ff_status status = place_find_in_memory(state, name, &place, error);
    *range = place.range;
    return status;
}

const struct variable *place_symbol_of(ff_state *state, const char *text)
{
    const struct variable *variable;
    if (state_parse_variable(state, text, &variable, NULL) == FF_OK)
        return variable;
    g_autofree char *first = expression_first_name(text);
    const char *colons = first && strchr(first, '.') ? strstr(first, "::") : NULL;
    return first && state_parse_variable(state, colons ? colons + 2 : first, &variable, NULL) ==
                        FF_OK
               ? variable
               : NULL;
}

static bool may_be_thread_local(const struct variable *symbol)
{
    for (guint i = 0; symbol->matches && i < symbol->matches->len; i++)
        if (g_array_index(symbol->matches, ff_match, i).symbol->kind == FF_SYMBOL_TLS)
            return true;
    return false;
}

ff_status place_seek(ff_state *state, const char *text, const char *program, uint64_t position,
                     ff_error *error)
{
    const struct view *view = state->history->view;
    const ff_image *image;
    ff_status status = image_choose(view, program, &image, error);
    if (status != FF_OK)
        return status;
    position = MIN(position, view->summary->instructions);
    const struct variable *symbol = place_symbol_of(state, text);
    if (symbol && !program)
        image = variable_home(view, symbol, image);
    if (!symbol || !may_be_thread_local(symbol)) {
        bool is_anywhere = !program && (!symbol || (!symbol->matches && view->selection.tid));
        status = ff_state_seek(state, NULL, position, error);
        if (status != FF_OK || (view_selects_thread(view, state->thread) &&
                                (is_anywhere || state->thread->image == image)))
            return status;
    }
    const ff_thread *thread = image_first_thread(view, image);
    if (!thread)
        return FAIL(error, FF_ERR_ARGUMENT, "the chosen thread has no '%s'", text);
    return ff_state_seek(state, thread, position, error);
}

static bool format_bytes(const struct value *value, size_t size, GString *text)
{
    uint8_t bytes[MOST_SHOWN_AS_HEX];
    if (size > sizeof bytes || !value_read(value, size, bytes))
        return false;
    g_autofree char *number = text_hex_number(bytes, size);
    g_string_assign(text, number);
    return true;
}

char *place_value(ff_state *state, const struct value_place *place)
{
    struct machine machine = machine_of_state(state);
    struct value value = {.machine = &machine, .count = 1, .pieces = {{PIECE_MEMORY}}};
    if (place->kind == VALUE_NOWHERE ||
        (place->kind == VALUE_IN_REGISTER &&
         !value_of_register(&machine, place->register_name, &value)))
        return NULL;
    value.type = place->type;
    value.bit_offset = place->bit_offset;
    value.bit_size = place->bit_size;
    value.pieces->address = place->range.address;
    value.pieces->size = place->range.size;
    GString *text = g_string_new(NULL);
    bool is_known =
        place->type ? value_format(&value, text) : format_bytes(&value, place->range.size, text);
    return g_string_free(text, !is_known);
}
