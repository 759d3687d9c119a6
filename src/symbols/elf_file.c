/* elf_file.c: open ELF files, and read what all their users need.
 *
 * Files are read, not mapped, since a rebuild may cut one short while it is open. */
#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

enum { COMPRESSED_WITH_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which Debian 12's elf.h lacks */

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
    return elf_file_adopt(open(path, O_RDONLY | O_CLOEXEC));
}

struct elf_file elf_file_adopt(int descriptor)
{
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

uint64_t file_content_hash(int descriptor)
{
    uint8_t bytes[1 << 16];
    XXH3_state_t *state = XXH3_createState();
    ssize_t size = XXH3_64bits_reset(state) == XXH_OK ? 1 : -1;
    for (off_t offset = 0; size > 0 && (size = pread(descriptor, bytes, sizeof bytes, offset)) > 0;
         offset += size)
        XXH3_64bits_update(state, bytes, (size_t)size);
    uint64_t hash = size == 0 ? XXH3_64bits_digest(state) | 1 : 0;
    XXH3_freeState(state);
    return hash;
}

bool elf_unpack_zstd(Elf *elf, GPtrArray *unpacked)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Chdr packing;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
            !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_WITH_ZSTD)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
        void *bytes = g_try_malloc(packing.ch_size);
        g_ptr_array_add(unpacked, bytes);
        if (!bytes || ZSTD_decompress(bytes, packing.ch_size, (const char *)data->d_buf + skipped,
                                      data->d_size - skipped) != packing.ch_size)
            return false;
        data->d_buf = bytes;
        data->d_size = header.sh_size = packing.ch_size;
        data->d_type = ELF_T_BYTE;
        header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        if (!gelf_update_shdr(section, &header))
            return false;
    }
    return true;
}

/* The name lets libdwfl find the files that this one names by a relative path. */
int elf_for_libdwfl(G_GNUC_UNUSED Dwfl_Module *module, void **user, G_GNUC_UNUSED const char *name,
                    G_GNUC_UNUSED Dwarf_Addr base, char **file_name, Elf **elf)
{
    const struct elf_file *file = *user;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file->descriptor);
    *file_name = realpath(link, NULL);
    *elf = elf_begin(file->descriptor, ELF_C_READ, file->elf); /* one more reference to it */
    return -1;
}

Dwfl_Module *elf_report_to_libdwfl(Dwfl *session, const struct elf_file *file, void *user)
{
    Dwfl_Module *module = dwfl_report_module(session, "", 0, 1);
    void **slot;
    Dwarf_Addr bias;
    if (!dwfl_module_info(module, &slot, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    *slot = (void *)file;
    bool is_open = dwfl_module_getelf(module, &bias);
    *slot = user;
    return is_open ? module : NULL;
}
