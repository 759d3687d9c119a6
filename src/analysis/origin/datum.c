/* datum.c: read a datum, and go between it and its names. */
#include "analysis/origin/datum.h"

#include "model/values/values.h"
#include "util/fail.h"
#include "util/text.h"

#include <inttypes.h>
#include <sys/mman.h>

bool datum_read(ff_state *state, const struct datum *datum, void *bytes)
{
    size_t size = span_size(datum->span), whole_size;
    state_move(state, datum->thread, datum->when);
    if (datum->in_memory)
        return ff_state_read(state, datum->span.start, size, bytes, NULL, NULL) == FF_OK;
    char name[DATAFLOW_NAME_SIZE];
    uint8_t whole[FF_MAX_REGISTER_SIZE];
    unsigned offset = dataflow_register_name(datum_places(datum), name);
    if (ff_state_register(state, name, whole, &whole_size, NULL) != FF_OK)
        return false;
    for (size_t i = 0, at = offset; i < size; i++, at++)
        ((uint8_t *)bytes)[i] = datum_is_flag(datum) ? whole[at / 8] >> at % 8 & 1 : whole[at];
    return true;
}

const struct loaded_module *datum_module(ff_state *state, const struct datum *datum)
{
    state_move(state, datum->thread, datum->when);
    return datum->in_memory ? modules_find(state->modules, datum->when, datum->span.start) : NULL;
}

bool datum_is_read_only(ff_state *state, const struct datum *datum)
{
    const struct loaded_module *loaded = datum_module(state, datum);
    if (!loaded || !loaded->segments)
        return false;
    int protection = segments_protection(loaded->segments, datum->span.start - loaded->bias);
    return protection && !(protection & PROT_WRITE) &&
           !spot_may_be_patched(state->history->spaces, datum_spot(datum), loaded->loaded);
}

/* ---- From names ---- */

/* The size is 0 if there is no such register. */
static struct dataflow_span register_named(const char *name)
{
    for (ZydisRegister each = ZYDIS_REGISTER_NONE + 1; each <= ZYDIS_REGISTER_MAX_VALUE; each++)
        if (g_ascii_strcasecmp(ZydisRegisterGetString(each), name) == 0)
            return dataflow_register(each);
    return (struct dataflow_span){0};
}

static ff_status find_in_register(const ff_state *state, const char *name, uint64_t offset,
                                  uint64_t size, struct datum *datum, ff_error *error)
{
    struct dataflow_span whole = register_named(name);
    if (!whole.size)
        return FAIL(error, FF_ERR_ARGUMENT, "values are not followed through $%s", name);
    if (offset >= whole.size || size > whole.size - offset)
        return FAIL(error, FF_ERR_ARGUMENT, "$%s has only %u bytes", name, whole.size);
    *datum =
        (struct datum){state->thread, state->now,
                       span_at(whole.place + offset, size ? size : whole.size), .in_memory = false};
    return FF_OK;
}

/* FF_END if the expression is not a register or a part of one. */
static ff_status find_register(ff_state *state, const char *expression, struct datum *datum,
                               ff_error *error)
{
    g_auto(GStrv) parts = g_regex_split_simple("^\\s*\\$(\\w+)(?:(?:\\+(\\d+))?:([1-9]\\d*))?\\s*$",
                                               expression, 0, 0);
    guint count = parts ? g_strv_length(parts) : 0;
    if (count < 3 || !register_named(parts[1]).size)
        return FF_END;
    return find_in_register(state, parts[1], g_ascii_strtoull(parts[2], NULL, 10),
                            count > 3 ? g_ascii_strtoull(parts[3], NULL, 10) : 0, datum, error);
}

ff_status datum_find(ff_state *state, const char *expression, struct datum *datum, char **value,
                     ff_error *error)
{
    ff_status status = find_register(state, expression, datum, error);
    *value = status == FF_OK ? datum_value(state, datum) : NULL;
    if (status != FF_END)
        return status;
    struct value_place place;
    status = place_find(state, expression, &place, error);
    if (status != FF_OK)
        return status;
    ff_range range = place.range;
    *datum = (struct datum){state->thread, state->now, span_at(range.address, range.size),
                            .in_memory = true};
    if (place.kind == VALUE_IN_REGISTER)
        status =
            find_in_register(state, place.register_name, range.address, range.size, datum, error);
    if (place.bit_size && place.bit_offset + place.bit_size < 64)
        datum->ignored = ~(((1ULL << place.bit_size) - 1) << place.bit_offset);
    if (status == FF_OK)
        *value = place_value(state, &place);
    return status;
}

/* ---- To names ---- */

char *datum_expression(const struct datum *datum)
{
    uint64_t size = span_size(datum->span);
    if (datum->in_memory)
        return g_strdup_printf("0x%" PRIx64 ":%" PRIu64, datum->span.start, size);
    for (ZydisRegister each = ZYDIS_REGISTER_AL; each <= ZYDIS_REGISTER_R15; each++) {
        struct dataflow_span places = dataflow_register(each);
        if (places.place == datum->span.start && places.size == size)
            return g_strconcat("$", ZydisRegisterGetString(each), NULL);
    }
    char name[DATAFLOW_NAME_SIZE];
    unsigned offset = dataflow_register_name(datum_places(datum), name);
    return offset ? g_strdup_printf("$%s+%u:%" PRIu64, name, offset, size)
                  : g_strdup_printf("$%s:%" PRIu64, name, size);
}

char *datum_label(ff_state *state, const struct datum *datum)
{
    const struct loaded_module *loaded = datum_module(state, datum);
    uint64_t address = datum->span.start, size = span_size(datum->span);
    struct data_name name;
    bool is_named = loaded ? data_name_of_global(state->history->view->symbols, loaded->module,
                                                 address - loaded->bias, size, &name)
                           : datum->in_memory && data_name_of_local(state, address, size, &name);
    return is_named ? name.text : datum_expression(datum);
}

char *datum_value(ff_state *state, const struct datum *datum)
{
    uint8_t bytes[DATUM_MOST_BYTES];
    size_t size = span_size(datum->span);
    return size <= sizeof bytes && datum_read(state, datum, bytes) ? text_hex_number(bytes, size)
                                                                   : NULL;
}
