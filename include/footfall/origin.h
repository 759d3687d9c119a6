/* origin.h: where a value came from, and why a program crashed.
 *
 *     ff_state_seek(state, NULL, position, &error);
 *     ff_origin_find(state, "config.limit", &origin, &error);
 *     puts(origin->source.description);
 *     ff_origin_free(origin);
 *
 * A value is followed back through its data, not through the addresses or conditions that chose it.
 * Where the trace does not tell, the answer ends in FF_SOURCE_UNKNOWN, which is no failure.
 *
 * These functions leave the state where it was. Free their answers before it is closed. */
#ifndef FOOTFALL_ORIGIN_H
#define FOOTFALL_ORIGIN_H

#include <footfall/findings.h>
#include <footfall/state.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Origins ---- */

/* A value that was not followed. To follow it, seek to the thread and the position. */
typedef struct {
    const char *expression;
    const ff_thread *thread;
    uint64_t position;
} ff_origin_input;

typedef struct {
    uint64_t position, address;
    const char *text; /* disassembled */
} ff_origin_instruction;

/* A source line that the value passed through, with all that libraries did on its behalf. A line
 * that a loop or a recursion came to again is listed once, as it was the last time. */
typedef struct {
    ff_stack stack;    /* of its last instruction that moved or changed the value */
    size_t own_frame;  /* the index of that line's frame */
    uint64_t times;    /* that the value passed through */
    const char *place; /* where it left the value: "config.limit", "$eax" or "0x4052a0:4" */
    const char *value; /* as a little-endian number in hexadecimal, or NULL if it is not known */
    const ff_origin_instruction *instructions; /* newest first, each once */
    size_t instruction_count;
    const ff_origin_input *others; /* what else went into the value here, literals aside */
    size_t other_count;
} ff_origin_step;

typedef enum {
    FF_SOURCE_UNKNOWN,       /* the trace does not tell; the description says why */
    FF_SOURCE_UNFINISHED,    /* the chain is too long for one answer; see `rest` */
    FF_SOURCE_CONSTANT,      /* in the code, or a variable's initial value */
    FF_SOURCE_SYSCALL,       /* its result, or bytes that it brought in */
    FF_SOURCE_UNINITIALIZED, /* not written since its block or frame began */
    FF_SOURCE_FREED,         /* the allocator wrote it, in a block that had been freed */
    FF_SOURCE_ALLOCATION,    /* the address of a new block */
    FF_SOURCE_STACK,         /* an address on the stack */
    FF_SOURCE_STARTUP,       /* arguments, environment, and what else a program starts with */
    FF_SOURCE_SIGNAL,        /* what the kernel gave a signal handler */
    FF_SOURCE_PROCESSOR,     /* as from rdtsc, rdrand or cpuid */
} ff_source_kind;

/* As in JSON: "uninitialized". */
FF_API const char *ff_source_kind_name(ff_source_kind kind);

#define FF_UNKNOWN_OFFSET UINT64_MAX

typedef struct {
    ff_source_kind kind;
    const char *description; /* one sentence */
    ff_stack stack;          /* without a thread if no code is to blame */
    const char *syscall;     /* its name, or NULL */
    /* Of bytes that were read or mapped: a path, "pipe" or the like, else NULL; and where in it the
     * first of them lay, else FF_UNKNOWN_OFFSET. */
    const char *file;
    uint64_t offset;
    const struct ff_origin *sender; /* how a recorded process came to write them, or NULL */
    const ff_origin_input *rest;    /* of FF_SOURCE_UNFINISHED: where to go on; else NULL */
} ff_source;

typedef struct ff_origin {
    ff_origin_input start;       /* the value in question */
    const char *value;           /* as GDB prints it, or NULL if it is not known */
    const ff_origin_step *steps; /* newest first */
    size_t step_count;
    ff_source source;
} ff_origin;

/* Follows a value back from the state's position. `expression` is a C expression over variables and
 * registers, or else as ff_state_variable() takes it. It needs level replay or full. */
FF_API ff_status ff_origin_find(ff_state *state, const char *expression, ff_origin **origin,
                                ff_error *error);
FF_API void ff_origin_free(ff_origin *origin); /* accepts NULL */

/* ---- Crashes ---- */

typedef enum {
    FF_CRASH_OTHER,
    FF_CRASH_NULL_POINTER,
    FF_CRASH_WILD_POINTER,
    FF_CRASH_FREED_POINTER,
    FF_CRASH_PROTECTION, /* the memory is there, but may not be used so */
    FF_CRASH_MISALIGNED,
    FF_CRASH_SMASHED_STACK, /* a return address, or the canary that guards one */
    FF_CRASH_STACK_OVERFLOW,
    FF_CRASH_DIVISION_BY_ZERO,
    FF_CRASH_DIVISION_OVERFLOW,
    FF_CRASH_ABORT,
    FF_CRASH_ILLEGAL_INSTRUCTION,
    FF_CRASH_SENT, /* the signal came from kill or its like, not from a fault */
} ff_crash_kind;

/* As in JSON: "null-pointer". */
FF_API const char *ff_crash_kind_name(ff_crash_kind kind);

/* What does not apply, or is not known, is NULL. */
typedef struct {
    ff_crash_kind kind;
    int signal;
    const char *description; /* one sentence */
    /* Of the instruction that faulted. It did not finish, so `position` is where it would be. */
    ff_stack stack;
    const char *instruction; /* disassembled */
    bool has_address;
    uint64_t address;             /* that it could not use */
    const char *message;          /* of an abort: the last that it wrote to standard error */
    const ff_origin *origin;      /* of the faulting operand, which is its `start` */
    const ff_finding *heap_error; /* the first, if the crash has to do with the heap */
} ff_crash;

/* Explains the end of `image`; NULL chooses the process that crashed. FF_END if it did not crash,
 * or none did. Below level full, the answer has no operand and no origin. */
FF_API ff_status ff_crash_find(ff_state *state, const ff_image *image, ff_crash **crash,
                               ff_error *error);
FF_API void ff_crash_free(ff_crash *crash); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
