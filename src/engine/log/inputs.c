#include "engine/log/inputs.h"

#include "engine/base/cpu.h"
#include "engine/base/shadow.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "trace/bytes.h"

#include <string.h>

#define MAX_VECTORS_SIZE 4096

uint32_t inputs_hash(const struct thread *thread)
{
    uint64_t xmm[32], sums[2] = {thread->pc, thread->fs_base};
    cpu_read_component(thread->vectors, XSAVE_SSE, 0, xmm, sizeof xmm);
    for (enum reg reg = RAX; reg < NO_REG; reg++) {
        sums[0] = input_mix(sums[0], thread->registers[reg]);
        sums[1] = input_mix(sums[1], xmm[2 * (size_t)reg] + xmm[2 * (size_t)reg + 1] * 3);
    }
    return (uint32_t)input_mix(sums[0], sums[1]);
}

void inputs_read_registers(const struct thread *thread, uint64_t values[INPUT_REGISTER_COUNT])
{
    memcpy(values, thread->registers, sizeof thread->registers);
    values[INPUT_FS] = thread->fs_base;
    values[INPUT_GS] = thread->gs_base;
    values[INPUT_FLAGS] = thread->flags | (thread->signals.steps_itself ? FLAG_TRAP : 0);
    values[INPUT_PC] = thread->pc;
}

void inputs_note_run(struct thread *thread, bool ended_at_request)
{
    if (!engine.logs_inputs)
        return;
    struct thread_inputs *inputs = &thread->log.inputs;
    inputs_read_registers(thread, inputs->registers);
    inputs->retired = thread->retired;
    /* A rep may have got partway, and a replay does not stop there unless it is told to. */
    inputs->hash = thread->signals.fault.info.si_signo ? 0 : inputs_hash(thread);
    inputs->ended_at_request = ended_at_request;
}

static void log_vectors(struct thread *thread)
{
    uint8_t data[MAX_VECTORS_SIZE], *out = data;
    const struct xsave_area *area = (const struct xsave_area *)thread->vectors;
    uint64_t in_use = area->in_use & cpu.saved_components;
    /* Parts that are not in use hold stale bytes, which would only cost room. */
    out = mempcpy(out, area, INPUT_LEGACY_VECTORS_SIZE);
    cpu_read_component(thread->vectors, XSAVE_SSE, 0, data + offsetof(struct xsave_area, xmm),
                       sizeof area->xmm);
    for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++)
        if (in_use >> i & 1)
            out = mempcpy(out, thread->vectors + cpu.components[i].offset, cpu.components[i].size);
    LOG_EVENT_WITH(thread, INPUT_VECTORS, data, (size_t)(out - data), in_use);
}

void inputs_log_registers(struct thread *thread)
{
    if (!engine.logs_inputs)
        return;
    struct thread_inputs *inputs = &thread->log.inputs;
    bool vectors_changed = inputs->vectors_changed;
    inputs->vectors_changed = false;
    if (vectors_changed)
        log_vectors(thread);

    uint64_t now[INPUT_REGISTER_COUNT], changed = 0;
    uint8_t data[INPUT_REGISTER_COUNT * MAX_NUMBER_SIZE], *out = data;
    inputs_read_registers(thread, now);
    for (unsigned i = 0; i < INPUT_REGISTER_COUNT; i++) {
        if (now[i] == inputs->registers[i])
            continue;
        changed |= 1U << i;
        out = put_signed(out, (int64_t)now[i]);
    }
    memcpy(inputs->registers, now, sizeof now);
    if (changed || vectors_changed)
        LOG_EVENT_WITH(thread, INPUT_REGISTERS, data, (size_t)(out - data), changed);
}

void inputs_log_start(struct thread *thread)
{
    const struct thread_origin *origin = &thread->origin;
    if (!engine.logs_inputs)
        return;
    thread->log.is_recording = true;
    LOG_EVENT(thread, INPUT_START, origin->flags, origin->fork_token, origin->maker);
    thread->log.inputs.vectors_changed = true;
    inputs_log_registers(thread);
}

uint64_t inputs_log_fork(struct thread *thread)
{
    if (!engine.logs_inputs)
        return 0;
    uint64_t token = __atomic_add_fetch(&engine.channel->last_fork_token, 1, __ATOMIC_SEQ_CST);
    LOG_EVENT(thread, INPUT_FORK, token);
    /* The parent may now wait for long, and a cut file must hold what the child starts from. */
    log_hand_in_all();
    return token;
}

void inputs_log_bytes(struct thread *thread, enum input_type type, uint64_t address, uint64_t size)
{
    uint8_t data[PAGE];
    for (uint64_t end = address + size, piece; engine.logs_inputs && address < end;
         address += piece) {
        piece = PAGE - address % PAGE < end - address ? PAGE - address % PAGE : end - address;
        if (guest_read(data, address, piece))
            LOG_EVENT_WITH(thread, type, data, piece, address);
    }
}

void inputs_log_pages(struct thread *thread, uint64_t address, uint64_t size)
{
    static const uint8_t zeros[PAGE];
    uint8_t data[PAGE];
    LOG_INPUT(thread, INPUT_ZERO, address, size);
    for (uint64_t page = address; engine.logs_inputs && page < address + size; page += PAGE)
        if (guest_read(data, page, PAGE) && memcmp(data, zeros, PAGE) != 0)
            LOG_EVENT_WITH(thread, INPUT_BYTES, data, PAGE, page);
}

void inputs_announce_fallback(const struct thread *thread, const char *reason)
{
    const struct message_fallback head = {
        __atomic_load_n(&engine.channel->last_slice_order, __ATOMIC_SEQ_CST) + 1,
        thread->process->image};
    if (!ring_hold())
        return;
    ring_send(MESSAGE_FALLBACK, &head, sizeof head, reason, strlen(reason));
    ring_release();
}

void inputs_give_up(struct thread *thread, const char *reason)
{
    if (!engine.logs_inputs)
        return;
    log_hand_in_all();
    inputs_announce_fallback(thread, reason);
    engine.logs_inputs = false;
    engine.logs_runs = true;
    for (struct shadow removed; shadow_remove(0, UINT64_MAX, &removed);)
        continue;
}
