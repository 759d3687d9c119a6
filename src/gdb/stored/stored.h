/* stored.h: the target over a stored trace of level full. Private to this folder. */
#pragma once

#include "gdb/target.h"
#include "model/state/state.h"

struct target {
    ff_state *state; /* at the stop, in any thread of the image */
    struct history *history;
    const struct modules *modules;
    const ff_image *image;
    struct stop stop;
    GPtrArray *paths; /* by module load: the name under which GDB finds it */
};

/* libraries.c: GDB reads code to place breakpoints, also before it is loaded, and after its file
 * has changed. These two return how many bytes they have read. */
size_t read_unloaded_code(const struct target *target, uint64_t address, uint8_t *bytes,
                          size_t size);
size_t read_recorded_code(const struct target *target, uint64_t address, uint8_t *bytes,
                          size_t size);
void name_libraries(struct target *target);

/* stand_in.c: an ELF file with what the trace knows of a module whose own has changed. */
GBytes *make_stand_in(struct target *target, const struct loaded_module *loaded);

/* proc_maps.c: the text of /proc/PID/maps at the stop. */
GBytes *make_proc_maps(struct target *target);
