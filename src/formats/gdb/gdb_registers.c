/* gdb_registers.c: where each register lies in the register block of a GDB trace frame. */
#include "formats/gdb/gdb_registers.h"

#include <stdbool.h>
#include <string.h>

/* The size of a block that was written for GDB's CTF reader, which wants one spare byte and its
 * own order for the last three registers. GDB itself saves gdbserver's block, in either format. */
#define CTF_READER_BLOCK_SIZE 561
/* That of our export of a stored trace, which has only filling between rip and xmm0. */
#define FILLED_BLOCK_SIZE 533

enum { FLAGS_NUMBER = 17, XMM0_NUMBER = 40 };

static void clear_register(void *element)
{
    g_free(((struct gdb_register *)element)->name);
}

static struct gdb_register *add_register(GArray *registers, const char *name, size_t size)
{
    struct gdb_register added = {.name = g_strdup(name), .size = size};
    if (registers->len)
        added.number = g_array_index(registers, struct gdb_register, registers->len - 1).number + 1;
    g_array_append_val(registers, added);
    return &g_array_index(registers, struct gdb_register, registers->len - 1);
}

static void add_registers(GArray *registers, const char *names, size_t size)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    for (char **name = list; *name; name++)
        add_register(registers, *name, size);
}

static void add_default_registers(GArray *registers, size_t block_size)
{
    add_registers(registers, "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip",
                  8);
    add_registers(registers, "eflags cs ss ds es fs gs", 4);
    add_registers(registers, "st0 st1 st2 st3 st4 st5 st6 st7", 10);
    add_registers(registers, "fctrl fstat ftag fiseg fioff foseg fooff fop", 4);
    add_registers(registers, "xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7", 16);
    add_registers(registers, "xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15", 16);
    add_registers(registers, "mxcsr", 4);
    if (block_size > CTF_READER_BLOCK_SIZE && block_size % 2)
        return; /* one for the reader, with more vector registers here */
    add_registers(registers,
                  block_size == CTF_READER_BLOCK_SIZE ? "fs_base gs_base orig_rax"
                                                      : "orig_rax fs_base gs_base",
                  8);
}

static const char *attribute(const char **names, const char **values, const char *wanted)
{
    for (; *names; names++, values++)
        if (strcmp(*names, wanted) == 0)
            return *values;
    return NULL;
}

static void on_element(G_GNUC_UNUSED GMarkupParseContext *context, const char *element,
                       const char **names, const char **values, void *registers,
                       G_GNUC_UNUSED GError **error)
{
    const char *name = attribute(names, values, "name");
    const char *bits = attribute(names, values, "bitsize");
    const char *number = attribute(names, values, "regnum");
    if (strcmp(element, "reg") != 0 || !name || !bits)
        return;
    struct gdb_register *added = add_register(registers, name, g_ascii_strtoull(bits, NULL, 0) / 8);
    if (number)
        added->number = g_ascii_strtoull(number, NULL, 0);
}

static int compare_numbers(const void *left, const void *right)
{
    guint64 a = ((const struct gdb_register *)left)->number;
    guint64 b = ((const struct gdb_register *)right)->number;
    return (a > b) - (a < b);
}

static void add_described_registers(GArray *registers, const char *description)
{
    static const GMarkupParser parser = {.start_element = on_element};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, 0, registers, NULL);
    if (!g_markup_parse_context_parse(context, description, -1, NULL))
        g_array_set_size(registers, 0);
    g_array_sort(registers, compare_numbers);
}

GArray *gdb_registers(const char *description, size_t block_size)
{
    GArray *registers = g_array_new(false, false, sizeof(struct gdb_register));
    g_array_set_clear_func(registers, clear_register);
    if (description)
        add_described_registers(registers, description);
    /* A description may name only the architecture. */
    if (!description || (registers->len == 0 && strstr(description, "i386:x86-64")))
        add_default_registers(registers, block_size);

    size_t offset = 0;
    for (guint i = 0; i < registers->len; i++) {
        struct gdb_register *entry = &g_array_index(registers, struct gdb_register, i);
        if (entry->size > block_size - offset) {
            g_array_set_size(registers, i);
            break;
        }
        entry->offset = offset;
        offset += entry->size;
    }
    if (!description && block_size == FILLED_BLOCK_SIZE)
        g_array_remove_range(registers, FLAGS_NUMBER, XMM0_NUMBER - FLAGS_NUMBER);
    return registers;
}
