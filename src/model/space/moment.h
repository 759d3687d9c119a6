/* moment.h: points in a trace's time, and ranges of addresses. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* ---- Moments: positions, refined so that the events between two instructions have an order ----
 *
 * The state at a moment includes all that happened at it or before it. */
typedef uint64_t moment;

#define MOMENT_BITS 20
#define MOMENT_NEVER UINT64_MAX

static inline uint64_t moment_position(moment when)
{
    return when >> MOMENT_BITS;
}

/* When the instruction at `position` takes effect. The events that follow it come later. */
static inline moment moment_after(uint64_t position)
{
    return (position + 1) << MOMENT_BITS;
}

/* When that instruction is about to run. */
static inline moment moment_before(uint64_t position)
{
    return moment_after(position) - 1;
}

/* `previous` is the moment of the event before it in the walk, or 0. */
static inline moment moment_of_event(moment previous, uint64_t position)
{
    return MIN(MAX(previous, position << MOMENT_BITS) + 1, moment_before(position) - 1);
}

/* For an array whose elements begin with a moment and are in its order: how many lie at or before
 * `when`. The array may be NULL. */
static inline guint count_until(const GArray *array, moment when)
{
    size_t size = array ? g_array_get_element_size((GArray *)array) : 0;
    guint low = 0, high = array ? array->len : 0;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (*(const moment *)(array->data + middle * size) <= when)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* ---- Spans ---- */

enum { SPACE_PAGE = 4096 };

struct span {
    uint64_t start, end;
};

#define SPAN_OF_ALL ((struct span){0, UINT64_MAX})

static inline uint64_t page_above(uint64_t address)
{
    return (address + SPACE_PAGE - 1) & -(uint64_t)SPACE_PAGE;
}

/* Stops at the last address, so that sizes from a damaged trace do not wrap around. */
static inline struct span span_at(uint64_t start, uint64_t size)
{
    return (struct span){start, start + MIN(size, UINT64_MAX - start)};
}

static inline uint64_t span_size(struct span span)
{
    return span.end - span.start;
}

static inline bool span_has(struct span span, uint64_t address)
{
    return span.start <= address && address < span.end;
}

static inline bool span_covers(struct span outer, struct span inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

static inline bool spans_overlap(struct span a, struct span b)
{
    return a.start < b.end && b.start < a.end;
}

/* Of two spans that overlap. */
static inline struct span span_common(struct span a, struct span b)
{
    return (struct span){MAX(a.start, b.start), MIN(a.end, b.end)};
}

static inline struct span span_shifted(struct span span, uint64_t distance)
{
    return (struct span){span.start + distance, span.end + distance};
}

/* `spans` is an array of struct span in any order, or NULL. */
static inline bool any_span_overlaps(const GArray *spans, struct span wanted)
{
    for (guint i = 0; spans && i < spans->len; i++)
        if (spans_overlap(g_array_index(spans, struct span, i), wanted))
            return true;
    return false;
}
