/* extent.c: the addresses that a module takes up, data included. */
#include "symbols/modules.h"

bool symbolizer_extent(ff_symbolizer *symbolizer, const ff_module *module, uint64_t *start,
                       uint64_t *end)
{
    struct elf_file file = symbolizer_open_file(symbolizer, module);
    GElf_Phdr segment;
    *start = UINT64_MAX;
    *end = 0;
    for (int i = 0; file.elf && gelf_getphdr(file.elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        *start = MIN(*start, segment.p_vaddr);
        *end = MAX(*end, segment.p_vaddr + segment.p_memsz);
    }
    elf_file_close(&file);
    return *start < *end;
}
