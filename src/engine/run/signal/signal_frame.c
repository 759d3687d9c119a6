/* signal_frame.c: build and undo signal frames exactly as the kernel lays them out. */
#include "abi/general.h"
#include "engine/base/cpu.h"
#include "engine/base/support.h"
#include "engine/cache/interrupt.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/run/function/function.h"
#include "engine/run/signal/signals.h"

#include <string.h>

#define XSAVE_MAGIC 0x46505853
#define XSAVE_END_MAGIC 0x46505845
#define CONTEXT_FLAGS 7                     /* has xsave state; saves and restores SS */
#define USER_SEGMENTS (0x33 | 0x2bLL << 48) /* CS and SS */
#define FXSAVE_SIZE 512

struct frame {
    uint64_t return_address;
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
    siginfo_t info;
};

/* The engine leaves the rights of protection keys in the processor, but a frame holds them. */
static bool has_keys;
static uint32_t initial_key_rights;
static uint64_t frame_components;
static uint32_t frame_vectors_size;

static uint32_t read_key_rights(void)
{
    uint32_t rights = 0;
    if (has_keys)
        __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
    return rights;
}

static void write_key_rights(uint32_t rights)
{
    if (has_keys)
        __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

void signal_frames_start(void)
{
    has_keys = cpu.enabled_components >> XSAVE_PKRU & 1;
    initial_key_rights = read_key_rights();
    frame_components = cpu.saved_components | (has_keys ? 1U << XSAVE_PKRU : 0);
    frame_vectors_size = cpu_xsave_size(frame_components, false);
}

/* Gives the thread's xsave area the form that it has in a frame. */
static void complete_vectors(struct thread *thread)
{
    struct xsave_area *area = (struct xsave_area *)thread->vectors;
    uint32_t end_magic = XSAVE_END_MAGIC, rights = read_key_rights();
    area->frame.magic = XSAVE_MAGIC;
    area->frame.extended_size = frame_vectors_size + sizeof end_magic;
    area->frame.components = frame_components;
    area->frame.size = frame_vectors_size;
    memcpy(thread->vectors + frame_vectors_size, &end_magic, sizeof end_magic);
    if (has_keys) {
        memcpy(thread->vectors + cpu.components[XSAVE_PKRU].offset, &rights, sizeof rights);
        area->in_use |= 1 << XSAVE_PKRU;
    }
    /* So that a handler's edits to these take effect, they must be marked as in use. */
    if (!(area->in_use >> XSAVE_X87 & 1)) {
        memset(area, 0, offsetof(struct xsave_area, mxcsr));
        memset(area->x87_registers, 0, sizeof area->x87_registers);
        area->x87_control = 0x37f;
    }
    if (!(area->in_use >> XSAVE_SSE & 1))
        memset(area->xmm, 0, sizeof area->xmm);
    area->in_use |= 1 << XSAVE_X87 | 1 << XSAVE_SSE;
}

static struct frame describe_thread(const struct thread *thread,
                                    const struct pending_signal *signal)
{
    struct frame frame = {.flags = CONTEXT_FLAGS,
                          .stack = thread->signals.alternate_stack,
                          .mask = thread->signals.mask,
                          .info = signal->info};
    greg_t *registers = frame.machine.gregs;
    for (enum reg reg = RAX; reg < NO_REG; reg++)
        registers[context_slot[reg]] = (greg_t)thread->registers[reg];
    bool is_fault = signal == &thread->signals.fault && signal->info.si_signo != SIGTRAP &&
                    signal->info.si_signo != SIGSYS;
    registers[REG_RIP] = (greg_t)thread->pc;
    registers[REG_EFL] = (greg_t)(thread->flags | (is_fault ? FLAG_RESUME : 0) |
                                  (thread->signals.steps_itself ? FLAG_TRAP : 0));
    registers[REG_CSGSFS] = USER_SEGMENTS;
    registers[REG_ERR] = (greg_t)thread->signals.last_trap.error;
    registers[REG_TRAPNO] = (greg_t)thread->signals.last_trap.trap;
    registers[REG_OLDMASK] = (greg_t)frame.mask;
    registers[REG_CR2] = (greg_t)thread->signals.last_trap.fault_address;
    return frame;
}

bool signal_frame_push(struct thread *thread, const struct pending_signal *signal,
                       const struct signal_action *action)
{
    stack_t *alternate = &thread->signals.alternate_stack;
    uint64_t top = thread->registers[RSP] - RED_ZONE;
    bool on_alternate = signals_on_alternate_stack(thread, thread->registers[RSP]);
    if (action->flags & SA_ONSTACK && alternate->ss_size &&
        !signals_on_alternate_stack(thread, top)) {
        top = (uint64_t)alternate->ss_sp + alternate->ss_size;
        on_alternate = true;
    }
    uint64_t vectors = (top - frame_vectors_size - sizeof(uint32_t)) & ~63ULL;
    uint64_t address = ((vectors - sizeof(struct frame)) & ~15ULL) - 8;

    complete_vectors(thread);
    struct frame frame = describe_thread(thread, signal);
    frame.return_address = action->restorer;
    frame.machine.fpregs = (fpregset_t)vectors;
    if (!(action->flags & KERNEL_SA_RESTORER) ||
        (on_alternate && address <= (uint64_t)alternate->ss_sp) ||
        !guest_write(vectors, thread->vectors, frame_vectors_size + sizeof(uint32_t)) ||
        !guest_write(address, &frame, sizeof frame))
        return false;

    LOG_EVENT(thread, FF_EVENT_SIGNAL, signal->info.si_signo, signal->info.si_code,
              signal == &thread->signals.fault ? (uint64_t)signal->info.si_addr : 0, thread->pc,
              action->handler, thread->registers[RSP], address);
    function_enter_handler(thread, address);
    log_memory(thread, address, sizeof frame, FF_MEMORY_SIGNAL, 0);
    log_memory(thread, vectors, frame_vectors_size + sizeof(uint32_t), FF_MEMORY_SIGNAL, 0);

    if (alternate->ss_flags & KERNEL_SS_AUTODISARM)
        *alternate = (stack_t){.ss_flags = SS_DISABLE};
    thread->registers[RDI] = (uint64_t)signal->info.si_signo;
    thread->registers[RSI] = address + offsetof(struct frame, info);
    thread->registers[RDX] = address + offsetof(struct frame, flags);
    thread->registers[RAX] = 0;
    thread->registers[RSP] = address;
    thread->pc = action->handler;
    thread->flags &= ~(uint64_t)FLAG_DIRECTION;
    thread->signals.steps_itself = false;
    write_key_rights(initial_key_rights);
    cpu_reset_vectors(thread->vectors);
    thread->log.needs_state = thread->log.inputs.vectors_changed = true;
    return true;
}

static bool read_vectors(struct thread *thread, uint64_t address)
{
    struct xsave_area *area = (struct xsave_area *)thread->vectors;
    if (!address) {
        cpu_reset_vectors(thread->vectors);
        return true;
    }
    bool whole = guest_read(area, address, FXSAVE_SIZE);
    if (whole && area->frame.magic == XSAVE_MAGIC && area->frame.size >= frame_vectors_size)
        whole = guest_read(area, address, frame_vectors_size);
    else
        area->in_use = 1 << XSAVE_X87 | 1 << XSAVE_SSE;
    uint32_t rights = 0;
    if (has_keys && whole) {
        cpu_read_component(thread->vectors, XSAVE_PKRU, 0, &rights, sizeof rights);
        write_key_rights(rights);
    }
    cpu_sanitize_vectors(thread->vectors);
    return whole;
}

bool signal_frame_pop(struct thread *thread)
{
    struct frame frame;
    if (!guest_read(&frame, thread->registers[RSP] - 8, offsetof(struct frame, info)) ||
        !read_vectors(thread, (uint64_t)frame.machine.fpregs))
        return false;
    const greg_t *registers = frame.machine.gregs;
    for (enum reg reg = RAX; reg < NO_REG; reg++)
        thread->registers[reg] = (uint64_t)registers[context_slot[reg]];
    thread->pc = (uint64_t)registers[REG_RIP];
    thread->flags = (thread->flags & ~(uint64_t)FLAGS_CHANGEABLE) |
                    ((uint64_t)registers[REG_EFL] & FLAGS_CHANGEABLE);
    thread->signals.steps_itself = registers[REG_EFL] & FLAG_TRAP;
    thread->signals.mask = frame.mask & ~UNBLOCKABLE_SIGNALS;
    signals_set_alternate_stack(thread, frame.stack);
    signals_apply_mask(thread);

    thread->log.needs_state = thread->log.inputs.vectors_changed = true;
    log_state(thread);
    inputs_log_registers(thread);
    LOG_EVENT(thread, FF_EVENT_SIGNAL_RETURN, thread->pc, thread->registers[RSP]);
    function_leave_handler(thread);
    return true;
}

void signal_frame_resume_natively(struct thread *thread)
{
    complete_vectors(thread);
    struct frame frame = describe_thread(thread, &(struct pending_signal){0});
    frame.machine.fpregs = (fpregset_t)thread->vectors;
    __asm__ volatile("wrfsbase %0; wrgsbase %1; mov %2, %%rsp; syscall"
                     :
                     : "r"(thread->fs_base), "r"(thread->gs_base), "r"(&frame.flags),
                       "a"(SYS_rt_sigreturn), "m"(frame)
                     : "memory");
    __builtin_unreachable();
}
