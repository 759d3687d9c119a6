#include "engine/replay/threads.h"

#include "engine/base/cpu.h"
#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/run/region/region.h"
#include "trace/bytes.h"

#define MAX_THREADS (1U << 28) /* in a trace */

static struct thread **by_index;
static struct thread *running; /* NULL while the replayer's own thread is the current one */
static struct thread *own;     /* has the stack and the signal stack that all of them run on */
static struct process root;
static bool has_root;

static void make_current(struct thread *thread)
{
    __asm__ volatile("wrgsbase %0" : : "r"(thread ? thread : own) : "memory");
    running = thread;
}

/* A vfork child is an image of its own in the same address space. */
static struct process *process_for(struct thread *thread, const struct feed_event *start,
                                   const struct thread *maker)
{
    const struct channel_settings *settings = &engine.channel->settings;
    uint32_t image = (uint32_t)start->fields[FEED_START_IMAGE];
    if (has_root && image == root.image)
        return &root;
    struct process *process = has_root ? &thread->own_process : &root;
    process->marked_on =
        maker ? maker->process->marked_on
              : region_starts_marked(settings, start->fields[0] & START_HAS_START_MARK);
    process->image = image;
    has_root = true;
    return process;
}

static struct thread *start_thread(const struct feed_event *start)
{
    uint64_t maker_number = start->fields[2];
    const struct thread *maker = maker_number - 1 < MAX_THREADS ? by_index[maker_number - 1] : NULL;
    struct thread *thread = thread_new(NULL);
    if (!thread)
        engine_fail("out of memory for the replayed threads");
    thread->process = process_for(thread, start, maker);
    thread->log.index = start->thread;
    if (maker && start->fields[0] & START_KEEPS_STACK)
        region_inherit(thread, maker);
    return by_index[start->thread] = thread;
}

struct thread *replay_switch_thread(const struct feed_event *event)
{
    if (!own) {
        own = current_thread();
        by_index = must_map_memory(MAX_THREADS * sizeof(struct thread *));
    }
    if (event->thread >= MAX_THREADS)
        engine_fail("the log has more than %u threads", MAX_THREADS);
    struct thread *thread =
        event->type == INPUT_START ? start_thread(event) : by_index[event->thread];
    if (!thread)
        engine_fail("the log has events for a thread that is not running");
    if (thread != running) {
        if (running)
            log_pause(running);
        make_current(thread);
    }
    return thread;
}

void replay_end_thread(struct thread *thread)
{
    log_end_thread(thread);
    by_index[thread->log.index] = NULL;
    make_current(NULL);
    thread_retire(thread);
    thread->finished = true;
}

void replay_forget_threads(void)
{
    /* The maker's process is about to become the child's, which has the same marks. */
    running->own_process = *running->process;
    running->process = &running->own_process;
    make_current(NULL);
    thread_forget_others(own);
    has_root = false;
}

void replay_assign_registers(struct thread *thread, const uint64_t values[INPUT_REGISTER_COUNT])
{
    memcpy(thread->registers, values, sizeof thread->registers);
    thread->fs_base = values[INPUT_FS];
    thread->gs_base = values[INPUT_GS];
    thread->flags = FLAGS_AT_START | (values[INPUT_FLAGS] & (FLAGS_CHANGEABLE | FLAG_IDENTIFY));
    thread->signals.steps_itself = values[INPUT_FLAGS] & FLAG_TRAP;
    thread->pc = values[INPUT_PC];
}

void replay_set_registers(struct thread *thread, const struct feed_event *event,
                          const uint8_t *data)
{
    uint64_t values[INPUT_REGISTER_COUNT];
    struct parser parser = parser_over(data, event->data_size);
    inputs_read_registers(thread, values);
    for (unsigned i = 0; i < INPUT_REGISTER_COUNT; i++)
        if (event->fields[0] >> i & 1)
            values[i] = (uint64_t)get_signed(&parser);
    if (parser.bad)
        engine_fail("the log has malformed registers");
    replay_assign_registers(thread, values);
    thread->log.needs_state = true;
    log_state(thread);
}

void replay_set_vectors(struct thread *thread, const struct feed_event *event, const uint8_t *data)
{
    struct xsave_area *area = (struct xsave_area *)thread->vectors;
    uint64_t in_use = event->fields[0];
    size_t size = INPUT_LEGACY_VECTORS_SIZE;
    if (in_use & ~cpu.saved_components)
        engine_fail("the program used registers that this processor lacks (xsave components %#lx)",
                    in_use & ~cpu.saved_components);
    memcpy(area, data, size);
    for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++) {
        if (!(in_use >> i & 1))
            continue;
        memcpy(thread->vectors + cpu.components[i].offset, data + size, cpu.components[i].size);
        size += cpu.components[i].size;
    }
    if (size != event->data_size)
        engine_fail("the log has malformed vector registers");
    area->in_use = in_use;
    cpu_sanitize_vectors(thread->vectors);
}
