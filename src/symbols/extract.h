/* extract.h: read from an ELF file what a trace keeps, so that names outlive the file. */
#pragma once

#include <footfall/footfall.h>

#define EXTRACT_MAX_BUILD_ID 64

struct elf_facts {
    uint8_t build_id[EXTRACT_MAX_BUILD_ID];
    size_t build_id_size;
    ff_symbol *symbols; /* by address; at one address, best name first */
    size_t symbol_count;
    void *resolvers; /* the addresses of ifuncs */
    void *storage;   /* owns the names */
};

/* Symbols come from .symtab, .dynsym and a separate debug file, PLT stubs from the relocations,
 * and the bounds of nameless functions from .eh_frame. Both return false, with empty facts, for
 * what is not ELF, and may run on several threads at once. */
bool elf_facts_from_file(int file, const char *path, struct elf_facts *facts);
bool elf_facts_from_memory(const void *image, size_t size, struct elf_facts *facts);
/* Whether the function there only returns the address of the real one. */
bool elf_facts_is_resolver(const struct elf_facts *facts, uint64_t address);
void elf_facts_free(struct elf_facts *facts);

/* Whether a user who types `wanted` means this symbol: its own name, the same without a version
 * or a compiler's clone suffix (but not a .cold part), or its C++ name with or without
 * parameters. */
bool symbol_name_matches(const char *mangled, const char *wanted);
