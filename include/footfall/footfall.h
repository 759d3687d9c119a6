/* footfall.h: read footfall traces.
 *
 * Open a trace, open a cursor on it, and take batches until FF_END:
 *
 *     ff_trace_open("ls.trace", &trace, &error);
 *     ff_cursor_open(trace, FF_WANT_ACCESSES, &cursor, &error);
 *     while (ff_cursor_next(cursor, &batch, &error) == FF_OK)
 *         ...
 *
 * A position is the number of instructions before a point, in the trace's one order.
 *
 * Threads may share a trace; each needs its own cursor. What a trace hands out lives until it is
 * closed; a batch lives until its cursor's next call. Structs that are reached one at a time
 * through a pointer may gain fields at the end. Those that come in arrays keep their size. */
#ifndef FOOTFALL_FOOTFALL_H
#define FOOTFALL_FOOTFALL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FF_API __attribute__((visibility("default")))

/* ---- Errors ---- */

typedef enum {
    FF_OK,
    FF_END, /* no more batches; not an error */
    FF_ERR_IO,
    FF_ERR_NOT_TRACE,
    FF_ERR_VERSION, /* written in a newer format */
    FF_ERR_CORRUPT,
    FF_ERR_LIMIT,
    FF_ERR_NOMEM,
    FF_ERR_ARGUMENT,
    FF_ERR_NO_DEBUG_INFO,
    FF_ERR_CHANGED,     /* a file that is needed has changed or gone since the recording */
    FF_ERR_UNAVAILABLE, /* the trace does not hold the answer */
} ff_status;

typedef struct {
    char text[512]; /* one line that names the cause */
} ff_error;

/* ---- What was recorded ---- */

typedef enum { FF_LEVEL_FLOW, FF_LEVEL_MEMORY, FF_LEVEL_FULL } ff_level;

#define FF_UNKNOWN_COUNT UINT64_MAX

typedef struct {
    uint32_t format_version;
    ff_level level;
    bool complete;
    bool damaged;           /* the file is cut short or fails a checksum; implies !complete */
    const char *incomplete; /* why it is not complete, else "" */
    const char *host;
    const char *region;  /* the options that limited the recording, else "" */
    uint64_t start_time; /* nanoseconds since 1970; event times count from here */
    uint64_t duration;   /* nanoseconds */
    uint64_t file_size;
    uint64_t chunks;
    uint64_t dropped_instructions; /* older ones that the flight recorder let go */
    uint64_t instructions, calls, syscalls, signals;
    uint64_t loads, stores, modifies; /* 0 at FF_LEVEL_FLOW */
    uint32_t processes;               /* an exec starts a new image, not a new process */
    uint32_t threads;                 /* nor a new thread */
    /* It was recorded at level replay. `level` is then the one that it is read at, and calls,
     * loads, stores and modifies are FF_UNKNOWN_COUNT until the whole of it has been replayed, at
     * a level that has them. */
    bool is_replay;
    uint64_t kept_size; /* the part of `file_size` that holds copies of programs and libraries */
    bool has_chaos;     /* it was recorded with --chaos */
    uint64_t chaos_seed;
} ff_summary;

typedef enum {
    FF_IMAGE_FIRST, /* the program that was named */
    FF_IMAGE_FORK,  /* starts with a copy of its parent's memory */
    FF_IMAGE_VFORK, /* shares its parent's memory */
    FF_IMAGE_EXEC,  /* replaces its parent, in the same process */
} ff_image_origin;

/* A process from its start or an exec to its end or the next exec. */
typedef struct ff_image {
    uint32_t index;
    ff_image_origin origin;
    const struct ff_image *parent; /* NULL for the first */
    int32_t pid, ppid;
    uint64_t time;
    const char *path;      /* of the executable */
    const char *name;      /* as in /proc/PID/comm */
    const char *arguments; /* each followed by a zero byte */
    size_t arguments_size;
    const uint64_t *auxv; /* type and value pairs */
    size_t auxv_count;    /* of pairs */
    const char *untraced; /* why it ran natively, else "" */
    bool ended;           /* the process ended in this image, and wait_status says how */
    int32_t wait_status;
} ff_image;

/* A thread within one image. */
typedef struct {
    uint32_t index;
    int32_t tid;
    const ff_image *image;
    uint64_t instructions;
} ff_thread;

/* A file that code was mapped from. */
typedef struct {
    uint32_t index;
    const char *path; /* "[vdso]" for the kernel's */
    const uint8_t *build_id;
    size_t build_id_size;  /* 0 if it has none */
    uint64_t content_hash; /* of a file without a build id; otherwise, and in version 1, 0 */
} ff_module;

/* An executable range of a module. Forked images go on using their parents'. */
typedef struct {
    uint32_t index;
    const ff_module *module;
    const ff_image *image; /* that mapped it */
    uint64_t start, end, file_offset;
    uint64_t bias; /* run-time address minus the address in the ELF file */
} ff_mapping;

typedef enum { FF_SYMBOL_FUNCTION, FF_SYMBOL_OBJECT, FF_SYMBOL_PLT, FF_SYMBOL_TLS } ff_symbol_kind;

typedef struct {
    uint64_t address, size; /* as in the ELF file */
    const char *name;       /* mangled; "" for a function known only from unwind tables */
    ff_symbol_kind kind;
} ff_symbol;

/* ---- Code ---- */

typedef enum {
    FF_INSTRUCTION_PLAIN,
    FF_INSTRUCTION_BRANCH, /* conditional; a taken one ends its run */
    FF_INSTRUCTION_JUMP,
    FF_INSTRUCTION_JUMP_INDIRECT,
    FF_INSTRUCTION_CALL,
    FF_INSTRUCTION_CALL_INDIRECT,
    FF_INSTRUCTION_RETURN,
    FF_INSTRUCTION_SYSCALL,
} ff_instruction_kind;

typedef struct {
    uint64_t address;
    const uint8_t *bytes;
    uint8_t length;
    uint8_t kind;       /* ff_instruction_kind */
    bool undescribed;   /* it makes accesses that the trace does not hold */
    bool accesses_vary; /* if not, each run has the same number for it, of the same kinds */
} ff_instruction;

/* Adjacent instructions. Only the last can be a jump, call, return or system call. Blocks may
 * overlap, and one address has many blocks if its code changed or several images ran it. */
typedef struct ff_block {
    uint32_t id;               /* below ff_trace_block_count(), so it can index a table */
    uint32_t count;            /* at most FF_MAX_BLOCK_INSTRUCTIONS */
    const ff_mapping *mapping; /* NULL for code from no file */
    const ff_instruction *instructions;
    /* The same code in the first mapping of its file, which may be this block itself. It has the
     * same names and lines, and lives as long as the trace even after ff_trace_open_shared. */
    const struct ff_block *original;
} ff_block;

#define FF_MAX_BLOCK_INSTRUCTIONS 127

/* ---- Execution ---- */

/* Instructions `first` to `first + count - 1` of a block ran, and made the batch's next
 * `access_count` accesses. `first` is 0 except after a seek and in FF_BATCH_ACCESSES. */
typedef struct {
    const ff_block *block;
    uint64_t stack_pointer; /* after the last of them */
    uint16_t first, count;
    uint32_t access_count;
} ff_run;

typedef enum { FF_LOAD, FF_STORE, FF_MODIFY } ff_access_kind;

typedef struct {
    uint64_t address;
    uint32_t size;
    uint16_t instruction; /* index in the run's block */
    uint16_t kind;        /* ff_access_kind */
} ff_access;

/* Each points to the access's `size` bytes, or is NULL if it did not load or did not store. */
typedef struct {
    const uint8_t *loaded, *stored;
} ff_value;

/* The flags are not recorded. */
typedef struct {
    uint64_t general[16]; /* rax rcx rdx rbx rsp rbp rsi rdi r8 ... r15 */
    uint64_t fs_base, gs_base;
    uint64_t xmm[16][2];
    uint64_t rip;
} ff_registers;

typedef enum {
    FF_EVENT_THREAD_START,
    FF_EVENT_THREAD_END, /* not for one that an exec or SIGKILL ends */
    FF_EVENT_SYSCALL,    /* follows its instruction */
    FF_EVENT_SYSCALL_RETURN,
    FF_EVENT_SIGNAL,
    FF_EVENT_SIGNAL_RETURN,
    FF_EVENT_REGION_START, /* what the thread did since FF_EVENT_REGION_END is not recorded */
    FF_EVENT_REGION_END,
    FF_EVENT_RENAME, /* data: the thread's new name, whichever thread gave it */
    FF_EVENT_SPAWN,  /* between a system call and its return */
    /* A map or memory event between a system call and its return is that call's work. In format
     * version 1 these two come only at FF_LEVEL_FULL, and miss some changes. */
    FF_EVENT_MAP,
    /* Not at FF_LEVEL_FLOW. data: the `memory.size` bytes now at `memory.address`, or none if the
     * trace does not hold them, as below FF_LEVEL_FULL. */
    FF_EVENT_MEMORY,
} ff_event_type;

/* What a range of memory holds from an FF_EVENT_MAP on. Those that follow an image's first
 * FF_EVENT_THREAD_START say what it starts with, or how a forked child differs from its parent.
 *
 * An object is a file or a piece of shared memory. `map.device` and `map.inode` name it, the same
 * in every process, and `map.offset` is a place in it. Both are 0 if it has no known name. */
typedef enum {
    FF_MAP_NOTHING, /* unmapped */
    FF_MAP_ZERO,    /* new private pages, or ones that were discarded */
    /* A private copy of an object. data: its path; unchanged only if its size and time agree. */
    FF_MAP_FILE,
    FF_MAP_UNKNOWN, /* whatever was known about its bytes is void */
    /* The object itself, which others can change at any time. data: its path, if it has one. */
    FF_MAP_SHARED,
    FF_MAP_MOVED, /* what was at the address in `map.offset`; a later event says what is left */
    /* No mapping changed, and `map.address` is 0: a call may have changed `map.size` bytes of the
     * object. That shows wherever it is mapped, in any process, private copies included. Memory
     * events for the caller's own mappings follow. */
    FF_MAP_OBJECT_CHANGED,
} ff_map_content;

typedef enum {
    FF_MEMORY_SNAPSHOT, /* seen, not written */
    FF_MEMORY_SYSCALL,  /* written by system call `memory.syscall`, before its return event */
    FF_MEMORY_SIGNAL,   /* a signal frame */
    /* The system call may have written any of these bytes, or none. The range may cover unmapped
     * addresses, and even all of memory. */
    FF_MEMORY_PERHAPS,
    FF_MEMORY_THREAD_EXIT, /* written as the thread ended: its id, or a robust mutex that it held */
    /* Asynchronous I/O. From a BEGIN the kernel may write the range at any moment, until an END
     * with the same address and size, if one comes. Such ranges may overlap. */
    FF_MEMORY_ASYNC_BEGIN,
    FF_MEMORY_ASYNC_END,
} ff_memory_source;

/* The size of a range from address 0 that stands for all of a process's memory. */
#define FF_ALL_MEMORY ((uint64_t)1 << 47)

/* Added to the number of a 32-bit system call (int $0x80) in `memory.syscall`. Such a call has no
 * events of its own. */
#define FF_SYSCALL_32_BIT ((uint64_t)1 << 32)

/* A system call that the kernel will start again after a signal handler. */
#define FF_SYSCALL_RESTARTED (-512)

typedef struct {
    ff_event_type type;
    uint32_t cpu;
    uint64_t time;
    const uint8_t *data; /* followed by a zero byte */
    size_t data_size;
    union {
        uint64_t fields[8];
        /* data: its path arguments in order, each followed by a zero byte */
        struct {
            uint64_t number, arguments[6];
        } syscall;
        struct {
            uint64_t number;
            int64_t result; /* minus errno on failure */
        } syscall_return;
        struct {
            uint64_t number;
            int64_t code;
            uint64_t fault_address, interrupted_address;
            uint64_t handler; /* 0 if the signal ended the process */
            uint64_t interrupted_stack_pointer, handler_stack_pointer;
        } signal;
        /* Also of FF_EVENT_THREAD_START and FF_EVENT_REGION_START: where execution goes on. */
        struct {
            uint64_t address, stack_pointer;
        } resume;
        struct {
            uint64_t tid, clone_flags;
        } spawn;
        struct {
            uint64_t address, size, content /* ff_map_content */, offset;
            uint64_t file_size, file_time /* of its last change, in nanoseconds since 1970 */;
            uint64_t device, inode;
        } map;
        struct {
            uint64_t address, source /* ff_memory_source */, syscall, size;
            uint64_t tid; /* if not 0, the memory is not the caller's but that of this thread */
        } memory;
    };
} ff_event;

typedef enum {
    FF_BATCH_RUNS,
    /* More accesses of the instruction at `position`, in one run with a count of 0: the rest of a
     * long rep, an xsave area, or those of a rep, gather or masked move at FF_LEVEL_FULL. */
    FF_BATCH_ACCESSES,
    /* The same, for what an instruction did before it faulted. It is not counted. */
    FF_BATCH_FAULTED_ACCESSES,
    FF_BATCH_EVENT,
} ff_batch_kind;

/* A stretch of one thread. Code that walks runs, then the event if any, can ignore `kind`. */
typedef struct {
    ff_batch_kind kind;
    const ff_thread *thread;
    uint64_t position; /* of its first instruction */
    uint64_t instruction_count;
    const ff_run *runs;
    size_t run_count;
    const ff_access *accesses;
    size_t access_count;
    const ff_value *values; /* with FF_WANT_VALUES: one per access */
    /* With FF_WANT_REGISTERS, in FF_BATCH_RUNS: before each instruction, then after the last
     * (whose rip is the address that follows it in memory). For FF_EVENT_SIGNAL: the registers
     * that were interrupted. Otherwise NULL. */
    const ff_registers *registers;
    const ff_event *event; /* NULL unless FF_BATCH_EVENT */
    bool has_moved_blocks; /* false if each run's block is its own `original` */
} ff_batch;

/* ---- Traces ---- */

typedef struct ff_trace ff_trace;

FF_API const char *ff_version(void);

/* A file that is cut short or damaged opens as far as it is whole; its summary says so. */
FF_API ff_status ff_trace_open(const char *path, ff_trace **trace, ff_error *error);
/* The same, for traces of many processes: memory then follows the distinct code, however often it
 * ran. A block keeps its id in every process that maps its file, wherever it lies there. So:
 * - A run's block has that process's addresses and mapping, but lives only as long as the batch.
 * - Its `original`, which ff_trace_block gives too, is the one to keep.
 * - A table by id may hold what follows from the bytes or the place in the file, but no address. */
FF_API ff_status ff_trace_open_shared(const char *path, ff_trace **trace, ff_error *error);
FF_API void ff_trace_close(ff_trace *trace); /* accepts NULL */

FF_API const ff_summary *ff_trace_summary(const ff_trace *trace);

/* These count from 0 and return NULL past the last. */
FF_API const ff_image *ff_trace_image(const ff_trace *trace, uint32_t index);
FF_API const ff_thread *ff_trace_thread(const ff_trace *trace, uint32_t index);
FF_API const ff_module *ff_trace_module(const ff_trace *trace, uint32_t index);
FF_API const ff_mapping *ff_trace_mapping(const ff_trace *trace, uint32_t index);

/* The symbols stored when the module was recorded, by address; at one address, best name first. */
FF_API ff_status ff_trace_symbols(ff_trace *trace, const ff_module *module,
                                  const ff_symbol **symbols, size_t *count, ff_error *error);

/* Blocks include instructions that never ran. */
FF_API uint32_t ff_trace_block_count(const ff_trace *trace);
FF_API ff_status ff_trace_block(ff_trace *trace, uint32_t id, const ff_block **block,
                                ff_error *error);

/* Positions where seeking is cheapest, for sharing a trace out among threads. The first is the
 * least one above `position`, or the trace's end; the second the greatest one below it, or 0. */
FF_API uint64_t ff_trace_boundary_after(const ff_trace *trace, uint64_t position);
FF_API uint64_t ff_trace_boundary_before(const ff_trace *trace, uint64_t position);

/* Checks every byte of the file and decodes all of it, on up to `threads` threads. */
FF_API ff_status ff_trace_verify(ff_trace *trace, unsigned threads, ff_error *error);

/* ---- Recordings at level replay ----
 *
 * Such a trace holds a run's inputs. Its tables and events are at hand, but for instructions the
 * program is run again, in a sandbox, into a nameless file in $TMPDIR. Whatever needs that first
 * has it done, for the whole run and at FF_LEVEL_FULL. */

typedef struct {
    ff_level level;
    /* If either is not 0, cursors then give only the instructions from position `from`: `count` of
     * them, or all if that is 0. */
    uint64_t from, count;
} ff_replay_options;

/* Has a replay say now and then how many instructions it has passed, of how many. */
FF_API void ff_trace_on_progress(ff_trace *trace, void (*progress)(uint64_t done, uint64_t total));

/* Replays now, and for less, which is faster. Only a trace's first replay counts. A trace that is
 * not a recording is left as it is. A recording of a region, or one that is cut short, is replayed
 * whole, and until then even its count of instructions is FF_UNKNOWN_COUNT. */
FF_API ff_status ff_trace_replay(ff_trace *trace, const ff_replay_options *options,
                                 ff_error *error);

/* From here on, a process's inputs could not be known, so it was recorded at FF_LEVEL_FULL. */
typedef struct {
    const ff_image *image;
    uint64_t position;
    const char *reason;
} ff_fallback;

/* A copy of a program, a library or their debug information. */
typedef struct {
    const char *path;
    uint64_t size;
} ff_kept_file;

/* These count from 0 and return NULL past the last. */
FF_API const ff_fallback *ff_trace_fallback(const ff_trace *trace, uint32_t index);
FF_API const ff_kept_file *ff_trace_kept_file(const ff_trace *trace, uint32_t index);

FF_API ff_status ff_trace_write_kept_file(ff_trace *trace, const ff_kept_file *kept, int descriptor,
                                          ff_error *error);

/* ---- Cursors ---- */

typedef struct ff_cursor ff_cursor;

/* What is not wanted is left out, which is faster. So is what the trace's level does not hold. */
enum {
    FF_WANT_ACCESSES = 1,
    FF_WANT_VALUES = 2, /* implies FF_WANT_ACCESSES */
    FF_WANT_REGISTERS = 4,
    FF_WANT_EVENTS_ONLY = 8, /* excludes the others; decodes no instruction */
};

/* The cursor starts out covering the whole trace. */
FF_API ff_status ff_cursor_open(ff_trace *trace, unsigned want, ff_cursor **cursor,
                                ff_error *error);
FF_API void ff_cursor_close(ff_cursor *cursor); /* accepts NULL */

/* Covers up to `count` instructions from position `from`, each with the events that follow it.
 * Events before the first instruction come with position 0. So adjacent windows share nothing
 * and miss nothing. */
FF_API void ff_cursor_seek(ff_cursor *cursor, uint64_t from, uint64_t count);

/* Passes over other threads without decoding them; NULL selects all again. Call before a seek. */
FF_API void ff_cursor_select_thread(ff_cursor *cursor, const ff_thread *thread);

FF_API ff_status ff_cursor_next(ff_cursor *cursor, const ff_batch **batch, ff_error *error);

#ifdef __cplusplus
}
#endif

#endif
