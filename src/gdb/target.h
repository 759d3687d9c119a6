/* target.h: all that the server asks of a recorded process. A stored trace answers from what it
 * holds (stored/), and a recording by running again (replayed/). */
#pragma once

#include "abi/all_registers.h"
#include "model/space/modules.h"
#include "model/state/lives.h"

#include <footfall/state.h>

/* Numbered as in GDB's Z packets. */
enum trap_kind { TRAP_BREAK, TRAP_HARDWARE_BREAK, TRAP_WRITE, TRAP_READ, TRAP_ACCESS, TRAP_KINDS };

/* What stops a run. The server keeps them. */
struct traps {
    GArray *spans[TRAP_KINDS]; /* of struct span */
    GArray *syscalls;          /* of uint64_t: empty for all of them, and NULL for none */
};

struct stop {
    enum {
        STOP_STEP,
        STOP_TRAP,
        STOP_SIGNAL,
        STOP_SYSCALL,
        STOP_SYSCALL_RETURN,
        STOP_BEGINNING,
        STOP_END,
    } reason;
    moment when;
    const ff_thread *thread;
    enum trap_kind trap;
    uint64_t address; /* that was watched */
    uint64_t number;  /* of the signal or system call */
};

struct resume {
    bool backward, step;
    const ff_thread *thread; /* the one that steps */
    bool alone;              /* other threads cause no stop */
    const struct traps *traps;
    bool (*interrupted)(void *context); /* once it says so, it must go on saying so */
    void *context;
};

#define TARGET_SIGINFO_SIZE 128
#define SIGINFO_IN_FRAME 312 /* after the return address and the kernel's ucontext */

/* What each kind has first in its own structure. It starts before the image's first instruction. */
struct target {
    const struct target_kind *kind;
    const struct view *view;
    const ff_image *image;
    const struct spaces *spaces;
    const struct lives *lives;
    const struct modules *modules;
    struct stop stop;            /* the latest, where it is */
    enum register_set registers; /* that GDB is told of */
};

struct target_kind {
    uint64_t most_traps, most_trapped_bytes;

    void (*close)(struct target *target);
    /* The first failure to read the trace. After one, no answer can be trusted. */
    ff_status (*status)(const struct target *target, ff_error *error);

    /* Returns false if it is interrupted or fails. */
    bool (*resume)(struct target *target, const struct resume *resume);
    /* To the image's first instruction from `position` on, or else to its end. */
    void (*jump)(struct target *target, uint64_t position);

    bool (*has_thread)(const struct target *target, const ff_thread *thread);
    /* False if it is unavailable. */
    bool (*read_register)(struct target *target, const ff_thread *thread, const char *name,
                          uint8_t value[FF_MAX_REGISTER_SIZE]);
    /* Returns how many of the first bytes are known. */
    size_t (*read)(struct target *target, uint64_t address, uint8_t *bytes, size_t size);
    /* From the frame of the signal's handler, as the kernel wrote it. */
    bool (*read_siginfo)(struct target *target, const struct signal_mark *signal,
                         uint8_t info[TARGET_SIGINFO_SIZE]);
    bool (*find_thread_local)(struct target *target, const ff_thread *thread,
                              const struct loaded_module *loaded, uint64_t offset,
                              uint64_t *address);

    /* The rest may be NULL. */

    /* Whether the thread's last instruction was a return. */
    bool (*has_returned)(struct target *target, const ff_thread *thread);
    /* An ELF file with what the trace knows of a module whose own has changed. */
    GBytes *(*make_stand_in)(struct target *target, const struct loaded_module *loaded);
    /* These two refuse all but what GDB does to call one of the program's functions. */
    bool (*write)(struct target *target, const ff_thread *thread, uint64_t address,
                  const uint8_t *bytes, size_t size);
    bool (*write_register)(struct target *target, const ff_thread *thread, const char *name,
                           const uint8_t *value, size_t size);
    /* How many there are, and about how many bytes they take. */
    unsigned (*count_checkpoints)(const struct target *target, uint64_t *bytes);
};

static inline struct spot target_spot(const struct target *target, struct span span)
{
    return (struct spot){image_space(target->image), target->stop.when, span};
}

static inline bool causes_stops(const struct target *target, const struct resume *resume,
                                const ff_thread *thread)
{
    return resume->alone ? thread == resume->thread : thread->image == target->image;
}

/* ---- events.c ---- */

/* The nearest signal or caught system call above `after` and up to `until`. */
bool target_next_event(const struct target *target, const struct resume *resume, moment after,
                       moment until, struct stop *stop);
/* Returns how many of the first bytes are known. */
size_t target_siginfo(struct target *target, const ff_thread *thread,
                      uint8_t info[TARGET_SIGINFO_SIZE]);

/* ---- libraries.c ---- */

/* GDB asks the server for a file whose name begins so, and never runs a script from it. */
#define TARGET_FILE_PREFIX "target:"

struct library {
    char *path;
    uint64_t id, bias, dynamic;
};

/* Whether GDB can be given the module's own path. */
bool module_is_on_disk(const struct modules *modules, const struct loaded_module *loaded);
/* Free with g_free. */
char *target_program(const struct target *target);
/* A new array of struct library. */
GArray *target_libraries(const struct target *target);
/* The one that GDB takes to be at an address, or NULL. */
const struct loaded_module *target_module_at(const struct target *target, uint64_t address);
/* GDB reads code to place breakpoints, also before it is loaded. Returns how much it has read. */
size_t target_read_unloaded_code(const struct target *target, uint64_t address, uint8_t *bytes,
                                 size_t size);
/* An id that no library has stands for the program. */
bool target_thread_local(struct target *target, const ff_thread *thread, uint64_t library,
                         uint64_t offset, uint64_t *address);
/* A file that is made from the trace: one under /proc/PID, or one named by the functions above.
 * NULL for any other path. */
GBytes *target_file(struct target *target, const char *path);

/* ---- proc_maps.c ---- */

/* The text of /proc/PID/maps at the stop. */
GBytes *make_proc_maps(const struct target *target);
