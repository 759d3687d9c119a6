/* calls.h: every call of chosen functions, with its arguments, result and stack.
 *
 *     ff_calls_open(trace, "malloc,free", NULL, &calls, &error);
 *     while (ff_calls_next(calls, &call, &error) == FF_OK)
 *         printf("%s(%s)\n", call->function, call->arguments[0].value);
 *     ff_calls_close(calls);
 *
 * The trace must be of level replay or full. Values are text, as GDB prints them, and NULL if they
 * are not known. One thread at a time may use a list. Close it before its trace. */
#ifndef FOOTFALL_CALLS_H
#define FOOTFALL_CALLS_H

#include <footfall/state.h>
#include <footfall/symbols.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name; /* "arg2" if it has none; a register's if the parameters are not known */
    const char *value;
} ff_argument;

typedef struct {
    const ff_thread *thread;
    uint64_t position; /* of the function's first instruction */
    uint64_t returned; /* the position that follows its return; FF_POSITION_END if it has none */
    const char *function;
    const ff_argument *arguments;
    size_t argument_count;
    const char *result;
    bool is_void;
    const ff_frame *frames; /* innermost first, inlined ones included */
    size_t count;
    uint32_t stack_id; /* equal for equal stacks; they count from 0 */
} ff_call;

typedef struct ff_calls ff_calls;

/* `names` has commas between the functions, each named as for ff_find_symbol(). `where` is NULL, or
 * a condition in C on the parameters, on arg0, arg1 and so on, and on `result`. */
FF_API ff_status ff_calls_open(ff_trace *trace, const char *names, const char *where,
                               ff_calls **calls, ff_error *error);
FF_API void ff_calls_close(ff_calls *calls); /* accepts NULL */

/* In order of position, and FF_END after the last. `*call` lives until the next is asked for. */
FF_API ff_status ff_calls_next(ff_calls *calls, const ff_call **call, ff_error *error);

/* How many calls so far were left out because `where` needed a value that is not known. */
FF_API uint64_t ff_calls_undecided(const ff_calls *calls);

#ifdef __cplusplus
}
#endif

#endif
