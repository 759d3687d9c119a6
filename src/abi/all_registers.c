#include "abi/all_registers.h"

#include <cpuid.h>
#include <glib.h>
#include <sys/user.h>

#define AT(field) offsetof(struct all_registers, field)
#define LEGACY(field) (AT(legacy) + offsetof(struct user_fpregs_struct, field))
#define WORKED_OUT SIZE_MAX

/* Each of a row's names is followed by the numbers from `first` to `last`, if `last` is set, and
 * then by `suffix`. They lie `stride` bytes apart. */
static const struct row {
    const char *names, *suffix;
    unsigned first, last;
    size_t offset, stride;
    unsigned size, stored_size; /* the second if fewer bytes are stored than GDB shows */
    enum register_set set;
} rows[] = {
    {"rax rcx rdx rbx rsp rbp rsi rdi", "", 0, 0, AT(general), 8, 8, 0, REGISTERS_STORED},
    {"r", "", 8, 15, AT(general[8]), 8, 8, 0, REGISTERS_STORED},
    {"rip", "", 0, 0, AT(rip), 0, 8, 0, REGISTERS_STORED},
    {"fs_base gs_base", "", 0, 0, AT(fs_base), 8, 8, 0, REGISTERS_STORED},
    {"xmm", "", 0, 15, LEGACY(xmm_space), 16, 16, 0, REGISTERS_STORED},
    {"eflags", "", 0, 0, AT(flags), 0, 4, 0, REGISTERS_BASIC},
    {"cs ss ds es fs gs ftag", "", 0, 0, WORKED_OUT, 0, 4, 0, REGISTERS_BASIC},
    {"fctrl fstat", "", 0, 0, LEGACY(cwd), 2, 4, 2, REGISTERS_BASIC},
    {"fop", "", 0, 0, LEGACY(fop), 0, 4, 2, REGISTERS_BASIC},
    {"fioff fiseg fooff foseg mxcsr", "", 0, 0, LEGACY(rip), 4, 4, 0, REGISTERS_BASIC},
    {"st", "", 0, 7, LEGACY(st_space), 16, 10, 0, REGISTERS_BASIC},
    {"ymm", "h", 0, 15, AT(ymm_high), 16, 16, 0, REGISTERS_AVX},
    {"ymm", "", 0, 15, WORKED_OUT, 0, 32, 0, REGISTERS_AVX},
    {"k", "", 0, 7, AT(masks), 8, 8, 0, REGISTERS_AVX512},
    {"zmm", "h", 0, 15, AT(zmm_high), 32, 32, 0, REGISTERS_AVX512},
    {"zmm", "", 0, 15, WORKED_OUT, 0, 64, 0, REGISTERS_AVX512},
    {"xmm", "", 16, 31, AT(zmm_upper), 64, 16, 0, REGISTERS_AVX512},
    {"ymm", "h", 16, 31, AT(zmm_upper) + 16, 64, 16, 0, REGISTERS_AVX512},
    {"ymm", "", 16, 31, AT(zmm_upper), 64, 32, 0, REGISTERS_AVX512},
    {"zmm", "h", 16, 31, AT(zmm_upper) + 32, 64, 32, 0, REGISTERS_AVX512},
    {"zmm", "", 16, 31, AT(zmm_upper), 64, 64, 0, REGISTERS_AVX512},
    {"pkru", "", 0, 0, WORKED_OUT, 0, 4, 0, REGISTERS_ELSEWHERE},
    {"orig_rax", "", 0, 0, WORKED_OUT, 0, 8, 0, REGISTERS_ELSEWHERE},
};

struct place {
    const struct row *row;
    size_t index; /* in the row */
};

static void *make_places(G_GNUC_UNUSED void *unused)
{
    GHashTable *places = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        g_auto(GStrv) names = g_strsplit(row->names, " ", -1);
        struct place place = {row, 0};
        for (char **name = names; *name; name++)
            for (unsigned number = row->first; number <= row->last; number++, place.index++)
                g_hash_table_insert(places,
                                    row->last
                                        ? g_strdup_printf("%s%u%s", *name, number, row->suffix)
                                        : g_strdup(*name),
                                    g_memdup2(&place, sizeof place));
    }
    return places;
}

static const struct place *find(const char *name)
{
    static GOnce places = G_ONCE_INIT;
    return g_hash_table_lookup(g_once(&places, make_places, NULL), name);
}

static size_t offset_of(const struct place *place)
{
    return place->row->offset + place->index * place->row->stride;
}

static size_t stored_size(const struct row *row)
{
    return row->stored_size ? row->stored_size : row->size;
}

enum register_set registers_of_cpu(const struct cpu_model *cpu)
{
    return cpu->features[CPU_LEAF_7_B] & bit_AVX512F ? REGISTERS_AVX512
           : cpu->features[CPU_BASIC_C] & bit_AVX    ? REGISTERS_AVX
                                                     : REGISTERS_BASIC;
}

/* A saved area only says which x87 registers are empty. The rest follows from their values. */
static uint32_t x87_tags(const struct all_registers *registers)
{
    enum { VALID, ZERO, SPECIAL, EMPTY, TOP_SHIFT = 11, EXPONENT = 0x7fff };
    struct user_fpregs_struct x87;
    memcpy(&x87, registers->legacy, sizeof registers->legacy);
    uint32_t tags = 0;
    for (unsigned i = 0; i < 8; i++) {
        const uint32_t *words = x87.st_space + (size_t)((i - (x87.swd >> TOP_SHIFT)) & 7) * 4;
        uint32_t exponent = words[2] & EXPONENT;
        uint32_t tag = !(x87.ftw >> i & 1)                                  ? EMPTY
                       : !(exponent | words[1] | words[0])                  ? ZERO
                       : exponent && exponent != EXPONENT && words[1] >> 31 ? VALID
                                                                            : SPECIAL;
        tags |= tag << 2 * i;
    }
    return tags;
}

static void work_out(const struct all_registers *registers, const char *name, size_t index,
                     uint8_t value[FF_MAX_REGISTER_SIZE])
{
    enum { USER_CODE_SEGMENT = 0x33, USER_STACK_SEGMENT = 0x2b };
    if (name[0] == 'y' || name[0] == 'z') {
        memcpy(value, (const uint8_t *)registers + LEGACY(xmm_space) + 16 * index, 16);
        memcpy(value + 16, registers->ymm_high + 16 * index, 16);
        memcpy(value + 32, registers->zmm_high + 32 * index, 32);
        return;
    }
    uint32_t word = strcmp(name, "cs") == 0     ? USER_CODE_SEGMENT
                    : strcmp(name, "ss") == 0   ? USER_STACK_SEGMENT
                    : strcmp(name, "ftag") == 0 ? x87_tags(registers)
                                                : 0;
    memcpy(value, &word, sizeof word);
}

size_t registers_get(const struct all_registers *registers, const char *name,
                     uint8_t value[FF_MAX_REGISTER_SIZE], enum register_set *set)
{
    const struct place *place = find(name);
    memset(value, 0, FF_MAX_REGISTER_SIZE);
    *set = place ? place->row->set : REGISTERS_ELSEWHERE;
    if (!place)
        return 0;
    if (place->row->offset == WORKED_OUT)
        work_out(registers, name, place->index, value);
    else
        memcpy(value, (const uint8_t *)registers + offset_of(place), stored_size(place->row));
    return place->row->size;
}

bool registers_set(struct all_registers *registers, const char *name, const uint8_t *value)
{
    const struct place *place = find(name);
    if (!place || place->row->offset == WORKED_OUT)
        return false;
    memcpy((uint8_t *)registers + offset_of(place), value, stored_size(place->row));
    return true;
}

ff_registers registers_stored_part(const struct all_registers *registers)
{
    ff_registers stored = {
        .fs_base = registers->fs_base, .gs_base = registers->gs_base, .rip = registers->rip};
    memcpy(stored.general, registers->general, sizeof stored.general);
    memcpy(stored.xmm, (const uint8_t *)registers + LEGACY(xmm_space), sizeof stored.xmm);
    return stored;
}

void registers_from_stored(struct all_registers *registers, const ff_registers *stored)
{
    *registers = (struct all_registers){
        .fs_base = stored->fs_base, .gs_base = stored->gs_base, .rip = stored->rip};
    memcpy(registers->general, stored->general, sizeof stored->general);
    memcpy((uint8_t *)registers + LEGACY(xmm_space), stored->xmm, sizeof stored->xmm);
}
