/* follow.c: run the programs of a batch's runs, by their native code or else one operation at a
 * time. */
#include "analysis/check/state.h"

/* A stack pointer that drops by more than this has gone to another stack. */
enum { LARGEST_FRAME = 256 << 10 };
enum { MOST_QUIET_RUNS = 256 };

void follow_free_programs(struct check *check)
{
    for (uint32_t id = 0; id < check->block_count; id++)
        for (struct program *program = check->programs[id], *next; program; program = next) {
            next = program->next;
            g_free(program);
        }
    g_free(check->programs);
}

/* Leaves it at the head of its block's list. */
static struct program *program_of(struct check *check, const ff_run *run, const ff_access *accesses)
{
    struct program **head = &check->programs[run->block->id], **link = head;
    while (*link && ((*link)->count != run->count || (*link)->first != run->first))
        link = &(*link)->next;
    struct program *program = *link ? *link : program_compile(run, accesses);
    check->block_count = MAX(check->block_count, run->block->id + 1);
    *link = program->next;
    program->next = *head;
    return *head = program;
}

static inline void check_access(struct check *check, const struct memory *memory,
                                const ff_access *access, tag pointer, const struct op *op)
{
    const struct identity *block = &memory->identities.all[pointer];
    uint64_t address = access->address;
    if (G_UNLIKELY(pointer ? address < block->start || address + access->size > block->end
                           : shadow_begins_forbidden(memory->shadow, address, access->size)))
        judge_access(check, access, pointer, op->overread);
}

static inline void clear(struct shadow *shadow, const ff_access *access)
{
    if (G_LIKELY(access->address % 8 + access->size <= 8))
        shadow_set_tag(shadow, access->address, 0);
    else
        shadow_clear(shadow, access->address, access->size);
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
                     op->overread);
        if (operands == 2)
            shadow_move(follower->memory->shadow, last.address, loaded.address, last.size);
        else if (last.kind != FF_LOAD)
            shadow_clear(follower->memory->shadow, last.address, last.size);
    }
}

static inline void forget(tag *slots, const struct op *op, size_t width)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < G_N_ELEMENTS(op->slots); i++)
        memset(&slots[op->slots[i]], 0, width * sizeof *slots);
}

static inline tag tag_of_sum(tag first, tag second)
{
    return (first | second) & -(tag)(!first | !second);
}

static void run_ops(struct check *check, const struct memory *memory, tag *slots,
                    const struct op *op, const ff_access *accesses)
{
    for (struct shadow *shadow = memory->shadow;; op++) {
        switch ((enum op_code)op->code) {
        case OP_CHECK:
            check_access(check, memory, &accesses[op->access], slots[op->pointer], op);
            break;
        case OP_CHECKED_LOAD:
            check_access(check, memory, &accesses[op->access], slots[op->pointer], op);
            __attribute__((fallthrough));
        case OP_LOAD:
            slots[op->to] = shadow_load(shadow, accesses[op->access].address + op->offset);
            break;
        case OP_CHECKED_STORE:
            check_access(check, memory, &accesses[op->access], slots[op->pointer], op);
            __attribute__((fallthrough));
        case OP_STORE:
            shadow_store(shadow, accesses[op->access].address + op->offset, slots[op->from]);
            break;
        case OP_CHECKED_CLEAR:
            check_access(check, memory, &accesses[op->access], slots[op->pointer], op);
            __attribute__((fallthrough));
        case OP_CLEAR:
            clear(shadow, &accesses[op->access]);
            break;
        case OP_COPY:
            slots[op->to] = slots[op->from];
            break;
        case OP_SUM:
            slots[op->to] = tag_of_sum(slots[op->from], slots[op->pointer]);
            break;
        case OP_EITHER:
            slots[op->to] = slots[op->from] == slots[op->pointer] ? slots[op->from] : 0;
            break;
        case OP_DISTANCE:
            if (slots[op->pointer] && slots[op->pointer] != slots[op->from])
                identities_note_distance(&memory->identities, slots[op->from], slots[op->pointer]);
            break;
        case OP_FORGET:
            forget(slots, op, 1);
            break;
        case OP_FORGET_PAIRS:
            forget(slots, op, 2);
            break;
        default:
            forget(slots, op, 1);
            return;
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

/* Takes the heap's events up to and with the instruction at a position. */
static ff_status reach(struct check *check, uint64_t position, ff_error *error)
{
    return position < check->quiet_until ? FF_OK : blocks_advance(check, position + 1, error);
}

/* The slow way, for a run that has an event of the heap in it, or an instruction that varies.
 */
static ff_status follow_in_parts(struct check *check, ff_run rest, const ff_access *accesses,
                                 ff_error *error)
{
    struct follower *follower = check->follower;
    for (uint64_t position = check->run_position; rest.count;) {
        ff_status status = reach(check, position, error);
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

static inline void note_stack_pointer(struct follower *follower, const ff_run *run)
{
    if (G_UNLIKELY(follower->stack.lowest - run->stack_pointer - 1 < LARGEST_FRAME))
        follower->stack.lowest = run->stack_pointer;
}

/* Interprets the current run, from the operation with that number on; or if that is 0, whole. */
static ff_status interpret(struct check *check, const ff_access *accesses, unsigned first_op,
                           ff_error *error)
{
    struct follower *follower = check->follower;
    const ff_run *run = check->run;
    struct program *program = program_of(check, run, accesses);
    if (check->run_position + run->count > check->quiet_until ||
        program->access_count != run->access_count)
        return follow_in_parts(check, *run, accesses, error);
    if (!first_op && ++program->runs == 0 && run->first == 0 &&
        native_code_of(&check->native, run) == check->native.start)
        native_compile(&check->native, program, run, accesses);
    run_ops(check, follower->memory, follower->slots, program->ops + MAX(first_op, 1) - 1,
            accesses);
    return FF_OK;
}

/* Some runs in which nothing happens but their programs. */
struct quiet_runs {
    size_t count;
    const uint8_t *code[MOST_QUIET_RUNS + 1];
    uint64_t positions[MOST_QUIET_RUNS + 1];
};

/* Looking their code up in a loop of its own lets the misses of the processor's cache overlap. */
static void find_quiet_runs(const struct check *check, const ff_run *runs, size_t count,
                            uint64_t position, struct quiet_runs *quiet)
{
    const struct native native = check->native;
    struct follower *follower = check->follower;
    uint64_t quiet_until = check->quiet_until, routine_end = follower->routine.stack_after;
    size_t i = 0;
    count = native.start ? MIN(count, MOST_QUIET_RUNS) : 0;
    for (const ff_run *run = runs; i < count; i++, position += run++->count) {
        if (position + run->count > quiet_until || run->stack_pointer == routine_end || run->first)
            break;
        quiet->positions[i] = position;
        quiet->code[i] = native_code_of(&native, run);
        note_stack_pointer(follower, run);
    }
    quiet->positions[i] = position;
    quiet->code[i] = native.start;
    quiet->count = i;
}

/* They have no event of the heap, so nothing can fail. Returns the end of their accesses. */
static const ff_access *follow_quiet_runs(struct check *check, const ff_run *runs,
                                          const ff_access *accesses, const struct quiet_runs *quiet)
{
    struct follower *follower = check->follower;
    const struct memory *memory = follower->memory;
    struct native_cursor cursor = {quiet->code, accesses};
    for (const uint8_t *const *end = quiet->code + quiet->count; cursor.code < end; cursor.code++) {
        unsigned first_op = native_run(&check->native, &cursor, follower->slots, memory->shadow,
                                       memory->identities.all);
        if (cursor.code == end)
            break;
        check->run = &runs[cursor.code - quiet->code];
        check->run_position = quiet->positions[cursor.code - quiet->code];
        interpret(check, cursor.accesses, first_op, NULL);
        cursor.accesses += check->run->access_count;
    }
    return cursor.accesses;
}

static ff_status follow_runs(struct check *check, const ff_batch *batch, ff_error *error)
{
    struct follower *follower = check->follower;
    const ff_access *accesses = batch->accesses;
    uint64_t position = batch->position;
    for (const ff_run *run = batch->runs, *end = run + batch->run_count; run < end; run++) {
        /* After an event at its first instruction, as at a function's entry, it may be quiet. */
        check->run = run;
        check->run_position = position;
        ff_status status = reach(check, position, error);
        if (status != FF_OK)
            return status;
        struct quiet_runs quiet;
        find_quiet_runs(check, run, (size_t)(end - run), position, &quiet);
        accesses = follow_quiet_runs(check, run, accesses, &quiet);
        if ((run += quiet.count) == end)
            break;
        check->run = run;
        check->run_position = quiet.positions[quiet.count];
        if ((status = interpret(check, accesses, 0, error)) != FF_OK)
            return status;
        position = check->run_position + run->count;
        accesses += run->access_count;
        if (run->stack_pointer == follower->routine.stack_after)
            routine_leave(check);
        note_stack_pointer(follower, run);
    }
    return FF_OK;
}

ff_status follow_batch(struct check *check, const ff_batch *batch, ff_error *error)
{
    check->run_position = batch->position;
    if (batch->kind != FF_BATCH_RUNS) {
        follow_accesses(check, batch);
        return FF_OK;
    }
    if (batch->run_count) {
        struct follower *follower = check->follower;
        const ff_run *last = &batch->runs[batch->run_count - 1];
        ff_status status = follow_runs(check, batch, error);
        follower->position = batch->position + batch->instruction_count - 1;
        follower->stack_pointer = last->stack_pointer;
        follower->last_kind = last->block->instructions[last->first + last->count - 1].kind;
        return status;
    }
    return FF_OK;
}
