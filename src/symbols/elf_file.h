/* elf_file.h: open ELF files, and read what all their users need. Private to this folder. */
#pragma once

#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct elf_file {
    Elf *elf; /* NULL if it is not open */
    int descriptor;
};

/* Each returns NULL for what is not ELF. Neither takes over what it is given. */
Elf *elf_from_descriptor(int descriptor);
Elf *elf_from_memory(const void *image, size_t size);

struct elf_file elf_file_open(const char *path);
struct elf_file elf_file_adopt(int descriptor); /* takes it over; accepts -1 */
void elf_file_close(struct elf_file *file);

/* Of all its bytes. It is 0 only if they cannot be read. */
uint64_t file_content_hash(int descriptor);

/* Returns its size, or 0 if there is none. */
size_t elf_build_id(Elf *elf, const uint8_t **build_id);
bool elf_has_build_id(Elf *elf, const uint8_t *build_id, size_t size);

/* NULL if there is no such section, or if its bytes are not in the file. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

/* Makes the sections that are compressed with zstd look as if they were not, since libelf before
 * 0.189 knows only zlib. Their bytes are added to `unpacked`, which must outlive the file's use.
 * Returns false if one is damaged. */
bool elf_unpack_zstd(Elf *elf, GPtrArray *unpacked);

/* Adds an open file to a session, whose find_elf callback must be the second function. Its other
 * callbacks get `user`. The session borrows the file. Returns NULL on failure. */
Dwfl_Module *elf_report_to_libdwfl(Dwfl *session, const struct elf_file *file, void *user);
int elf_for_libdwfl(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf);
