/* elf_file.h: open ELF files, and find the separate debug file of one. Private to this folder. */
#pragma once

#include <gelf.h>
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
void elf_file_close(struct elf_file *file);

/* Looks by build id and by debug link, and accepts only a file that belongs to `elf`. `path` is
 * that of `elf`, or NULL. */
struct elf_file elf_file_open_debug(Elf *elf, const char *path);

/* Returns its size, or 0 if there is none. */
size_t elf_build_id(Elf *elf, const uint8_t **build_id);
bool elf_has_build_id(Elf *elf, const uint8_t *build_id, size_t size);

/* NULL if there is no such section, or if its bytes are not in the file. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
