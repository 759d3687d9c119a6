/* call_list.h: the calls of `calls --list`, each as some lines of text or as one line of JSON. */
#pragma once

#include "analysis/calls/calls.h"
#include "util/writer.h"

/* Prints all that are left, and counts them. */
ff_status call_list_print(struct writer *out, const struct view *view, ff_calls *calls,
                          bool as_json, uint64_t *count, ff_error *error);
