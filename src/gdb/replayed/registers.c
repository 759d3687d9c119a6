/* registers.c: find a register by GDB's name among those of a replayer. */
#include "gdb/replayed/replayed.h"

#include <cpuid.h>
#include <sys/user.h>

#define VALUE(index) (offsetof(struct feed_registers, values) + (index) * sizeof(uint64_t))
#define LEGACY(field)                                                                              \
    (offsetof(struct feed_registers, legacy) + offsetof(struct user_fpregs_struct, field))
#define PART(field) offsetof(struct feed_registers, field)

enum { USER_CODE_SEGMENT = 0x33, USER_STACK_SEGMENT = 0x2b };
enum extension { ANY, AVX, AVX512 };

/* The x87's pointers to its last instruction are not here: they would name translated code. */
static const struct row {
    const char *name; /* a pattern for printf, if `count` is more than 1 */
    size_t offset, size, stride;
    unsigned first, count;
    enum extension extension;
} rows[] = {
    {"rax", VALUE(0), 8, 0, 0, 1, ANY},
    {"rcx", VALUE(1), 8, 0, 0, 1, ANY},
    {"rdx", VALUE(2), 8, 0, 0, 1, ANY},
    {"rbx", VALUE(3), 8, 0, 0, 1, ANY},
    {"rsp", VALUE(4), 8, 0, 0, 1, ANY},
    {"rbp", VALUE(5), 8, 0, 0, 1, ANY},
    {"rsi", VALUE(6), 8, 0, 0, 1, ANY},
    {"rdi", VALUE(7), 8, 0, 0, 1, ANY},
    {"r%u", VALUE(8), 8, 8, 8, 8, ANY},
    {"rip", VALUE(INPUT_PC), 8, 0, 0, 1, ANY},
    {"eflags", VALUE(INPUT_FLAGS), 4, 0, 0, 1, ANY},
    {"fs_base", VALUE(INPUT_FS), 8, 0, 0, 1, ANY},
    {"gs_base", VALUE(INPUT_GS), 8, 0, 0, 1, ANY},
    {"fctrl", LEGACY(cwd), 2, 0, 0, 1, ANY},
    {"fstat", LEGACY(swd), 2, 0, 0, 1, ANY},
    {"mxcsr", LEGACY(mxcsr), 4, 0, 0, 1, ANY},
    {"st%u", LEGACY(st_space), 10, 16, 0, 8, ANY},
    {"xmm%u", LEGACY(xmm_space), 16, 16, 0, 16, ANY},
    {"ymm%uh", PART(ymm_high), 16, 16, 0, 16, AVX},
    {"k%u", PART(masks), 8, 8, 0, 8, AVX512},
    {"zmm%uh", PART(zmm_high), 32, 32, 0, 16, AVX512},
    {"xmm%u", PART(zmm_upper), 16, 64, 16, 16, AVX512},
    {"ymm%uh", PART(zmm_upper) + 16, 16, 64, 16, 16, AVX512},
    {"zmm%uh", PART(zmm_upper) + 32, 32, 64, 16, 16, AVX512},
};

static const struct row *find(const char *name, size_t *offset)
{
    unsigned number = (unsigned)g_ascii_strtoull(name + strcspn(name, "0123456789"), NULL, 10);
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        g_autofree char *spelled = g_strdup_printf(row->name, number);
        *offset = row->offset + (number - row->first) * row->stride;
        if (number - row->first < row->count && strcmp(spelled, name) == 0)
            return row;
    }
    return NULL;
}

static bool program_had(const struct replayed *target, enum extension extension)
{
    const uint32_t *features = explorer_cpu(target->explorer)->features;
    return extension == ANY || (extension == AVX ? features[CPU_BASIC_C] & bit_AVX
                                                 : features[CPU_LEAF_7_B] & bit_AVX512F);
}

/* A saved area only says which x87 registers are empty. The rest follows from their values. */
static uint32_t x87_tags(const struct feed_registers *registers)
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

bool registers_get(const struct replayed *target, const struct feed_registers *registers,
                   const char *name, uint8_t value[FF_MAX_REGISTER_SIZE])
{
    static const char *const others[] = {"cs", "ss", "ds", "es", "fs", "gs", "ftag", NULL};
    size_t offset;
    const struct row *row = find(name, &offset);
    memset(value, 0, FF_MAX_REGISTER_SIZE);
    if (row) {
        memcpy(value, (const uint8_t *)registers + offset, row->size);
        return program_had(target, row->extension);
    }
    uint32_t word = strcmp(name, "cs") == 0     ? USER_CODE_SEGMENT
                    : strcmp(name, "ss") == 0   ? USER_STACK_SEGMENT
                    : strcmp(name, "ftag") == 0 ? x87_tags(registers)
                                                : 0;
    memcpy(value, &word, sizeof word);
    return g_strv_contains(others, name);
}

bool registers_set(struct feed_registers *registers, const char *name, const uint8_t *value)
{
    size_t offset;
    const struct row *row = find(name, &offset);
    if (row)
        memcpy((uint8_t *)registers + offset, value, row->size);
    return row;
}
