/* baseline.c: the changes since a baseline, as JSON or as a table. */
#include "print/baseline.h"

#include "render/table.h"
#include "util/text.h"

static json_t *counts_json(const uint64_t instructions[SIDES])
{
    return json_pack("{sI sI sI}", "baseline", (json_int_t)instructions[BASELINE], "instructions",
                     (json_int_t)instructions[CURRENT], "change",
                     (json_int_t)growth_of(instructions));
}

json_t *comparison_json(const struct comparison *comparison, enum profile_by by, uint64_t limit)
{
    json_t *total = counts_json(comparison->total), *rows = json_array(), *warnings = json_array();
    json_object_set_new(total, "percent",
                        json_real(comparison_share(comparison, growth_of(comparison->total))));
    for (guint i = 0; i < MIN(comparison->changes->len, limit); i++) {
        const struct change *change = comparison->changes->pdata[i];
        json_t *row = json_pack("{so so}", "name", json_from_text(change->name), "module",
                                json_from_text(*change->module ? change->module : NULL));
        json_object_update_new(row, counts_json(change->instructions));
        json_array_append_new(rows, row);
    }
    for (guint i = 0; i < comparison->warnings->len; i++)
        json_array_append_new(warnings, json_from_text(comparison->warnings->pdata[i]));
    return json_pack("{so so so}", "total", total, profile_forms[by].key, rows, "warnings",
                     warnings);
}

static void add_change(struct table *table, const struct comparison *comparison,
                       const struct change *change)
{
    const uint64_t *instructions = change->instructions;
    int64_t growth = growth_of(instructions);
    table_count(table, instructions[BASELINE]);
    table_count(table, instructions[CURRENT]);
    table_printf(table, "%c%s", growth > 0 ? '+' : '-', text_count((uint64_t)ABS(growth)).text);
    if (instructions[BASELINE] && instructions[CURRENT])
        table_printf(table, "%+.1f%%", 100.0 * (double)growth / (double)instructions[BASELINE]);
    else
        table_text(table, instructions[CURRENT] ? "new" : "gone");
    table_printf(table, "%+.2f%%", comparison_share(comparison, growth));
    if (*change->module)
        table_printf(table, "%s (%s)", change->short_name, change->module);
    else
        table_text(table, change->short_name);
}

static int64_t growth_at(const GPtrArray *changes, guint index)
{
    return growth_of(((const struct change *)changes->pdata[index])->instructions);
}

void comparison_write_text(struct writer *out, const struct comparison *comparison,
                           enum profile_by by, uint64_t limit)
{
    const GPtrArray *changes = comparison->changes;
    writer_printf(out, "%s instructions, against %s in the baseline: %+.2f%%\n",
                  text_count(comparison->total[CURRENT]).text,
                  text_count(comparison->total[BASELINE]).text,
                  comparison_share(comparison, growth_of(comparison->total)));
    /* The rows from `gap` up to `gap_end` are left out. */
    guint gap = 0, gap_end = changes->len, omitted = 0;
    for (; limit > 0 && gap < gap_end; limit--) {
        int64_t growth = growth_at(changes, gap), saving = -growth_at(changes, gap_end - 1);
        if (growth > 0 && (growth >= saving || gap == 0))
            gap++;
        else if (saving > 0)
            gap_end--;
        else
            break;
    }
    if (gap == 0 && gap_end == changes->len)
        return;
    struct table *table = table_new("BASELINE|NOW|CHANGE||OF TOTAL");
    table_add_column(table, profile_forms[by].heading);
    for (guint i = 0; i < changes->len; i++) {
        if (i < gap || i >= gap_end)
            add_change(table, comparison, changes->pdata[i]);
        else
            omitted += growth_at(changes, i) != 0;
    }
    table_omit(table, omitted, "see --limit and --all");
    writer_char(out, '\n');
    table_finish(table, out);
}
