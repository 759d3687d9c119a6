#include "print/regions.h"

#include "render/table.h"
#include "util/text.h"

void regions_print(struct writer *out, const struct regions *regions, bool is_cut)
{
    writer_printf(out, "%u region%s of %s instructions: with warm-up, %.1f%% of %s\n\n",
                  regions->chosen->len, regions->chosen->len == 1 ? "" : "s",
                  text_count(regions->interval).text,
                  100.0 * (double)regions->covered / (double)regions->instructions,
                  text_count(regions->instructions).text);
    struct table *table = table_new("WEIGHT|FROM|WARM-UP");
    if (is_cut)
        table_add_column(table, "IN THE CUT");
    for (guint i = 0; i < regions->chosen->len; i++) {
        const struct weighted_region *region =
            &g_array_index(regions->chosen, struct weighted_region, i);
        table_printf(table, "%.2f%%", 100 * region->weight);
        table_count(table, region->from);
        table_count(table, region->warmup);
        if (is_cut)
            table_count(table, region->cut_from);
    }
    table_finish(table, out);
}

static json_t *region_json(const struct regions *regions, const struct weighted_region *region,
                           bool is_cut)
{
    json_t *object = json_pack("{sf}", "weight", region->weight);
    json_put_number(object, "from", region->from);
    json_put_number(object, "count", regions->interval);
    json_put_number(object, "warmup", region->warmup);
    if (is_cut)
        json_put_number(object, "cut_from", region->cut_from);
    return object;
}

json_t *regions_json(const struct regions *regions, bool is_cut)
{
    json_t *object = json_object(), *list = json_array();
    json_put_number(object, "instructions", regions->instructions);
    json_put_number(object, "covered", regions->covered);
    for (guint i = 0; i < regions->chosen->len; i++)
        json_array_append_new(
            list, region_json(regions, &g_array_index(regions->chosen, struct weighted_region, i),
                              is_cut));
    json_object_set_new(object, "regions", list);
    return object;
}
