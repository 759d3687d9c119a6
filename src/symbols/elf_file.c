/* elf_file.c: open ELF files, and find the separate debug file of one.
 *
 * Files are read, not mapped, since a rebuild may cut one short while it is open. */
#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

static Elf *only_elf(Elf *elf)
{
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

__attribute__((constructor)) static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

Elf *elf_from_descriptor(int descriptor)
{
    return only_elf(elf_begin(descriptor, ELF_C_READ, NULL));
}

Elf *elf_from_memory(const void *image, size_t size)
{
    return only_elf(elf_memory((char *)image, size));
}

struct elf_file elf_file_open(const char *path)
{
    /* The path may come from an untrusted trace: opening a device or a pipe could act or block. */
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return (struct elf_file){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (struct elf_file){0};
    struct elf_file file = {elf_from_descriptor(descriptor), descriptor};
    if (!file.elf)
        close(descriptor);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(file->elf);
    close(file->descriptor);
    file->elf = NULL;
}

size_t elf_build_id(Elf *elf, const uint8_t **build_id)
{
    ssize_t size = dwelf_elf_gnu_build_id(elf, (const void **)build_id);
    return size > 0 ? (size_t)size : 0;
}

bool elf_has_build_id(Elf *elf, const uint8_t *build_id, size_t size)
{
    const uint8_t *own;
    return elf_build_id(elf, &own) == size && (size == 0 || memcmp(own, build_id, size) == 0);
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

static uint32_t file_checksum(int descriptor)
{
    uint8_t bytes[1 << 16];
    uLong checksum = 0;
    ssize_t size;
    for (off_t offset = 0; (size = pread(descriptor, bytes, sizeof bytes, offset)) > 0;
         offset += size)
        checksum = crc32(checksum, bytes, (uInt)size);
    return (uint32_t)checksum;
}

static struct elf_file open_if_it_belongs(const char *path, Elf *owner, uint32_t checksum)
{
    const uint8_t *build_id;
    size_t size = elf_build_id(owner, &build_id);
    struct elf_file file = elf_file_open(path);
    if (file.elf && !(size ? elf_has_build_id(file.elf, build_id, size)
                           : file_checksum(file.descriptor) == checksum))
        elf_file_close(&file);
    return file;
}

static struct elf_file open_by_build_id(Elf *elf)
{
    const uint8_t *build_id;
    size_t size = elf_build_id(elf, &build_id);
    if (size == 0)
        return (struct elf_file){0};
    g_autoptr(GString) path = g_string_new(DEBUG_ROOT "/.build-id/");
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(path, "%02x%s", build_id[i], i == 0 ? "/" : "");
    g_string_append(path, ".debug");
    return open_if_it_belongs(path->str, elf, 0);
}

static struct elf_file open_by_link(Elf *elf, const char *path)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug"}, {DEBUG_ROOT, ""}};
    struct elf_file file = {0};
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
    g_autofree char *directory = g_path_get_dirname(path);
    for (size_t i = 0; link && !file.elf && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *candidate =
            g_build_filename(places[i].before, directory, places[i].after, link, NULL);
        if (strcmp(candidate, path) != 0)
            file = open_if_it_belongs(candidate, elf, checksum);
    }
    return file;
}

struct elf_file elf_file_open_debug(Elf *elf, const char *path)
{
    struct elf_file file = open_by_build_id(elf);
    return file.elf || !path ? file : open_by_link(elf, path);
}
