/* annotation.c: an annotated function, as JSON or as a table. */
#include "print/annotation.h"

#include "render/table.h"
#include "util/text.h"

#include <inttypes.h>

enum { LONGEST_TEXT = 200 };

static const struct {
    const char *key, *heading;
} columns[ANNOTATION_COLUMNS] = {
    {"instructions", "INSTRUCTIONS"},
    {"inlined", "INLINED"},
    {"reads", "READS"},
    {"writes", "WRITES"},
    {"d1_misses", "D1 MISSES"},
    {"ll_misses", "LL MISSES"},
    {"i1_misses", "I1 MISSES"},
};

const char *annotation_key(enum annotation_column column)
{
    return columns[column].key;
}

uint64_t annotation_figure(const struct annotated_line *line, enum annotation_column column)
{
    const struct cache_counts *counts = &line->counts;
    const uint64_t figures[ANNOTATION_COLUMNS] = {
        counts->accesses[CACHE_FETCH],  line->inlined,
        counts->accesses[CACHE_READ],   counts->accesses[CACHE_WRITE],
        cache_misses(counts, CACHE_D1), cache_misses(counts, CACHE_LL),
        cache_misses(counts, CACHE_I1),
    };
    return figures[column];
}

/* ---- JSON ---- */

static json_t *with_figures(json_t *object, const struct view *view,
                            const struct annotated_line *line)
{
    for (unsigned column = 0; column < annotation_column_count(view); column++)
        json_put_number(object, columns[column].key, annotation_figure(line, column));
    return object;
}

static json_t *line_json(const struct listing *listing, const struct annotated_line *line)
{
    json_t *object = json_pack("{so so so so so}", "function", json_from_text(listing->name),
                               "module", json_from_text(module_name(listing->module)), "file",
                               json_from_text(line->source.file), "line",
                               line->source.file ? json_integer(line->source.line) : json_null(),
                               "text", json_from_text(line->text));
    if (listing->is_assembly)
        json_put_address(object, "address", line->address);
    return object;
}

json_t *annotation_json(const struct view *view, const struct annotation *annotation)
{
    json_t *lines = json_array(), *warnings = json_array();
    for (guint each = 0; each < annotation->listings->len; each++) {
        const struct listing *listing = annotation->listings->pdata[each];
        for (guint i = 0; i < listing->lines->len; i++) {
            const struct annotated_line *line = listing_line(listing, i);
            json_array_append_new(lines, with_figures(line_json(listing, line), view, line));
        }
    }
    for (guint i = 0; i < annotation->warnings->len; i++)
        json_array_append_new(warnings, json_from_text(annotation->warnings->pdata[i]));
    json_t *total =
        with_figures(json_object(), view, &(struct annotated_line){.counts = annotation->total});
    json_object_del(total, columns[COLUMN_INLINED].key);
    return json_pack("{so so so}", "total", total, "lines", lines, "warnings", warnings);
}

/* ---- Text ---- */

/* A bit for each column in which some line has a figure. */
static unsigned columns_in_use(const struct view *view, const struct listing *listing)
{
    unsigned used = 1U << COLUMN_INSTRUCTIONS;
    for (guint i = 0; i < listing->lines->len; i++)
        for (unsigned column = 0; column < annotation_column_count(view); column++)
            used |= (unsigned)(annotation_figure(listing_line(listing, i), column) > 0) << column;
    return used;
}

static void add_figures(struct table *table, unsigned used, const struct annotated_line *line,
                        uint64_t total)
{
    for (unsigned column = 0; column < ANNOTATION_COLUMNS; column++) {
        uint64_t figure = annotation_figure(line, column);
        if (used >> column & 1)
            table_text(table, figure ? text_count(figure).text : "");
        if (column == COLUMN_INSTRUCTIONS && figure)
            table_printf(table, "%.1f%%", 100.0 * (double)figure / (double)total);
        else if (column == COLUMN_INSTRUCTIONS)
            table_text(table, "");
    }
}

static void add_place(struct table *table, const struct listing *listing,
                      const struct annotated_line *line)
{
    g_autofree char *text = text_shortened(line->text ? line->text : "", LONGEST_TEXT);
    if (listing->is_assembly) {
        g_autofree char *file = line->source.file ? g_path_get_basename(line->source.file) : NULL;
        table_printf(table, "%" PRIx64, line->address);
        table_printf(table, file ? "%-40s  # %s:%u" : "%s", text, file, line->source.line);
    } else {
        table_printf(table, line->source.file ? "%u" : "none", line->source.line);
        table_text(table, text);
    }
}

static void write_listing(struct writer *out, const struct view *view,
                          const struct listing *listing, uint64_t total)
{
    g_autofree char *title =
        g_strdup_printf("%s (%s%s)%s%s", listing->name, module_name(listing->module),
                        listing->is_inlined ? ", inlined" : "", listing->file ? " in " : "",
                        listing->file ? listing->file : "");
    writer_char(out, '\n');
    writer_safe(out, title);
    writer_char(out, '\n');

    unsigned used = columns_in_use(view, listing);
    struct table *table = table_new("INSTRUCTIONS|");
    for (unsigned column = COLUMN_INSTRUCTIONS + 1; column < ANNOTATION_COLUMNS; column++)
        if (used >> column & 1)
            table_add_column(table, columns[column].heading);
    table_add_column(table, listing->is_assembly ? "ADDRESS" : "LINE");
    table_add_column(table, "<");
    for (guint i = 0; i < listing->lines->len; i++) {
        const struct annotated_line *line = listing_line(listing, i);
        if (line->follows_gap) {
            add_figures(table, used, &(struct annotated_line){0}, total);
            table_text(table, "...");
            table_text(table, "");
        }
        add_figures(table, used, line, total);
        add_place(table, listing, line);
    }
    table_finish(table, out);
}

void annotation_write_text(struct writer *out, const struct view *view,
                           const struct annotation *annotation)
{
    const struct annotated_line all = {.counts = annotation->total};
    uint64_t total = annotation_figure(&all, COLUMN_INSTRUCTIONS);
    writer_printf(out, "%s instructions", text_count(total).text);
    if (annotation_column_count(view) == ANNOTATION_COLUMNS)
        writer_printf(out, ", %s reads, %s writes; misses: %s in D1, %s in LL, %s in I1",
                      text_count(annotation_figure(&all, COLUMN_READS)).text,
                      text_count(annotation_figure(&all, COLUMN_WRITES)).text,
                      text_count(annotation_figure(&all, COLUMN_D1)).text,
                      text_count(annotation_figure(&all, COLUMN_LL)).text,
                      text_count(annotation_figure(&all, COLUMN_I1)).text);
    writer_char(out, '\n');
    for (guint i = 0; i < annotation->listings->len; i++)
        write_listing(out, view, annotation->listings->pdata[i], total);
}
