/* extract.h: read from an ELF file what a trace keeps, so that names outlive the file. */
#pragma once

#include <footfall/footfall.h>

struct Elf;

#define EXTRACT_MAX_BUILD_ID 64

struct elf_facts {
    uint8_t build_id[EXTRACT_MAX_BUILD_ID];
    size_t build_id_size;
    uint64_t content_hash; /* of a file that has no build id; else 0 */
    ff_symbol *symbols;    /* by address; at one address, best name first */
    size_t symbol_count;
    void *resolvers; /* the addresses of ifuncs */
    void *storage;   /* owns the names */
};

/* Symbols come from .symtab, .dynsym, .gnu_debugdata and a separate debug file on this machine, PLT
 * stubs from the relocations, and the bounds of nameless functions from .eh_frame. Both return
 * false, with empty facts, for what is not ELF, and may run on several threads at once. */
bool elf_facts_from_file(int file, const char *path, struct elf_facts *facts);
bool elf_facts_from_memory(const void *image, size_t size, struct elf_facts *facts);
/* The symbols that were extracted earlier, with those of a debug file that was found later. Returns
 * false if that has none. */
bool elf_facts_complete(struct Elf *debug, const ff_symbol *known, size_t count,
                        struct elf_facts *facts);
/* Whether the function there only returns the address of the real one. */
bool elf_facts_is_resolver(const struct elf_facts *facts, uint64_t address);
void elf_facts_free(struct elf_facts *facts);

/* Whether a user who types `wanted` means this symbol: its own name, the same without a version
 * or a compiler's clone suffix (but not a .cold part), or its C++ name with or without
 * parameters. */
bool symbol_name_matches(const char *mangled, const char *wanted);
