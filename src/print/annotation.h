/* annotation.h: the forms of an annotated function. */
#pragma once

#include "analysis/annotate/annotation.h"
#include "render/json.h"

/* A figure that stands beside each line. Without accesses, only the first two are known. */
enum annotation_column {
    COLUMN_INSTRUCTIONS,
    COLUMN_INLINED,
    COLUMN_READS,
    COLUMN_WRITES,
    COLUMN_D1,
    COLUMN_LL,
    COLUMN_I1,
    ANNOTATION_COLUMNS,
};

static inline unsigned annotation_column_count(const struct view *view)
{
    return view->summary->level >= FF_LEVEL_MEMORY ? ANNOTATION_COLUMNS : COLUMN_READS;
}

const char *annotation_key(enum annotation_column column); /* in JSON */
uint64_t annotation_figure(const struct annotated_line *line, enum annotation_column column);

json_t *annotation_json(const struct view *view, const struct annotation *annotation);
void annotation_write_text(struct writer *out, const struct view *view,
                           const struct annotation *annotation);
