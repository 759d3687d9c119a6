/* eh_frame.c: the bounds of functions, from the unwind tables that stripping leaves in place. */
#include "symbols/candidates.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

/* 0 for the variable-length encodings, which linkers do not use here. */
static size_t encoded_size(uint8_t encoding)
{
    switch (encoding & 0x07) {
    case DW_EH_PE_udata2:
        return 2;
    case DW_EH_PE_udata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t read_encoded(const uint8_t *bytes, uint8_t encoding)
{
    uint64_t value = 0;
    size_t size = encoded_size(encoding);
    memcpy(&value, bytes, size);
    if (encoding & DW_EH_PE_signed && size < 8 && bytes[size - 1] & 0x80)
        value |= UINT64_MAX << (8 * size);
    return value;
}

/* How the entries that share this common part write their addresses. */
static uint8_t address_encoding(const Dwarf_CIE *common)
{
    size_t used = 0;
    if (common->augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    for (const char *letter = common->augmentation + 1;
         *letter && used < common->augmentation_data_size; letter++) {
        uint8_t encoding = common->augmentation_data[used];
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P')
            used += 1 + encoded_size(encoding);
        else if (*letter == 'L')
            used++;
    }
    return DW_EH_PE_absptr;
}

static void add_function(const Dwarf_FDE *entry, uint8_t encoding, uint64_t own_address,
                         GArray *candidates)
{
    size_t size = encoded_size(encoding);
    if (size == 0 || (size_t)(entry->end - entry->start) < 2 * size)
        return;
    struct candidate function = {
        .symbol = {read_encoded(entry->start, encoding),
                   read_encoded(entry->start + size, encoding), "", FF_SYMBOL_FUNCTION},
        .rank = RANK_NAMELESS,
    };
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        function.symbol.address += own_address;
    if (function.symbol.size > 0)
        g_array_append_val(candidates, function);
}

void candidates_from_eh_frame(Elf *elf, GArray *candidates)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_section_named(elf, ".eh_frame", &header), NULL);
    if (!data || !data->d_buf)
        return;
    const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
    Dwarf_CFI_Entry entry, common;
    Dwarf_Off offset = 0, after_common;
    while (dwarf_next_cfi(ident, data, true, offset, &offset, &entry) == 0) {
        if (dwarf_cfi_cie_p(&entry) ||
            dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer, &after_common, &common) != 0 ||
            !dwarf_cfi_cie_p(&common))
            continue;
        uint64_t own_address = header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf);
        add_function(&entry.fde, address_encoding(&common.cie), own_address, candidates);
    }
}
