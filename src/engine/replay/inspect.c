#include "engine/replay/inspect.h"

#include "engine/base/cpu.h"
#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/inputs.h"
#include "engine/replay/lane.h"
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

static size_t read_mapped(uint8_t *into, uint64_t address, size_t size)
{
    size_t done = 0;
    for (size_t piece; done < size; done += piece) {
        piece = PAGE - (address + done) % PAGE;
        piece = piece < size - done ? piece : size - done;
        if (!guest_read(into + done, address + done, piece))
            break;
    }
    return done;
}

static size_t write_mapped(uint64_t address, const uint8_t *bytes, size_t size)
{
    lock_acquire(&cache_lock);
    code_map_drop_blocks(address, address + size);
    lock_release(&cache_lock);
    return guest_write(address, bytes, size) ? size : 0;
}

void inspect(struct thread *thread, const struct feed_event *event, const uint8_t *data)
{
    struct feed_answers *answers = lane_answers();
    if (event->type == FEED_GET_REGISTERS) {
        get_registers(thread, (struct all_registers *)answers->bytes);
    } else if (event->type == FEED_SET_REGISTERS) {
        set_registers(thread, (const struct all_registers *)data);
    } else {
        watches_open();
        answers->size = event->type == FEED_READ
                            ? read_mapped(answers->bytes, event->fields[0], event->fields[1])
                            : write_mapped(event->fields[0], data, event->data_size);
        watches_close();
    }
}
