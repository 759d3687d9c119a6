#include "model_thread.h"

#include "random.h"
#include "trace/raw.h"

#include <string.h>

#define LONG_REPEAT 1500 /* more than a batch holds */

static bool is_full(const struct model_thread *thread)
{
    return thread->model->summary.level == FF_LEVEL_FULL;
}

static uint64_t as_kept(const struct model_thread *thread, uint64_t value)
{
    return is_full(thread) ? value : value & ADDRESS_MASK;
}

/* It belongs to the last instruction so far, or stands `after` that. */
static void note(struct model_thread *thread, struct fact fact, bool after)
{
    uint64_t count = thread->model->summary.instructions, last = count ? count - 1 : 0;
    fact.thread = thread->index;
    fact.position = after ? count : last;
    struct model_fact noted = {fact, last};
    g_array_append_val(thread->model->facts, noted);
}

static void note_access(struct model_thread *thread, uint32_t block, ff_access access,
                        ff_value value, bool faulted)
{
    ff_summary *summary = &thread->model->summary;
    summary->loads += access.kind == FF_LOAD;
    summary->stores += access.kind == FF_STORE;
    summary->modifies += access.kind == FF_MODIFY;
    note(thread, access_fact(&access, block, faulted), faulted);
    value.loaded = access.kind == FF_STORE ? NULL : value.loaded;
    value.stored = access.kind == FF_LOAD ? NULL : value.stored;
    if (is_full(thread))
        note(thread, value_fact(&value, access.size), faulted);
}

static ff_registers registers_at(const struct model_thread *thread, uint64_t rip)
{
    ff_registers registers = {.rip = rip};
    memcpy(&registers, thread->registers + VALUE_GENERAL, REGISTER_FILE_SIZE);
    return registers;
}

/* ---- Events ---- */

static void append_event(struct model_thread *thread, const ff_event *event, unsigned field_count)
{
    static const uint8_t padding[8];
    struct raw_event raw = {.type = event->type,
                            .field_count = field_count,
                            .cpu = event->cpu,
                            .path_entries = thread->paths->len,
                            .data_size = event->data_size,
                            .time = event->time};
    g_byte_array_append(thread->events, (const uint8_t *)&raw, sizeof raw);
    g_byte_array_append(thread->events, (const uint8_t *)event->fields, field_count * 8);
    g_byte_array_append(thread->events, event->data ? event->data : padding, event->data_size);
    g_byte_array_append(thread->events, padding, -event->data_size % 8);
}

void thread_log_slice(struct model_thread *thread, uint64_t order)
{
    append_event(thread, &(ff_event){.type = (ff_event_type)EVENT_SLICE, .fields = {order}}, 1);
}

void thread_log_state(struct model_thread *thread, bool changes)
{
    uint64_t *registers = thread->registers;
    for (unsigned i = VALUE_GENERAL; changes && i < VALUE_REGISTERS_END; i++)
        registers[i] = random_number(thread->random);
    ff_event event = {.type = (ff_event_type)EVENT_STATE,
                      .data = (const uint8_t *)(registers + VALUE_GENERAL),
                      .data_size = is_full(thread) ? REGISTER_FILE_SIZE : 0,
                      .fields = {registers[VALUE_STACK], registers[VALUE_FS], registers[VALUE_GS]}};
    append_event(thread, &event, 3);
}

void thread_log_event(struct model_thread *thread)
{
    GRand *random = thread->random;
    uint8_t data[200];
    ff_event event = {.type = random_below(random, FF_EVENT_MEMORY + 1), .data = data};
    event.cpu = (uint32_t)random_number(random);
    event.time = random_number(random);
    event.data_size = one_in(random, 3) ? random_below(random, sizeof data) : 0;
    random_bytes(random, data, event.data_size);
    unsigned field_count = random_below(random, EVENT_MAX_FIELDS + 1);
    for (unsigned i = 0; i < field_count; i++)
        event.fields[i] = random_number(random);
    append_event(thread, &event, field_count);

    if (event.type == FF_EVENT_MEMORY && event.data_size)
        event.memory.size = event.data_size;
    note(thread, event_fact(&event), true);
    thread->model->summary.syscalls += event.type == FF_EVENT_SYSCALL;
    thread->model->summary.signals += event.type == FF_EVENT_SIGNAL;
    ff_registers interrupted = registers_at(thread, event.signal.interrupted_address);
    if (event.type == FF_EVENT_SIGNAL && is_full(thread))
        note(thread, registers_fact(&interrupted), true);
}

static unsigned random_element_count(GRand *random)
{
    return random_below(random, one_in(random, 30) ? LONG_REPEAT : 6);
}

/* `data` holds each operand's memory, by rising address. */
static void note_elements(struct model_thread *thread, const struct repeated_accesses *all,
                          const uint8_t *data)
{
    unsigned kinds[] = {all->kinds & 3, all->kinds >> 2};
    for (uint64_t i = 0; i < all->count; i++) {
        for (unsigned operand = 0; operand < 2 && kinds[operand] != NO_OPERAND; operand++) {
            uint64_t element = operand * all->count + (all->stride < 0 ? all->count - 1 - i : i);
            const uint8_t *value = data ? data + element * all->size : NULL;
            ff_access access = {all->addresses[operand] + i * all->stride, all->size,
                                all->instruction % REPEATED_FAULTED, kinds[operand]};
            note_access(thread, all->block, access, (ff_value){value, value},
                        all->instruction >= REPEATED_FAULTED);
        }
    }
}

void thread_log_accesses(struct model_thread *thread, uint32_t block, unsigned instruction,
                         bool faulted)
{
    GRand *random = thread->random;
    struct repeated_accesses all = {block, instruction + (faulted ? REPEATED_FAULTED : 0),
                                    .count = random_element_count(random)};
    all.size = 1 << random_below(random, 4);
    all.stride = one_in(random, 2) ? (int64_t)all.size : -(int64_t)all.size;
    unsigned operands = 1 + random_below(random, 2);
    all.kinds = random_below(random, 2);
    all.kinds |= (operands == 2 ? random_below(random, 2) : NO_OPERAND) << 2;
    for (unsigned i = 0; i < operands; i++)
        all.addresses[i] = random_number(random);

    uint8_t data[LONG_REPEAT * 8 * 2];
    ff_event event = {.type = (ff_event_type)EVENT_ACCESSES, .data = data};
    event.data_size = is_full(thread) ? all.count * all.size * operands : 0;
    random_bytes(random, data, event.data_size);
    memcpy(event.fields, &all, sizeof all);
    append_event(thread, &event, EVENT_MAX_FIELDS);
    note_elements(thread, &all, data);
}

/* ---- Runs ---- */

struct run {
    struct model_thread *thread;
    const struct model_block *block;
    unsigned instruction, accesses[3];
    uint64_t values[VALUE_COUNT];
};

static uint64_t evaluate(const struct run *run, struct formula formula)
{
    return run->values[formula.base] + run->values[formula.index] * formula.scale + formula.offset;
}

/* Half of the ordinary words repeat or advance evenly, as a program's do. */
static uint64_t choose_word(const struct model_thread *thread, const struct model_step *step)
{
    GRand *random = thread->random;
    if (step->tag == STEP_WORD && (step->slot % 2 || one_in(random, 8)))
        return random_number(random);
    if (step->tag == STEP_WORD)
        return step->slot * 4096ULL + (uint64_t)thread->paths->len * (step->slot % 6);
    if (step->slot >= TALLY_LANES_LOAD)
        return g_rand_int(random) & ((1ULL << step->bits) - 1);
    uint64_t distance = (uint64_t)random_element_count(random) << step->slot % 4;
    return one_in(random, 2) ? distance : -distance;
}

static void log_word(struct run *run, const struct model_step *step)
{
    struct model_thread *thread = run->thread;
    uint64_t word = as_kept(thread, choose_word(thread, step));
    uint16_t slot = step->slot;
    size_t size = raw_word_size(thread->model->summary.level) - sizeof slot;
    g_byte_array_append(thread->words, (const uint8_t *)&word, size);
    g_byte_array_append(thread->words, (const uint8_t *)&slot, sizeof slot);
    run->values[step->value] = word;
}

static uint64_t derive(const struct run *run, const struct model_step *step)
{
    unsigned unused = 64 - step->bits;
    uint64_t high = evaluate(run, step->formula) << unused;
    return step->is_signed ? (uint64_t)((int64_t)high >> unused >> step->shift)
                           : high >> unused >> step->shift;
}

static void note_site(struct run *run, const struct model_step *step, uint64_t offset)
{
    uint64_t address = as_kept(run->thread, evaluate(run, step->formula) + offset);
    ff_value value = {(uint8_t *)&run->values[step->loaded], (uint8_t *)&run->values[step->stored]};
    note_access(run->thread, run->block->id,
                (ff_access){address, step->size, run->instruction, step->kind}, value, false);
}

static void note_lanes(struct run *run, const struct model_step *step)
{
    uint64_t mask = run->values[step->control] >> step->first_lane;
    for (unsigned lane = 0, active = 0; lane < step->lanes; lane++)
        if (mask >> lane & 1)
            note_site(run, step, (step->tag == STEP_LANES ? lane : active++) * step->size);
}

static void note_repeat(struct run *run, const struct model_step *step)
{
    uint64_t word = run->values[step->control];
    bool backwards = word > ADDRESS_MASK / 2, paired = step[1].tag == STEP_REPEAT;
    struct repeated_accesses all = {
        .block = run->block->id,
        .instruction = run->instruction,
        .count = (backwards ? ADDRESS_MASK + 1 - word : word) / step->size,
        .stride = backwards ? -(int64_t)step->size : step->size,
        .size = step->size,
        .kinds = step->kind | (paired ? step[1].kind : NO_OPERAND) << 2,
        .addresses = {evaluate(run, step->formula) & ADDRESS_MASK,
                      evaluate(run, step[paired].formula) & ADDRESS_MASK}};
    note_elements(run->thread, &all, NULL);
}

static void take_step(struct run *run, const struct model_step *step)
{
    switch (step->tag) {
    case STEP_WORD:
    case STEP_TALLY_WORD:
        log_word(run, step);
        break;
    case STEP_DERIVE:
        run->values[step->value] = derive(run, step);
        break;
    case STEP_ACCESS:
        run->accesses[step->kind]++;
        note_site(run, step, 0);
        break;
    case STEP_REPEAT:
        if (step[-1].tag != STEP_REPEAT)
            note_repeat(run, step);
        break;
    case STEP_LANES:
    case STEP_PACKED_LANES:
        note_lanes(run, step);
        break;
    case STEP_ASSIGN:
    case STEP_STACK:
        run->thread->registers[step->tag == STEP_STACK ? VALUE_STACK : step->value] =
            evaluate(run, step->formula);
        break;
    }
}

/* Returns the next instruction's first step. */
static const struct model_step *take_instruction(struct run *run, const struct model_step *step)
{
    struct model_thread *thread = run->thread;
    const ff_instruction *instruction = &run->block->instructions[run->instruction];
    thread->model->summary.instructions++;
    note(thread, instruction_fact(run->block->id, run->instruction, instruction), false);
    ff_registers registers = registers_at(thread, instruction->address);
    if (is_full(thread))
        note(thread, registers_fact(&registers), false);
    for (; step->tag >= STEP_WORD; step++)
        take_step(run, step);
    registers = registers_at(thread, instruction->address + instruction->length);
    struct aftermath after = {thread->registers[VALUE_STACK],
                              digest(0, &registers, sizeof registers)};
    g_array_append_val(thread->model->aftermaths, after);
    return step + 1;
}

void thread_log_run(struct model_thread *thread, const struct model_block *block, unsigned count)
{
    struct run run = {.thread = thread, .block = block};
    memcpy(run.values, thread->registers, sizeof thread->registers);
    const struct model_step *step = (const struct model_step *)block->steps->data;
    for (; run.instruction < count; run.instruction++)
        step = take_instruction(&run, step);
    unsigned kind = block->instructions[count - 1].kind;
    bool calls = kind == FF_INSTRUCTION_CALL || kind == FF_INSTRUCTION_CALL_INDIRECT;
    thread->model->summary.calls += calls;
    uint32_t entry = raw_run(count, run.accesses, calls);
    g_array_append_val(thread->paths, entry);
}
