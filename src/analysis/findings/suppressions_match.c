/* suppressions_match.c: whether a rule matches a finding.
 *
 * Users' rules were written for the stacks that Valgrind shows. Those have its own malloc and
 * string functions in place of the C library's, so a few of its names stand for ours. */
#include "analysis/findings/findings.h"
#include "analysis/findings/suppressions.h"

struct subject {
    ff_symbolizer *symbols;
    const ff_finding *finding;
    const ff_stack *stack;
    bool starts_in_replacement; /* Valgrind has its own copy of the innermost function */
};

static bool has_alias(const struct subject *subject, const ff_function *function,
                      const char *pattern)
{
    size_t count = 0, low = 0;
    const ff_symbol *symbols =
        function->module ? symbolizer_symbols(subject->symbols, function->module, &count) : NULL;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (symbols[middle].address < function->address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && symbols[low].address == function->address; low++) {
        g_autofree char *name = g_strndup(symbols[low].name, strcspn(symbols[low].name, "@"));
        if (g_pattern_match_simple(pattern, name))
            return true;
    }
    return false;
}

/* Valgrind calls an inlined function by the last part of its name. */
static bool matches_inlined(const char *pattern, const char *name)
{
    g_autoptr(GString) last = g_string_new(NULL);
    int depth = 0;
    for (; *name && (depth || *name != '('); name++) {
        depth += (*name == '<') - (*name == '>');
        g_string_append_c(last, *name);
        if (*name == ':' && !depth)
            g_string_truncate(last, 0);
    }
    return g_pattern_match_simple(pattern, last->str) || strcmp(pattern, "UnknownInlinedFun") == 0;
}

/* These are all one function. */
static bool is_copy(const char *name)
{
    return strcmp(name, "memcpy") == 0 || strcmp(name, "memmove") == 0 ||
           strcmp(name, "mempcpy") == 0;
}

static bool matches_function(const struct subject *subject, const char *pattern, size_t index)
{
    const ff_frame *frame = &subject->stack->frames[index];
    const char *routine = index == 0 ? subject->finding->routine : NULL;
    if (g_pattern_match_simple(pattern, frame->name) ||
        (routine && g_pattern_match_simple(pattern, routine)))
        return true;
    if (routine && is_copy(pattern) && is_copy(routine))
        return true;
    if (strcmp(pattern, "(below main)") == 0)
        return g_str_has_prefix(frame->name, "__libc_start") || strcmp(frame->name, "_start") == 0;
    return frame->inlined ? matches_inlined(pattern, frame->name)
                          : has_alias(subject, frame->function, pattern);
}

static bool matches_frame(const struct subject *subject, const struct frame_pattern *pattern,
                          size_t index)
{
    const ff_frame *frame = &subject->stack->frames[index];
    const ff_module *module = frame->function->module;
    if (pattern->kind == PATTERN_FUNCTION)
        return matches_function(subject, pattern->text, index);
    if (index == 0 && subject->starts_in_replacement &&
        (strstr(pattern->text, "vgpreload") || strstr(pattern->text, "vg_replace")))
        return true;
    if (pattern->kind == PATTERN_OBJECT)
        return g_pattern_match_simple(pattern->text, module ? module->path : "???");
    if (!frame->source.file || (pattern->line && pattern->line != frame->source.line))
        return false;
    g_autofree char *name = g_path_get_basename(frame->source.file);
    return g_pattern_match_simple(pattern->text, name) ||
           g_pattern_match_simple(pattern->text, frame->source.file);
}

/* The patterns must match the innermost frames. On a mismatch, the latest "..." takes one more. */
static bool matches_stack(const struct subject *subject, const struct frame_pattern *patterns,
                          size_t count)
{
    size_t frame = 0, retry_pattern = 0, retry_frame = 0;
    for (size_t at = 0; at < count;) {
        if (patterns[at].kind == PATTERN_ANY_FRAMES) {
            retry_pattern = ++at;
            retry_frame = frame;
        } else if (frame < subject->stack->count && matches_frame(subject, &patterns[at], frame)) {
            at++;
            frame++;
        } else if (retry_pattern && retry_frame < subject->stack->count) {
            at = retry_pattern;
            frame = ++retry_frame;
        } else {
            return false;
        }
    }
    return true;
}

static bool matches_kind(const struct rule *rule, const ff_finding *finding)
{
    switch (finding->kind) {
    case FF_FINDING_USE_AFTER_FREE:
    case FF_FINDING_OVERFLOW:
        if (finding->syscall)
            return rule->kind == RULE_SYSCALL && strcmp(rule->syscall, finding->syscall) == 0;
        return rule->kind == RULE_ACCESS && (finding->routine || rule->size == finding->size);
    case FF_FINDING_LEAK:
        return rule->kind == RULE_LEAK;
    default:
        return rule->kind == (finding_is_race(finding) ? RULE_RACE : RULE_FREE);
    }
}

bool suppressions_match(const ff_suppressions *suppressions, ff_symbolizer *symbols,
                        const ff_finding *finding)
{
    for (guint i = 0; i < suppressions->rules->len; i++) {
        const struct rule *rule = &g_array_index(suppressions->rules, struct rule, i);
        if (!matches_kind(rule, finding))
            continue;
        const struct frame_pattern *patterns =
            &g_array_index(suppressions->patterns, struct frame_pattern, rule->first_pattern);
        bool is_replaced = finding->routine || rule->kind == RULE_FREE || rule->kind == RULE_LEAK;
        struct subject subject = {symbols, finding, finding_main_stack(finding), is_replaced};
        if (matches_stack(&subject, patterns, rule->pattern_count))
            return true;
        /* In another run, a race's accesses may have come the other way round. */
        subject.stack = &finding->earlier;
        if (finding_is_race(finding) && matches_stack(&subject, patterns, rule->pattern_count))
            return true;
    }
    return false;
}
