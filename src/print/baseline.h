/* baseline.h: the forms of a comparison with a baseline. */
#pragma once

#include "analysis/diff/baseline.h"
#include "print/profile.h"

/* `limit` is the most rows to show. */
json_t *comparison_json(const struct comparison *comparison, enum profile_by by, uint64_t limit);
/* Rows that did not change are left out. Past the limit, the smallest changes go. */
void comparison_write_text(struct writer *out, const struct comparison *comparison,
                           enum profile_by by, uint64_t limit);
