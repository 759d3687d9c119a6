#include "engine/log/log.h"

#include "abi/general.h"
#include "engine/base/cpu.h"
#include "engine/base/shadow.h"
#include "engine/base/support.h"
#include "engine/log/messages.h"
#include "engine/log/slots.h"

#include <string.h>

#define SPARE_PATHS 16
#define SPARE_EVENTS 1024 /* for the slice and the state that may precede any event */
#define MOST_DOUBTFUL_BYTES ((uint64_t)1 << 20) /* that are worth reading, of one range */
#define STACK_SNAPSHOT_SIZE ((uint64_t)128 << 10)

/* Of this address space, while inputs are logged. */
static uint64_t turn_count;
static const struct thread *last_in_turn;

void log_announce_thread(struct thread *thread)
{
    struct message_thread message = {thread->process->image, thread->tid};
    thread->log = (struct thread_log){.needs_state = true};
    thread->log.index = message_send(MESSAGE_THREAD, &message, sizeof message);
}

/* The kernel keeps the processor's number in this segment's limit, for the vDSO's getcpu. */
static uint32_t current_cpu(void)
{
    uint32_t limit = 0;
    __asm__ volatile("lsl %1, %0" : "+r"(limit) : "r"(0x7b) : "cc");
    return limit & 0xfff;
}

static void append(struct thread *thread, unsigned type, const uint64_t *fields,
                   unsigned field_count, const void *data, size_t size)
{
    struct thread_log *log = &thread->log;
    struct raw_event event = {.type = type,
                              .field_count = field_count,
                              .path_entries = log->path - log->buffers.paths,
                              .data_size = size};
    if (type < EVENT_SLICE && engine.moment) {
        event.time = engine.moment->time;
        event.cpu = engine.moment->cpu;
    } else if (type < EVENT_SLICE) {
        bool is_change = type == FF_EVENT_MAP || type == FF_EVENT_MEMORY;
        bool follows_change = log->change_time && (is_change || type == FF_EVENT_SYSCALL_RETURN);
        event.time = follows_change ? log->change_time : trace_time();
        event.cpu = log->change_cpu = follows_change ? log->change_cpu : current_cpu();
        log->change_time = is_change ? event.time : 0;
    } else if (type == INPUT_CHECK && !engine.logs_runs) {
        event.time = log->inputs.retired - log->inputs.logged_retired;
    }
    uint8_t *out = mempcpy(log->event, &event, sizeof event);
    if (field_count)
        out = mempcpy(out, fields, field_count * sizeof *fields);
    if (size)
        memcpy(out, data, size);
    log->event += raw_event_size(field_count, size);
}

/* Accounts for the instructions that have run, before anything that follows them is logged. */
static void append_check(struct thread *thread)
{
    struct thread_inputs *inputs = &thread->log.inputs;
    if (!engine.logs_inputs || !thread->log.is_recording || !thread->log.has_slot ||
        inputs->retired == inputs->logged_retired)
        return;
    append(thread, INPUT_CHECK, (const uint64_t[]){inputs->hash, inputs->ended_at_request}, 2, NULL,
           0);
    inputs->logged_retired = inputs->retired;
}

static uint64_t newest_order(void)
{
    return engine.moment ? engine.moment->order
                         : __atomic_load_n(&engine.channel->last_slice_order, __ATOMIC_SEQ_CST);
}

static void start_slice(struct thread *thread)
{
    bool starts_chunk = thread->log.event == thread->log.buffers.events;
    thread->log.slice_order =
        engine.moment ? engine.moment->order
                      : __atomic_add_fetch(&engine.channel->last_slice_order, 1, __ATOMIC_SEQ_CST);
    append(thread, EVENT_SLICE, &thread->log.slice_order, 1, NULL, 0);
    if (engine.logs_inputs && (starts_chunk || thread != last_in_turn)) {
        last_in_turn = thread;
        append(thread, INPUT_TURN, (const uint64_t[]){++turn_count}, 1, NULL, 0);
    }
}

void log_reset_after_fork(void)
{
    turn_count = 0;
}

static void append_state(struct thread *thread)
{
    const uint64_t fields[] = {thread->registers[RSP], thread->fs_base, thread->gs_base};
    ff_registers registers = {.fs_base = thread->fs_base, .gs_base = thread->gs_base};
    memcpy(registers.general, thread->registers, sizeof registers.general);
    cpu_read_component(thread->vectors, XSAVE_SSE, 0, registers.xmm, sizeof registers.xmm);
    append(thread, EVENT_STATE, fields, COUNT_OF(fields), &registers,
           engine.level == FF_LEVEL_FULL ? REGISTER_FILE_SIZE : 0);
    thread->log.needs_state = false;
}

static bool start_chunk(struct thread *thread)
{
    append_check(thread);
    thread->log.wants_large |= thread->log.has_slot;
    slot_hand_in(thread);
    if (!slot_take(thread))
        return false;
    bool needed_state = thread->log.needs_state;
    start_slice(thread);
    if (engine.logs_runs)
        append_state(thread);
    thread->log.needs_state = needed_state;
    return true;
}

static bool make_room(struct thread *thread, size_t size)
{
    const struct thread_log *log = &thread->log;
    append_check(thread);
    return log->is_recording && ((log->has_slot && (size_t)(log->buffers.events_end - log->event) >=
                                                       size + SPARE_EVENTS) ||
                                 start_chunk(thread));
}

void log_event(struct thread *thread, unsigned type, const uint64_t *fields, unsigned field_count,
               const void *data, size_t size)
{
    if (make_room(thread, raw_event_size(field_count, size)))
        append(thread, type, fields, field_count, data, size);
    /* A replay stores these bytes too, and a shadow must stay equal to its memory. */
    if (engine.logs_inputs && (type == FF_EVENT_MEMORY || type == INPUT_RESULT))
        shadow_overwrite(fields[0], data, size);
}

void log_synchronize(struct thread *thread)
{
    if (make_room(thread, 0) && newest_order() != thread->log.slice_order)
        start_slice(thread);
}

void log_state(struct thread *thread)
{
    if (engine.logs_runs && thread->log.needs_state && make_room(thread, 0))
        append_state(thread);
}

static bool is_nearly_full(const struct thread *thread)
{
    const struct thread_log *log = &thread->log;
    return log->has_slot && (log->buffers.paths_end - log->path < SPARE_PATHS ||
                             (size_t)(log->buffers.words_end - log->word) < CHANNEL_GUARD);
}

bool log_prepare_run(struct thread *thread)
{
    if ((is_nearly_full(thread) && !start_chunk(thread)) || !make_room(thread, 0))
        return false;
    log_state(thread);
    return thread->log.has_slot;
}

bool (*log_is_orphaned)(const struct thread *thread);

static void hand_in(struct thread *thread, void *unused)
{
    (void)unused;
    if (thread->log.has_slot && log_is_orphaned && log_is_orphaned(thread))
        thread->log.has_slot = false;
    append_check(thread);
    slot_hand_in(thread);
}

void log_hand_in_all(void)
{
    thread_for_each(hand_in, NULL);
}

void log_pause(struct thread *thread)
{
    if (thread->log.has_slot)
        make_room(thread, 0);
    thread->log.change_time = 0;
    if (engine.channel->settings.is_streamed || slot_is_scarce(thread)) {
        slot_hand_in(thread);
        thread->log.wants_large = false;
    } else {
        slot_publish(thread);
    }
}

void log_end_thread(struct thread *thread)
{
    log_event(thread, FF_EVENT_THREAD_END, NULL, 0, NULL, 0);
    slot_hand_in(thread);
    thread->log.is_recording = false;
}

void log_reserve(struct thread *thread, size_t size)
{
    make_room(thread, size);
}

void log_map(struct thread *thread, uint64_t address, uint64_t size, ff_map_content content,
             uint64_t offset)
{
    if (size)
        LOG_EVENT(thread, FF_EVENT_MAP, address, size, content, offset);
}

void log_memory_range(struct thread *thread, uint64_t address, uint64_t size,
                      ff_memory_source source, uint64_t syscall)
{
    if (engine.level != FF_LEVEL_FLOW && source != FF_MEMORY_SNAPSHOT && size)
        LOG_EVENT(thread, FF_EVENT_MEMORY, address, source, syscall, size);
}

/* Returns how many it logged: all, or those before the first page that cannot be read. */
static uint64_t log_bytes(struct thread *thread, uint64_t start, uint64_t size,
                          ff_memory_source source, uint64_t syscall)
{
    uint8_t data[LOG_MAX_DATA];
    uint64_t address = start;
    while (size) {
        size_t piece = size < sizeof data ? size : sizeof data;
        if (!guest_read(data, address, piece)) {
            piece = PAGE - address % PAGE < piece ? PAGE - address % PAGE : piece;
            if (!guest_read(data, address, piece))
                break;
        }
        LOG_EVENT_WITH(thread, FF_EVENT_MEMORY, data, piece, address, source, syscall);
        address += piece;
        size -= piece;
    }
    return address - start;
}

void log_memory(struct thread *thread, uint64_t address, uint64_t size, ff_memory_source source,
                uint64_t syscall)
{
    bool wants_bytes = engine.level == FF_LEVEL_FULL && thread->log.is_recording &&
                       (source != FF_MEMORY_PERHAPS || size <= MOST_DOUBTFUL_BYTES ||
                        (engine.logs_inputs && !shadow_at(address)));
    uint64_t done = wants_bytes ? log_bytes(thread, address, size, source, syscall) : 0;
    log_memory_range(thread, address + done, size - done, source, syscall);
}

void log_event_again(struct thread *thread, unsigned type, const uint64_t fields[EVENT_MAX_FIELDS],
                     const void *data, size_t size)
{
    uint64_t kept[EVENT_MAX_FIELDS];
    unsigned count = EVENT_MAX_FIELDS;
    memcpy(kept, fields, sizeof kept);
    if (type == FF_EVENT_MEMORY && engine.level < FF_LEVEL_FULL) {
        enum { SOURCE = 1, SIZE = 3 };
        if (engine.level == FF_LEVEL_FLOW || fields[SOURCE] == FF_MEMORY_SNAPSHOT)
            return;
        kept[SIZE] = size ? size : fields[SIZE];
        size = 0;
    }
    while (count && !kept[count - 1])
        count--;
    log_event(thread, type, kept, count, data, size);
}

void log_stack(struct thread *thread)
{
    uint64_t start = thread->registers[RSP] - RED_ZONE, size = STACK_SNAPSHOT_SIZE;
    /* Above a thread's stack is its control block, and beyond that may be the engine's memory. */
    if (thread->fs_base - start < size)
        size = PAGE_UP(thread->fs_base + 1) - start;
    log_memory(thread, start, size, FF_MEMORY_SNAPSHOT, 0);
}
