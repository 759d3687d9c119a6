/* rules.c: find an instruction's row of rules.def. */
#include "model/dataflow/rules.h"

#include <fnmatch.h>
#include <string.h>

static const struct dataflow_rule rules[] = {
#define RULE(family, size, names, ...)                                                             \
    {.describe = (family), .element_size = (size), .mnemonics = (names), __VA_ARGS__},
#include "model/dataflow/rules.def"
#undef RULE
};

const struct dataflow_rule no_rule = {
    .describe = rule_undescribed, .element_size = WHOLE, .describe_flag = rule_undescribed};

static const struct dataflow_rule string_rule = {.describe = rule_string,
                                                 .element_size = WHOLE,
                                                 .describe_flag = rule_string_flag,
                                                 .amend = amend_string_pointers};

static bool matches(const char *patterns, const char *name)
{
    while (*patterns) {
        char pattern[32];
        size_t length = strcspn(patterns, " ");
        g_strlcpy(pattern, patterns, MIN(length + 1, sizeof pattern));
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

static const struct dataflow_rule *find_row(ZydisMnemonic mnemonic, const char *name)
{
    static const struct dataflow_rule *_Atomic found[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    for (size_t i = 0; !found[mnemonic]; i++) {
        if (i == G_N_ELEMENTS(rules))
            found[mnemonic] = &no_rule;
        else if (matches(rules[i].mnemonics, name))
            found[mnemonic] = &rules[i];
    }
    return found[mnemonic];
}

/* A "d" is a doubleword in paddd and pminsd, but a double in addsd and permpd. */
static unsigned size_by_suffix(const char *name)
{
    const char *suffix = name + strlen(name) - 1;
    switch (*suffix) {
    case 'b':
        return 1;
    case 'w':
    case 'h':
        return 2;
    case 's':
        return 4;
    case 'd':
        return *name == 'k' ||
                       (*name == 'p' && !(g_str_has_prefix(name, "perm") && suffix[-1] == 'p'))
                   ? 4
                   : 8;
    default:
        return 8;
    }
}

void find_rule(struct dataflow_instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    name += *name == 'v';
    const struct dataflow_rule *rule = decoded->meta.category == ZYDIS_CATEGORY_STRINGOP
                                           ? &string_rule
                                           : find_row(decoded->mnemonic, name);
    instruction->rule = rule;
    bool has_suffix =
        rule->element_size == SUFFIX || decoded->meta.category == ZYDIS_CATEGORY_KMASK;
    instruction->element_size = has_suffix ? size_by_suffix(name) : rule->element_size;
}
