/* replayed.h: what the files of this folder share. */
#pragma once

#include "gdb/target.h"
#include "replay/explorer/explorer.h"

/* GDB's call of one of the program's functions, which runs in a copy of the replay. */
struct call {
    const ff_thread *thread; /* NULL between calls */
    uint64_t rip, rsp;       /* that GDB puts back at the end */
    bool has_left;           /* rip has been changed */
    struct span result;      /* of the last call: the bytes that it points at, as far as GDB went */
    unsigned depth;          /* GDB calls malloc() for a string that is an argument */
    struct stop from;
};

struct replayed {
    struct target base;
    struct explorer *explorer;
    const struct script *script;
    struct spaces *spaces;
    struct modules *modules;
    struct lives lives;
    GArray *moments; /* of the events of the image's address space */
    struct call call;
};

/* ---- points.c: where things are in the script ---- */

moment point_moment(const struct replayed *target, struct point point);
/* Just before the event, or after the instruction, that has that moment. */
struct point point_of_moment(const struct replayed *target, moment when);
/* The first point with that position, or else the first that is later. */
struct point point_of_position(const struct replayed *target, uint64_t position);
/* Moves to the thread's first instruction from the point on, or to its last before it. A thread of
 * NULL is any of the image's. */
bool point_find_instruction(const struct replayed *target, const ff_thread *thread, bool backward,
                            struct point *point);
/* Past the thread's events that finish what it was doing. */
struct point point_settle(const struct replayed *target, const ff_thread *thread,
                          struct point point);

/* ---- motion.c ---- */

bool replayed_resume(struct target *base, const struct resume *resume);
void replayed_jump(struct target *base, uint64_t position);

/* ---- call.c ---- */

bool call_write(struct target *base, const ff_thread *thread, uint64_t address,
                const uint8_t *bytes, size_t size);
bool call_write_register(struct target *base, const ff_thread *thread, const char *name,
                         const uint8_t *value, size_t size);
/* Whether those bytes are to be read from the copy. */
bool call_shows(struct replayed *target, struct span span);
bool call_resume(struct replayed *target, const struct resume *resume);
void call_forget(struct replayed *target);
