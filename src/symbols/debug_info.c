/* debug_info.c: open a module's DWARF with libdwfl, and find the unit that covers an address. */
#include "symbols/debug_info.h"

#include "symbols/debug_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <unistd.h>

static bool has_dwarf(Elf *elf)
{
    GElf_Shdr header;
    return elf && (elf_section_named(elf, ".debug_line", &header) ||
                   elf_section_named(elf, ".zdebug_line", &header));
}

/* Here libdwfl is only ever after dwz's common file. That may need unpacking too, so it is kept
 * back, and attached afterwards. */
static int find_common_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                            const char *file, const char *link, GElf_Word checksum, char **found)
{
    struct debug_info *info = *user;
    int descriptor =
        dwfl_standard_find_debuginfo(module, user, name, base, file, link, checksum, found);
    if (descriptor >= 0 && !info->common.elf)
        info->common = elf_file_adopt(dup(descriptor));
    return descriptor;
}

static void attach_common_file(struct debug_info *info)
{
    const char *name;
    const void *build_id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &build_id);
    if (size <= 0)
        return;
    if (!info->common.elf && name[0] == '/') /* libdwfl leaves those to libdw */
        info->common = elf_file_open(name);
    if (info->common.elf && elf_has_build_id(info->common.elf, build_id, (size_t)size) &&
        elf_unpack_zstd(info->common.elf, info->unpacked))
        info->common_dwarf = dwarf_begin_elf(info->common.elf, DWARF_C_READ, NULL);
    if (info->common_dwarf) {
        dwarf_setalt(info->dwarf, info->common_dwarf);
        return;
    }
    /* libdw would go on to open whatever has that name, of any build. */
    info->dwarf = NULL;
    info->gap = GAP_SPLIT_PART;
}

static void start_session(struct debug_info *info)
{
    static const Dwfl_Callbacks callbacks = {elf_for_libdwfl, find_common_file, NULL, NULL};
    info->gap = GAP_UNREADABLE;
    if (!elf_unpack_zstd(info->file.elf, info->unpacked))
        return;
    info->session = dwfl_begin(&callbacks);
    Dwfl_Module *module = elf_report_to_libdwfl(info->session, &info->file, info);
    Dwarf_Addr bias;
    info->dwarf = dwfl_module_getdwarf(module, &bias);
    if (!info->dwarf)
        return;
    info->gap = GAP_NONE;
    attach_common_file(info);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void read_ranges(struct debug_info *info)
{
    struct unit_range range;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0;) {
        Dwarf_Addr base;
        for (ptrdiff_t offset = 0;
             (offset = dwarf_ranges(&range.unit, offset, &base, &range.start, &range.end)) > 0;)
            if (range.start > 0 && range.start < range.end) /* linkers put dropped code at 0 */
                g_array_append_val(info->ranges, range);
    }
    g_array_sort(info->ranges, compare_ranges);
}

struct debug_info *debug_info_open(ff_trace *trace, const ff_module *module, struct elf_file file,
                                   enum gap absence)
{
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){
        .gap = file.elf ? GAP_NO_DEBUG_INFO : absence,
        .file = file,
        .unpacked = g_ptr_array_new_with_free_func(g_free),
        .ranges = g_array_new(FALSE, FALSE, sizeof(struct unit_range)),
        .strings = g_string_chunk_new(1 << 12),
        .paths = g_hash_table_new(NULL, NULL),
    };
    if (!has_dwarf(file.elf)) {
        struct debug_search search = {module->path,          file.elf, module->build_id,
                                      module->build_id_size, trace,    .may_download = true};
        info->file = debug_file_open(&search);
        if (file.elf && !info->file.elf && search.met_another_build)
            info->gap = GAP_OTHER_BUILD;
        elf_file_close(&file);
    }
    if (has_dwarf(info->file.elf))
        start_session(info);
    else
        elf_file_close(&info->file);
    if (info->dwarf)
        read_ranges(info);
    if (info->dwarf && info->ranges->len == 0)
        info->gap = GAP_UNREADABLE;
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    if (info->reader)
        info->close_reader(info->reader);
    g_clear_pointer(&info->scopes, g_hash_table_unref);
    dwfl_end(info->session);
    dwarf_end(info->common_dwarf);
    elf_file_close(&info->common);
    elf_file_close(&info->file);
    g_ptr_array_unref(info->unpacked);
    g_array_unref(info->ranges);
    g_string_chunk_free(info->strings);
    g_hash_table_unref(info->paths);
    g_free(info);
}

static int compare_address_to_range(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct unit_range *range = element;
    return (address >= range->end) - (address < range->start);
}

Dwarf_Die *debug_info_unit(struct debug_info *info, uint64_t address)
{
    if (info->ranges->len == 0)
        return NULL;
    struct unit_range *range = bsearch(&address, info->ranges->data, info->ranges->len,
                                       sizeof *range, compare_address_to_range);
    return range ? &range->unit : NULL;
}

const char *debug_info_path(struct debug_info *info, Dwarf_Die *unit, const char *name)
{
    char *path = name ? g_hash_table_lookup(info->paths, name) : NULL;
    if (path || !name)
        return path;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    g_autofree char *whole = directory && g_path_is_absolute(directory)
                                 ? g_canonicalize_filename(name, directory)
                                 : g_strdup(name);
    path = g_string_chunk_insert_const(info->strings, whole);
    g_hash_table_insert(info->paths, (char *)name, path);
    return path;
}
