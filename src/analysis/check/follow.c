/* follow.c: run the programs of a batch's runs. Nearly all the checker's time is spent here. */
#include "analysis/check/state.h"

/* A stack pointer that drops by more than this has gone to another stack. */
enum { LARGEST_FRAME = 256 << 10 };

void follow_free_programs(void *list)
{
    for (struct program *program = list, *next; program; program = next) {
        next = program->next;
        g_free(program);
    }
}

/* Leaves it at the head of its block's list. */
G_GNUC_NO_INLINE static const struct program *find_program(struct check *check, const ff_run *run,
                                                           const ff_access *accesses)
{
    if (run->block->id >= check->programs->len)
        g_ptr_array_set_size(check->programs, (gint)run->block->id + 1);
    struct program **head = (struct program **)&check->programs->pdata[run->block->id];
    struct program **link = head;
    while (*link && ((*link)->first != run->first || (*link)->count != run->count))
        link = &(*link)->next;
    struct program *program = *link ? *link : program_compile(run, accesses);
    *link = program->next;
    program->next = *head;
    return *head = program;
}

static inline const struct program *program_of(struct check *check, const ff_run *run,
                                               const ff_access *accesses)
{
    const struct program *program =
        run->block->id < check->programs->len ? check->programs->pdata[run->block->id] : NULL;
    if (G_LIKELY(program && program->count == run->count && program->first == run->first))
        return program;
    return find_program(check, run, accesses);
}

static inline void check_access(struct check *check, const struct memory *memory,
                                const ff_access *access, tag pointer, enum overread overread)
{
    const struct identity *block = &memory->identities.all[pointer];
    if (G_UNLIKELY(
            pointer ? access->address < block->start || access->address + access->size > block->end
                    : shadow_begins_forbidden(memory->shadow, access->address, access->size)))
        judge_access(check, access, pointer, overread);
}

static inline void clear(struct shadow *shadow, const ff_access *access)
{
    if (G_LIKELY(access->address % 8 + access->size <= 8))
        shadow_set_tag(shadow, access->address, 0);
    else
        shadow_clear(shadow, access->address, access->size);
}

static void note_origin(struct identity *block)
{
    block->is_origin_of_distance = true;
    block->is_origin_since_free |= block->freed != NULL;
}

/* Adjacent accesses of one kind, such as those of a rep, are taken as one. */
static void run_varying(struct check *check, const struct op *op, const ff_access *accesses,
                        size_t count)
{
    const struct follower *follower = check->follower;
    size_t operands = op->code == OP_VARYING_COPY ? 2 : 1;
    for (size_t at = 0, end; at + operands <= count; at = end) {
        ff_access loaded = accesses[at], last = accesses[at + operands - 1];
        for (end = at + operands; end + operands <= count && accesses[end].kind == loaded.kind &&
                                  accesses[end].address == loaded.address + loaded.size;
             end += operands)
            loaded.size += accesses[end].size;
        last.size = loaded.size;
        if (operands == 2)
            judge_access(check, &loaded, follower->slots[op->from], OVERREAD_NEVER);
        judge_access(check, &last, follower->slots[last.kind == FF_LOAD ? op->from : op->pointer],
                     OVERREAD_NEVER);
        if (operands == 2)
            shadow_move(follower->memory->shadow, last.address, loaded.address, last.size);
        else if (last.kind != FF_LOAD)
            shadow_clear(follower->memory->shadow, last.address, last.size);
    }
}

static inline __attribute__((always_inline)) void forget(tag *slots, const struct op *op,
                                                         size_t width)
{
    for (size_t i = 0; i < G_N_ELEMENTS(op->slots); i++)
        memset(&slots[op->slots[i]], 0, width * sizeof *slots);
}

static inline __attribute__((always_inline)) void run_ops(struct check *check,
                                                          const struct memory *memory, tag *slots,
                                                          const struct op *op,
                                                          const ff_access *accesses)
{
    for (;; op++) {
        const ff_access *access = &accesses[op->access];
        switch ((enum op_code)op->code) {
        case OP_CHECK:
            check_access(check, memory, access, slots[op->pointer], op->overread);
            break;
        case OP_CHECKED_LOAD:
            check_access(check, memory, access, slots[op->pointer], op->overread);
            __attribute__((fallthrough));
        case OP_LOAD:
            slots[op->to] = shadow_load(memory->shadow, access->address + op->offset);
            break;
        case OP_CHECKED_STORE:
            check_access(check, memory, access, slots[op->pointer], op->overread);
            __attribute__((fallthrough));
        case OP_STORE:
            shadow_store(memory->shadow, access->address + op->offset, slots[op->from]);
            break;
        case OP_CHECKED_CLEAR:
            check_access(check, memory, access, slots[op->pointer], op->overread);
            __attribute__((fallthrough));
        case OP_CLEAR:
            clear(memory->shadow, access);
            break;
        case OP_COPY:
            slots[op->to] = slots[op->from];
            break;
        case OP_SUM:
            slots[op->to] = (slots[op->from] ? 0 : slots[op->pointer]) |
                            (slots[op->pointer] ? 0 : slots[op->from]);
            break;
        case OP_EITHER:
            slots[op->to] = slots[op->from] == slots[op->pointer] ? slots[op->from] : 0;
            break;
        case OP_DISTANCE:
            if (slots[op->pointer] && slots[op->pointer] != slots[op->from]) {
                note_origin(&memory->identities.all[slots[op->pointer]]);
                note_origin(&memory->identities.all[slots[op->from]]);
            }
            break;
        case OP_FORGET:
            forget(slots, op, 1);
            break;
        case OP_FORGET_PAIRS:
            forget(slots, op, 2);
            break;
        case OP_END:
        case OP_VARYING:
        case OP_VARYING_COPY:
            return;
        default:
            __builtin_unreachable();
        }
    }
}

/* Cuts the first `count` instructions off a run, with their accesses. */
static ff_run take_front(ff_run *run, const ff_access *accesses, unsigned count)
{
    ff_run front = {.block = run->block, .first = run->first, .count = (uint16_t)count};
    while (front.access_count < run->access_count &&
           accesses[front.access_count].instruction < run->first + count)
        front.access_count++;
    run->first += front.count;
    run->count -= front.count;
    run->access_count -= front.access_count;
    return front;
}

/* The slow way, for a run that has an event of the heap in it, or an instruction that varies. */
G_GNUC_NO_INLINE static ff_status follow_in_parts(struct check *check, ff_run rest,
                                                  const ff_access *accesses, ff_error *error)
{
    struct follower *follower = check->follower;
    for (uint64_t position = check->run_position; rest.count;) {
        ff_status status =
            position < check->quiet_until ? FF_OK : blocks_advance(check, position + 1, error);
        if (status != FF_OK)
            return status;
        ff_run after = rest;
        ff_run part = take_front(&after, accesses, MIN(rest.count, check->quiet_until - position));
        const struct program *program = program_of(check, &part, accesses);
        if (program->access_count == PROGRAM_VARIES && part.count > 1) {
            after = rest;
            part = take_front(&after, accesses, MAX(program->varying - part.first, 1));
            program = program_of(check, &part, accesses);
        }
        bool varies = program->access_count == PROGRAM_VARIES;
        if (varies)
            run_varying(check, program->ops, accesses, part.access_count);
        if (varies || program->access_count == part.access_count)
            run_ops(check, follower->memory, follower->slots, program->ops + varies, accesses);
        rest = after;
        position += part.count;
        accesses += part.access_count;
    }
    return FF_OK;
}

/* More accesses of one instruction. */
static void follow_accesses(struct check *check, const ff_batch *batch)
{
    ff_run one = batch->runs[0];
    one.count = 1;
    const struct program *program = program_of(check, &one, batch->accesses);
    if (program->access_count == PROGRAM_VARIES)
        run_varying(check, program->ops, batch->accesses, batch->access_count);
}

ff_status follow_batch(struct check *check, const ff_batch *batch, ff_error *error)
{
    struct follower *follower = check->follower;
    const struct memory *memory = follower->memory;
    const ff_access *accesses = batch->accesses;
    uint64_t position = check->run_position = batch->position;
    if (batch->kind != FF_BATCH_RUNS) {
        follow_accesses(check, batch);
        return FF_OK;
    }
    for (const ff_run *run = batch->runs, *end = run + batch->run_count; run < end; run++) {
        check->run = run;
        check->run_position = position;
        position += run->count;
        const struct program *program = program_of(check, run, accesses);
        if (G_LIKELY(position <= check->quiet_until &&
                     program->access_count == run->access_count)) {
            run_ops(check, memory, follower->slots, program->ops, accesses);
        } else {
            ff_status status = follow_in_parts(check, *run, accesses, error);
            if (status != FF_OK)
                return status;
        }
        accesses += run->access_count;
        if (G_UNLIKELY(follower->stack.lowest - run->stack_pointer <= LARGEST_FRAME))
            follower->stack.lowest = run->stack_pointer;
    }
    if (batch->run_count)
        follower->stack_pointer = batch->runs[batch->run_count - 1].stack_pointer;
    return FF_OK;
}
