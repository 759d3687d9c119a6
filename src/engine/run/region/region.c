#include "engine/run/region/region.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/function/function.h"
#include "engine/run/world/world.h"

#define MOST_LENT (1ULL << 22)
#define LENDER_PATIENCE_NS 2000000000ULL /* a borrower may have been killed */

static bool in_selected_module(uint64_t pc)
{
    lock_acquire(&cache_lock);
    const struct code_range *range = code_map_find(pc);
    bool selected = range && range->is_selected;
    lock_release(&cache_lock);
    return selected;
}

/* 0 once it is all spent. While others hold some, they may yet give it back. */
static uint64_t borrow(struct budget *budget)
{
    for (uint64_t since = 0;;) {
        uint64_t left = __atomic_load_n(&budget->left, __ATOMIC_SEQ_CST);
        if (left) {
            uint64_t share = left / 2 + 1 < MOST_LENT ? left / 2 + 1 : MOST_LENT;
            __atomic_add_fetch(&budget->borrowers, 1, __ATOMIC_SEQ_CST);
            if (__atomic_compare_exchange_n(&budget->left, &left, left - share, false,
                                            __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
                return share;
            __atomic_sub_fetch(&budget->borrowers, 1, __ATOMIC_SEQ_CST);
        } else if (!__atomic_load_n(&budget->borrowers, __ATOMIC_SEQ_CST)) {
            if (!__atomic_load_n(&budget->left, __ATOMIC_SEQ_CST))
                return 0;
        } else if (!since) {
            since = channel_clock();
        } else if (channel_clock() - since > LENDER_PATIENCE_NS) {
            __atomic_store_n(&budget->borrowers, 0, __ATOMIC_SEQ_CST);
        } else {
            raw_syscall(SYS_sched_yield);
        }
    }
}

static bool lend(struct permit *permit, struct budget *budget)
{
    if (!(permit->instructions = borrow(budget)))
        return false;
    permit->budget = budget;
    return true;
}

static bool is_length_spent(const struct channel *channel)
{
    return channel->settings.has_length && !channel->length.left && !channel->length.borrowers &&
           !__atomic_load_n(&channel->length.left, __ATOMIC_SEQ_CST);
}

bool region_is_over(void)
{
    return is_length_spent(engine.channel) &&
           engine.channel->next_part == engine.channel->part_count;
}

static void begin_next_part(struct channel *channel)
{
    const struct region_part *part = &channel->parts[channel->next_part++];
    channel->skip.left = part->skip;
    channel->length.left = part->length;
}

bool region_starts_marked(const struct channel_settings *settings, bool has_start_mark)
{
    bool is_on = settings->ignore_marks || !(settings->obey_marks || has_start_mark);
    engine.channel->waits_for_start_mark |= !is_on;
    engine.channel->marks_matter |= has_start_mark;
    return is_on;
}

void region_inherit(struct thread *child, const struct thread *parent)
{
    child->function = parent->function;
}

static struct permit decide(struct thread *thread)
{
    struct channel *channel = engine.channel;
    const struct channel_settings *settings = &channel->settings;
    struct permit permit = {0};
    if (region_is_over() || !recorder_is_listening())
        return permit;
    if (is_length_spent(channel) && channel->next_part < channel->part_count)
        begin_next_part(channel);

    bool selected = thread->process->marked_on;
    if (settings->by_function) {
        permit.variant |= function_before_run(thread);
        selected &= permit.variant & VARIANT_IN_FUNCTION && !thread->function.stack.is_resolver;
    }
    if (settings->by_module) {
        permit.variant |= in_selected_module(thread->pc) ? VARIANT_IN_MODULE : 0;
        selected &= (permit.variant & VARIANT_IN_MODULE) != 0;
    }
    if (selected && !(settings->has_skip && lend(&permit, &channel->skip)) &&
        (!settings->has_length || lend(&permit, &channel->length)))
        permit.variant |= VARIANT_RECORDING;
    return permit;
}

static void start_recording(struct thread *thread, ff_event_type event)
{
    thread->log.is_recording = thread->log.needs_state = true;
    log_synchronize(thread);
    LOG_EVENT(thread, event, thread->pc, thread->registers[RSP]);
}

struct permit region_enter(struct thread *thread)
{
    struct permit permit = decide(thread);
    bool records = permit.variant & VARIANT_RECORDING;
    if (records && !thread->log.is_recording) {
        start_recording(thread, FF_EVENT_REGION_START);
        /* A module is entered too often for that. */
        if (!engine.channel->settings.by_module)
            log_stack(thread);
    } else if (!records && thread->log.is_recording) {
        log_event(thread, FF_EVENT_REGION_END, NULL, 0, NULL, 0);
        log_pause(thread);
        thread->log.is_recording = false;
    }
    if (!engine.logs_runs)
        permit.variant &= ~VARIANT_RECORDING;
    return permit;
}

void region_leave(const struct permit *permit, uint64_t instructions_run)
{
    if (!permit->budget)
        return;
    __atomic_add_fetch(&permit->budget->left, permit->instructions - instructions_run,
                       __ATOMIC_SEQ_CST);
    uint32_t borrowers = __atomic_load_n(&permit->budget->borrowers, __ATOMIC_SEQ_CST);
    while (borrowers &&
           !__atomic_compare_exchange_n(&permit->budget->borrowers, &borrowers, borrowers - 1,
                                        false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        continue;
}

void region_start_thread(struct thread *thread)
{
    struct permit permit = decide(thread);
    region_leave(&permit, 0);
    if (permit.variant & VARIANT_RECORDING)
        start_recording(thread, FF_EVENT_THREAD_START);
}

void region_mark(struct thread *thread, bool on)
{
    engine.channel->start_mark_was_seen |= on;
    engine.channel->marks_matter |= !on;
    if (engine.channel->settings.ignore_marks || thread->process->marked_on == on)
        return;
    thread->process->marked_on = on;
    world_kick_others(thread);
}
