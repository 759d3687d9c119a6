/* explorer.h: move a replay of one image to and fro, and look at it.
 *
 * A replay only runs forwards, so going back starts again from a *checkpoint*: a fork of the
 * replayer that waits where it was made. They lie close together near the present point and far
 * apart elsewhere. After a failure nothing moves, and explorer_status() says why. */
#pragma once

#include "replay/explorer/script.h"
#include "replay/explorer/trap_search.h"

struct explorer;

#define EXPLORER_USUAL_BUDGET ((uint64_t)2 << 30)

/* `budget` is for the checkpoints' memory, in bytes. `name` is the recording's, for messages. */
ff_status explorer_open(ff_trace *trace, const char *name, const ff_image *image, uint64_t budget,
                        struct explorer **explorer, ff_error *error);
void explorer_close(struct explorer *explorer); /* accepts NULL */
ff_status explorer_status(const struct explorer *explorer, ff_error *error);

void explorer_set_budget(struct explorer *explorer, uint64_t budget);
void explorer_on_progress(struct explorer *explorer,
                          void (*progress)(uint64_t done, uint64_t total));
const struct script *explorer_script(const struct explorer *explorer);
struct point explorer_point(const struct explorer *explorer);
/* How many there are, and about how many bytes they take. */
unsigned explorer_checkpoints(const struct explorer *explorer, uint64_t *bytes);

void explorer_seek(struct explorer *explorer, struct point to);
/* Runs to the first hit before `limit`, or else to there. If it is interrupted, the hit is a
 * HIT_HALT at the point that it had reached. */
struct feed_hit explorer_run(struct explorer *explorer, struct point limit,
                             const struct trap_search *search);
/* Finds the last hit from `limit` up to the present point. The caller then seeks. */
struct feed_hit explorer_search_back(struct explorer *explorer, struct point limit,
                                     const struct trap_search *search);

/* Stores what runs from the present point up to `to`, as a trace without tables. */
void explorer_write_excerpt(struct explorer *explorer, struct point to, ff_level level, int file);

/* Returns how many of the first bytes are mapped and true. A shadow's are not, as it holds only
 * what the program last loaded: `*is_shadow` says if one is next. */
size_t explorer_read(struct explorer *explorer, bool in_copy, uint64_t address, uint8_t *bytes,
                     size_t size, bool *is_shadow);
/* The thread must be alive. */
void explorer_registers(struct explorer *explorer, bool in_copy, const ff_thread *thread,
                        struct all_registers *registers);

/* ---- A copy to throw away, for calling the program's functions ----
 *
 * The first change makes it. Any motion drops it. */

void explorer_drop_copy(struct explorer *explorer);
bool explorer_write(struct explorer *explorer, uint64_t address, const uint8_t *bytes, size_t size);
void explorer_set_registers(struct explorer *explorer, const ff_thread *thread,
                            const struct all_registers *registers);
/* Runs the thread alone, for one instruction or until it halts. */
struct feed_hit explorer_call(struct explorer *explorer, const ff_thread *thread, bool steps,
                              const struct trap_search *search);
