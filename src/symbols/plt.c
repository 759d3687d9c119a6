/* plt.c: name each PLT stub after the relocation of the slot that it jumps through. */
#include "symbols/candidates.h"

#include <string.h>

enum { STUB_ALIGNMENT = 8 };

static const char *relocation_target(Elf *elf, const GElf_Rela *relocation, Elf_Scn *symbols,
                                     GHashTable *resolvers)
{
    GElf_Sym symbol;
    GElf_Shdr header;
    switch (GELF_R_TYPE(relocation->r_info)) {
    case R_X86_64_IRELATIVE: {
        const char *name = g_hash_table_lookup(resolvers, GSIZE_TO_POINTER(relocation->r_addend));
        return name ? name : "";
    }
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_GLOB_DAT:
        if (!gelf_getshdr(symbols, &header) ||
            !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
            return NULL;
        return elf_strptr(elf, header.sh_link, symbol.st_name);
    default:
        return NULL;
    }
}

/* Maps the address of each slot to the name of what the loader puts there. */
static GHashTable *read_slots(Elf *elf, GHashTable *resolvers)
{
    GHashTable *slots = g_hash_table_new(NULL, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        Elf_Scn *symbols = elf_getscn(elf, header.sh_link);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            const char *name = relocation_target(elf, &relocation, symbols, resolvers);
            if (name)
                g_hash_table_insert(slots, GSIZE_TO_POINTER(relocation.r_offset), (char *)name);
        }
    }
    return slots;
}

/* Finds the slot if the code is `jmp *SLOT(%rip)`, after what linkers put in front of that. A
 * retpoline stub has `mov SLOT(%rip), %r11` instead. */
static bool find_slot(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot)
{
    static const struct {
        const char *opcode;
        size_t length;
    } preludes[] = {
        {"\xf3\x0f\x1e\xfa", 4}, /* endbr64 */
        {"\x41\xbb", 6},         /* mov $INDEX, %r11d */
        {"\xf2", 1},             /* bnd */
    };
    size_t at = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(preludes); i++)
        if (size - at >= preludes[i].length &&
            memcmp(code + at, preludes[i].opcode, strlen(preludes[i].opcode)) == 0)
            at += preludes[i].length;
    if (size - at >= 6 && memcmp(code + at, "\xff\x25", 2) == 0)
        at += 2;
    else if (size - at >= 7 && memcmp(code + at, "\x4c\x8b\x1d", 3) == 0)
        at += 3;
    else
        return false;
    int32_t displacement;
    memcpy(&displacement, code + at, sizeof displacement);
    *slot = address + at + sizeof displacement + (uint64_t)(int64_t)displacement;
    return true;
}

/* What precedes the first stub leads to the loader, and becomes a stub without a name. */
static void add_stubs(const Elf_Data *data, uint64_t start, GHashTable *slots, GArray *candidates)
{
    struct candidate stub = {.symbol = {start, 0, "", FF_SYMBOL_PLT}};
    for (size_t offset = 0; offset < data->d_size; offset += STUB_ALIGNMENT) {
        uint64_t address = start + offset, slot;
        if (!find_slot((const uint8_t *)data->d_buf + offset, data->d_size - offset, address,
                       &slot))
            continue;
        const char *name = g_hash_table_lookup(slots, GSIZE_TO_POINTER(slot));
        if (!name)
            continue;
        stub.symbol.size = address - stub.symbol.address;
        if (stub.symbol.size > 0)
            g_array_append_val(candidates, stub);
        stub.symbol.address = address;
        stub.symbol.name = name;
    }
    stub.symbol.size = start + data->d_size - stub.symbol.address;
    g_array_append_val(candidates, stub);
}

void candidates_from_plt(Elf *elf, GHashTable *resolvers, GArray *candidates)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    g_autoptr(GHashTable) slots = read_slots(elf, resolvers);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        GElf_Shdr header;
        Elf_Data *data = elf_rawdata(elf_section_named(elf, sections[i], &header), NULL);
        if (data && data->d_buf && data->d_size > 0)
            add_stubs(data, header.sh_addr, slots, candidates);
    }
}
