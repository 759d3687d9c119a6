/* stops.h: the addresses at which a replayer's probes have threads come to the dispatcher.
 *
 * Nothing is linked to an entry, and no block runs into one. A return address is linked to from
 * branches, but not from returns. An indirect call just before one is like an entry, since what it
 * calls may not be probed this time. A jump or call to a stub only notes where it came from.
 * A brief entry is only noted too, at the start of a block.
 * A replayer has one thread, so none of this needs a lock. */
#pragma once

#include "engine/base/thread.h"

struct planned_point;

struct stop {
    uint64_t address;
    const struct planned_point *entry_of; /* or NULL */
    bool was_chosen;                      /* by that point's resolver */
    bool is_return_address, is_stub, is_brief;
    uint32_t brief_point;
    struct stop *next;
};

/* What translated code notes at a function that is probed with PROBE_BRIEF. */
struct brief_entry {
    uint32_t point;
    /* That register. After the visit, how many of its instructions came before. */
    uint64_t progress;
    uint64_t arguments[3], stack_pointer;
};

/* NULL unless there are probes. A visit to the cache needs room for one for each run of a block. */
extern struct brief_entry *next_brief_entry;

/* Where there is no stop, it gives one of zeros. */
const struct stop *stop_at(uint64_t address);

/* An address keeps its first point. */
void stops_add_entry(uint64_t address, const struct planned_point *point, bool was_chosen);
void stops_add_brief(uint64_t address, uint32_t point);
void stops_add_return_address(uint64_t address);
/* Before any code of its mapping is translated. */
void stops_add_stub(uint64_t address);
/* For code that has gone. */
void stops_remove(uint64_t start, uint64_t end);
