/* register_value.c: between the names of registers and their numbers in DWARF. */
#include "model/values/value.h"

#include <stdio.h>
#include <string.h>

enum { DWARF_EFLAGS = 49, DWARF_XMM16 = 67, DWARF_K0 = 118, DWARF_REGISTERS = 126 };

static const char *const names[] = {
    "rax",
    "rdx",
    "rcx",
    "rbx",
    "rsi",
    "rdi",
    "rbp",
    "rsp",
    "r8",
    "r9",
    "r10",
    "r11",
    "r12",
    "r13",
    "r14",
    "r15",
    "rip",
    [DWARF_EFLAGS] = "eflags",
    [58] = "fs_base",
    "gs_base",
    [64] = "mxcsr",
};

/* Its index among xmm0 to xmm31, or -1. */
static int vector_index(unsigned number)
{
    if (number - DWARF_XMM0 < 16)
        return (int)number - DWARF_XMM0;
    return number - DWARF_XMM16 < 16 ? (int)number - DWARF_XMM16 + 16 : -1;
}

void register_name(unsigned number, size_t size, char name[8])
{
    if (vector_index(number) >= 0)
        sprintf(name, "%cmm%d", "xyz"[(size > 16) + (size > 32)], vector_index(number) & 31);
    else if (number - DWARF_ST0 < 8)
        sprintf(name, "st%u", number - DWARF_ST0);
    else if (number - DWARF_K0 < 8)
        sprintf(name, "k%u", number - DWARF_K0);
    else
        g_strlcpy(name, number < G_N_ELEMENTS(names) && names[number] ? names[number] : "", 8);
}

static const struct type *whole_type(unsigned number, size_t vector_size)
{
    static struct type vectors[] = {
        {TYPE_OPAQUE, .size = 16}, {TYPE_OPAQUE, .size = 32}, {TYPE_OPAQUE, .size = 64}};
    if (vector_index(number) >= 0)
        return &vectors[vector_size / 32];
    if (number == DWARF_RBP || number == DWARF_RSP || number == DWARF_RIP)
        return type_pointer_to(type_builtin("void"));
    if (number - DWARF_ST0 < 8)
        return type_builtin("long double");
    return type_builtin(number == DWARF_EFLAGS || number == 64 ? "int" : "long");
}

/* The type of "eax", "ax", "al" or "ah", if `name` is such a part of that register; else NULL. */
static const struct type *part_type(unsigned number, const char *name, uint64_t *offset)
{
    const char *whole = names[number];
    char parts[4][8];
    if (number >= DWARF_R8) {
        for (unsigned i = 0; i < 4; i++)
            sprintf(parts[i], "%.3s%c", whole, "dwlb"[i]);
    } else {
        int letters = number < DWARF_RSI ? 1 : 2;
        sprintf(parts[0], "e%.2s", whole + 1);
        sprintf(parts[1], "%.2s", whole + 1);
        sprintf(parts[2], "%.*sl", letters, whole + 1);
        sprintf(parts[3], "%.1s%c", whole + 1, letters == 1 ? 'h' : 0);
    }
    for (unsigned i = 0; i < 3U + (number < DWARF_RSI || number >= DWARF_R8); i++) {
        *offset = i == 3 && number < DWARF_RSI;
        if (g_ascii_strcasecmp(parts[i], name) == 0)
            return type_builtin(i == 0 ? "int" : i == 1 ? "short" : "char");
    }
    return NULL;
}

static const struct type *type_if_named(unsigned number, const char *name, uint64_t *offset)
{
    char own[8];
    *offset = 0;
    for (size_t size = 16; size <= 64; size *= 2) {
        register_name(number, size, own);
        if (*own && g_ascii_strcasecmp(own, name) == 0)
            return whole_type(number, size);
    }
    return number < DWARF_RIP ? part_type(number, name, offset) : NULL;
}

bool value_of_register(const struct machine *machine, const char *name, struct value *value)
{
    name = g_ascii_strcasecmp(name, "pc") == 0   ? "rip"
           : g_ascii_strcasecmp(name, "sp") == 0 ? "rsp"
                                                 : name;
    for (unsigned number = 0; number < DWARF_REGISTERS; number++) {
        uint64_t offset;
        const struct type *type = type_if_named(number, name, &offset);
        if (!type)
            continue;
        uint64_t size = type->kind == TYPE_X87 ? 10 : type->size;
        *value = (struct value){type, machine, .count = 1,
                                .pieces = {{PIECE_REGISTER, number, size, {offset}}}};
        return true;
    }
    return false;
}
