/* thread.c: allocate threads, and keep the list of them. */
#include "engine/base/thread.h"

#include "engine/base/cpu.h"
#include "engine/base/support.h"

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK_OFFSET(field, offset)                                                                \
    _Static_assert(offsetof(struct thread, field) == (offset), #field)
CHECK_OFFSET(self, THREAD_SELF);
CHECK_OFFSET(fs_base, THREAD_FS);
CHECK_OFFSET(flags, THREAD_FLAGS);
CHECK_OFFSET(host_registers, THREAD_HOST_REGISTERS);
CHECK_OFFSET(host_stack, THREAD_HOST_STACK);
CHECK_OFFSET(host_target, THREAD_HOST_TARGET);
CHECK_OFFSET(vectors, THREAD_VECTORS);
CHECK_OFFSET(attention, THREAD_ATTENTION);
CHECK_OFFSET(finished, THREAD_FINISHED);

#define STACK_SIZE ((size_t)192 << 10)
#define PRIVATE_PATHS_SIZE ((size_t)512 << 10)

struct engine engine;

static struct lock list_lock;
static struct thread *live, *retired;

/* From low to high: stack, thread, vectors, signal stack, private paths, guard, return stack. */
static struct thread *map_thread(void)
{
    size_t size = STACK_SIZE + PAGE_UP(sizeof(struct thread)) + PAGE_UP(cpu.vectors_size) +
                  SIGNAL_STACK_SIZE + PRIVATE_PATHS_SIZE;
    uint8_t *memory = map_memory(size + 2 * CHANNEL_GUARD + RETURN_STACK_SIZE);
    if (!memory)
        return NULL;
    raw_syscall(SYS_mprotect, memory + size, 2 * CHANNEL_GUARD, PROT_NONE);
    return (struct thread *)(memory + STACK_SIZE);
}

static struct thread *take_finished(void)
{
    for (struct thread **link = &retired; *link; link = &(*link)->next) {
        struct thread *thread = *link;
        if (__atomic_load_n(&thread->finished, __ATOMIC_ACQUIRE)) {
            *link = thread->next;
            return memset(thread, 0, sizeof *thread);
        }
    }
    return NULL;
}

struct thread *thread_new(struct process *process)
{
    lock_acquire(&list_lock);
    struct thread *thread = take_finished();
    if (thread || (thread = map_thread())) {
        thread->self = thread;
        thread->process = process;
        thread->stop_at = NO_STOP;
        thread->stack_top = (uint8_t *)thread;
        thread->vectors = (uint8_t *)thread + PAGE_UP(sizeof *thread);
        thread->signal_stack = thread->vectors + PAGE_UP(cpu.vectors_size);
        thread->private_paths = (uint32_t *)(thread->signal_stack + SIGNAL_STACK_SIZE);
        thread->private_paths_end = thread->private_paths + PRIVATE_PATHS_SIZE / sizeof(uint32_t);
        uint8_t *returns = (uint8_t *)thread->private_paths_end + 2 * CHANNEL_GUARD;
        thread->returns_bottom = (const uint8_t **)(returns + RETURN_STACK_SIZE) - 1;
        thread->signals.alternate_stack.ss_flags = SS_DISABLE;
        thread->next = live;
        live = thread;
    }
    lock_release(&list_lock);
    return thread;
}

void thread_adopt(struct thread *thread)
{
    __asm__ volatile("wrgsbase %0" : : "r"(thread) : "memory");
    stack_t stack = {.ss_sp = thread->signal_stack, .ss_size = SIGNAL_STACK_SIZE};
    raw_syscall(SYS_sigaltstack, &stack, NULL);
    thread->tid = (int32_t)raw_syscall(SYS_gettid);
}

static void move_to_retired(struct thread *thread)
{
    struct thread **link = &live;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    thread->next = retired;
    retired = thread;
}

void thread_retire(struct thread *thread)
{
    lock_acquire(&list_lock);
    move_to_retired(thread);
    lock_release(&list_lock);
}

void thread_forget_others(struct thread *survivor)
{
    /* Another thread may have been changing the lists as they were copied. */
    list_lock = (struct lock){0};
    retired = NULL;
    live = survivor;
    survivor->next = NULL;
}

void thread_for_each(void (*visit)(struct thread *thread, void *context), void *context)
{
    lock_acquire(&list_lock);
    for (struct thread *thread = live; thread; thread = thread->next)
        visit(thread, context);
    lock_release(&list_lock);
}
