/* elf.c: read the headers that loading a program needs. libelf would need a heap. */
#include "channel/raw_syscall.h"
#include "launch/launch.h"

#include <string.h>

static bool read_exactly(int file, void *into, size_t size, uint64_t offset)
{
    return raw_syscall(SYS_pread64, file, into, size, offset) == (long)size;
}

bool elf_read_headers(int file, struct elf_headers *headers)
{
    Elf64_Ehdr *header = &headers->file;
    memset(header, 0, sizeof *header);
    return read_exactly(file, header, sizeof *header, 0) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64 &&
           (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
           header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum > 0 &&
           header->e_phnum <= LAUNCH_MAX_SEGMENTS &&
           read_exactly(file, headers->segments, header->e_phnum * sizeof(Elf64_Phdr),
                        header->e_phoff);
}

bool elf_read_interpreter(int file, const struct elf_headers *headers, char path[PATH_MAX])
{
    path[0] = 0;
    for (unsigned i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_INTERP)
            return segment->p_filesz >= 2 && segment->p_filesz <= PATH_MAX &&
                   read_exactly(file, path, segment->p_filesz, segment->p_offset) &&
                   !path[segment->p_filesz - 1];
    }
    return true;
}
