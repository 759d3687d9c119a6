#include "abi/cpu_features.h"

#include <cpuid.h>
#include <stdbool.h>
#include <stddef.h>

enum { EAX, EBX, ECX, EDX };
#define ANY_SUBLEAF UINT32_MAX

static const struct {
    uint32_t leaf, subleaf, result;
} words[CPU_WORDS] = {
    [CPU_BASIC_C] = {1, ANY_SUBLEAF, ECX}, [CPU_LEAF_7_B] = {7, 0, EBX},
    [CPU_LEAF_7_C] = {7, 0, ECX},          [CPU_LEAF_7_D] = {7, 0, EDX},
    [CPU_LEAF_7_1_A] = {7, 1, EAX},        [CPU_LEAF_7_1_D] = {7, 1, EDX},
    [CPU_XSAVE_A] = {0xd, 1, EAX},         [CPU_EXTENDED_C] = {0x80000001, ANY_SUBLEAF, ECX},
};

static const struct feature {
    const char *name;
    uint8_t word, bit, level;
} features[] = {
#define FEATURE(name, word, bit, level) {name, CPU_##word, bit, level},
#define HINT(word, bit, level) FEATURE(NULL, word, bit, level)
#include "abi/cpu_features.def"
};
#define FEATURES_END (features + sizeof features / sizeof *features)

/* A bit that the table lacks is hidden too, since it may stand for a newer instruction set. */
static uint32_t bits_of_level(enum cpu_word word, unsigned level)
{
    uint32_t bits = 0;
    for (const struct feature *feature = features; feature < FEATURES_END; feature++)
        if (feature->word == word && feature->level <= level)
            bits |= 1U << feature->bit;
    return bits;
}

void cpu_identify(unsigned level, uint32_t leaf, uint32_t subleaf, uint32_t result[4])
{
    __cpuid_count(leaf, subleaf, result[EAX], result[EBX], result[ECX], result[EDX]);
    for (enum cpu_word word = 0; word < CPU_WORDS && level; word++)
        if (words[word].leaf == leaf &&
            (words[word].subleaf == subleaf || words[word].subleaf == ANY_SUBLEAF))
            result[words[word].result] &= bits_of_level(word, level);
}

struct cpu_model cpu_model_here(unsigned level)
{
    struct cpu_model model = {0};
    uint32_t result[4], last_basic_leaf = __get_cpuid_max(0, NULL);
    for (enum cpu_word word = 0; word < CPU_WORDS; word++) {
        bool is_extended = words[word].leaf >> 31;
        if (!is_extended && words[word].leaf > last_basic_leaf)
            continue;
        cpu_identify(level, words[word].leaf, words[word].subleaf, result);
        model.features[word] = result[words[word].result];
        if (word == CPU_BASIC_C)
            model.signature = result[EAX];
    }
    return model;
}

const char *cpu_missing_feature(const struct cpu_model *wanted, const struct cpu_model *present)
{
    for (const struct feature *feature = features; feature < FEATURES_END; feature++)
        if (feature->name &&
            (wanted->features[feature->word] & ~present->features[feature->word]) >> feature->bit &
                1)
            return feature->name;
    return NULL;
}
