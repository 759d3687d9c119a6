/* string_calls.h: what calls of the C library's string functions have to read.
 *
 * They load whole vectors, beyond the bytes that they need. So a checker passes over their loads,
 * and judges each call by this instead. Their stores are exact, and so are the loads of memcpy,
 * which is therefore not among them. */
#pragma once

#include "model/probe/probe.h"
#include "model/space/moment.h"

enum { STRING_CALL_ARGUMENTS = 2 };

/* Appends to an array of probe_point. */
void string_calls_add_points(GArray *points, const struct view *view);

/* NULL if the hit is of some other point. */
const char *string_call_name(const struct probe_hit *hit);

/* Whether this is the one hit of its call that shows what it reads. For most, that is the return.
 */
bool string_call_is_known(const struct probe_hit *hit);

/* For such a hit: the bytes that the call reads through one of its first arguments. */
struct span string_call_read(const struct probe_hit *hit, unsigned argument);
