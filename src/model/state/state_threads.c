/* state_threads.c: where each thread is at the state's moment, and what its registers hold. */
#include "model/state/examined.h"
#include "model/state/state.h"
#include "trace/recording/recording.h"

enum {
    WINDOW = 4096,             /* instructions whose registers are kept */
    LONGEST_READ_ON = 1 << 16, /* beyond this many instructions, a seek is quicker */
};

struct register_window {
    ff_cursor *cursor;
    const ff_batch *batch; /* the cursor's latest, which may reach past the window; or NULL */
    uint64_t start, end;
    ff_registers registers[WINDOW];
    /* The latest answer, since a debugger asks for one register after another. */
    const ff_thread *thread;
    moment when;
    struct all_registers latest;
};

void register_window_free(struct register_window *window)
{
    if (window)
        ff_cursor_close(window->cursor);
    g_free(window);
}

static struct register_window *window_of(ff_state *state)
{
    struct history *history = state->history;
    if (!state->window && history->level == FF_LEVEL_FULL) {
        ff_error error;
        state->window = g_new0(struct register_window, 1);
        if (!history->examined)
            history_check(history,
                          ff_cursor_open(history->view->trace, FF_WANT_REGISTERS,
                                         &state->window->cursor, &error),
                          &error);
    }
    return state->history->status == FF_OK ? state->window : NULL;
}

static bool next_batch(ff_state *state)
{
    ff_error error;
    ff_status status = ff_cursor_next(state->window->cursor, &state->window->batch, &error);
    return history_check(state->history, status, &error) && status == FF_OK;
}

static void fill_window(ff_state *state, uint64_t start)
{
    struct register_window *window = state->window;
    if (!window->batch || start < window->batch->position ||
        start - window->batch->position > LONGEST_READ_ON) {
        ff_cursor_seek(window->cursor, start, UINT64_MAX);
        next_batch(state);
    }
    window->start = window->end = start;
    for (const ff_batch *batch; (batch = window->batch); next_batch(state)) {
        uint64_t end = MIN(batch->position + batch->instruction_count, start + WINDOW);
        for (; window->end < end; window->end++)
            window->registers[window->end - start] =
                batch->registers[window->end - batch->position];
        if (window->end == start + WINDOW)
            return;
    }
}

/* Quick if `position` is near the last one asked for. */
static bool registers_before(ff_state *state, uint64_t position, ff_registers *registers)
{
    struct register_window *window = window_of(state);
    if (!window)
        return false;
    if (position < window->start || position >= window->end) {
        bool goes_on = window->batch && position >= window->end;
        fill_window(state, goes_on ? position : position - MIN(position, WINDOW * 3 / 4));
    }
    if (position >= window->end)
        return false;
    *registers = window->registers[position - window->start];
    return true;
}

/* Those after the instruction at `position`, or else of a signal that follows it. */
static bool registers_after(ff_state *state, uint64_t position, const struct signal_mark *signal,
                            ff_registers *registers)
{
    struct register_window *window = window_of(state);
    if (!window)
        return false;
    bool found = false;
    moment event = 0;
    ff_cursor_seek(window->cursor, position, 1);
    while (next_batch(state)) {
        const ff_batch *batch = window->batch;
        if (batch->event)
            event = moment_of_event(event, batch->position);
        if (batch->registers && (signal ? batch->event && event == signal->when : !batch->event)) {
            *registers = batch->registers[batch->instruction_count];
            found = true;
        }
    }
    return found;
}

/* The thread's first signal from `from` to `until`, or its last if `last` is set. */
static const struct signal_mark *find_signal(const ff_state *state, const ff_thread *thread,
                                             moment from, moment until, bool last)
{
    const GArray *signals = state->history->lives.signals;
    guint low = from ? count_until(signals, from - 1) : 0, high = count_until(signals, until);
    while (low < high) {
        const struct signal_mark *signal =
            &g_array_index(signals, struct signal_mark, last ? --high : low++);
        if (signal->thread == thread)
            return signal;
    }
    return NULL;
}

static struct whereabouts signaled(const struct signal_mark *signal)
{
    return (struct whereabouts){THREAD_SIGNALED, moment_position(signal->when), NULL, signal};
}

struct whereabouts state_whereabouts(ff_state *state, const ff_thread *thread)
{
    const struct wait *wait = lives_wait(&state->history->lives, thread, state->now);
    if (wait)
        return (struct whereabouts){THREAD_WAITING, moment_position(wait->when) - 1, wait, NULL};
    const ff_trace *trace = state->history->view->trace;
    uint64_t next = moment_position(state->now), last = next;
    const ff_thread *same;
    bool runs = trace_find_instruction(trace, NULL, thread, false, &next, &same);
    const struct signal_mark *signal =
        find_signal(state, thread, state->now, runs ? moment_before(next) : MOMENT_NEVER, false);
    if (signal)
        return signaled(signal);
    if (runs)
        return (struct whereabouts){.kind = THREAD_BEFORE, .instruction = next};
    if (!trace_find_instruction(trace, NULL, thread, true, &last, &same))
        return (struct whereabouts){.kind = THREAD_NOWHERE};
    signal = find_signal(state, thread, moment_after(last), state->now, true);
    return signal ? signaled(signal)
                  : (struct whereabouts){.kind = THREAD_FINISHED, .instruction = last};
}

bool state_thread_exists(const ff_state *state, const ff_thread *thread)
{
    const struct life *life = &state->history->lives.threads[thread->index];
    return thread->image == state->thread->image && thread->instructions &&
           life->start <= state->now && state->now < life->end;
}

static bool find_stored_registers(ff_state *state, struct whereabouts where,
                                  ff_registers *registers)
{
    switch (where.kind) {
    case THREAD_BEFORE:
    case THREAD_WAITING:
        return registers_before(state, where.instruction, registers);
    case THREAD_SIGNALED:
        return registers_after(state, MAX(where.instruction, 1) - 1, where.signal, registers);
    default:
        return registers_after(state, where.instruction, NULL, registers);
    }
}

static bool find_registers(ff_state *state, struct all_registers *registers)
{
    struct history *history = state->history;
    struct whereabouts where = state_whereabouts(state, state->thread);
    if (where.kind == THREAD_NOWHERE)
        return false;
    if (!history->examined) {
        ff_registers stored = {0};
        bool is_found = find_stored_registers(state, where, &stored);
        registers_from_stored(registers, &stored);
        return is_found;
    }
    moment when = where.kind == THREAD_SIGNALED   ? where.signal->when - 1
                  : where.kind == THREAD_FINISHED ? moment_after(where.instruction)
                                                  : moment_before(where.instruction);
    struct log_place place =
        examined_place(history->examined, image_space(state->thread->image), when);
    ff_error error;
    return history_check(
        history, examine_registers(history->view->trace, place, state->thread, registers, &error),
        &error);
}

/* Its next recorded instruction says nothing of a thread that is outside a region. */
static bool is_unrecorded(const ff_state *state)
{
    const struct life *life = &state->history->lives.threads[state->thread->index];
    return state->now < life->start || count_until(life->pauses, state->now) % 2;
}

enum register_set state_register_set(const ff_state *state)
{
    const struct history *history = state->history;
    return history->examined ? registers_of_cpu(&trace_recording(history->view->trace)->cpu)
                             : REGISTERS_STORED;
}

ff_status state_all_registers(ff_state *state, struct all_registers *registers, ff_error *error)
{
    struct register_window *window = window_of(state);
    if (!window)
        return state_lacks(state, error, "registers need a trace recorded with --level full");
    if (!window->thread || window->thread != state->thread || window->when != state->now) {
        window->thread = NULL;
        if (is_unrecorded(state) || !find_registers(state, &window->latest))
            return state_lacks(state, error, "thread %d is not being recorded at this position",
                               state->thread->tid);
        window->thread = state->thread;
        window->when = state->now;
    }
    *registers = window->latest;
    return FF_OK;
}

ff_status ff_state_registers(ff_state *state, ff_registers *registers, ff_error *error)
{
    struct all_registers all;
    ff_status status = state_all_registers(state, &all, error);
    if (status == FF_OK)
        *registers = registers_stored_part(&all);
    return status;
}
