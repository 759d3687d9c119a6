/* table.c: gather cells, measure them, and write them in columns. */
#include "render/table.h"

#include "util/text.h"

#include <glib.h>

enum { COLUMN_GAP = 2 };

struct column {
    bool aligns_left;
    size_t width;
};

struct table {
    GArray *columns;
    GPtrArray *cells; /* row after row, beginning with the headings */
    uint64_t omitted;
    const char *hint;
};

/* In a terminal's columns. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

static struct column *column_of(const struct table *table, guint cell)
{
    return &g_array_index(table->columns, struct column, cell % table->columns->len);
}

struct table *table_new(const char *headings)
{
    struct table *table = g_new0(struct table, 1);
    table->columns = g_array_new(FALSE, FALSE, sizeof(struct column));
    table->cells = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) each = g_strsplit(headings, "|", -1);
    for (char **heading = each; *heading; heading++)
        table_add_column(table, *heading);
    return table;
}

void table_add_column(struct table *table, const char *heading)
{
    struct column column = {.aligns_left = *heading == '<'};
    g_array_append_val(table->columns, column);
    table_text(table, heading + column.aligns_left);
}

void table_text(struct table *table, const char *bytes)
{
    char *safe = text_safe(bytes);
    struct column *column = column_of(table, table->cells->len);
    column->width = MAX(column->width, width_of(safe));
    g_ptr_array_add(table->cells, safe);
}

void table_printf(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_text(table, text);
}

void table_count(struct table *table, uint64_t count)
{
    table_text(table, text_count(count).text);
}

void table_size(struct table *table, uint64_t bytes)
{
    table_text(table, text_size(bytes).text);
}

void table_omit(struct table *table, uint64_t rows, const char *hint)
{
    table->omitted = rows;
    table->hint = hint;
}

/* Spaces are owed until some text follows them, so no line ends in one. Returns whether the row
 * had any text. */
static bool write_row(const struct table *table, guint first, struct writer *out)
{
    size_t owed = 0;
    bool has_text = false;
    for (guint i = first; i < first + table->columns->len; i++) {
        const struct column *column = column_of(table, i);
        const char *text = table->cells->pdata[i];
        size_t padding = column->width - width_of(text);
        owed += column->aligns_left ? 0 : padding;
        for (; *text && owed > 0; owed--)
            writer_char(out, ' ');
        writer_text(out, text);
        has_text |= *text != '\0';
        owed += (column->aligns_left ? padding : 0) + (column->width ? COLUMN_GAP : 0);
    }
    return has_text;
}

void table_finish(struct table *table, struct writer *out)
{
    g_assert(table->cells->len % table->columns->len == 0);
    for (guint first = 0; first < table->cells->len; first += table->columns->len)
        if (write_row(table, first, out) || first > 0)
            writer_char(out, '\n');
    if (table->omitted)
        writer_printf(out, "and %s more; %s\n", text_count(table->omitted).text, table->hint);
    g_array_unref(table->columns);
    g_ptr_array_unref(table->cells);
    g_free(table);
}
