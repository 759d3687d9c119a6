/* call.c: let GDB call the program's functions, in a copy of the replay.
 *
 * The protocol has no request for a call. GDB begins one by writing an int3 below the stack, for
 * the function to return to, and ends it by putting the registers back. The copy is then kept only
 * for what the result points at, since GDB goes on to print a string from there. */
#include "abi/general.h"
#include "gdb/replayed/replayed.h"

#include <signal.h>

enum { INT3 = 0xcc, CALL_FRAMES_SIZE = 1 << 16 };

void call_forget(struct replayed *target)
{
    if (target->call.thread)
        target->base.stop = target->call.from;
    target->call = (struct call){0};
    explorer_drop_copy(target->explorer);
}

static uint64_t read_word(struct replayed *target, const ff_thread *thread, const char *name)
{
    uint8_t value[FF_MAX_REGISTER_SIZE];
    uint64_t word;
    target->base.kind->read_register(&target->base, thread, name, value);
    memcpy(&word, value, sizeof word);
    return word;
}

static struct span below_stack(uint64_t stack_pointer)
{
    return (struct span){stack_pointer - CALL_FRAMES_SIZE, stack_pointer - RED_ZONE};
}

static void begin(struct replayed *target, const ff_thread *thread, uint64_t address)
{
    if (target->call.has_left)
        return;
    struct call call = {thread, read_word(target, thread, "rip"), read_word(target, thread, "rsp"),
                        .from = target->base.stop};
    if (!span_has(below_stack(call.rsp), address))
        return;
    call.depth = target->call.depth + 1;
    if (!target->call.thread)
        call_forget(target);
    target->call = call;
}

bool call_shows(struct replayed *target, struct span span)
{
    struct span *result = &target->call.result;
    if (target->call.thread)
        return true;
    if (!result->start || span.start < result->start || span.start > result->end)
        return false;
    result->end = MAX(result->end, span.end);
    return true;
}

bool call_write(struct target *base, const ff_thread *thread, uint64_t address,
                const uint8_t *bytes, size_t size)
{
    struct replayed *target = (struct replayed *)base;
    if (size == 1 && *bytes == INT3)
        begin(target, thread, address);
    return target->call.thread && explorer_write(target->explorer, address, bytes, size);
}

bool call_write_register(struct target *base, const ff_thread *thread, const char *name,
                         const uint8_t *value, size_t size)
{
    struct replayed *target = (struct replayed *)base;
    struct call *call = &target->call;
    uint8_t now[FF_MAX_REGISTER_SIZE];
    if (thread != call->thread)
        return base->kind->read_register(base, thread, name, now) && memcmp(now, value, size) == 0;
    struct all_registers registers;
    explorer_registers(target->explorer, true, thread, &registers);
    if (registers_set(&registers, name, value))
        explorer_set_registers(target->explorer, thread, &registers);
    if (strcmp(name, "rip") != 0)
        return true;
    call->has_left = registers.rip != call->rip || registers.general[GENERAL_RSP] != call->rsp;
    if (!call->has_left) {
        base->stop = call->from;
        call->thread = --call->depth ? thread : NULL;
    }
    return true;
}

bool call_resume(struct replayed *target, const struct resume *resume)
{
    struct call *call = &target->call;
    g_autoptr(GArray) returns = g_array_new(FALSE, FALSE, sizeof(struct feed_trap));
    const GArray *breaks = resume->traps->spans[TRAP_BREAK];
    for (guint i = 0; i < breaks->len; i++) {
        struct span span = g_array_index(breaks, struct span, i);
        if (span_covers(below_stack(call->rsp), span))
            g_array_append_vals(returns, &(struct feed_trap){HIT_BREAK, span.start, span.end}, 1);
    }
    const struct trap_search search = {(const struct feed_trap *)returns->data, returns->len,
                                       .interrupted = resume->interrupted,
                                       .context = resume->context};
    struct feed_hit hit = explorer_call(target->explorer, call->thread, resume->step, &search);
    struct all_registers registers;
    explorer_registers(target->explorer, true, call->thread, &registers);
    struct stop *stop = &target->base.stop;
    *stop = (struct stop){.reason = STOP_STEP, .when = stop->when, .thread = call->thread};
    if (span_has(below_stack(call->rsp), registers.rip)) {
        stop->reason = STOP_TRAP;
        call->result = span_at(registers.general[GENERAL_RAX], 0);
    } else if (hit.kind == HIT_FAULT || hit.kind == HIT_INPUT) {
        stop->reason = STOP_SIGNAL;
        stop->number = hit.kind == HIT_FAULT ? hit.address : SIGSYS;
    }
    if (hit.kind == HIT_INPUT)
        g_printerr("footfall: the function makes a system call or asks the processor for an input, "
                   "and the recording has no answer for it\n");
    return hit.kind != HIT_HALT;
}
