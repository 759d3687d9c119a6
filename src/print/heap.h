/* heap.h: the answers of `heap`. */
#pragma once

#include "analysis/heap/census.h"
#include "util/writer.h"

struct heap_answer {
    const struct view *view;
    ff_heap *heap;
    uint64_t address;  /* that was asked about, or 0 */
    bool lists_blocks; /* and not sites */
    uint64_t most;     /* of those */
};

void heap_print_text(struct writer *out, const struct heap_answer *answer);
void heap_print_json(struct writer *out, const struct heap_answer *answer);
