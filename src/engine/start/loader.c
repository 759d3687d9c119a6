#include "engine/start/loader.h"

#include "engine/base/support.h"

#include <footfall/marks.h>
#include <string.h>
#include <sys/mman.h>

/* The next one of this type after `segment`, or the first if that is NULL. */
static const Elf64_Phdr *next_segment(const struct loaded_file *loaded, uint32_t type,
                                      const Elf64_Phdr *segment)
{
    const Elf64_Phdr *end = loaded->headers.segments + loaded->headers.file.e_phnum;
    for (segment = segment ? segment + 1 : loaded->headers.segments; segment < end; segment++)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

static void map_part(struct loaded_file *loaded, const char *name, struct new_mapping mapping)
{
    int protection = mapping.protection | (mapping.protection & PROT_EXEC ? PROT_READ : 0);
    if (raw_failed(raw_syscall(SYS_mmap, mapping.start, mapping.size, protection,
                               mapping.flags | MAP_FIXED, mapping.file, mapping.offset)))
        engine_fail("%s: cannot map its segment at %#lx", name, mapping.start);
    loaded->mappings[loaded->mapping_count++] = mapping;
}

static void map_segment(struct loaded_file *loaded, const char *name, const Elf64_Phdr *segment)
{
    int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                     (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uint64_t address = loaded->bias + segment->p_vaddr, start = PAGE_DOWN(address);
    uint64_t file_end = address + segment->p_filesz, end = PAGE_UP(address + segment->p_memsz);
    if (segment->p_filesz) {
        map_part(loaded, name,
                 (struct new_mapping){start, PAGE_UP(file_end) - start,
                                      PAGE_DOWN(segment->p_offset), protection, MAP_PRIVATE,
                                      loaded->file});
        start = PAGE_UP(file_end);
        static const uint8_t zeros[PAGE];
        if (segment->p_memsz > segment->p_filesz)
            guest_write(file_end, zeros, start - file_end);
    }
    if (end > start)
        map_part(loaded, name,
                 (struct new_mapping){start, end - start, 0, protection,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1});
}

/* Claims the whole span, so that no segment can land on the engine. Returns the bias. */
static uint64_t reserve(const struct loaded_file *loaded, const char *name, uint64_t hint,
                        uint64_t alignment)
{
    bool is_fixed = loaded->headers.file.e_type == ET_EXEC;
    uint64_t size = loaded->end - loaded->start + (is_fixed ? 0 : alignment - PAGE);
    long address = raw_syscall(
        SYS_mmap, is_fixed ? loaded->start : hint, size, PROT_NONE,
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (is_fixed ? MAP_FIXED_NOREPLACE : 0), -1, 0);
    if (loaded->end <= loaded->start || raw_failed(address))
        engine_fail("%s: there is no room for it in memory", name);
    raw_syscall(SYS_munmap, address, size); /* no other thread exists yet to take it */
    return is_fixed ? 0 : ((uint64_t)address - loaded->start + alignment - 1) & ~(alignment - 1);
}

void load_file(int file, const char *name, uint64_t hint, struct loaded_file *loaded)
{
    const Elf64_Ehdr *header = &loaded->headers.file;
    if (!elf_read_headers(file, &loaded->headers))
        engine_fail("%s: not an x86-64 ELF program", name);
    uint64_t alignment = PAGE;
    loaded->file = file;
    loaded->start = UINT64_MAX;
    for (const Elf64_Phdr *segment = NULL; (segment = next_segment(loaded, PT_LOAD, segment));) {
        if (PAGE_DOWN(segment->p_vaddr) < loaded->start)
            loaded->start = PAGE_DOWN(segment->p_vaddr);
        if (PAGE_UP(segment->p_vaddr + segment->p_memsz) > loaded->end)
            loaded->end = PAGE_UP(segment->p_vaddr + segment->p_memsz);
        if (segment->p_align > alignment && !(segment->p_align & (segment->p_align - 1)))
            alignment = segment->p_align;
        if (header->e_phoff - segment->p_offset < segment->p_filesz)
            loaded->program_headers = segment->p_vaddr + header->e_phoff - segment->p_offset;
    }
    loaded->bias = reserve(loaded, name, hint, alignment);
    loaded->start += loaded->bias;
    loaded->end += loaded->bias;
    loaded->program_headers += loaded->bias;
    loaded->entry = header->e_entry + loaded->bias;
    for (const Elf64_Phdr *segment = NULL; (segment = next_segment(loaded, PT_LOAD, segment));)
        map_segment(loaded, name, segment);
}

bool loaded_wants_executable_stack(const struct loaded_file *loaded)
{
    const Elf64_Phdr *segment = next_segment(loaded, PT_GNU_STACK, NULL);
    return segment && segment->p_flags & PF_X;
}

bool loaded_has_start_mark(const struct loaded_file *loaded)
{
    struct {
        Elf64_Nhdr header;
        char name[sizeof FOOTFALL_MARK_NOTE];
    } note;
    for (const Elf64_Phdr *segment = NULL; (segment = next_segment(loaded, PT_NOTE, segment));) {
        uint64_t at = loaded->bias + segment->p_vaddr, end = at + segment->p_filesz;
        uint64_t padding = segment->p_align == 8 ? 7 : 3;
        while (at + sizeof note <= end && guest_read(&note, at, sizeof note)) {
            if (note.header.n_namesz == sizeof note.name &&
                memcmp(note.name, FOOTFALL_MARK_NOTE, sizeof note.name) == 0)
                return true;
            at = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
            at = (at + note.header.n_descsz + padding) & ~padding;
        }
    }
    return false;
}
