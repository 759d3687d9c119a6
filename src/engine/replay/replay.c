#include "engine/replay/replay.h"

#include "engine/cache/cache.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/replay/inspect.h"
#include "engine/replay/lane.h"
#include "engine/replay/memory.h"
#include "engine/replay/probes.h"
#include "engine/replay/threads.h"
#include "engine/replay/traps.h"
#include "engine/replay/watches.h"
#include "engine/run/dispatch.h"
#include "engine/run/function/function.h"
#include "engine/run/signal/signals.h"

#include <sched.h>
#include <sys/mman.h>

#define LONGEST_VISIT ((uint64_t)1 << 25) /* so that a debugger's wish to halt is soon seen */

static struct recorded_moment moment;
static struct arrival arrival;
static uint64_t checked_position;
/* It has begun to log in mid-run, and then logs just the events that the recording has. */
static bool is_excerpt;
/* Its last instruction's accesses wait to be logged, as the log may yet correct what it stored. */
static const struct block *unlogged;

static _Noreturn void part(const struct thread *thread, uint64_t position, const char *how)
{
    engine_fail("the replay parts from the recording between positions %lu and %lu, near %#lx: %s",
                checked_position, position, thread->pc, how);
}

static _Noreturn void finish(void)
{
    log_hand_in_all();
    for (;;)
        raw_syscall(SYS_exit_group, REPLAYER_DONE);
}

static void log_last_accesses(struct thread *thread)
{
    if (unlogged)
        log_varying_accesses(thread, unlogged, false);
    unlogged = NULL;
}

static const struct exit *run_once(struct thread *thread, unsigned variant)
{
    log_last_accesses(thread);
    if (!recorder_is_listening())
        raw_syscall(SYS_exit_group, 1);
    thread->attention = false;
    uint64_t longest = engine.channel->settings.has_probes ? MOST_PROBED_RUNS : LONGEST_VISIT;
    struct permit permit =
        engine.logs_runs ? region_enter(thread) : (struct permit){.instructions = longest};
    permit.variant |= variant;
    return dispatch(thread, permit, &arrival);
}

/* Runs one instruction, unless it faults. */
static const struct exit *step(struct thread *thread)
{
    const struct exit *request = NULL;
    for (uint64_t before = thread->retired;
         thread->retired == before && !thread->signals.fault.info.si_signo;)
        request = run_once(thread, VARIANT_ONE_STEP | VARIANT_UNWATCHED);
    return request;
}

static struct feed_hit place_in(const struct feed_event *event, uint64_t left)
{
    return (struct feed_hit){.step = event->step, .position = event->position - left};
}

/* Runs towards the count `end`, and stops short of it at a request, a fault or a trap. */
static const struct exit *run_towards(struct thread *thread, const struct feed_event *event,
                                      uint64_t end)
{
    bool steps = traps_before_run(thread, place_in(event, end - thread->retired));
    if (traps_have_halted())
        return NULL;
    const struct exit *request = run_once(thread, steps ? VARIANT_ONE_STEP : 0);
    if (!watches_take_fault(thread))
        return request;
    request = step(thread);
    if (watches_are_closed() && watches_take_fault(thread))
        request = step(thread);
    traps_after_change(thread, place_in(event, end - thread->retired));
    return request;
}

static void run_gap(struct thread *thread, const struct feed_event *event)
{
    /* Stopping at an exact count is slow, and mostly the last instruction stops the run anyway. */
    uint64_t end = thread->retired + event->gap;
    bool stops_itself = event->type == INPUT_CHECK && event->fields[1];
    thread->stop_at = end + (stops_itself ? INPUT_LONGEST_GAP : 0);
    while (thread->retired < end && !traps_have_halted()) {
        uint64_t start = event->position - (end - thread->retired);
        probes_before_run(thread, start);
        const struct exit *request = run_towards(thread, event, end);
        uint64_t position = event->position - (end - thread->retired);
        if (thread->retired > end)
            part(thread, event->position, "it runs past a system call or an input");
        if (thread->signals.fault.info.si_signo)
            part(thread, position, "an instruction faults that did not");
        if (position != start)
            probes_after_run(thread, &arrival, position - 1);
        if (!request)
            continue;
        if (request->kind == EXIT_VARYING)
            unlogged = request->from;
        else if (request->kind == EXIT_START_MARK || request->kind == EXIT_STOP_MARK)
            region_mark(thread, request->kind == EXIT_START_MARK);
        else if (request->kind == EXIT_SYSCALL && position != event->position)
            part(thread, position, "it makes a system call that was not made");
    }
}

/* For a debugger's call of a function, of which the log knows nothing. */
static void run_unlogged(struct thread *thread, const struct feed_event *event)
{
    uint64_t end = thread->stop_at = thread->retired + event->gap;
    while (thread->retired < end && !traps_have_halted()) {
        const struct exit *request = run_towards(thread, event, end);
        int *signal = &thread->signals.fault.info.si_signo;
        if (*signal)
            traps_halt(thread, (struct feed_hit){HIT_FAULT, .address = (uint64_t)*signal});
        else if (request && request->kind != EXIT_SAVED_STATE && request->kind != EXIT_YIELD)
            traps_halt(thread, (struct feed_hit){.kind = HIT_INPUT});
        *signal = 0;
    }
}

static void check(const struct thread *thread, const struct feed_event *event, uint64_t hash)
{
    if (inputs_hash(thread) != (uint32_t)hash)
        part(thread, event->position, "the registers differ");
    checked_position = event->position;
    if (engine.logs_runs && !thread->log.is_recording && region_is_over())
        finish();
}

/* A rep or a gather must get as far as it did, so the page that stopped it stops it again. */
static void fault_partway(struct thread *thread, const struct feed_event *event)
{
    uint64_t page = PAGE_DOWN(event->fields[0]), before = thread->retired;
    uint8_t byte;
    bool is_mapped = guest_read(&byte, page, 1);
    if (is_mapped)
        raw_syscall(SYS_mprotect, page, PAGE, event->fields[1] ? PROT_READ : PROT_NONE);
    step(thread);
    if (is_mapped)
        raw_syscall(SYS_mprotect, page, PAGE, PROT_READ | PROT_WRITE);
    if (thread->retired != before)
        part(thread, event->position, "an instruction does not fault that did");
    thread->signals.fault.info.si_signo = 0;
    log_state(thread);
    check(thread, event, event->fields[2]);
}

static void fork_replayer(uint32_t lane)
{
    long child = raw_syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (raw_failed(child))
        engine_fail("cannot start a process to replay a forked child: %s",
                    strerrordesc_np((int)-child));
    if (child) {
        lane_name_child(lane, (int32_t)child);
    } else {
        lane_move_to(lane);
        cache_disown();
    }
}

/* For --function. */
static void follow_handlers(struct thread *thread, const struct feed_event *event)
{
    enum { HANDLER = 4, HANDLER_STACK_POINTER = 6 }; /* as in ff_event's `signal` */
    if (event->type == FF_EVENT_SIGNAL && event->fields[HANDLER])
        function_enter_handler(thread, event->fields[HANDLER_STACK_POINTER]);
    else if (event->type == FF_EVENT_SIGNAL_RETURN)
        function_leave_handler(thread);
}

static void act(struct thread *thread, const struct feed_event *event, const uint8_t *data)
{
    const uint64_t *fields = event->fields;
    replay_change_memory(event, data);
    probes_follow(event);
    switch (event->type) {
    case INPUT_CHECK:
        if (fields[0])
            check(thread, event, fields[0]);
        break;
    case INPUT_FAULT:
        fault_partway(thread, event);
        break;
    case INPUT_REGISTERS:
        replay_set_registers(thread, event, data);
        break;
    case INPUT_VECTORS:
        replay_set_vectors(thread, event, data);
        break;
    case INPUT_CODE:
    case INPUT_PROTECT:
        traps_mark_code();
        break;
    case INPUT_SNAPSHOT:
        if (!is_excerpt)
            log_memory(thread, fields[0], fields[1], FF_MEMORY_SNAPSHOT, 0);
        break;
    case FEED_BECOME_CHILD:
        replay_forget_threads();
        break;
    case FF_EVENT_THREAD_START:
        if (engine.logs_runs)
            region_start_thread(thread);
        break;
    case FF_EVENT_THREAD_END:
        replay_end_thread(thread);
        break;
    default:
        follow_handlers(thread, event);
        if (event->type < EVENT_SLICE)
            log_event_again(thread, event->type, fields, data, event->data_size);
    }
}

static struct thread *switch_to(const struct feed_event *event)
{
    const struct thread *last = current_thread();
    struct thread *thread = replay_switch_thread(event);
    if (thread != last)
        arrival = (struct arrival){0};
    return thread;
}

static void follow_log(const struct feed_event *event, const uint8_t *data)
{
    struct thread *thread = switch_to(event);
    moment.order = event->order;
    if (is_excerpt && !thread->log.is_recording)
        thread->log.is_recording = thread->log.needs_state = true;
    log_synchronize(thread);
    run_gap(thread, event);
    if (traps_have_halted())
        return;
    if (event->type < EVENT_SLICE) {
        log_last_accesses(thread);
        moment.time = event->time;
        moment.cpu = event->cpu;
    }
    bool is_watched = watches_take_event(event);
    act(thread, event, data);
    if (is_watched)
        traps_after_change(thread, (struct feed_hit){.step = event->step + 1});
}

void replay_run(void)
{
    engine.moment = &moment;
    for (;;) {
        struct feed_event event;
        const uint8_t *data;
        lane_next(&event, &data);
        if (event.thread != current_thread()->log.index || event.order != moment.order ||
            (event.type != INPUT_CHECK && event.type != INPUT_RESULT))
            log_last_accesses(current_thread());
        switch (event.type) {
        case FEED_END:
            finish();
        case FEED_HAND_IN:
            log_hand_in_all();
            break;
        case FEED_FORK:
            fork_replayer((uint32_t)event.fields[0]);
            break;
        case FEED_EXCERPT:
            is_excerpt = engine.logs_runs = true;
            engine.level = (ff_level)event.fields[0];
            break;
        case FEED_TRAPS:
            traps_set(&event, data);
            arrival = (struct arrival){0};
            break;
        case FEED_READ:
        case FEED_WRITE:
            inspect(current_thread(), &event, data);
            break;
        case FEED_GET_REGISTERS:
        case FEED_SET_REGISTERS:
            inspect(switch_to(&event), &event, data);
            break;
        case FEED_CALL:
            run_unlogged(switch_to(&event), &event);
            break;
        default:
            if (!traps_have_halted())
                follow_log(&event, data);
        }
    }
}
