/* dot.h: names in Graphviz's language, and pictures drawn by its `dot`. */
#pragma once

#include <footfall/footfall.h>

/* What goes between quotes, cut after `longest` characters. Graphviz reads entities in labels and
 * tooltips, but not in the names of nodes. Free with g_free. */
char *dot_escape(const char *bytes, long longest, bool is_label);

/* Free `*svg` with g_free. */
ff_status dot_draw_svg(const char *dot, char **svg, ff_error *error);
