/* suppressions.h: the rules of Valgrind's suppression files, and which findings they match. */
#pragma once

#include "symbols/symbolizer.h"

#include <footfall/findings.h>

enum rule_kind {
    RULE_OTHER, /* for a fault that footfall does not look for */
    RULE_ACCESS,
    RULE_SYSCALL,
    RULE_FREE,
    RULE_LEAK,
    RULE_RACE,
};

/* One line of a rule's stack. `text` may have the wildcards * and ?. */
struct frame_pattern {
    enum { PATTERN_FUNCTION, PATTERN_OBJECT, PATTERN_SOURCE, PATTERN_ANY_FRAMES } kind;
    const char *text;
    unsigned line; /* of PATTERN_SOURCE; 0 for any */
};

struct rule {
    enum rule_kind kind;
    uint64_t size;       /* of RULE_ACCESS */
    const char *syscall; /* of RULE_SYSCALL */
    guint first_pattern, pattern_count;
};

struct ff_suppressions {
    GArray *rules;    /* of struct rule */
    GArray *patterns; /* of struct frame_pattern, innermost first within a rule */
    GStringChunk *texts;
};

bool suppressions_match(const ff_suppressions *suppressions, ff_symbolizer *symbols,
                        const ff_finding *finding);
