/* lines.c: between addresses and source lines, by libdw. */
#include "symbols/debug_info.h"

#include <string.h>

ff_source_line debug_info_line(struct debug_info *info, uint64_t address)
{
    Dwarf_Die *unit = debug_info_unit(info, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
    int number;
    if (!row || dwarf_lineno(row, &number) != 0 || number <= 0)
        return (ff_source_line){0};
    const char *file = debug_info_path(info, unit, dwarf_linesrc(row, NULL, NULL));
    return (ff_source_line){file, file ? (unsigned)number : 0};
}

static bool path_ends_with(const char *path, const char *tail)
{
    if (!path || !g_str_has_suffix(path, tail))
        return false;
    size_t start = strlen(path) - strlen(tail);
    return start == 0 || path[start - 1] == '/';
}

struct line_search {
    const char *file;
    unsigned wanted, best;
    GArray *addresses; /* of the line `best` */
};

static void search_unit(struct debug_info *info, Dwarf_Die *unit, struct line_search *search)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        int number = 0;
        bool is_statement = false, ends_sequence = true;
        Dwarf_Addr address = 0;
        dwarf_lineno(row, &number);
        dwarf_linebeginstatement(row, &is_statement);
        dwarf_lineendsequence(row, &ends_sequence);
        dwarf_lineaddr(row, &address);
        unsigned line = (unsigned)number;
        if (!is_statement || ends_sequence || line < search->wanted || line > search->best ||
            dwarf_haspc(unit, address) != 1 ||
            !path_ends_with(debug_info_path(info, unit, dwarf_linesrc(row, NULL, NULL)),
                            search->file))
            continue;
        if (line < search->best)
            g_array_set_size(search->addresses, 0);
        search->best = line;
        g_array_append_val(search->addresses, address);
    }
}

unsigned debug_info_find_line(struct debug_info *info, const char *file, unsigned line,
                              GArray *addresses)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct line_search search = {file + (g_str_has_prefix(file, "./") ? 2 : 0), line, UINT_MAX,
                                 found};
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        search_unit(info, &die, &search);
    g_array_append_vals(addresses, found->data, found->len);
    return found->len ? search.best : 0;
}
