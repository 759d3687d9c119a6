/* kernel.c: follow and judge what the kernel does: system calls, mappings and signals. */
#include "analysis/check/state.h"

#include "abi/syscalls.h"
#include "abi/table/syscall_memory.h"
#include "model/stack/next_frames.h"

#include <signal.h>
#include <sys/syscall.h>

static const uint8_t syscall_slots[SYSCALL_ARGUMENTS] = {SLOT_RDI, SLOT_RSI, SLOT_RDX,
                                                         SLOT_R10, SLOT_R8,  SLOT_R9};

struct call {
    struct check *check;
    uint64_t number, position;
    const uint64_t *arguments;
    const struct probe_hit *hit; /* of its wrapper, which has the memory that it names; or NULL */
};

static void judge_buffer(const struct call *call, struct byte_use use)
{
    const struct follower *follower = call->check->follower;
    for (unsigned i = 0; i < syscall_argument_count(call->number); i++)
        if (!use.pointer && call->arguments[i] == use.address)
            use.pointer = follower->slots[syscall_slots[i]];
    use.position = call->position;
    use.syscall = syscall_name(call->number);
    use.site = (uintptr_t)use.syscall;
    judge_use(call->check, &use);
}

static bool read_memory(void *context, void *into, uint64_t address, size_t size)
{
    const struct call *call = context;
    return call->hit && probe_hit_read(call->hit, address, size, into) == size;
}

/* What an argument points to is judged at the system call itself, and the rest at the wrapper. */
static void judge_read(void *context, const struct syscall_range *range)
{
    const struct call *call = context;
    struct shadow *shadow = call->check->follower->memory->shadow;
    if (range->target || range->size >= FF_ALL_MEMORY || range->argument.exists == !!call->hit)
        return;
    judge_buffer(call, (struct byte_use){
                           .address = range->address,
                           .size = range->size,
                           .pointer = call->hit ? shadow_load(shadow, range->pointer_address) : 0,
                       });
}

static void judge_reads(struct call *call)
{
    syscall_reads(&(struct syscall_inquiry){.number = call->number,
                                            .arguments = call->arguments,
                                            .read = read_memory,
                                            .report = judge_read,
                                            .context = call});
}

void kernel_judge_wrapper(struct check *check, const struct probe_hit *hit, uint64_t number)
{
    uint64_t arguments[SYSCALL_ARGUMENTS];
    for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
        arguments[i] = hit->call->general[argument_slots[i]];
    judge_reads(&(struct call){check, number, hit->position, arguments, hit});
}

static ff_status enter_syscall(struct check *check, const ff_event *event, ff_error *error)
{
    struct follower *follower = check->follower;
    struct call call = {check, event->syscall.number, follower->position, event->syscall.arguments,
                        NULL};
    memcpy(follower->syscall_arguments, call.arguments, sizeof follower->syscall_arguments);
    judge_reads(&call);
    for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++) {
        const char *path = syscall_path_argument(event, i);
        if (path && *path)
            judge_buffer(&call,
                         (struct byte_use){.address = call.arguments[i], .size = strlen(path) + 1});
    }
    if (call.number != SYS_exit_group || follower->thread->image != follower->memory->image)
        return FF_OK;
    follower->memory->has_exited = true;
    return check->options->ignores_leaks ? FF_OK : leaks_find(check, follower->position, error);
}

static void take_write(struct check *check, const ff_event *event)
{
    struct follower *follower = check->follower;
    if (event->memory.source == FF_MEMORY_SNAPSHOT || event->memory.tid)
        return;
    shadow_clear(follower->memory->shadow, event->memory.address, event->memory.size);
    if (event->memory.source == FF_MEMORY_SYSCALL && syscall_name(event->memory.syscall))
        judge_buffer(&(struct call){check, event->memory.syscall, follower->position,
                                    follower->syscall_arguments, NULL},
                     (struct byte_use){event->memory.address, event->memory.size, .writes = true});
}

static void forget_dead_stacks(GArray *stacks, uint64_t address, uint64_t size)
{
    for (guint i = stacks->len; i-- > 0;) {
        const struct stack_extent *stack = &g_array_index(stacks, struct stack_extent, i);
        if (stack->lowest < address + size && address < stack->top)
            g_array_remove_index_fast(stacks, i);
    }
}

/* Freed memory stays forbidden while it is the allocator's, even if its pages are given back. */
static void take_map(const struct follower *follower, const ff_event *event)
{
    struct shadow *shadow = follower->memory->shadow;
    uint64_t address = event->map.address, size = event->map.size;
    if (event->map.content == FF_MAP_OBJECT_CHANGED)
        return;
    forget_dead_stacks(follower->memory->dead_stacks, address, size);
    if (event->map.content == FF_MAP_MOVED)
        shadow_move(shadow, address, event->map.offset, size);
    else
        shadow_clear(shadow, address, size);
    if (!follower->is_in_allocator && event->map.content != FF_MAP_NOTHING)
        shadow_set_forbidden(shadow, address, size, false);
}

static bool decode_at(ff_state *state, uint64_t address, struct dataflow_instruction *instruction)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
    bool known[sizeof bytes];
    ff_state_read(state, address, sizeof bytes, bytes, known, NULL);
    return known[0] &&
           dataflow_decode(&(ff_instruction){address, bytes, .length = sizeof bytes}, instruction);
}

/* The trace has no access for an instruction that faults, so its operand is looked up. */
static ff_status judge_crash(struct check *check, const ff_event *event, ff_error *error)
{
    const struct follower *follower = check->follower;
    uint64_t code = event->signal.interrupted_address;
    struct dataflow_instruction instruction;
    ff_status status = check_seek(check, follower->thread, follower->position, error);
    if (status != FF_OK || !decode_at(check->state, code, &instruction) ||
        instruction.memory_count != 1)
        return status;

    ff_stack stack = {.thread = follower->thread, .position = follower->position};
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_ptr_array_add(wanted, &stack);
    if ((status = stacks_look_up(check->view, wanted, error)) != FF_OK)
        return status;
    const struct loaded_module *loaded =
        modules_find(check->state->modules, check->state->now, code);
    g_autoptr(GArray) frames = frames_of_next(check->view->symbols, &stack, follower->last_kind,
                                              loaded ? loaded->code : NULL, code);
    g_free((void *)stack.frames);
    stack.frames = (const ff_frame *)frames->data;
    stack.count = frames->len;

    const struct dataflow_memory *operand = &instruction.memory[0];
    judge_use(check, &(struct byte_use){.address = event->signal.fault_address,
                                        .size = operand->size,
                                        .writes = operand->is_stored,
                                        .pointer = follower->slots[operand_pointer_slot(operand)],
                                        .fault = &stack});
    return FF_OK;
}

static bool is_fatal_access(const ff_event *event)
{
    return event->signal.number == SIGSEGV && !event->signal.handler &&
           event->signal.fault_address != event->signal.interrupted_address &&
           (event->signal.code == SEGV_MAPERR || event->signal.code == SEGV_ACCERR);
}

ff_status kernel_take_event(struct check *check, const ff_event *event, ff_error *error)
{
    struct follower *follower = check->follower;
    if (event->type == FF_EVENT_SYSCALL)
        return enter_syscall(check, event, error);
    if (event->type == FF_EVENT_SIGNAL && is_fatal_access(event))
        return judge_crash(check, event, error);
    if (event->type == FF_EVENT_SIGNAL || event->type == FF_EVENT_SIGNAL_RETURN)
        memset(follower->slots, 0, REGISTER_SLOTS * sizeof(tag));
    else if (event->type == FF_EVENT_MEMORY)
        take_write(check, event);
    else if (event->type == FF_EVENT_MAP)
        take_map(follower, event);
    return FF_OK;
}
