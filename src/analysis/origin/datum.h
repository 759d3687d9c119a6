/* datum.h: the bytes that are being followed, in a register or in memory, at one moment. */
#pragma once

#include "abi/general.h"
#include "model/dataflow/dataflow.h"
#include "model/state/state.h"

enum { DATUM_MOST_BYTES = 64 }; /* that one instruction is followed for */

struct datum {
    const ff_thread *thread;
    moment when;
    struct span span; /* of addresses, or else of dataflow_place */
    bool in_memory;
    uint64_t
        ignored; /* the bits of its first 8 bytes that are not followed, as beside a bit-field */
};

/* Widens a span, which may be empty, to hold another. */
static inline void span_include(struct span *span, struct span more)
{
    *span = span_size(*span) ? (struct span){MIN(span->start, more.start), MAX(span->end, more.end)}
                             : more;
}

static inline struct datum datum_in_register(const ff_thread *thread, moment when,
                                             struct dataflow_span places)
{
    return (struct datum){thread, when, span_at(places.place, places.size), .in_memory = false};
}

static inline struct datum datum_in_general(const ff_thread *thread, moment when, unsigned index)
{
    return (struct datum){thread, when, span_at(PLACE_GENERAL + 8 * index, 8), .in_memory = false};
}

static inline struct dataflow_span datum_places(const struct datum *datum)
{
    return (struct dataflow_span){(dataflow_place)datum->span.start,
                                  (uint16_t)span_size(datum->span)};
}

static inline struct spot datum_spot(const struct datum *datum)
{
    return (struct spot){image_space(datum->thread->image), datum->when, datum->span};
}

/* The index of its general register, or else GENERAL_COUNT. */
static inline unsigned datum_general(const struct datum *datum)
{
    return datum->in_memory || datum->span.start >= PLACE_VECTOR ? GENERAL_COUNT
                                                                 : (unsigned)datum->span.start / 8;
}

static inline bool datum_is_flag(const struct datum *datum)
{
    return !datum->in_memory && datum->span.start >= PLACE_FLAGS;
}

/* The rest move the state to the datum. */

/* False unless every byte is known. */
bool datum_read(ff_state *state, const struct datum *datum, void *bytes);
/* The module that it lies in, or NULL. */
const struct loaded_module *datum_module(ff_state *state, const struct datum *datum);
/* Whether it lies in a module's code or constants. */
bool datum_is_read_only(ff_state *state, const struct datum *datum);

/* At the state's moment: $REGISTER[+OFFSET][:SIZE], or what place_find() takes. `*value` is as GDB
 * prints it, or NULL. Free it with g_free. */
ff_status datum_find(ff_state *state, const char *expression, struct datum *datum, char **value,
                     ff_error *error);

/* Free these with g_free. The expression is one that datum_find() takes, and the label names a
 * variable if it can be. The value is in hexadecimal, or NULL. */
char *datum_expression(const struct datum *datum);
char *datum_label(ff_state *state, const struct datum *datum);
char *datum_value(ff_state *state, const struct datum *datum);
