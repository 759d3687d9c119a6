/* target.h: all that the server asks of a recorded process. Another source of state, such as a
 * replayer, would provide these same functions. */
#pragma once

#include "model/select.h"
#include "model/space/moment.h"

#include <footfall/state.h>

struct target;

/* Starts before the image's first instruction. */
ff_status target_open(const struct view *view, const ff_image *image, struct target **target,
                      ff_error *error);
void target_close(struct target *target);
/* The first failure to read the trace. After one, no answer can be trusted. */
ff_status target_status(const struct target *target, ff_error *error);

/* ---- Running ---- */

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

/* The latest, where the target is. */
const struct stop *target_stop(const struct target *target);
/* Returns false, and stays where it is, if it is interrupted or fails. */
bool target_resume(struct target *target, const struct resume *resume);
/* To the image's first instruction from `position` on, or else to its end. */
void target_jump(struct target *target, uint64_t position);

/* ---- Threads and memory, at the stop ---- */

bool target_has_thread(const struct target *target, const ff_thread *thread);
const char *target_thread_name(const struct target *target, const ff_thread *thread);

/* False if it is unavailable. */
bool target_register(struct target *target, const ff_thread *thread, const char *name,
                     uint8_t value[FF_MAX_REGISTER_SIZE]);
/* Whether the thread's last instruction was a return. */
bool target_has_returned(struct target *target, const ff_thread *thread);

/* These two return how many of the first bytes are known. */
size_t target_read(struct target *target, uint64_t address, uint8_t *bytes, size_t size);
#define TARGET_SIGINFO_SIZE 128
size_t target_siginfo(struct target *target, const ff_thread *thread,
                      uint8_t info[TARGET_SIGINFO_SIZE]);

/* ---- Files ---- */

/* GDB asks the server for a file whose name begins so, and never runs a script from it. */
#define TARGET_FILE_PREFIX "target:"

struct library {
    const char *path; /* lives as long as the target */
    uint64_t id, bias, dynamic;
};

const char *target_program(struct target *target);
/* A new array of struct library. */
GArray *target_libraries(struct target *target);
/* An id that no library has stands for the program. */
bool target_thread_local(struct target *target, const ff_thread *thread, uint64_t library,
                         uint64_t offset, uint64_t *address);

/* A file that is made from the trace: one under /proc/PID, or one named by the functions above.
 * NULL for any other path. */
GBytes *target_file(struct target *target, const char *path);
