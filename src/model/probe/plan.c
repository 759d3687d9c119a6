/* plan.c: tell replayers where a probe's points lie. */
#include "model/probe/pass.h"
#include "symbols/call_sites.h"
#include "trace/recording/probe_call.h"
#include "trace/recording/recording.h"

/* Adds a copy of `like` for each original mapping that has its address of the module's file. */
static void plan_address(const struct view *view, const ff_module *module,
                         struct planned_point like, GArray *planned)
{
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(view->trace, i)); i++) {
        struct planned_point placed = like;
        placed.address += mapping->bias;
        placed.mapping = mapping->index;
        if (mapping->module != module || trace_original_of(mapping) != mapping ||
            placed.address < mapping->start || placed.address >= mapping->end)
            continue;
        placed.size = ff_function_at(view->symbols, mapping, placed.address)->size;
        g_array_append_val(planned, placed);
    }
}

static void plan_point(const struct probe *probe, uint32_t number, GArray *planned, GArray *peeks)
{
    const struct view *view = probe->view;
    const struct probe_point *point = &probe->points[number];
    struct planned_point like = {
        .address = point->address,
        .point = number,
        .first_peek = peeks->len,
        .peek_count = point->peek_count,
        .wants = point->wants,
        .is_resolver = symbolizer_is_resolver(view->symbols, point->module, point->address)};
    plan_address(view, point->module, like, planned);
    g_array_append_vals(peeks, point->peeks, point->peek_count);
}

static void plan_stubs(const struct probe *probe, GArray *planned)
{
    const struct view *view = probe->view;
    g_autoptr(GHashTable) names = probe_points_by_name(probe);
    const ff_module *module;
    for (uint32_t i = 0; (module = ff_trace_module(view->trace, i)); i++) {
        size_t count;
        const ff_symbol *symbols = symbolizer_symbols(view->symbols, module, &count);
        for (const ff_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
            const struct probe_point *point =
                symbol->kind == FF_SYMBOL_PLT ? g_hash_table_lookup(names, symbol->name) : NULL;
            if (point && !(point->wants & PROBE_BRIEF))
                plan_address(view, module, (struct planned_point){symbol->address, .is_stub = true},
                             planned);
        }
    }
}

GByteArray *probe_make_plan(const struct probe *probe)
{
    g_autoptr(GArray) planned = g_array_new(FALSE, FALSE, sizeof(struct planned_point));
    g_autoptr(GArray) peeks = g_array_new(FALSE, FALSE, sizeof(struct peek));
    for (uint32_t i = 0; i < probe->point_count; i++)
        plan_point(probe, i, planned, peeks);
    plan_stubs(probe, planned);
    const struct probe_plan plan = {probe->program ? probe->program->index + 1 : 0, planned->len};
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const void *)&plan, sizeof plan);
    g_byte_array_append(bytes, (const void *)planned->data, planned->len * sizeof *plan.points);
    return g_byte_array_append(bytes, (const void *)peeks->data, peeks->len * sizeof(struct peek));
}
