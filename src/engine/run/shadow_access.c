/* A load needs only its page opened. A store is run alone, on the shadow, and what it changed is
 * then written through to the source. To keep a locked instruction atomic, it is first rehearsed:
 * its result goes to the source only if the source still holds what it loaded. */
#include "engine/run/shadow_access.h"

#include "engine/base/cpu.h"
#include "engine/base/shadow.h"
#include "engine/base/switch.h"
#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/run/dispatch.h"
#include "engine/run/signal/signals.h"
#include "engine/translate/decode.h"

#include <string.h>
#include <sys/mman.h>

#define WORDS (PAGE / sizeof(uint64_t))
#define LONGEST_SAME_WORDS 4 /* in one event; a longer stretch costs more than another event */
#define MOST_READS 8

typedef unsigned __int128 unit; /* the widest atomic access */

struct page {
    _Alignas(64) uint64_t words[WORDS];
};

/* The pages that the instruction under way may store to, as they were before. Like the rest of this
 * file's state it is static, since only the thread that has the turn is ever here. */
static struct written {
    uint64_t address;
    struct page before;
} written[2];
static unsigned written_count;

/* Reads until two readings agree, so that the copy is of one moment. */
static bool read_source(uint64_t page, struct page *copy)
{
    const volatile uint64_t *source = (const uint64_t *)shadow_source_of(page);
    if (!guarded_copy(copy, (const void *)source, PAGE))
        return false;
    for (unsigned reads = 0, differs = 1; differs && reads < MOST_READS; reads++) {
        differs = 0;
        for (size_t i = 0; i < WORDS; i++) {
            uint64_t word = source[i];
            differs |= word != copy->words[i];
            copy->words[i] = word;
        }
    }
    return true;
}

static void log_difference(struct thread *thread, uint64_t page, const struct page *was,
                           const struct page *now)
{
    for (size_t first = 0; first < WORDS && engine.logs_inputs; first++) {
        if (was->words[first] == now->words[first])
            continue;
        size_t last = first;
        for (size_t i = first; i < WORDS && i <= last + LONGEST_SAME_WORDS; i++)
            last = was->words[i] != now->words[i] ? i : last;
        LOG_EVENT_WITH(thread, INPUT_BYTES, now->words + first,
                       (last + 1 - first) * sizeof(uint64_t), page + first * sizeof(uint64_t));
        first = last;
    }
}

/* Leaves the page writable. */
static bool refresh(struct thread *thread, uint64_t page)
{
    struct page now;
    if (!read_source(page, &now))
        return false;
    raw_syscall(SYS_mprotect, page, PAGE, PROT_READ | PROT_WRITE);
    if (memcmp((const void *)page, &now, PAGE) == 0)
        return true;
    log_difference(thread, page, (const struct page *)page, &now);
    lock_acquire(&cache_lock);
    code_map_drop_blocks(page, page + PAGE);
    lock_release(&cache_lock);
    *(struct page *)page = now;
    return true;
}

/* Its neighbours may be another process's, so only the bytes that changed are stored. */
static void merge_word(uint64_t *source, uint64_t was, uint64_t now)
{
    uint64_t mask = 0;
    for (unsigned shift = 0; shift < 64; shift += 8)
        mask |= (uint8_t)((was ^ now) >> shift) ? 0xffULL << shift : 0;
    for (uint64_t seen = was;
         !__atomic_compare_exchange_n(source, &seen, (seen & ~mask) | (now & mask), false,
                                      __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);)
        continue;
}

static void write_through(const struct written *page)
{
    uint64_t *source = (uint64_t *)shadow_source_of(page->address);
    const uint64_t *now = (const uint64_t *)page->address;
    for (size_t i = 0; i < WORDS; i++)
        if (now[i] != page->before.words[i])
            merge_word(source + i, page->before.words[i], now[i]);
    shadow_open(page->address);
}

static void finish_writes(void)
{
    for (unsigned i = 0; i < written_count; i++)
        write_through(&written[i]);
    written_count = 0;
}

static bool open_for_writing(struct thread *thread, uint64_t page)
{
    if (written_count == COUNT_OF(written)) { /* a rep has moved on */
        write_through(&written[0]);
        written[0] = written[--written_count];
    }
    shadow_close(page);
    if (!refresh(thread, page))
        return false;
    written[written_count++] = (struct written){page, *(const struct page *)page};
    return true;
}

/* The shadow that kept the access from going on, or NULL if it would have faulted anyway. */
static const struct shadow *shadow_in_the_way(const struct pending_signal *fault)
{
    int number = fault->info.si_signo;
    const struct shadow *shadow = shadow_at((uint64_t)fault->info.si_addr);
    int needs = fault->cause.error & PAGE_FAULT_FETCH   ? PROT_EXEC
                : fault->cause.error & PAGE_FAULT_WRITE ? PROT_WRITE
                                                        : PROT_READ | PROT_WRITE | PROT_EXEC;
    return (number == SIGSEGV || number == SIGBUS) && fault->cause.trap == TRAP_PAGE && shadow &&
                   shadow->protection & needs
               ? shadow
               : NULL;
}

/* False if the fault stands, perhaps as the SIGBUS of a page beyond its file's end. */
static bool open_faulted_page(struct thread *thread)
{
    struct pending_signal *fault = &thread->signals.fault;
    uint64_t page = PAGE_DOWN(fault->info.si_addr);
    if (!shadow_in_the_way(fault))
        return false;
    bool stores = fault->cause.error & PAGE_FAULT_WRITE;
    if (!(stores ? open_for_writing(thread, page) : refresh(thread, page))) {
        fault->info.si_signo = SIGBUS;
        fault->info.si_code = BUS_ADRERR;
        return false;
    }
    if (!stores)
        shadow_open(page);
    fault->info.si_signo = 0;
    return true;
}

/* Runs the instruction at the pc to its end, or to a fault of its own. Nothing else may happen
 * meanwhile: a replay runs a rep in one go, after all of its inputs. */
static const struct exit *run_one(struct thread *thread, unsigned variant)
{
    const struct exit *request = NULL;
    struct arrival arrival = {0};
    bool was_called = false;
    for (uint64_t before = thread->retired; thread->retired == before;) {
        was_called |= __atomic_exchange_n(&thread->attention, false, __ATOMIC_SEQ_CST);
        request =
            dispatch(thread, (struct permit){.variant = variant | VARIANT_ONE_STEP}, &arrival);
        if (thread->signals.fault.info.si_signo && !open_faulted_page(thread))
            break;
    }
    thread->attention |= was_called;
    return request;
}

static bool exchange(unit *place, unit expected, unit desired)
{
    bool exchanged;
    __asm__ volatile("lock cmpxchg16b %1"
                     : "=@ccz"(exchanged), "+m"(*place), "+A"(expected)
                     : "b"((uint64_t)desired), "c"((uint64_t)(desired >> 64))
                     : "memory");
    return exchanged;
}

/* Runs the instruction on what the source holds now, and leaves the thread and the shadow as they
 * were. True if its store, as far as it lies in the unit at `address`, has reached the source. */
static bool rehearse(struct thread *thread, uint64_t address, struct page *loaded, unit *stored)
{
    static struct {
        uint64_t registers[16], flags, pc, retired;
        struct thread_inputs inputs;
        struct page page;
        _Alignas(64) uint8_t vectors[PAGE];
    } saved;
    struct page *page = (struct page *)PAGE_DOWN(address);
    memcpy(saved.registers, thread->registers, sizeof saved.registers);
    memcpy(saved.vectors, thread->vectors, cpu.vectors_size);
    saved.flags = thread->flags;
    saved.pc = thread->pc;
    saved.retired = thread->retired;
    saved.inputs = thread->log.inputs;
    saved.page = *page;

    *page = *loaded;
    unit was;
    memcpy(&was, (const void *)address, sizeof was);
    struct arrival arrival = {0};
    bool was_called = __atomic_exchange_n(&thread->attention, false, __ATOMIC_SEQ_CST);
    dispatch(thread, (struct permit){.variant = VARIANT_ONE_STEP}, &arrival);
    thread->attention |= was_called;
    memcpy(stored, (const void *)address, sizeof *stored);
    bool ran = thread->retired != saved.retired;

    *page = saved.page;
    memcpy(thread->registers, saved.registers, sizeof saved.registers);
    memcpy(thread->vectors, saved.vectors, cpu.vectors_size);
    thread->flags = saved.flags;
    thread->pc = saved.pc;
    thread->retired = saved.retired;
    thread->log.inputs = saved.inputs;
    return ran && exchange((unit *)shadow_source_of(address), was, *stored);
}

/* Returns once the source has the store, and the shadow what the instruction must load for it. If
 * the instruction needs another page too, it is not an atomic one, and nothing has been stored. */
static void store_atomically(struct thread *thread, uint64_t address)
{
    struct written *target = &written[0];
    struct page loaded = target->before;
    unit stored;
    address &= ~(sizeof(unit) - 1);
    while (!rehearse(thread, address, &loaded, &stored)) {
        if (thread->signals.fault.info.si_signo || !read_source(target->address, &loaded)) {
            thread->signals.fault.info.si_signo = 0;
            return;
        }
    }
    log_difference(thread, target->address, (const struct page *)target->address, &loaded);
    *(struct page *)target->address = target->before = loaded;
    memcpy((uint8_t *)&target->before + address % PAGE, &stored, sizeof stored);
}

static bool may_stop_partway(uint64_t pc)
{
    struct instruction instruction;
    return decode_at(pc, &instruction) && instruction_varies(&instruction);
}

/* When a process is killed, the kernel marks the robust mutexes that it holds, by the program's
 * addresses. It cannot do that through a shadow. A mutex is named as pending before it is taken. */
static bool takes_robust_mutex(uint64_t address)
{
    uint64_t list = 0, size;
    struct robust_list_head head;
    return raw_syscall(SYS_get_robust_list, 0, &list, &size) == 0 && list &&
           guest_read(&head, list, sizeof head) && head.list_op_pending &&
           ((uint64_t)head.list_op_pending & ~1ULL) + (uint64_t)head.futex_offset == address;
}

const struct exit *shadow_access_take_fault(struct thread *thread)
{
    struct pending_signal *fault = &thread->signals.fault;
    uint64_t address = (uint64_t)fault->info.si_addr;
    bool is_fetch = fault->cause.error & PAGE_FAULT_FETCH;
    if (!shadow_in_the_way(fault))
        return NULL;
    if (fault->cause.error & PAGE_FAULT_WRITE && takes_robust_mutex(address)) {
        inputs_give_up(thread, "it locks a robust mutex in shared memory");
        fault->info.si_signo = 0;
        return NULL;
    }
    if (!open_faulted_page(thread) || is_fetch)
        return NULL;
    if (written_count && !may_stop_partway(thread->pc))
        store_atomically(thread, address);
    const struct exit *request = run_one(thread, engine.logs_runs ? VARIANT_RECORDING : 0);
    finish_writes();
    shadow_synchronize();
    return request;
}
