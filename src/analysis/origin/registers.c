/* registers.c: find the instruction that last wrote a register.
 *
 * A call that returns with a callee-saved register as it was has not written it, however often it
 * saved and restored it. That is the ABI's promise, and the values are compared to hold it to it.
 */
#include "analysis/origin/trail.h"

#include "abi/syscalls.h"

#include <sys/syscall.h>

enum { LEAST_SWEEP = 1 << 20, MOST_SWEEP = 1 << 27 }; /* instructions */

static bool is_callee_saved(const struct datum *datum)
{
    static const unsigned rbx_rbp_and_r12_to_r15 = 0xf028;
    return rbx_rbp_and_r12_to_r15 >> datum_general(datum) & 1;
}

static bool is_same_at(const struct window *window, const struct datum *datum, moment earlier)
{
    uint8_t now[DATUM_MOST_BYTES], then[DATUM_MOST_BYTES];
    struct datum past = *datum;
    past.when = earlier;
    return window_read(window, datum, now) && window_read(window, &past, then) &&
           memcmp(now, then, span_size(datum->span)) == 0;
}

/* ---- In the window ---- */

/* NULL if it is not in the window. */
static const struct instance *call_of(const struct window *window, const struct instance *ret)
{
    const struct instance *call = ret;
    while (call && instance_return_slot(call) != ret->general[GENERAL_RSP])
        call = window_previous(window, call);
    return call;
}

/* Also stops at a return whose call lies further back. */
static const struct instance *scan(const struct window *window, const struct datum *datum,
                                   uint64_t floor)
{
    const struct instance *instance = window_before(window, moment_position(datum->when));
    for (; instance && instance->position >= floor; instance = window_previous(window, instance)) {
        if (code_may_write(instance->code, datum))
            return instance;
        if (!instance_is(instance, FF_INSTRUCTION_RETURN) || !is_callee_saved(datum))
            continue;
        const struct instance *call = call_of(window, instance);
        if (!call)
            return instance;
        if (memcmp((const uint8_t *)call->general + datum->span.start,
                   (const uint8_t *)instance->general + datum->span.start,
                   span_size(datum->span)) == 0)
            instance = call;
    }
    return NULL;
}

const struct instance *near_register_writer(const struct window *window, const struct datum *datum,
                                            uint64_t floor)
{
    const struct instance *instance = scan(window, datum, floor);
    return instance && code_may_write(instance->code, datum) ? instance : NULL;
}

/* ---- Beyond it ---- */

/* Moves the datum to before the return, and if it can, to before its call. */
static void pass_long_call(struct trail *trail, const struct instance *ret, struct datum *datum)
{
    uint64_t slot = ret->general[GENERAL_RSP];
    datum->when = moment_before(ret->position);
    g_autoptr(ff_writes) writes = NULL;
    const ff_write *write = far_write(
        trail, &(struct datum){datum->thread, datum->when, span_at(slot, 8), .in_memory = true}, 0,
        &writes);
    if (!write || write->kind != FF_WRITE_STORE || write->thread != datum->thread)
        return;
    const struct instance *call = window_visit(trail->window, write->thread, write->position);
    if (call && instance_return_slot(call) == slot &&
        is_same_at(trail->window, datum, moment_before(write->position)))
        datum->when = moment_before(write->position);
}

/* Nothing watches a register, so a sweep goes forwards through the code that ran. */
struct sweep {
    struct window *window;
    const struct datum *datum;
    bool passes_calls, has_passed;
    GArray *blocks; /* of struct swept_block, by id */
    GArray *calls;  /* of struct swept_call: those that have not returned */
    uint64_t until; /* the position after the last instruction that needs a closer look */
};

struct swept_block {
    const ff_instruction *instructions; /* tells whether the rest is of this block */
    unsigned __int128 writers;          /* a bit for each instruction */
};

struct swept_call {
    uint64_t slot, until;
};

static unsigned __int128 writers_in(struct sweep *sweep, const ff_block *block)
{
    if (block->id >= sweep->blocks->len)
        g_array_set_size(sweep->blocks, 2 * block->id + 1);
    struct swept_block *known = &g_array_index(sweep->blocks, struct swept_block, block->id);
    if (known->instructions != block->original->instructions) {
        *known = (struct swept_block){block->original->instructions, 0};
        for (unsigned i = 0; i < block->count; i++)
            if (code_may_write(window_code(sweep->window, block, i), sweep->datum))
                known->writers |= (unsigned __int128)1 << i;
    }
    return known->writers;
}

static void sweep_return(struct sweep *sweep, uint64_t slot, uint64_t after)
{
    GArray *calls = sweep->calls;
    guint depth = calls->len;
    while (depth && g_array_index(calls, struct swept_call, depth - 1).slot < slot)
        depth--;
    const struct swept_call *call =
        depth ? &g_array_index(calls, struct swept_call, depth - 1) : NULL;
    bool is_paired = call && call->slot == slot;
    sweep->has_passed |= is_paired && sweep->until != call->until;
    sweep->until = is_paired ? call->until : after;
    g_array_set_size(calls, depth - is_paired);
}

static void sweep_run(struct sweep *sweep, const ff_run *run, uint64_t position)
{
    unsigned __int128 writers = writers_in(sweep, run->block) >> run->first << (128 - run->count);
    if (writers) {
        uint64_t high = (uint64_t)(writers >> 64);
        int later = high ? __builtin_clzll(high) : 64 + __builtin_clzll((uint64_t)writers);
        sweep->until = position + run->count - (unsigned)later;
    }
    if (!sweep->passes_calls)
        return;
    ff_instruction_kind last = run->block->instructions[run->first + run->count - 1].kind;
    if (kind_is_call(last))
        g_array_append_vals(sweep->calls, &(struct swept_call){run->stack_pointer, sweep->until},
                            1);
    else if (last == FF_INSTRUCTION_RETURN)
        sweep_return(sweep, run->stack_pointer - 8, position + run->count);
}

/* Returns the moment, from `from` on, since which the datum has been left alone. */
static moment sweep_since(struct trail *trail, const struct datum *datum, uint64_t from,
                          bool passes_calls)
{
    g_autoptr(GArray) blocks = g_array_new(FALSE, TRUE, sizeof(struct swept_block));
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct swept_call));
    struct sweep sweep = {trail->window, datum, passes_calls, false, blocks, calls, from};
    ff_cursor *excerpt = history_excerpt(trail->history, image_space(datum->thread->image), from,
                                         moment_position(datum->when) - from, 0);
    for (const ff_batch *batch; (batch = excerpt_next(trail->history, excerpt));) {
        uint64_t position = batch->position;
        if (batch->thread == datum->thread && batch->kind == FF_BATCH_RUNS)
            for (size_t i = 0; i < batch->run_count; position += batch->runs[i++].count)
                sweep_run(&sweep, &batch->runs[i], position);
    }
    moment since = moment_before(sweep.until);
    return sweep.has_passed && !is_same_at(trail->window, datum, since)
               ? sweep_since(trail, datum, from, false)
               : since;
}

/* ---- Edges ---- */

static struct edge last_edge(const struct lives *lives, const ff_thread *thread, moment when)
{
    const struct life *life = &lives->threads[thread->index];
    struct edge edge = {life->start ? EDGE_START : EDGE_GAP, thread, life->start, when};
    guint pauses = count_until(life->pauses, when);
    if (pauses)
        edge =
            (struct edge){EDGE_GAP, thread, g_array_index(life->pauses, moment, pauses - 1), when};
    const struct signal_mark *signal = lives_last_handled(lives, thread, when, 0);
    if (signal && signal->when > edge.when)
        edge = (struct edge){EDGE_SIGNAL, thread, signal->when, when};
    for (guint i = signal || pauses ? count_until(life->waits, when) : 0; i-- > 0;) {
        const struct wait *wait = &g_array_index(life->waits, struct wait, i);
        if (wait->when < edge.when)
            break;
        if (wait->number == SYS_rt_sigreturn)
            return (struct edge){EDGE_SIGNAL_RETURN, thread, wait->when, when};
    }
    return edge;
}

static bool pass_start(struct trail *trail, struct datum *datum)
{
    const ff_thread *thread = datum->thread;
    bool is_program =
        thread->image == image_executed(thread->image) && thread->tid == thread->image->pid;
    if (is_program)
        return trail_end(trail, FF_SOURCE_STARTUP, trail->reader,
                         "what the register held when the program started");
    moment when;
    const ff_thread *starter = lives_starter(&trail->history->lives, thread, &when);
    if (!starter)
        return trail_end(trail, FF_SOURCE_UNKNOWN, trail->reader,
                         "unknown: the trace does not show who started thread %d", thread->tid);
    datum->thread = starter;
    datum->when = when;
    return true;
}

static bool pass_signal(struct trail *trail, struct datum *datum)
{
    static const unsigned rax_rdx_rsp_rsi_and_rdi = 0xd5;
    unsigned general = datum_general(datum);
    moment when = trail->edge.when;
    if (general == GENERAL_COUNT || rax_rdx_rsp_rsi_and_rdi >> general & 1)
        return trail_end(
            trail, FF_SOURCE_SIGNAL, trail->reader, "what the kernel gave the handler of %s",
            signal_name(lives_last_handled(&trail->history->lives, datum->thread, when, 0)->number)
                .text);
    datum->when = when - 1;
    return true;
}

static bool pass_handler(struct trail *trail, struct datum *datum)
{
    struct mark call = {datum->thread, moment_position(trail->edge.when) - 1};
    const struct instance *instance = window_visit(trail->window, call.thread, call.position);
    const struct signal_mark *signal =
        instance ? lives_last_handled(&trail->history->lives, call.thread, trail->edge.when,
                                      instance->general[GENERAL_RSP] - 8)
                 : NULL;
    trail->searches++;
    if (!signal || !is_same_at(trail->window, datum, signal->when - 1))
        return trail_end(trail, FF_SOURCE_UNKNOWN, call,
                         "unknown: a signal handler may have changed it");
    datum->when = signal->when - 1;
    return true;
}

static bool pass_edge(struct trail *trail, struct datum *datum)
{
    switch (trail->edge.kind) {
    case EDGE_START:
        return pass_start(trail, datum);
    case EDGE_SIGNAL:
        return pass_signal(trail, datum);
    case EDGE_SIGNAL_RETURN:
        return pass_handler(trail, datum);
    default:
        return trail_end(trail, FF_SOURCE_UNKNOWN, trail->reader,
                         "unknown: it was set before the recorded region began");
    }
}

bool find_register_writer(struct trail *trail, struct datum *datum, struct mark *writer)
{
    struct window *window = trail->window;
    struct edge *edge = &trail->edge;
    for (uint64_t sweep = LEAST_SWEEP; trail_may_go_on(trail);) {
        if (edge->thread != datum->thread || datum->when < edge->when || datum->when > edge->until)
            *edge = last_edge(&trail->history->lives, datum->thread, datum->when);
        uint64_t floor = moment_position(edge->when), until = moment_position(datum->when);
        if (until > floor)
            window_reach(window, datum->thread, until);
        const struct instance *found = until > floor ? scan(window, datum, floor) : NULL;
        if (found && code_may_write(found->code, datum)) {
            *writer = (struct mark){datum->thread, found->position};
            return true;
        }
        if (found) {
            pass_long_call(trail, found, datum);
        } else if (until > floor && window->from > floor) {
            datum->when = moment_before(window->from);
            datum->when = sweep_since(trail, datum, window->from - MIN(sweep, window->from - floor),
                                      is_callee_saved(datum));
            sweep = MIN(4 * sweep, MOST_SWEEP);
        } else if (!pass_edge(trail, datum)) {
            return false;
        }
    }
    return false;
}
