/* lines.c: between addresses and source lines, by libdw. */
#include "symbols/lines.h"

#include "symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Clang writes no .debug_aranges, which libdw's own look-up depends on. */
struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct line_table {
    struct elf_file file;
    Dwarf *dwarf;
    GArray *ranges;    /* of struct unit_range, by address */
    GHashTable *paths; /* from libdw's name of a file, by identity, to its whole path */
};

/* Without a build id, only the time of the last change can tell. */
static struct elf_file open_unchanged(const ff_module *module, uint64_t recorded_at)
{
    struct elf_file file = elf_file_open(module->path);
    if (!file.elf)
        return file;
    struct stat status;
    bool older = fstat(file.descriptor, &status) == 0 &&
                 status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec <= recorded_at;
    if (!elf_has_build_id(file.elf, module->build_id, module->build_id_size) ||
        (module->build_id_size == 0 && !older))
        elf_file_close(&file);
    return file;
}

bool module_file_unchanged(const ff_module *module, uint64_t recorded_at)
{
    struct elf_file file = open_unchanged(module, recorded_at);
    bool unchanged = file.elf != NULL;
    elf_file_close(&file);
    return unchanged;
}

static struct elf_file open_with_lines(const ff_module *module, uint64_t recorded_at)
{
    GElf_Shdr header;
    struct elf_file file = open_unchanged(module, recorded_at);
    if (!file.elf || elf_section_named(file.elf, ".debug_line", &header))
        return file;
    struct elf_file debug = elf_file_open_debug(file.elf, module->path);
    elf_file_close(&file);
    return debug;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void read_ranges(struct line_table *table)
{
    struct unit_range range;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(table->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0;) {
        Dwarf_Addr base;
        for (ptrdiff_t offset = 0;
             (offset = dwarf_ranges(&range.unit, offset, &base, &range.start, &range.end)) > 0;)
            if (range.start > 0 && range.start < range.end) /* linkers put dropped code at 0 */
                g_array_append_val(table->ranges, range);
    }
    g_array_sort(table->ranges, compare_ranges);
}

struct line_table *line_table_open(const ff_module *module, uint64_t recorded_at)
{
    struct line_table *table = g_new0(struct line_table, 1);
    table->ranges = g_array_new(FALSE, FALSE, sizeof(struct unit_range));
    table->paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    table->file = open_with_lines(module, recorded_at);
    if (table->file.elf)
        table->dwarf = dwarf_begin_elf(table->file.elf, DWARF_C_READ, NULL);
    if (table->dwarf)
        read_ranges(table);
    return table;
}

void line_table_close(struct line_table *table)
{
    if (!table)
        return;
    dwarf_end(table->dwarf);
    elf_file_close(&table->file);
    g_array_unref(table->ranges);
    g_hash_table_unref(table->paths);
    g_free(table);
}

static const char *whole_path(struct line_table *table, Dwarf_Die *unit, const char *name)
{
    char *path = name ? g_hash_table_lookup(table->paths, name) : NULL;
    if (path || !name)
        return path;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    path = directory && g_path_is_absolute(directory) ? g_canonicalize_filename(name, directory)
                                                      : g_strdup(name);
    g_hash_table_insert(table->paths, (char *)name, path);
    return path;
}

static int compare_address_to_range(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct unit_range *range = element;
    return (address >= range->end) - (address < range->start);
}

bool line_table_lookup(struct line_table *table, uint64_t file_address, struct source_line *line)
{
    if (table->ranges->len == 0)
        return false;
    struct unit_range *range = bsearch(&file_address, table->ranges->data, table->ranges->len,
                                       sizeof *range, compare_address_to_range);
    Dwarf_Line *row = range ? dwarf_getsrc_die(&range->unit, file_address) : NULL;
    int number;
    if (!row || dwarf_lineno(row, &number) != 0 || number <= 0)
        return false;
    const char *file = whole_path(table, &range->unit, dwarf_linesrc(row, NULL, NULL));
    if (file)
        *line = (struct source_line){file, (unsigned)number};
    return file != NULL;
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

static void search_unit(struct line_table *table, Dwarf_Die *unit, struct line_search *search)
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
            !path_ends_with(whole_path(table, unit, dwarf_linesrc(row, NULL, NULL)), search->file))
            continue;
        if (line < search->best)
            g_array_set_size(search->addresses, 0);
        search->best = line;
        g_array_append_val(search->addresses, address);
    }
}

unsigned line_table_find(struct line_table *table, const char *file, unsigned line,
                         GArray *addresses)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct line_search search = {file + (g_str_has_prefix(file, "./") ? 2 : 0), line, UINT_MAX,
                                 found};
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(table->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        search_unit(table, &die, &search);
    g_array_append_vals(addresses, found->data, found->len);
    return found->len ? search.best : 0;
}
