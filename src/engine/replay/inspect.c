#include "engine/replay/inspect.h"

#include "engine/base/cpu.h"
#include "engine/log/inputs.h"
#include "engine/replay/lane.h"
#include "engine/replay/memory.h"
#include "engine/replay/threads.h"
#include "engine/replay/watches.h"

#define X87_DEFAULT_CONTROL 0x37f
#define PART(component, field)                                                                     \
    {                                                                                              \
        component, offsetof(struct all_registers, field),                                          \
            sizeof(((struct all_registers *)0)->field)                                             \
    }

static const struct {
    unsigned component, offset, size;
} parts[] = {PART(XSAVE_AVX, ymm_high), PART(XSAVE_MASKS, masks), PART(XSAVE_MASKS + 1, zmm_high),
             PART(XSAVE_MASKS + 2, zmm_upper)};

static void get_registers(const struct thread *thread, struct all_registers *registers)
{
    const struct xsave_area *area = (const struct xsave_area *)thread->vectors;
    struct xsave_area legacy = {.x87_control = X87_DEFAULT_CONTROL, .mxcsr = area->mxcsr};
    if (area->in_use >> XSAVE_X87 & 1)
        legacy = *area;
    cpu_read_component(thread->vectors, XSAVE_SSE, 0, legacy.xmm, sizeof legacy.xmm);
    inputs_read_registers(thread, registers->words);
    memcpy(registers->legacy, &legacy, sizeof registers->legacy);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        cpu_read_component(thread->vectors, parts[i].component, 0,
                           (uint8_t *)registers + parts[i].offset, parts[i].size);
}

static void set_registers(struct thread *thread, const struct all_registers *registers)
{
    struct xsave_area *area = (struct xsave_area *)thread->vectors;
    replay_assign_registers(thread, registers->words);
    memcpy(area, registers->legacy, sizeof registers->legacy);
    area->in_use = cpu.saved_components;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (cpu.saved_components >> parts[i].component & 1)
            memcpy(thread->vectors + cpu.components[parts[i].component].offset,
                   (const uint8_t *)registers + parts[i].offset, parts[i].size);
    cpu_sanitize_vectors(thread->vectors);
}

void inspect(struct thread *thread, const struct feed_event *event, const uint8_t *data)
{
    struct feed_answers *answers = lane_answers();
    if (event->type == FEED_GET_REGISTERS) {
        get_registers(thread, (struct all_registers *)answers->bytes);
    } else if (event->type == FEED_SET_REGISTERS) {
        set_registers(thread, (const struct all_registers *)data);
    } else {
        uint64_t address = event->fields[0];
        bool is_shadow = false;
        watches_open();
        if (event->type == FEED_READ)
            answers->size = replay_read(address, event->fields[1], answers->bytes, &is_shadow);
        else
            answers->size = replay_write(address, data, event->data_size) ? event->data_size : 0;
        answers->is_shadow = is_shadow;
        watches_close();
    }
}
