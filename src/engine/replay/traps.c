#include "engine/replay/traps.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/replay/lane.h"
#include "engine/run/processor_inputs.h"

#include <sys/mman.h>

/* A fault costs as much as some thousand polls. */
#define FAULTS_BEFORE_POLLING 1000

static struct feed_trap traps[FEED_MOST_TRAPS];
static size_t trap_count;
static uint64_t settings[TRAPS_FIRST_BREAK + 1];
static bool has_halted;

/* Of each watch in turn: its bytes, and whether they were mapped. */
static uint8_t watched_bytes[FEED_MOST_WATCHED];
static bool was_mapped[FEED_MOST_TRAPS];
/* The watch of reads or accesses that the instruction under way touches. */
static const struct feed_trap *touched;
static unsigned faults;
/* While `engine.polled_words` is set, these stand in for the protection of pages. */
static struct polled_word polled[MOST_POLLED_WORDS];

#define FOR_TRAPS() for (const struct feed_trap *trap = traps; trap < traps + trap_count; trap++)

static bool is_watch(const struct feed_trap *trap)
{
    return trap->kind != HIT_BREAK;
}

bool traps_watch_near(uint64_t address, uint64_t size)
{
    FOR_TRAPS ()
        if (is_watch(trap) && address < PAGE_UP(trap->end) &&
            PAGE_DOWN(trap->start) < address + size)
            return true;
    return false;
}

static void protect(const struct feed_trap *trap, int protection)
{
    if (was_mapped[trap - traps] && !engine.polled_words)
        raw_syscall(SYS_mprotect, PAGE_DOWN(trap->start),
                    PAGE_UP(trap->end) - PAGE_DOWN(trap->start), protection);
}

void traps_before_change(void)
{
    FOR_TRAPS ()
        if (is_watch(trap))
            protect(trap, PROT_READ | PROT_WRITE);
}

/* Returns how many words cover the watched bytes, or 0 if polling cannot do. */
static unsigned choose_polled_words(void)
{
    unsigned count = 0;
    FOR_TRAPS () {
        if (!is_watch(trap))
            continue;
        if (trap->kind != HIT_WRITE || !was_mapped[trap - traps])
            return 0;
        for (uint64_t word = trap->start & -sizeof word; word < trap->end; word += sizeof word) {
            if (count == MOST_POLLED_WORDS)
                return 0;
            uint64_t mask = UINT64_MAX;
            if (trap->start > word)
                mask &= UINT64_MAX << 8 * (trap->start - word);
            if (trap->end < word + sizeof word)
                mask &= UINT64_MAX >> 8 * (word + sizeof word - trap->end);
            polled[count++] = (struct polled_word){word, mask, *(const uint64_t *)word & mask};
        }
    }
    return count;
}

/* The pages must be open. */
static void update_polling(void)
{
    unsigned count = faults >= FAULTS_BEFORE_POLLING ? choose_polled_words() : 0;
    faults = faults >= FAULTS_BEFORE_POLLING && !count ? 0 : faults;
    if (count == engine.polled_words)
        return;
    engine.polled_words = count;
    lock_acquire(&cache_lock);
    cache_flush();
    lock_release(&cache_lock);
}

void traps_stop_polling(void)
{
    faults = 0;
    update_polling();
}

bool traps_see_polled_change(void)
{
    for (const struct polled_word *word = polled; word < polled + engine.polled_words; word++)
        if ((*(const uint64_t *)word->address & word->mask) != word->value)
            return true;
    return false;
}

/* Returns the first watch of writes whose bytes have changed, or NULL. */
static const struct feed_trap *compare_and_protect(void)
{
    static uint8_t now[FEED_MOST_WATCHED];
    const struct feed_trap *changed = NULL;
    uint8_t *kept = watched_bytes;
    FOR_TRAPS () {
        size_t size = is_watch(trap) ? trap->end - trap->start : 0;
        bool is_mapped = size && guest_read(now, trap->start, size);
        bool differs =
            is_mapped != was_mapped[trap - traps] || (is_mapped && memcmp(now, kept, size) != 0);
        if (differs && !changed && trap->kind != HIT_READ)
            changed = trap;
        was_mapped[trap - traps] = is_mapped;
        kept = mempcpy(kept, now, size);
    }
    update_polling();
    /* Where two share a page, the stricter must come last. */
    FOR_TRAPS ()
        if (trap->kind == HIT_WRITE)
            protect(trap, PROT_READ);
    FOR_TRAPS ()
        if (trap->kind == HIT_READ || trap->kind == HIT_ACCESS)
            protect(trap, PROT_NONE);
    return changed;
}

void traps_mark_code(void)
{
    lock_acquire(&cache_lock);
    FOR_TRAPS ()
        if (!is_watch(trap))
            code_map_add_entry_point(trap->start);
    lock_release(&cache_lock);
}

static bool has_breakpoint(const struct feed_trap *list, size_t count, uint64_t address)
{
    for (size_t i = 0; i < count; i++)
        if (!is_watch(&list[i]) && list[i].start == address)
            return true;
    return false;
}

void traps_set(const struct feed_event *event, const uint8_t *data)
{
    const struct feed_trap *given = (const struct feed_trap *)data;
    size_t count = event->data_size / sizeof *given;
    traps_before_change();
    FOR_TRAPS ()
        if (!is_watch(trap) && !has_breakpoint(given, count, trap->start))
            code_map_remove_entry_point(trap->start);
    memcpy(traps, given, (trap_count = count) * sizeof *traps);
    memcpy(settings, event->fields, sizeof settings);
    has_halted = false;
    lane_answers()->hit.kind = HIT_NONE;
    traps_mark_code();
    compare_and_protect();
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
    has_halted = true;
}

static void hit(const struct thread *thread, const struct feed_trap *trap, struct feed_hit at)
{
    if (thread->process->image != settings[TRAPS_IMAGE] && !is_watch(trap))
        return;
    if (settings[TRAPS_THREAD] && settings[TRAPS_THREAD] != thread->log.index + 1ULL)
        return;
    at.kind = (uint32_t)trap->kind;
    at.address = trap->start;
    (settings[TRAPS_HALT] ? traps_halt : note)(thread, at);
}

bool traps_before_run(struct thread *thread, struct feed_hit at)
{
    memcpy(thread->polled, polled, engine.polled_words * sizeof *polled);
    if (lane_answers()->must_halt) {
        at.kind = HIT_HALT;
        traps_halt(thread, at);
    }
    FOR_TRAPS () {
        if (is_watch(trap) || trap->start != thread->pc)
            continue;
        if (at.position >= settings[TRAPS_FIRST_BREAK])
            hit(thread, trap, at);
        return true;
    }
    return false;
}

/* Where the operand is not one plain range, the address that faulted must do. */
static bool touches(const struct thread *thread, const struct operand *operand,
                    const struct feed_trap *trap, uint64_t fault)
{
    uint64_t start = operand_address(thread, operand), size = operand->size;
    if (operand->shape == SHAPE_REPEAT) {
        size *= thread->registers[RCX];
        start -= thread->flags & FLAG_DIRECTION ? size - operand->size : 0;
    } else if (operand->shape != SHAPE_PLAIN) {
        start = fault;
    }
    return (trap->kind == HIT_ACCESS || (trap->kind == HIT_READ && operand->kind != FF_STORE)) &&
           start < trap->end && trap->start < start + size;
}

bool traps_take_fault(struct thread *thread)
{
    siginfo_t *fault = &thread->signals.fault.info;
    struct instruction instruction;
    if (fault->si_signo != SIGSEGV || engine.polled_words ||
        !traps_watch_near((uint64_t)fault->si_addr, 1))
        return false;
    fault->si_signo = 0;
    faults++;
    traps_before_change();
    touched = NULL;
    bool is_decoded = false;
    FOR_TRAPS () {
        if (trap->kind != HIT_READ && trap->kind != HIT_ACCESS)
            continue;
        is_decoded = is_decoded || decode_at(thread->pc, &instruction);
        for (unsigned i = 0; is_decoded && i < instruction.operand_count; i++)
            if (touches(thread, &instruction.operands[i], trap, (uint64_t)fault->si_addr))
                touched = trap;
    }
    return true;
}

void traps_after_change(const struct thread *thread, struct feed_hit at)
{
    const struct feed_trap *changed = compare_and_protect();
    if (changed || touched)
        hit(thread, changed ? changed : touched, at);
    touched = NULL;
}
