#include "engine/run/logged_run.h"

#include "engine/base/shadow.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/run/memory/supply.h"
#include "engine/run/shadow_access.h"
#include "engine/run/signal/signals.h"
#include "engine/run/syscall/intrusion.h"
#include "engine/translate/decode.h"

/* In instructions. An open shadow hides others' stores until the next tick. */
#define TICK (INPUT_LONGEST_GAP / 8)
#define TICK_WITH_SHADOWS ((uint64_t)1 << 16)
#define LEAST_PERMIT                                                                               \
    ((uint64_t)1 << 13)      /* a tick need not be exact, and stopping exactly costs               \
                              */
#define HAND_IN_NS 500000000 /* what a killed recorder may lose */

static void hand_in_if_due(void)
{
    static uint64_t last_time;
    uint64_t now = channel_clock();
    if (now - last_time < HAND_IN_NS)
        return;
    if (last_time)
        log_hand_in_all();
    last_time = now;
}

/* Returns the instructions until the next one. */
static uint64_t tick(struct thread *thread)
{
    struct thread_inputs *inputs = &thread->log.inputs;
    uint64_t period = shadow_has_open_pages() ? TICK_WITH_SHADOWS : TICK;
    if (thread->retired - inputs->last_tick + LEAST_PERMIT >= period) {
        inputs->last_tick = thread->retired;
        shadow_synchronize();
    }
    if (engine.logs_inputs && thread->retired - inputs->logged_retired + LEAST_PERMIT >= TICK)
        log_pause(thread);
    return period - (thread->retired - inputs->last_tick);
}

/* Others leave nothing behind when they fault, so the signal's own events say all. */
static void log_partial_fault(struct thread *thread)
{
    const struct pending_signal *fault = &thread->signals.fault;
    struct instruction instruction;
    if (fault->info.si_signo && fault->cause.trap == TRAP_PAGE &&
        !(fault->cause.error & PAGE_FAULT_FETCH) && decode_at(thread->pc, &instruction) &&
        instruction_varies(&instruction) && !operand_is_xsave_area(&instruction.operands[0]))
        LOG_INPUT(thread, INPUT_FAULT, (uint64_t)fault->info.si_addr,
                  fault->cause.error & PAGE_FAULT_WRITE, inputs_hash(thread));
}

const struct exit *logged_run(struct thread *thread, struct arrival *arrival)
{
    intrusion_notice(thread);
    supply_lower_shadows(thread);
    struct permit permit = region_enter(thread);
    permit.instructions = tick(thread);
    inputs_log_registers(thread);
    if (engine.logs_inputs && !arrival->exit && !arrival->lookup)
        hand_in_if_due();
    if (!thread->log.has_slot) /* what runs now belongs to this turn, so it needs a slice */
        log_synchronize(thread);
    const struct exit *request = dispatch(thread, permit, arrival);
    if (!thread->signals.fault.info.si_signo)
        return request;
    uint64_t before = thread->retired;
    request = shadow_access_take_fault(thread);
    arrival->owes_step_trap |= thread->signals.steps_itself && thread->retired != before;
    log_partial_fault(thread);
    return request;
}
