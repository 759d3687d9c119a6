#include "engine/replay/replay.h"

#include "engine/cache/cache.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/replay/lane.h"
#include "engine/replay/memory.h"
#include "engine/replay/threads.h"
#include "engine/run/dispatch.h"
#include "engine/run/function/function.h"
#include "engine/run/signal/signals.h"

#include <sched.h>
#include <sys/mman.h>

static struct recorded_moment moment;
static struct arrival arrival;
static uint64_t checked_position;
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

static const struct exit *run_once(struct thread *thread)
{
    log_last_accesses(thread);
    if (!recorder_is_listening())
        raw_syscall(SYS_exit_group, 1);
    thread->attention = false;
    return dispatch(thread, engine.logs_runs ? region_enter(thread) : (struct permit){0}, &arrival);
}

static void run_gap(struct thread *thread, const struct feed_event *event)
{
    /* Stopping at an exact count is slow, and mostly the last instruction stops the run anyway. */
    uint64_t end = thread->retired + event->gap;
    thread->stop_at =
        end + (event->type == INPUT_CHECK && event->fields[1] ? INPUT_LONGEST_GAP : 0);
    while (thread->retired < end) {
        const struct exit *request = run_once(thread);
        uint64_t position = event->position - (end - thread->retired);
        if (thread->retired > end)
            part(thread, event->position, "it runs past a system call or an input");
        if (thread->signals.fault.info.si_signo)
            part(thread, position, "an instruction faults that did not");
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
    thread->stop_at = before + 1;
    while (thread->retired == before && !thread->signals.fault.info.si_signo)
        run_once(thread);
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
        return;
    }
    lane_move_to(lane);
    replay_forget_threads();
    cache_disown();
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
    case INPUT_SNAPSHOT:
        log_memory(thread, fields[0], fields[1], FF_MEMORY_SNAPSHOT, 0);
        break;
    case FEED_FORK:
        fork_replayer((uint32_t)fields[0]);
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

void replay_run(void)
{
    engine.moment = &moment;
    for (const struct thread *last = NULL;;) {
        struct feed_event event;
        const uint8_t *data;
        lane_next(&event, &data);
        if (event.thread != current_thread()->log.index || event.type == FEED_END ||
            event.order != moment.order ||
            (event.type != INPUT_CHECK && event.type != INPUT_RESULT))
            log_last_accesses(current_thread());
        if (event.type == FEED_END)
            finish();

        struct thread *thread = replay_switch_thread(&event);
        if (thread != last)
            arrival = (struct arrival){0};
        last = thread;
        moment.order = event.order;
        log_synchronize(thread);
        run_gap(thread, &event);
        if (event.type < EVENT_SLICE) {
            log_last_accesses(thread);
            moment.time = event.time;
            moment.cpu = event.cpu;
        }
        act(thread, &event, data);
    }
}
