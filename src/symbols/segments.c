/* segments.c: read a module's program headers, constant bytes and thread-local relocations. */
#include "symbols/segments.h"

#include "symbols/modules.h"

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

struct open_segments {
    struct segments public;
    struct elf_file file;
    GArray *constant; /* of GElf_Phdr */
};

static void add_segment(struct open_segments *open, const GElf_Phdr *header)
{
    struct segments *segments = &open->public;
    if (header->p_type == PT_DYNAMIC)
        segments->dynamic = header->p_vaddr;
    if (header->p_type == PT_TLS)
        segments->tls_size = header->p_memsz +
                             (-(header->p_vaddr + header->p_memsz) & (MAX(header->p_align, 1) - 1));
    if (header->p_type != PT_LOAD)
        return;
    segments->start = MIN(segments->start, header->p_vaddr);
    segments->end = MAX(segments->end, header->p_vaddr + header->p_memsz);
    if (!(header->p_flags & PF_W))
        g_array_append_vals(open->constant, header, 1);
}

static void find_tls_slot(struct segments *segments, Elf *elf)
{
    GElf_Shdr header;
    Elf_Data *relocations = elf_getdata(elf_section_named(elf, ".rela.dyn", &header), NULL);
    Elf_Data *symbols = elf_getdata(elf_section_named(elf, ".dynsym", &header), NULL);
    GElf_Rela relocation;
    for (int i = 0; !segments->tls_slot && gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info), index = GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        if ((type != R_X86_64_TPOFF64 && type != R_X86_64_DTPMOD64) ||
            !gelf_getsym(symbols, (int)index, &symbol) || (index && symbol.st_shndx == SHN_UNDEF))
            continue;
        segments->tls_slot = relocation.r_offset;
        segments->tls_slot_offset = symbol.st_value + (uint64_t)relocation.r_addend;
        segments->tls_slot_is_number = type == R_X86_64_DTPMOD64;
    }
}

struct segments *segments_open(ff_symbolizer *symbolizer, const ff_module *module)
{
    struct elf_file file = symbolizer_open_file(symbolizer, module);
    if (!file.elf)
        return NULL;
    struct open_segments *open = g_new(struct open_segments, 1);
    *open = (struct open_segments){
        .public = {.start = UINT64_MAX, .file_size = (uint64_t)lseek(file.descriptor, 0, SEEK_END)},
        .file = file,
        .constant = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr)),
    };
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file.elf, i, &header); i++)
        add_segment(open, &header);
    if (open->public.tls_size)
        find_tls_slot(&open->public, file.elf);
    return &open->public;
}

void segments_close(struct segments *segments)
{
    struct open_segments *open = (struct open_segments *)segments;
    if (!open)
        return;
    elf_file_close(&open->file);
    g_array_unref(open->constant);
    g_free(open);
}

int segments_protection(const struct segments *segments, uint64_t address)
{
    enum { PAGE_MASK = 4095 };
    const struct open_segments *open = (const struct open_segments *)segments;
    GElf_Phdr header;
    unsigned flags = 0;
    for (int i = 0; gelf_getphdr(open->file.elf, i, &header); i++)
        if (header.p_type == PT_LOAD && header.p_vaddr <= (address | PAGE_MASK) &&
            address < header.p_vaddr + header.p_memsz)
            flags = header.p_flags;
    return (flags & PF_R ? PROT_READ : 0) | (flags & PF_W ? PROT_WRITE : 0) |
           (flags & PF_X ? PROT_EXEC : 0);
}

size_t segments_read_constant(const struct segments *segments, uint64_t address, void *bytes,
                              size_t size)
{
    const struct open_segments *open = (const struct open_segments *)segments;
    for (guint i = 0; i < open->constant->len; i++) {
        const GElf_Phdr *header = &g_array_index(open->constant, GElf_Phdr, i);
        uint64_t into = address - header->p_vaddr;
        if (into >= header->p_filesz)
            continue;
        ssize_t got = pread(open->file.descriptor, bytes, MIN(size, header->p_filesz - into),
                            (off_t)(header->p_offset + into));
        return got > 0 ? (size_t)got : 0;
    }
    return 0;
}
