#include "engine/run/process/clone.h"

#include "engine/base/cpu.h"
#include "engine/base/switch.h"
#include "engine/cache/cache.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/run/memory/contents.h"
#include "engine/run/process/image.h"
#include "engine/run/process/names.h"
#include "engine/run/process/restrictions.h"
#include "engine/run/region/region.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/sharers.h"
#include "engine/run/world/starve.h"
#include "engine/run/world/world.h"

#include <errno.h>
#include <linux/sched.h>
#include <string.h>

#define HEAD_START_MS 1

/* The kernel gets the program's arguments, stack and TLS included. The child leaves both at once.
 */
struct request {
    long number;
    const uint64_t *arguments;
    uint64_t flags, stack, tls;
    uint64_t child_tid;
    const struct clone_args *clone3;
};

static void apply_request(struct thread *child, const struct request *request)
{
    child->registers[RAX] = 0;
    if (request->stack)
        child->registers[RSP] = request->stack;
    if (request->flags & CLONE_SETTLS)
        child->fs_base = request->tls;
    if ((request->flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
        child->signals.alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
    child->clone_flags = request->flags;
    child->child_tid = request->flags & CLONE_CHILD_SETTID ? request->child_tid : 0;
}

static void become_forked_child(struct thread *thread)
{
    thread_forget_others(thread);
    world_reset_after_fork(thread);
    starve_reset_after_fork();
    cache_disown();
    restrictions_after_fork(thread->process);
    log_reset_after_fork();
    lock_release(&cache_lock);
    memset(thread->signals.pending, 0, sizeof thread->signals.pending);
    thread->is_active = true;
}

static void start_child(struct thread *thread)
{
    __asm__ volatile("wrfsbase %0" : : "r"(cpu.engine_fs) : "memory");
    thread_adopt(thread);
    uint64_t flags = thread->clone_flags;
    thread->log = (struct thread_log){0};
    if (!(flags & CLONE_VM))
        become_forked_child(thread);
    if (!(flags & CLONE_THREAD)) {
        bool parent_was_immune = thread->process->pid == 1;
        if (flags & CLONE_VM)
            sharers_join();
        thread->process->thread_count = 1;
        thread->process->departure = (struct departure){0};
        image_announce(thread->process, flags & CLONE_VM ? FF_IMAGE_VFORK : FF_IMAGE_FORK,
                       thread->process->image);
        if (parent_was_immune != (thread->process->pid == 1))
            signals_adopt_actions(thread->process);
    }
    if (flags & CLONE_CLEAR_SIGHAND)
        signals_clear_handlers(thread->process);
    signals_apply_mask(thread);
    /* Natively its maker runs on at once. Here that has code to translate first. */
    if (thread->maker)
        futex_wait(&thread->maker->head_start, 1, HEAD_START_MS);
    if (flags & CLONE_VM)
        world_activate(thread);
    else if (engine.has_inputs && !engine.logs_inputs)
        inputs_announce_fallback(thread, "its parent had fallen back");
    log_announce_thread(thread);
    inputs_log_start(thread);
    region_start_thread(thread);
    if (flags & CLONE_VM)
        names_start_thread(thread);
    else
        contents_fork(thread);
    if (thread->child_tid)
        log_memory(thread, thread->child_tid, sizeof(int32_t), FF_MEMORY_SYSCALL, SYS_clone);
    engine.run_thread(thread);
}

static void inherit(struct thread *child, const struct thread *parent)
{
    memcpy(child->registers, parent->registers, sizeof child->registers);
    memcpy(child->vectors, parent->vectors, cpu.vectors_size);
    child->fs_base = parent->fs_base;
    child->gs_base = parent->gs_base;
    child->flags = parent->flags;
    child->pc = parent->pc;
    child->signals.mask = parent->signals.mask;
    child->restrictions.filter = parent->restrictions.filter;
    child->signals.last_trap = parent->signals.last_trap;
    child->signals.alternate_stack = parent->signals.alternate_stack;
    child->origin.maker = parent->log.index + 1ULL;
}

static void free_child(struct thread *child)
{
    if (child->exec_scratch)
        raw_syscall(SYS_munmap, child->exec_scratch, child->exec_scratch_size);
    world_forget(child);
    thread_retire(child);
    __atomic_store_n(&child->finished, 1, __ATOMIC_RELEASE);
}

static long start(struct thread *child, long number, const uint64_t *arguments)
{
    return clone_thread(number, arguments, child, start_child, child->stack_top);
}

/* Starts a vfork child without waiting for it. The kernel clears `holds_parent` just when it would
 * have let the parent go on. */
static long start_unawaited(struct thread *child, const struct request *request)
{
    uint64_t flags = (request->flags & ~(uint64_t)CLONE_VFORK) | CLONE_CHILD_CLEARTID;
    uint64_t arguments[6] = {0};
    child->holds_parent = 1;
    if (request->number == SYS_clone3) {
        struct clone_args changed = *request->clone3;
        changed.flags = flags;
        changed.child_tid = (uint64_t)&child->holds_parent;
        return start(child, SYS_clone3, (const uint64_t[6]){(uint64_t)&changed, sizeof changed});
    }
    if (request->number == SYS_clone)
        memcpy(arguments, request->arguments, sizeof arguments);
    arguments[0] = flags;
    arguments[3] = (uint64_t)&child->holds_parent;
    return start(child, SYS_clone, arguments);
}

/* A fatal signal ends the kernel's wait, but not if the engine catches it. False after one. */
static bool await_child(struct thread *thread, struct thread *child)
{
    signals_set_real_mask(~signals_fatal_set(thread));
    while (__atomic_load_n(&child->holds_parent, __ATOMIC_ACQUIRE)) {
        if (signals_would_kill(thread))
            return false;
        futex_wait(&child->holds_parent, 1, 100);
        if (child->holds_parent && sharer_is_gone(child)) /* it has set another word to clear */
            break;
    }
    return true;
}

static long clone_sharing_memory(struct thread *thread, const struct request *request,
                                 struct thread *child)
{
    bool is_thread = request->flags & CLONE_THREAD;
    bool waits = request->flags & CLONE_VFORK && !is_thread;
    bool kernel_waits = request->flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID);
    if (!is_thread && request->flags & CLONE_CHILD_CLEARTID)
        inputs_give_up(thread, "the kernel is to write to its memory when another process ends");
    child->is_freed_by_parent = waits;
    child->maker = waits ? NULL : thread;
    thread->head_start |= !waits && !engine.channel->settings.has_chaos;
    if (is_thread) {
        __atomic_add_fetch(&thread->process->thread_count, 1, __ATOMIC_SEQ_CST);
    } else {
        child->own_process = *thread->process;
        child->process = &child->own_process;
    }
    /* The kernel may store the child's id, which no other thread may see before it is logged. */
    bool keeps_turn = engine.logs_inputs && !(request->flags & CLONE_VFORK);
    if (!keeps_turn)
        world_deactivate(thread);
    long result = waits && !kernel_waits ? start_unawaited(child, request)
                                         : start(child, request->number, request->arguments);
    if (result < 0 && is_thread)
        __atomic_sub_fetch(&thread->process->thread_count, 1, __ATOMIC_SEQ_CST);
    if (result < 0 || (waits && await_child(thread, child)))
        free_child(child);
    if (!keeps_turn)
        world_activate(thread);
    return result;
}

/* The child has its own copy of the engine, so no other thread may be changing it. */
static long clone_copying_memory(struct thread *thread, const struct request *request,
                                 struct thread *child)
{
    child->has_turn = thread->has_turn;
    child->origin.fork_token = inputs_log_fork(thread);
    log_pause(thread);
    lock_acquire(&cache_lock);
    long result = start(child, request->number, request->arguments);
    lock_release(&cache_lock);
    free_child(child);
    log_synchronize(thread);
    return result;
}

static long clone_as_requested(struct thread *thread, const struct request *request)
{
    /* Until the child has its own GS and signal stack, it must take no signal. */
    signals_set_real_mask(~0ULL);
    struct thread *child = signals_are_waiting(thread) ? NULL : thread_new(thread->process);
    long result = signals_are_waiting(thread) ? SYSCALL_NOT_STARTED : -ENOMEM;
    if (child) {
        inherit(child, thread);
        apply_request(child, request);
        if (!request->stack) {
            region_inherit(child, thread);
            child->origin.flags = START_KEEPS_STACK;
        }
        result = request->flags & CLONE_VM ? clone_sharing_memory(thread, request, child)
                                           : clone_copying_memory(thread, request, child);
    }
    signals_apply_mask(thread);
    if (result > 0) {
        thread->chaos.has_spawned = true;
        LOG_EVENT(thread, FF_EVENT_SPAWN, result, request->flags);
        if (!(request->flags & CLONE_THREAD))
            image_announce_child((int32_t)result);
    }
    return result;
}

long emulate_clone(struct thread *thread, const uint64_t *arguments)
{
    return clone_as_requested(thread,
                              &(struct request){SYS_clone, arguments, (uint32_t)arguments[0],
                                                arguments[1], arguments[4], arguments[3], NULL});
}

long emulate_clone3(struct thread *thread, const uint64_t *arguments)
{
    struct clone_args given = {0};
    if (arguments[1] < CLONE_ARGS_SIZE_VER0)
        return -EINVAL;
    if (!guest_read(&given, arguments[0],
                    arguments[1] < sizeof given ? arguments[1] : sizeof given))
        return -EFAULT;
    return clone_as_requested(thread, &(struct request){SYS_clone3, arguments, given.flags,
                                                        given.stack + given.stack_size, given.tls,
                                                        given.child_tid, &given});
}

long emulate_fork(struct thread *thread, const uint64_t *arguments)
{
    return clone_as_requested(thread,
                              &(struct request){SYS_fork, arguments, SIGCHLD, 0, 0, 0, NULL});
}

long emulate_vfork(struct thread *thread, const uint64_t *arguments)
{
    uint64_t flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    return clone_as_requested(thread,
                              &(struct request){SYS_vfork, arguments, flags, 0, 0, 0, NULL});
}
