/* values.c: make text safe for the page, and keep its tables compact. */
#include "report/values.h"

#include "util/text.h"

enum { LONGEST_NAME = 160 };

json_t *name_json(const char *bytes)
{
    g_autofree char *text = text_shortened(bytes ? bytes : "", LONGEST_NAME);
    return json_string(text);
}

json_t *sentence_json(const char *bytes)
{
    g_autofree char *text = text_safe(bytes ? bytes : "");
    return json_string(text);
}

json_t *count_json(uint64_t count)
{
    return json_integer((json_int_t)count);
}

char *frame_place(const ff_frame *frame)
{
    if (!frame->source.file)
        return g_strdup(frame->mapping ? module_name(frame->mapping->module) : "");
    g_autofree char *file = g_path_get_basename(frame->source.file);
    return g_strdup_printf("%s:%u", file, frame->source.line);
}

json_t *page_table(const char *keys, uint64_t count)
{
    g_auto(GStrv) each = g_strsplit(keys, " ", -1);
    json_t *list = json_array();
    for (char **key = each; *key; key++)
        json_array_append_new(list, json_string(*key));
    return json_pack("{so so s[]}", "keys", list, "count", count_json(count), "rows");
}

json_t *page_table_add(json_t *table, json_t *first, const uint64_t *figures, size_t count)
{
    json_t *row = json_pack("[o]", first);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(row, count_json(figures[i]));
    json_array_append_new(json_object_get(table, "rows"), row);
    return row;
}
