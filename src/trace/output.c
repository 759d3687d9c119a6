/* output.c: add a run to a batch with all that the fast path leaves out: parts of runs, reps,
 * lanes, values and registers. */
#include "trace/decoder.h"

_Static_assert(offsetof(ff_registers, rip) == REGISTER_FILE_SIZE, "values mirror ff_registers");

static ff_access access_at(const struct site *site, uint64_t address)
{
    return (ff_access){address, site->fixed.size, site->fixed.instruction, site->fixed.kind};
}

static void count_accesses(struct output *output, size_t count)
{
    output->access_count += count;
    output->runs[output->run_count - 1].access_count += count;
}

static void add_access(struct output *output, const struct site *site, uint64_t address)
{
    output->accesses[output->access_count] = access_at(site, address);
    count_accesses(output, 1);
}

static const uint8_t *keep_value(struct output *output, const uint64_t *value, size_t size)
{
    uint8_t *kept = output->value_bytes + output->value_size;
    output->value_size += size;
    if (size > sizeof *value)
        return memcpy(kept, value, size);
    return memcpy(kept, value, sizeof *value); /* a fixed size is quicker, and there is room */
}

static void add_values(struct output *output, const struct site *site,
                       const struct site_detail *detail, const uint64_t *values)
{
    ff_value *value = &output->values[output->access_count - 1];
    unsigned kind = site->fixed.kind, size = site->fixed.size;
    value->loaded = kind == FF_STORE ? NULL : keep_value(output, values + detail->loaded, size);
    value->stored = kind == FF_LOAD ? NULL : keep_value(output, values + detail->stored, size);
}

static void add_lanes(struct output *output, const struct site *site,
                      const struct site_detail *detail, uint64_t address, uint64_t mask)
{
    ff_access *first = output->accesses + output->access_count, lane = access_at(site, 0);
    bool is_packed = detail->step == STEP_PACKED_LANES;
    unsigned count = 0;
    for (mask = mask >> detail->first_lane & ((1ULL << detail->lanes) - 1); mask;
         mask &= mask - 1) {
        uint64_t place = is_packed ? count : (unsigned)__builtin_ctzll(mask);
        lane.address = (address + place * lane.size) & ADDRESS_MASK;
        first[count++] = lane;
    }
    count_accesses(output, count);
}

/* A rep ends its block, so its one or two sites come last. */
static void start_repetition(struct output *output, const struct block *block, unsigned index,
                             unsigned end, const uint64_t *values)
{
    const struct site *site = &block->sites[index];
    int64_t distance = sign_extend_48(values[block->details[index].control]);
    bool paired = index + 1 < end;
    output->repetition = (struct repetition){
        .block = block,
        .stack_pointer = output->runs[output->run_count - 1].stack_pointer,
        .left.instruction = site->fixed.instruction,
        .left.count = (uint64_t)(distance < 0 ? -distance : distance) / site->fixed.size,
        .left.stride = distance < 0 ? -(int64_t)site->fixed.size : site->fixed.size,
        .left.size = site->fixed.size,
        .left.kinds = site->fixed.kind | (paired ? site[1].fixed.kind : NO_OPERAND) << 2,
        .left.addresses = {formula_value(&site->address, values) & ADDRESS_MASK,
                           formula_value(&site[paired].address, values) & ADDRESS_MASK},
    };
    output_add_repetition(output);
}

/* Fills every `step`th place from `first` on, with the next `count` elements of one operand. */
static void add_elements(struct output *output, unsigned operand, size_t first, size_t step,
                         size_t count)
{
    struct repeated_accesses *left = &output->repetition.left;
    const int64_t stride = left->stride;
    ff_access element = {left->addresses[operand], left->size,
                         left->instruction & ~REPEATED_FAULTED, left->kinds >> 2 * operand & 3};
    for (size_t i = 0; i < count; i++, element.address += (uint64_t)stride)
        output->accesses[first + i * step] = element;
    left->addresses[operand] = element.address;

    const uint8_t **value = &output->repetition.values[operand];
    for (size_t i = 0; *value && i < count; i++) {
        output->values[first + i * step] =
            element.kind == FF_LOAD ? (ff_value){*value, NULL} : (ff_value){NULL, *value};
        if (i + 1 < left->count)
            *value += stride;
    }
}

void output_add_repetition(struct output *output)
{
    struct repeated_accesses *left = &output->repetition.left;
    size_t operands = left->kinds >> 2 == NO_OPERAND ? 1 : 2, used = output->access_count;
    size_t room = used < BATCH_ACCESSES ? (BATCH_ACCESSES - used + operands - 1) / operands : 0;
    size_t count = left->count < room ? left->count : room;
    for (unsigned operand = 0; operand < operands; operand++)
        add_elements(output, operand, used + operand, operands, count);
    count_accesses(output, count * operands);
    left->count -= count;
}

static void add_accesses(struct output *output, const struct block *block, unsigned from,
                         unsigned end, const uint64_t *values)
{
    for (unsigned i = from; i < end; i++) {
        const struct site *site = &block->sites[i];
        const struct site_detail *detail = &block->details[i];
        uint64_t address = formula_value(&site->address, values);
        if (detail->step == STEP_REPEAT) {
            start_repetition(output, block, i, end, values);
            return;
        }
        if (detail->step != STEP_ACCESS) {
            add_lanes(output, site, detail, address, values[detail->control]);
            continue;
        }
        add_access(output, site, address & output->address_mask);
        if (output->want & FF_WANT_VALUES)
            add_values(output, site, detail, values);
    }
}

/* Writes one set more than it counts: the state after the run, which the next run overwrites. */
static void add_registers(struct output *output, const struct block *block, unsigned first,
                          unsigned end, const uint64_t *values)
{
    uint64_t now[VALUE_REGISTERS_END];
    memcpy(now, values, sizeof now);
    unsigned applied = 0;
    uint64_t address = block->public.instructions[first].address + values[VALUE_SHIFT];
    for (unsigned i = first; i <= end; i++) {
        for (; applied < block->stops[i].assignments; applied++)
            now[block->assignments[applied].to] = values[block->assignments[applied].from];
        now[VALUE_STACK] = stop_stack_pointer(&block->stops[i], values);
        ff_registers *registers = &output->registers[output->register_count + i - first];
        memcpy(registers, now + VALUE_GENERAL, REGISTER_FILE_SIZE);
        registers->rip = address;
        address += i < end ? block->public.instructions[i].length : 0;
    }
    output->register_count += end - first;
}

void output_add_run(struct output *output, const struct block *block, unsigned first, unsigned end,
                    const uint64_t *values)
{
    output->runs[output->run_count++] = (ff_run){
        &block->public, stop_stack_pointer(&block->stops[end], values), first, end - first, 0};
    if (output->want & FF_WANT_ACCESSES)
        add_accesses(output, block, block->stops[first].sites, block->stops[end].sites, values);
    if (output->want & FF_WANT_REGISTERS)
        add_registers(output, block, first, end, values);
}
