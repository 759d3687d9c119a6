/* debug_file.c: find a separate debug file with libdwfl.
 *
 * Its standard search ends by loading the debuginfod client, which takes longer than a short
 * recording does, even when no server is set. So the steps are taken one at a time. */
#include "symbols/debug_file.h"

#include "symbols/kept_file.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdlib.h>

enum { LONGEST_BUILD_ID = 64 }; /* that libdwfl looks for */

typedef __typeof__(dwfl_standard_find_debuginfo) finder;

bool debuginfod_is_set(void)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

/* libdwfl searches only on behalf of an ELF file, and the module's own may be gone. This one has
 * nothing but a build id. A finder that is called from outside libdwfl gets descriptor 0 closed. */
struct stand_in {
    Elf64_Ehdr file;
    Elf64_Phdr segment;
    Elf64_Nhdr note;
    char owner[4];
    uint8_t build_id[LONGEST_BUILD_ID];
};

struct request {
    finder *find;
    const char *path, *link;
    GElf_Word checksum;
    struct stand_in stand_in;
    int found; /* a descriptor, or -1 */
};

static void make_stand_in(struct stand_in *image, const uint8_t *build_id, size_t size)
{
    size_t note_start = offsetof(struct stand_in, note);
    size_t note_size = offsetof(struct stand_in, build_id) - note_start + ((size + 3) & ~(size_t)3);
    *image = (struct stand_in){
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_DYN,
         EM_X86_64,
         EV_CURRENT,
         .e_phoff = offsetof(struct stand_in, segment),
         .e_ehsize = sizeof image->file,
         .e_phentsize = sizeof image->segment,
         .e_phnum = 1},
        {size ? PT_NOTE : PT_NULL, .p_offset = note_start, .p_filesz = note_size, .p_align = 4},
        {sizeof image->owner, (Elf64_Word)size, NT_GNU_BUILD_ID},
        "GNU",
        {0},
    };
    if (size > 0)
        memcpy(image->build_id, build_id, size);
}

static int give_stand_in(G_GNUC_UNUSED Dwfl_Module *module, void **user,
                         G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                         G_GNUC_UNUSED char **file_name, Elf **elf)
{
    struct request *request = *user;
    *elf = elf_from_memory(&request->stand_in, sizeof request->stand_in);
    return -1;
}

/* Keeps the descriptor from libdwfl, which would close it with the session. */
static int take_result(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                       G_GNUC_UNUSED const char *path, G_GNUC_UNUSED const char *link,
                       G_GNUC_UNUSED GElf_Word checksum, char **found)
{
    struct request *request = *user;
    request->found = request->find(module, user, name, base, request->path, request->link,
                                   request->checksum, found);
    g_clear_pointer(found, free);
    return -1;
}

/* Searches by the build id alone, or else by name alone. */
static struct elf_file run_finder(finder *find, const struct debug_search *search, bool by_build_id,
                                  const char *link, GElf_Word checksum)
{
    static const Dwfl_Callbacks callbacks = {give_stand_in, take_result, NULL, NULL};
    struct request request = {find, by_build_id ? NULL : search->path, link, checksum, .found = -1};
    make_stand_in(&request.stand_in, search->build_id, by_build_id ? search->build_id_size : 0);
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_module(session, "", 0, 1);
    void **user;
    if (dwfl_module_info(module, &user, NULL, NULL, NULL, NULL, NULL, NULL)) {
        *user = &request;
        dwfl_module_getsymtab(module); /* it has none, so the search begins */
    }
    dwfl_end(session);
    return elf_file_adopt(request.found);
}

static struct elf_file only_if_it_belongs(struct debug_search *search, struct elf_file file)
{
    if (file.elf && !elf_has_build_id(file.elf, search->build_id, search->build_id_size)) {
        search->met_another_build = true;
        elf_file_close(&file);
    }
    return file;
}

static struct elf_file open_packed(const struct debug_search *search)
{
    g_autofree char *path = debug_file_path(search->build_id, search->build_id_size);
    return elf_file_adopt(kept_file_open(search->trace, kept_file_named(search->trace, path)));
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
    if (file.elf || search->build_id_size > 0)
        return only_if_it_belongs(search, file);
    /* libdwfl does not say whether it found none, or one with another checksum. */
    file = run_finder(dwfl_standard_find_debuginfo, search, false, link, 0);
    search->met_another_build = file.elf != NULL;
    elf_file_close(&file);
    return file;
}

struct elf_file debug_file_open(struct debug_search *search)
{
    struct elf_file file = {0};
    bool has_build_id = search->build_id_size > 0 && search->build_id_size <= LONGEST_BUILD_ID;
    if (has_build_id)
        file = run_finder(dwfl_build_id_find_debuginfo, search, true, NULL, 0);
    if (!file.elf && has_build_id && search->trace)
        file = open_packed(search);
    if (!file.elf)
        file = open_by_name(search);
    if (!file.elf && has_build_id && search->may_download && debuginfod_is_set())
        file = run_finder(dwfl_standard_find_debuginfo, search, true, NULL, 0);
    return only_if_it_belongs(search, file); /* libdwfl trusts what a server sends */
}
