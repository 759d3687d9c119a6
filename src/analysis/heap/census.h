/* census.h: what lies behind footfall/heap.h. */
#pragma once

#include "model/select.h"

#include <footfall/heap.h>

/* ff_heap_open() for a view, which is borrowed. Its selection chooses the usual image. */
ff_status census_take(const struct view *view, const ff_heap_options *options, ff_heap **heap,
                      ff_error *error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_heap, ff_heap_close)
