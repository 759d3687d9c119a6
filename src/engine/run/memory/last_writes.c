#include "engine/run/memory/last_writes.h"

#include "engine/cache/cache.h"
#include "engine/log/inputs.h"
#include "engine/run/memory/areas.h"
#include "engine/run/world/turns.h"

#include <sys/prctl.h>

#define IS_PRIORITY_INHERITING 1 /* in a pointer to an entry of the robust list */

static bool is_logged(const struct thread *thread)
{
    return engine.level != FF_LEVEL_FLOW && thread->log.is_recording;
}

static void log_word(struct thread *thread, uint64_t address, uint32_t value)
{
    LOG_EVENT_WITH(thread, FF_EVENT_MEMORY, &value,
                   engine.level == FF_LEVEL_FULL ? sizeof value : 0, address, FF_MEMORY_THREAD_EXIT,
                   0, sizeof value);
}

static void log_if_held(struct thread *thread, uint64_t entry, long offset)
{
    uint64_t address = entry + (uint64_t)offset;
    uint32_t word;
    if (guest_read(&word, address, sizeof word) && (word & FUTEX_TID_MASK) == (uint32_t)thread->tid)
        log_word(thread, address, (word & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
}

void last_writes_log_mutexes(struct thread *thread)
{
    const uint64_t address_mask = ~(uint64_t)IS_PRIORITY_INHERITING;
    uint64_t list = 0, size;
    struct robust_list_head head;
    if (!is_logged(thread) || raw_syscall(SYS_get_robust_list, thread->tid, &list, &size) != 0 ||
        !list || !guest_read(&head, list, sizeof head))
        return;
    uint64_t entry = (uint64_t)head.list.next,
             pending = (uint64_t)head.list_op_pending & address_mask;
    for (unsigned left = ROBUST_LIST_LIMIT; left && (entry &= address_mask) != list; left--) {
        if (entry != pending)
            log_if_held(thread, entry, head.futex_offset);
        if (!guest_read(&entry, entry, sizeof entry))
            return;
    }
    if (pending)
        log_if_held(thread, pending, head.futex_offset);
}

static bool is_programs(uint64_t address)
{
    lock_acquire(&cache_lock);
    bool answer = areas_are_incomplete || areas_are_writable(address, address + sizeof(uint32_t));
    lock_release(&cache_lock);
    return answer;
}

/* The kernel clears the word last, so the next turn waits for that. It does not clear it when
 * nobody is left to look. */
void last_writes_log_all(struct thread *thread)
{
    static uint32_t spare_word;
    uint64_t word = 0;
    last_writes_log_mutexes(thread);
    if (!is_logged(thread) ||
        (thread->process->thread_count <= 1 && thread->process != &thread->own_process))
        return;
    if (raw_syscall(SYS_prctl, PR_GET_TID_ADDRESS, &word) != 0) {
        log_memory_range(thread, 0, FF_ALL_MEMORY, FF_MEMORY_PERHAPS, SYS_exit);
        inputs_give_up(thread, "a thread ends, and the kernel does not say what it then writes");
    } else if (!word) {
        spare_word = 1;
        raw_syscall(SYS_set_tid_address, &spare_word);
        turn_await_zero(thread, (uint64_t)&spare_word);
    } else if (is_programs(word)) {
        log_word(thread, word, 0);
        turn_await_zero(thread, word);
    }
}
