/* calls.h: the forms of a call graph. */
#pragma once

#include "analysis/profile/call_graph.h"
#include "render/json.h"

json_t *calls_json(const struct profile *profile);
void calls_write_tree(struct writer *out, const struct call_graph *graph);

/* Free both with g_free. The second runs Graphviz's `dot`. */
char *call_graph_dot(const struct call_graph *graph);
ff_status call_graph_svg(const struct call_graph *graph, char **svg, ff_error *error);
