#include "engine/replay/watches.h"

#include "engine/cache/cache.h"
#include "engine/run/processor_inputs.h"

#include <sys/mman.h>

/* Checks slow the program by a part, and have it translated anew. */
#define LEAST_FAULTS_FOR_CHECKS 200
#define INSTRUCTIONS_WORTH_A_FAULT 50000
#define LARGEST_CHECKED ((uint64_t)1 << 30)

static struct watch {
    const struct feed_trap *trap;
    uint8_t *bytes; /* as last seen; NULL if a change is no hit */
    bool was_mapped;
} watches[FEED_MOST_TRAPS];
static size_t watch_count;

static const struct feed_trap *touched; /* by the instruction or event under way */
static bool are_closed;
static uint64_t faults, first_fault_at;

#define FOR_WATCHES() for (struct watch *watch = watches; watch < watches + watch_count; watch++)

static bool sees_loads(const struct feed_trap *trap)
{
    return trap->kind == HIT_READ || trap->kind == HIT_ACCESS || trap->kind == HIT_TOUCH;
}

/* Whether it must rather have a hit too many than one too few. */
static bool is_generous(const struct feed_trap *trap)
{
    return trap->kind == HIT_STORE || trap->kind == HIT_TOUCH;
}

static bool overlaps(const struct feed_trap *trap, uint64_t address, uint64_t size)
{
    return address < trap->end && trap->start < address + size;
}

static bool lie_near(uint64_t address, uint64_t size)
{
    FOR_WATCHES ()
        if (address < PAGE_UP(watch->trap->end) && PAGE_DOWN(watch->trap->start) < address + size)
            return true;
    return false;
}

static void protect(const struct watch *watch, int protection)
{
    uint64_t start = PAGE_DOWN(watch->trap->start);
    if (watch->was_mapped || !watch->bytes)
        raw_syscall(SYS_mprotect, start, PAGE_UP(watch->trap->end) - start, protection);
}

/* Where two share a page, the stricter must come last. */
static void close_pages(void)
{
    FOR_WATCHES ()
        if (!sees_loads(watch->trap))
            protect(watch, PROT_READ);
    FOR_WATCHES ()
        if (sees_loads(watch->trap))
            protect(watch, PROT_NONE);
    are_closed = true;
}

void watches_open(void)
{
    if (are_closed)
        FOR_WATCHES ()
            protect(watch, PROT_READ | PROT_WRITE);
    are_closed = false;
}

bool watches_are_closed(void)
{
    return are_closed;
}

static bool has_changed(struct watch *watch)
{
    static uint8_t now[FEED_MOST_WATCHED];
    size_t size = watch->trap->end - watch->trap->start;
    bool is_mapped = guest_read(now, watch->trap->start, size);
    bool differs =
        is_mapped != watch->was_mapped || (is_mapped && memcmp(now, watch->bytes, size) != 0);
    watch->was_mapped = is_mapped;
    memcpy(watch->bytes, now, size);
    return differs;
}

const struct feed_trap *watches_close(void)
{
    const struct feed_trap *hit = NULL;
    watches_open();
    FOR_WATCHES ()
        if (watch->bytes && has_changed(watch) && !hit && watch->trap->kind != HIT_READ)
            hit = watch->trap;
    hit = hit ? hit : touched;
    touched = NULL;
    if (!engine.checked_count)
        close_pages();
    return hit;
}

static void use_checks(size_t count)
{
    engine.checked_count = (unsigned)count;
    lock_acquire(&cache_lock);
    cache_flush();
    lock_release(&cache_lock);
}

static void consider_checks(const struct thread *thread)
{
    if (faults++ == 0)
        first_fault_at = thread->retired;
    if (faults < LEAST_FAULTS_FOR_CHECKS || watch_count > MOST_CHECKED_RANGES)
        return;
    faults = 0;
    /* If that was another thread's count, it is soon tried again. */
    if (thread->retired - first_fault_at >
        (uint64_t)LEAST_FAULTS_FOR_CHECKS * INSTRUCTIONS_WORTH_A_FAULT)
        return;
    FOR_WATCHES () {
        const struct feed_trap *trap = watch->trap;
        if (trap->end - trap->start > LARGEST_CHECKED)
            return;
        engine.checked[watch - watches] =
            (struct checked_range){trap->start, trap->end, sees_loads(trap)};
    }
    use_checks(watch_count);
}

void watches_set(const struct feed_trap *traps, size_t count)
{
    static uint8_t kept[FEED_MOST_WATCHED];
    uint8_t *room = kept;
    watch_count = faults = 0;
    for (const struct feed_trap *trap = traps; trap < traps + count; trap++) {
        if (trap->kind == HIT_BREAK)
            continue;
        size_t size = trap->end - trap->start;
        bool keeps = !is_generous(trap) && size <= (size_t)(kept + sizeof kept - room);
        watches[watch_count++] = (struct watch){trap, keeps ? room : NULL, false};
        room += keeps ? size : 0;
    }
    if (engine.checked_count)
        use_checks(0);
    watches_close();
}

/* A masked operand counts whole, as it may for the processor's own watchpoints. */
static bool is_one_range(const struct operand *operand)
{
    return operand->shape == SHAPE_PLAIN ||
           (operand->shape >= SHAPE_REPEAT && operand->shape <= SHAPE_PACKED_LANES);
}

/* Where the operand is not one range, the address that faulted must do. */
static bool touches(const struct thread *thread, const struct operand *operand,
                    const struct feed_trap *trap, uint64_t fault)
{
    if (trap->kind == HIT_WRITE || (operand->kind == FF_LOAD && !sees_loads(trap)) ||
        (operand->kind == FF_STORE && trap->kind == HIT_READ))
        return false;
    if (!is_one_range(operand))
        return is_generous(trap) || overlaps(trap, fault, operand->size);
    uint64_t start = operand_address(thread, operand), size = operand_whole_size(operand);
    if (operand->shape == SHAPE_REPEAT) {
        size *= thread->registers[RCX];
        start -= thread->flags & FLAG_DIRECTION ? size - operand->size : 0;
    }
    return overlaps(trap, start, size);
}

static bool needs_real_fault(const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (!is_one_range(&instruction->operands[i]))
            return true;
    return instruction->is_undescribed;
}

bool watches_take_fault(struct thread *thread)
{
    siginfo_t *fault = &thread->signals.fault.info;
    struct instruction instruction;
    bool is_check = !are_closed && engine.checked_count;
    if (fault->si_signo != SIGSEGV ||
        !(is_check || (are_closed && lie_near((uint64_t)fault->si_addr, 1))))
        return false;
    fault->si_signo = 0;
    watches_open();
    if (!decode_at(thread->pc, &instruction))
        return true;
    if (is_check && needs_real_fault(&instruction)) {
        close_pages();
        return true;
    }
    FOR_WATCHES () {
        if (instruction.is_undescribed && is_generous(watch->trap))
            touched = watch->trap;
        for (unsigned i = 0; i < instruction.operand_count; i++)
            if (touches(thread, &instruction.operands[i], watch->trap, (uint64_t)fault->si_addr))
                touched = watch->trap;
    }
    if (!engine.checked_count)
        consider_checks(thread);
    return true;
}

static bool may_touch_pages(const struct feed_event *event)
{
    const uint64_t *fields = event->fields;
    switch (event->type) {
    case FF_EVENT_MEMORY:
    case INPUT_BYTES:
    case INPUT_RESULT:
        return lie_near(fields[0], event->data_size);
    case FF_EVENT_MAP:
        return lie_near(fields[0], fields[1]) || lie_near(fields[3], fields[1]);
    case INPUT_ZERO:
    case FEED_UNMAP:
        return lie_near(fields[0], fields[1]);
    default:
        return event->type == INPUT_FAULT;
    }
}

bool watches_take_event(const struct feed_event *event)
{
    if (!watch_count || !may_touch_pages(event))
        return false;
    watches_open();
    FOR_WATCHES () {
        const struct feed_trap *trap = watch->trap;
        bool is_written =
            event->type == FF_EVENT_MEMORY && overlaps(trap, event->fields[0], event->data_size);
        if ((is_written && (is_generous(trap) || trap->kind == HIT_ACCESS)) ||
            (event->type == INPUT_FAULT && is_generous(trap)))
            touched = trap;
    }
    return true;
}
