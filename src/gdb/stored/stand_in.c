/* stand_in.c: write an ELF file for GDB from what the trace knows of a module: its symbols, and how
 * to unwind its functions. Addresses in it are run-time ones. */
#include "gdb/stored/stored.h"
#include "gdb/stored/unwind_table.h"

#include <elf.h>

enum { NO_SECTION, RODATA, TEXT, DATA, UNWIND, SYMBOLS, NAMES, SECTION_COUNT };

struct stand_in {
    Elf64_Shdr sections[SECTION_COUNT];
    GByteArray *file, *symbols, *names;
};

static uint32_t add_name(struct stand_in *elf, const char *name, const char *suffix)
{
    uint32_t offset = elf->names->len;
    g_byte_array_append(elf->names, (const uint8_t *)name, (guint)strlen(name));
    g_byte_array_append(elf->names, (const uint8_t *)suffix, (guint)strlen(suffix) + 1);
    return offset;
}

static Elf64_Shdr *add_section(struct stand_in *elf, unsigned index, const char *name,
                               uint32_t type)
{
    elf->sections[index] =
        (Elf64_Shdr){.sh_name = add_name(elf, name, ""), .sh_type = type, .sh_addralign = 1};
    return &elf->sections[index];
}

/* GDB reads the bytes from the target, so the section only says where they lie. */
static void add_range(struct stand_in *elf, unsigned index, const char *name, struct span span,
                      uint64_t flags)
{
    Elf64_Shdr *section = add_section(elf, index, name, SHT_NOBITS);
    section->sh_flags = SHF_ALLOC | flags;
    section->sh_addr = span.start;
    section->sh_size = span_size(span);
}

static void fill(struct stand_in *elf, unsigned index, const GByteArray *bytes)
{
    static const uint8_t padding[sizeof(uint64_t)];
    elf->sections[index].sh_offset = elf->file->len;
    elf->sections[index].sh_size = bytes->len;
    g_byte_array_append(elf->file, bytes->data, bytes->len);
    g_byte_array_append(elf->file, padding, -bytes->len % sizeof padding);
}

/* Returns all that the code takes up. */
static struct span add_symbols(struct stand_in *elf, ff_trace *trace,
                               const struct loaded_module *loaded)
{
    struct span code = {loaded->code->start, loaded->code->end};
    const ff_symbol *symbols = NULL;
    size_t count = 0;
    g_byte_array_append(elf->symbols, (const uint8_t *)&(Elf64_Sym){0}, sizeof(Elf64_Sym));
    if (ff_trace_symbols(trace, loaded->module, &symbols, &count, NULL) != FF_OK)
        return code;
    for (size_t i = 0; i < count; i++) {
        const ff_symbol *symbol = &symbols[i];
        bool is_code = symbol->kind == FF_SYMBOL_FUNCTION || symbol->kind == FF_SYMBOL_PLT;
        /* GDB would choose among a function's names by itself, and the first is the best. */
        bool is_alias = is_code && i && symbols[i - 1].address == symbol->address &&
                        symbols[i - 1].kind == symbol->kind;
        if (!*symbol->name || symbol->kind == FF_SYMBOL_TLS)
            continue;
        Elf64_Sym entry = {
            .st_name = add_name(elf, symbol->name, symbol->kind == FF_SYMBOL_PLT ? "@plt" : ""),
            .st_info = ELF64_ST_INFO(STB_GLOBAL, is_code ? STT_FUNC : STT_OBJECT),
            .st_value = loaded->bias + symbol->address,
            .st_size = is_alias ? 0 : symbol->size,
        };
        entry.st_shndx = is_code ? TEXT : entry.st_value < loaded->code->start ? RODATA : DATA;
        if (is_code)
            code = (struct span){MIN(code.start, entry.st_value),
                                 MAX(code.end, entry.st_value + symbol->size)};
        g_byte_array_append(elf->symbols, (const uint8_t *)&entry, sizeof entry);
    }
    return code;
}

static void finish(struct stand_in *elf, uint64_t entry)
{
    Elf64_Shdr *symbols = add_section(elf, SYMBOLS, ".symtab", SHT_SYMTAB);
    symbols->sh_link = NAMES;
    symbols->sh_info = 1; /* the first that is not local */
    symbols->sh_entsize = sizeof(Elf64_Sym);
    add_section(elf, NAMES, ".strtab", SHT_STRTAB);
    fill(elf, SYMBOLS, elf->symbols);
    fill(elf, NAMES, elf->names);
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
                    ELFOSABI_GNU},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_entry = entry,
        .e_shoff = elf->file->len,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = NAMES,
    };
    g_byte_array_append(elf->file, (const uint8_t *)elf->sections, sizeof elf->sections);
    memcpy(elf->file->data, &header, sizeof header);
}

GBytes *make_stand_in(struct target *target, const struct loaded_module *loaded)
{
    g_autoptr(GByteArray) symbols = g_byte_array_new(), names = g_byte_array_new();
    struct stand_in elf = {.file = g_byte_array_new(), .symbols = symbols, .names = names};
    g_byte_array_set_size(elf.file, sizeof(Elf64_Ehdr));
    add_name(&elf, "", "");
    struct span code = add_symbols(&elf, target->view->trace, loaded);
    add_range(&elf, RODATA, ".rodata",
              (struct span){MIN(loaded->span.start, code.start), code.start}, 0);
    add_range(&elf, TEXT, ".text", code, SHF_EXECINSTR);
    add_range(&elf, DATA, ".bss", (struct span){code.end, MAX(loaded->span.end, code.end)},
              SHF_WRITE);
    uint64_t address = 0;
    g_autoptr(GByteArray) table =
        unwind_table_new(((struct stored *)target)->state, loaded, &address);
    add_section(&elf, UNWIND, ".eh_frame", SHT_PROGBITS)->sh_addr = address;
    fill(&elf, UNWIND, table);
    finish(&elf, loaded == target->modules->executable ? image_auxv(target->image, AT_ENTRY) : 0);
    return g_byte_array_free_to_bytes(elf.file);
}
