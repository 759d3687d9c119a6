/* state.h: memory and registers at any position of a trace, and who last wrote some bytes.
 *
 *     ff_state_open(trace, &state, &error);
 *     ff_state_seek(state, NULL, position, &error);
 *     ff_state_variable(state, "config", &range, &error);
 *     ff_state_read(state, range.address, range.size, bytes, known, &error);
 *     ff_state_writes(state, &range, 0, 1, &writes, &error);
 *
 * An answer is true or missing, never guessed: what the trace does not hold is FF_ERR_UNAVAILABLE.
 * Bytes and registers need FF_LEVEL_FULL, and writers FF_LEVEL_MEMORY. A recording has them all.
 *
 * One thread at a time may use a state; several states may share a trace. A state remembers what it
 * has searched, so keep one for many questions. Close it before its trace. */
#ifndef FOOTFALL_STATE_H
#define FOOTFALL_STATE_H

#include <footfall/footfall.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ff_state ff_state;

/* Reads all the trace's events. The state starts at position 0 in the first thread. */
FF_API ff_status ff_state_open(ff_trace *trace, ff_state **state, ff_error *error);
FF_API void ff_state_close(ff_state *state); /* accepts NULL */

/* Moves to just before the instruction at `position`. The number of instructions in the trace, and
 * FF_POSITION_END, stand for its end. Questions are then about `thread` and its process's memory.
 * NULL chooses the thread that runs there, or that ran last. */
FF_API ff_status ff_state_seek(ff_state *state, const ff_thread *thread, uint64_t position,
                               ff_error *error);
#define FF_POSITION_END UINT64_MAX

FF_API const ff_thread *ff_state_thread(const ff_state *state);
FF_API uint64_t ff_state_position(const ff_state *state);

/* ---- Memory ---- */

/* FF_ERR_UNAVAILABLE unless every byte is known. Even then, the known ones are in `bytes`, and
 * `known`, an array of `size` flags, says which they are. Without it (NULL), reading stops at the
 * first page that has an unknown byte. */
FF_API ff_status ff_state_read(ff_state *state, uint64_t address, size_t size, void *bytes,
                               bool *known, ff_error *error);

/* ---- Registers. A thread inside a system call is shown at its `syscall` instruction. ---- */

/* Those that a trace holds, all at once. */
FF_API ff_status ff_state_registers(ff_state *state, ff_registers *registers, ff_error *error);

#define FF_MAX_REGISTER_SIZE 64

/* One register by its name in GDB, such as "rax", "rip", "fs_base", "xmm3", "ymm3", "st0" or
 * "eflags". Its `*size` bytes are little-endian. FF_ERR_UNAVAILABLE if the trace does not hold all
 * of them, and FF_ERR_ARGUMENT if there is no such register. */
FF_API ff_status ff_state_register(ff_state *state, const char *name,
                                   uint8_t value[FF_MAX_REGISTER_SIZE], size_t *size,
                                   ff_error *error);

/* ---- Variables ---- */

/* Some bytes, and the positions between which they are what was named. */
typedef struct {
    uint64_t address, size;
    uint64_t from, until; /* 0 and FF_POSITION_END for bytes named by their address */
} ff_range;

/* `name` is SYMBOL[+OFFSET][:SIZE] or ADDRESS[:SIZE], where SYMBOL is a global, static or
 * thread-local variable. It lives from the load of its module to the unload. Outside that time the
 * status is FF_ERR_UNAVAILABLE, and `range` is of its latest life so far, or else of its first. If
 * its place cannot be found at all, `range->size` is 0.
 *
 * In place of SYMBOL there may be a C expression, such as "config.limit" or "node->next", over the
 * globals and the locals of the thread's frames. One that is in a register is FF_ERR_UNAVAILABLE.
 */
FF_API ff_status ff_state_variable(ff_state *state, const char *name, ff_range *range,
                                   ff_error *error);

/* ---- Writers ---- */

typedef enum {
    FF_WRITE_UNKNOWN, /* the entries after it may not be the last writes; see `doubt` */
    FF_WRITE_STORE,
    FF_WRITE_LOAD, /* with FF_WRITES_AND_LOADS */
    FF_WRITE_SYSCALL,
    FF_WRITE_SIGNAL_FRAME,
    FF_WRITE_THREAD_EXIT, /* the kernel cleared a thread's id, or marked its robust mutex */
    FF_WRITE_MAP,         /* new pages; listed only above the writes that they wiped out */
    FF_WRITE_UNMAP,
    FF_WRITE_DISCARD,
    FF_WRITE_MOVE, /* the entries after it are of the place that the bytes came from */
} ff_write_kind;

typedef enum {
    FF_DOUBT_NONE,
    FF_DOUBT_SYSCALL,     /* one whose writes are not known exactly */
    FF_DOUBT_INSTRUCTION, /* one whose accesses the trace does not hold */
    FF_DOUBT_ASYNC,       /* asynchronous I/O */
    FF_DOUBT_PROCESS,     /* another process can reach the bytes */
    FF_DOUBT_ORDER,       /* a write by another thread, which the trace does not put in order */
    FF_DOUBT_GAP,         /* a part of the run that was not recorded */
    FF_DOUBT_CHANGED,     /* the bytes changed, and nothing in the trace did it */
} ff_doubt;

#define FF_MAX_WRITE_SIZE 64

/* What one instruction, system call or signal did to the bytes. For FF_WRITE_UNKNOWN it describes
 * the suspect, if there is one. */
typedef struct {
    ff_write_kind kind;
    ff_doubt doubt;
    const ff_thread *thread;   /* NULL only for a doubt without a suspect */
    uint64_t position;         /* of the instruction; for a signal, of the one before it */
    uint64_t code_address;     /* of that instruction, or 0 */
    const ff_mapping *mapping; /* of that instruction, or NULL */
    int64_t syscall;           /* its number, or -1 */
    /* The bytes that the values are of, as the writer addressed them: a range of up to 8 bytes
     * whole, and of a larger one the first FF_MAX_WRITE_SIZE that were written. */
    uint64_t address, size;
    const uint8_t *old_bytes, *new_bytes; /* NULL if not known */
    const char *reason;                   /* a doubt in words, else "" */
} ff_write;

enum {
    FF_WRITES_AND_LOADS = 1,
    FF_WRITES_AS_ACCESSED = 2, /* give values as wide as each access, not as the range */
};

#define FF_MAX_WRITES 1000000

typedef struct ff_writes ff_writes;

/* The last `limit` writes to any byte of the range before the state's position, newest first. It
 * follows the bytes through moves, through shared memory, and into a forked process's parent. If
 * the last writer is not known, one FF_WRITE_UNKNOWN comes first, over and above `limit`. More than
 * FF_MAX_WRITES are FF_ERR_LIMIT. */
FF_API ff_status ff_state_writes(ff_state *state, const ff_range *range, unsigned flags,
                                 uint64_t limit, ff_writes **writes, ff_error *error);
/* Counts from 0 and returns NULL past the last. */
FF_API const ff_write *ff_writes_at(const ff_writes *writes, size_t index);
FF_API void ff_writes_free(ff_writes *writes); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
