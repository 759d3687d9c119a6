/* info.h: the two forms of `info`, and what `verify` borrows from them. */
#pragma once

#include "model/walk/undescribed.h"
#include "render/json.h"

/* `undescribed` is from undescribed_find(), or NULL if it was not asked for. */
void info_write_text(const struct view *view, const GArray *undescribed, bool all,
                     struct writer *out);
json_t *info_json(const struct view *view, const GArray *undescribed);

void info_write_undescribed(const struct view *view, const GArray *undescribed, struct writer *out);

const char *image_origin_name(ff_image_origin origin);
/* In UTC, as ISO 8601. Free with g_free. */
char *format_start_time(const ff_summary *summary);
