/* places.c: the places of registers, and their names. */
#include <glib.h>

#include "model/dataflow/dataflow.h"

struct dataflow_span dataflow_register(ZydisRegister reg)
{
    unsigned id = (uint8_t)ZydisRegisterGetId(reg);
    unsigned size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
        if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH)
            return (struct dataflow_span){PLACE_GENERAL + (reg - ZYDIS_REGISTER_AH) * 8 + 1, 1};
        return (struct dataflow_span){PLACE_GENERAL + (reg > ZYDIS_REGISTER_BH ? id - 4 : id) * 8,
                                      1};
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        return (struct dataflow_span){PLACE_GENERAL + id * 8, size};
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        return (struct dataflow_span){PLACE_VECTOR + id * 64, size};
    case ZYDIS_REGCLASS_MASK:
        return (struct dataflow_span){PLACE_MASK + id * 8, 8};
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX:
        return (struct dataflow_span){PLACE_X87 + id * 10, size};
    default:
        if (reg == ZYDIS_REGISTER_X87STATUS)
            return (struct dataflow_span){PLACE_X87_STATUS, 2};
        if (reg == ZYDIS_REGISTER_MXCSR)
            return (struct dataflow_span){PLACE_MXCSR, 4};
        return (struct dataflow_span){PLACE_NONE, 0};
    }
}

/* Registers of one size, from `place` up to the next bank. */
static const struct bank {
    dataflow_place place;
    unsigned size;
    ZydisRegister first; /* if they are named as in Zydis */
    const char *name;
} banks[] = {
    {PLACE_GENERAL, 8, ZYDIS_REGISTER_RAX, NULL},
    {PLACE_VECTOR, 64, ZYDIS_REGISTER_ZMM0, NULL},
    {PLACE_MASK, 8, ZYDIS_REGISTER_K0, NULL},
    {PLACE_SEGMENT_BASE, 8, .name = "fs_base"},
    {PLACE_SEGMENT_BASE + 8, 8, .name = "gs_base"},
    {PLACE_X87, 10, ZYDIS_REGISTER_ST0, NULL},
    {PLACE_X87_CONTROL, 2, .name = "fctrl"},
    {PLACE_X87_STATUS, 2, .name = "fstat"},
    {PLACE_MXCSR, 4, .name = "mxcsr"},
    {PLACE_FLAGS, PLACE_REGISTERS_END - PLACE_FLAGS, .name = "eflags"},
};

unsigned dataflow_register_name(struct dataflow_span span, char name[DATAFLOW_NAME_SIZE])
{
    const struct bank *bank = &banks[G_N_ELEMENTS(banks) - 1];
    while (bank->place > span.place)
        bank--;
    unsigned number = (span.place - bank->place) / bank->size;
    unsigned offset = (span.place - bank->place) % bank->size;
    g_strlcpy(name, bank->name ? bank->name : ZydisRegisterGetString(bank->first + number),
              DATAFLOW_NAME_SIZE);
    if (bank->place == PLACE_VECTOR && offset + span.size <= 32)
        name[0] = offset + span.size <= 16 ? 'x' : 'y';
    return offset;
}
