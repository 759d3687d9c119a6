/* findings.h: what `check` and `races` found, as text, as JSON and as SARIF. */
#pragma once

#include "analysis/findings/findings.h"
#include "render/json.h"

struct findings_report {
    const struct view *view;
    const ff_findings *findings;
    bool is_of_races;
    const char *unchecked; /* why a part of the run was not checked, or NULL */
};

/* A stack of a finding, with what happened there: "Written", "Allocated". */
struct finding_part {
    const char *label;
    const ff_stack *stack;
};

enum { FINDING_MOST_PARTS = 4 };

/* Those that apply, the main one first. Returns their number. */
size_t finding_parts(const ff_finding *finding, struct finding_part parts[FINDING_MOST_PARTS]);

void findings_print(struct writer *out, const struct findings_report *report);
/* One finding with its stacks, as findings_print() shows it. */
void finding_print(struct writer *out, const struct view *view, const ff_finding *finding);

json_t *findings_json(const struct findings_report *report);
json_t *finding_json(const ff_finding *finding);

json_t *findings_sarif(const struct findings_report *report);
