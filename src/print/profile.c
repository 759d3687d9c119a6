/* profile.c: the rows of a profile, as JSON or as a table. */
#include "print/profile.h"

#include "analysis/profile/call_graph.h"
#include "render/table.h"
#include "util/text.h"

const struct profile_form profile_forms[] = {
    {"functions", "<FUNCTION"}, {"modules", "<MODULE"},       {"lines", "<LINE"},
    {"opcodes", "<OPCODE"},     {"extensions", "<EXTENSION"},
};

/* ---- JSON ---- */

static json_t *cost_json(const struct cost *cost, bool accesses)
{
    static const char *const names[] = {"loads", "stores", "modifies"};
    json_t *object = json_pack("{sI}", "instructions", (json_int_t)cost->instructions);
    for (size_t i = 0; accesses && i < G_N_ELEMENTS(names); i++)
        json_object_set_new(object, names[i], json_integer((json_int_t)cost->accesses[i]));
    return object;
}

json_t *profile_row_json(const struct profile_row *row, bool accesses)
{
    return json_pack("{si so so sI so so}", "id", row->id, "name", json_from_text(row->name),
                     "module", json_from_text(*row->module ? row->module : NULL), "calls",
                     (json_int_t)row->calls, "self", cost_json(&row->self, accesses), "inclusive",
                     cost_json(&row->inclusive, accesses));
}

json_t *profile_json(const struct profile_listing *listing)
{
    json_t *list = json_array();
    for (guint i = 0; i < listing->count; i++) {
        const struct profile_row *row = listing->rows->pdata[i];
        json_t *object = listing->by >= BY_OPCODE
                             ? json_pack("{ss so}", "name", row->name, "self",
                                         cost_json(&row->self, listing->accesses))
                             : profile_row_json(row, listing->accesses);
        if (listing->inlined)
            json_put_number(object, "inlined", row->inlined);
        if (listing->by == BY_LINE) {
            json_object_set_new(object, "file", json_from_text(row->line.file));
            json_object_set_new(object, "line",
                                row->line.file ? json_integer(row->line.line) : json_null());
        }
        json_array_append_new(list, object);
    }
    return json_pack("{so so}", "total", cost_json(&listing->profile->total, listing->accesses),
                     profile_forms[listing->by].key, list);
}

/* ---- Text ---- */

static void add_name(struct table *table, const struct profile_row *row, enum profile_by by)
{
    g_autofree char *file = row->line.file ? g_path_get_basename(row->line.file) : NULL;
    if (by == BY_LINE && file)
        table_printf(table, "%s:%u in %s", file, row->line.line, row->short_name);
    else if (by == BY_LINE)
        table_printf(table, "no line in %s", row->short_name);
    else if (by == BY_FUNCTION && *row->module && !row->function)
        table_printf(table, "%s (%s, inlined)", row->short_name, row->module);
    else if (row->inlined)
        table_printf(table, "%s (%s, partly inlined)", row->short_name, row->module);
    else if (by == BY_FUNCTION && row->function && *row->function->symbol)
        table_printf(table, "%s (%s)", row->short_name, row->module);
    else
        table_text(table, by == BY_MODULE ? row->name : row->short_name);
}

static void add_row(struct table *table, const struct profile_listing *listing,
                    const struct profile_row *row)
{
    table_count(table, row->self.instructions);
    table_printf(table, "%.1f%%", profile_share(listing->profile, row->self.instructions));
    if (listing->by < BY_OPCODE) {
        table_count(table, row->inclusive.instructions);
        table_printf(table, "%.1f%%", profile_share(listing->profile, row->inclusive.instructions));
        table_count(table, row->calls);
    }
    if (listing->accesses) {
        const struct cost *cost = listing->inclusive ? &row->inclusive : &row->self;
        table_count(table, cost->accesses[FF_LOAD]);
        table_count(table, cost->accesses[FF_STORE]);
    }
    add_name(table, row, listing->by);
}

void profile_write_text(struct writer *out, const struct profile_listing *listing)
{
    const struct cost *total = &listing->profile->total;
    writer_printf(out, "%s instructions", text_count(total->instructions).text);
    if (listing->accesses)
        writer_printf(out, ", %s loads, %s stores, %s modifies",
                      text_count(total->accesses[FF_LOAD]).text,
                      text_count(total->accesses[FF_STORE]).text,
                      text_count(total->accesses[FF_MODIFY]).text);
    writer_text(out, "\n\n");
    struct table *table =
        table_new(listing->by < BY_OPCODE ? "SELF||INCLUSIVE||CALLS" : "INSTRUCTIONS|");
    if (listing->accesses) {
        table_add_column(table, "LOADS");
        table_add_column(table, "STORES");
    }
    table_add_column(table, profile_forms[listing->by].heading);
    for (guint i = 0; i < listing->count; i++)
        add_row(table, listing, listing->rows->pdata[i]);
    table_omit(table, listing->rows->len - listing->count, "see --limit and --all");
    table_finish(table, out);
}
