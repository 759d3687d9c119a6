#include "engine/replay/traps.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/replay/lane.h"
#include "engine/replay/watches.h"

static struct feed_trap traps[FEED_MOST_TRAPS];
static size_t trap_count;
static uint64_t settings[TRAPS_FIELDS], hits;
static bool has_halted;

#define FOR_BREAKPOINTS(list, count)                                                               \
    for (const struct feed_trap *trap = (list); trap < (list) + (count); trap++)                   \
        if (trap->kind == HIT_BREAK)

static const struct feed_trap *find_breakpoint(const struct feed_trap *list, size_t count,
                                               uint64_t address)
{
    FOR_BREAKPOINTS (list, count)
        if (trap->start == address)
            return trap;
    return NULL;
}

void traps_mark_code(void)
{
    lock_acquire(&cache_lock);
    FOR_BREAKPOINTS (traps, trap_count)
        code_map_add_entry_point(trap->start);
    lock_release(&cache_lock);
}

void traps_set(const struct feed_event *event, const uint8_t *data)
{
    const struct feed_trap *given = (const struct feed_trap *)data;
    size_t count = event->data_size / sizeof *given;
    watches_open();
    FOR_BREAKPOINTS (traps, trap_count)
        if (!find_breakpoint(given, count, trap->start))
            code_map_remove_entry_point(trap->start);
    memcpy(traps, given, (trap_count = count) * sizeof *traps);
    memcpy(settings, event->fields, sizeof settings);
    hits = 0;
    lane_answers()->has_halted = has_halted = false;
    lane_answers()->hit.kind = HIT_NONE;
    traps_mark_code();
    watches_set(traps, trap_count);
}

bool traps_have_halted(void)
{
    return has_halted;
}

static void note(const struct thread *thread, struct feed_hit hit)
{
    hit.thread = thread->log.index;
    lane_answers()->hit = hit;
}

void traps_halt(const struct thread *thread, struct feed_hit hit)
{
    note(thread, hit);
    __atomic_store_n(&lane_answers()->has_halted, has_halted = true, __ATOMIC_RELEASE);
}

static void hit(const struct thread *thread, const struct feed_trap *trap, struct feed_hit at)
{
    if (thread->process->image != settings[TRAPS_IMAGE] && trap->kind == HIT_BREAK)
        return;
    if (settings[TRAPS_THREAD] && settings[TRAPS_THREAD] != thread->log.index + 1ULL)
        return;
    at.kind = (uint32_t)trap->kind;
    at.address = trap->start;
    (++hits == settings[TRAPS_LAST_HIT] ? traps_halt : note)(thread, at);
}

bool traps_before_run(struct thread *thread, struct feed_hit at)
{
    if (lane_answers()->must_halt) {
        at.kind = HIT_HALT;
        traps_halt(thread, at);
        return false;
    }
    const struct feed_trap *breakpoint = find_breakpoint(traps, trap_count, thread->pc);
    if (breakpoint && at.position >= settings[TRAPS_FIRST_BREAK])
        hit(thread, breakpoint, at);
    return breakpoint;
}

void traps_after_change(const struct thread *thread, struct feed_hit at)
{
    const struct feed_trap *watch = watches_close();
    if (watch)
        hit(thread, watch, at);
}
