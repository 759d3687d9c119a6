/* debug_file.c: find a separate debug file with libdwfl.
 *
 * Its standard search ends by loading the debuginfod client, which takes longer than a short
 * recording does, even when no server is set. So the steps are taken one at a time. */
#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdlib.h>

typedef __typeof__(dwfl_standard_find_debuginfo) finder;

bool debuginfod_is_set(void)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

/* A module that has a build id is searched for by that alone, and one without by name. */
static struct elf_file run_finder(finder *find, const struct debug_search *search, bool by_build_id,
                                  const char *link, GElf_Word checksum)
{
    static const Dwfl_Callbacks default_path = {0};
    Dwfl *session = dwfl_begin(&default_path);
    Dwfl_Module *module = dwfl_report_module(session, "", 0, 1);
    if (module && by_build_id)
        dwfl_module_report_build_id(module, search->build_id, search->build_id_size, 0);
    char *name = NULL;
    int descriptor =
        module ? find(module, NULL, "", 0, by_build_id ? NULL : search->path, link, checksum, &name)
               : -1;
    free(name);
    dwfl_end(session);
    return elf_file_adopt(descriptor);
}

/* Not dwfl_build_id_find_debuginfo(): called directly, it leaves its module believing that the file
 * is descriptor 0, which dwfl_end() then closes. */
static struct elf_file open_by_build_id(const struct debug_search *search)
{
    g_autoptr(GString) path = g_string_new("/usr/lib/debug/.build-id/");
    for (size_t i = 0; i < search->build_id_size; i++)
        g_string_append_printf(path, "%02x%s", search->build_id[i], i == 0 ? "/" : "");
    struct elf_file file = elf_file_open(g_string_append(path, ".debug")->str);
    if (file.elf && !elf_has_build_id(file.elf, search->build_id, search->build_id_size))
        elf_file_close(&file);
    return file;
}

static struct elf_file open_by_name(struct debug_search *search)
{
    GElf_Word checksum = 0;
    const char *link = search->elf ? dwelf_elf_gnu_debuglink(search->elf, &checksum) : NULL;
    /* Nothing could show that a file belongs to a module with neither. */
    if (!search->path || (search->build_id_size == 0 && checksum == 0))
        return (struct elf_file){0};
    /* A build id is as sure as the link's checksum, and spares reading the whole file. */
    struct elf_file file = run_finder(dwfl_standard_find_debuginfo, search, false, link,
                                      search->build_id_size ? 0 : checksum);
    if (file.elf && !elf_has_build_id(file.elf, search->build_id, search->build_id_size)) {
        search->met_another_build = true;
        elf_file_close(&file);
    }
    return file;
}

struct elf_file debug_file_open(struct debug_search *search)
{
    struct elf_file file = {0};
    bool has_build_id = search->build_id_size > 0;
    if (has_build_id)
        file = open_by_build_id(search);
    if (!file.elf)
        file = open_by_name(search);
    if (!file.elf && has_build_id && search->may_download && debuginfod_is_set())
        file = run_finder(dwfl_standard_find_debuginfo, search, true, NULL, 0);
    /* libdwfl trusts what a server sends. */
    if (file.elf && !elf_has_build_id(file.elf, search->build_id, search->build_id_size)) {
        search->met_another_build = true;
        elf_file_close(&file);
    }
    return file;
}
