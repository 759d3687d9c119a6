/* claims.c: ask the table, and turn its places into cells. */
#include "claims.h"

#include <string.h>

/* No rep of a setup runs for longer. */
enum { MOST_ROUNDS = 8 };

static bool read_register(void *state, struct dataflow_span span, void *bytes)
{
    memcpy(bytes, ((struct machine *)state)->cells + span.place, span.size);
    return true;
}

static unsigned memory_cell(uint64_t address)
{
    if (address - PAGE_ADDRESS >= PAGE_SIZE)
        g_error("the table gives the address %#lx, outside the page", address);
    return FIRST_MEMORY_CELL + address - PAGE_ADDRESS;
}

static bool read_memory(void *state, uint64_t address, size_t size, void *bytes)
{
    return read_register(state, (struct dataflow_span){memory_cell(address), size}, bytes);
}

unsigned cell_of(const struct trial *trial, dataflow_place place, int64_t shift)
{
    uint64_t address;
    if (!dataflow_is_memory(place))
        return place;
    dataflow_address(&trial->instruction, place, &trial->values, &address);
    return memory_cell(address + shift);
}

static int64_t round_shift(const struct trial *trial, unsigned round)
{
    int64_t shift = round * trial->instruction.memory[0].size;
    return trial->setup.state.cells[DIRECTION] ? -shift : shift;
}

static void add_inputs(struct trial *trial, struct claim *claim, const struct dataflow_span *spans,
                       unsigned count, int64_t shift)
{
    for (const struct dataflow_span *span = spans; span < spans + count; span++) {
        bool is_memory = dataflow_is_memory(span->place);
        bool takes_all_rounds =
            is_memory && trial->instruction.is_repeated && claim->output < FIRST_MEMORY_CELL;
        claim->reads_memory |= is_memory;
        for (unsigned i = 0; i < span->size * (takes_all_rounds ? MOST_ROUNDS : 1U); i++) {
            unsigned cell = cell_of(trial, span->place + i % span->size,
                                    shift + round_shift(trial, i / span->size));
            g_array_append_val(trial->inputs, cell);
            trial->is_named[cell] = true;
            claim->input_count++;
        }
    }
}

static void add_claims(struct trial *trial, unsigned cell, dataflow_place place, int64_t shift)
{
    trial->is_claimed[cell] = true;
    for (int knows_values = 0; knows_values < 2; knows_values++) {
        struct claim claim = {cell, knows_values, .first_input = trial->inputs->len};
        struct dataflow_source *source = &claim.source;
        dataflow_source(&trial->instruction, place, knows_values ? &trial->values : NULL, source);
        add_inputs(trial, &claim, source->data, source->data_count, shift);
        claim.data_count = claim.input_count;
        add_inputs(trial, &claim, source->conditions, source->condition_count, shift);
        g_array_append_val(trial->claims, claim);
    }
}

/* Goes to each cell that may be stored, and lets the table find its place again. */
static void claim_stores(struct trial *trial, struct dataflow_span span)
{
    unsigned rounds = trial->instruction.is_repeated ? trial->setup.state.cells[RCX] : 1;
    for (unsigned i = 0; i < span.size * rounds; i++) {
        unsigned cell =
            cell_of(trial, span.place + i % span.size, round_shift(trial, i / span.size));
        int64_t shift;
        dataflow_place place = dataflow_stored_place(
            &trial->instruction, PAGE_ADDRESS + cell - FIRST_MEMORY_CELL, &trial->values, &shift);
        if (place != PLACE_NONE && !trial->is_claimed[cell])
            add_claims(trial, cell, place, shift);
    }
}

void make_claims(struct trial *trial)
{
    trial->values = (struct dataflow_values){read_register, read_memory, &trial->setup.state};
    g_array_set_size(trial->claims, 0);
    g_array_set_size(trial->inputs, 0);
    memset(trial->is_claimed, false, sizeof trial->is_claimed);
    memset(trial->is_named, false, sizeof trial->is_named);
    for (unsigned i = 0; i < trial->instruction.output_count; i++) {
        struct dataflow_span span = trial->instruction.outputs[i];
        if (dataflow_is_memory(span.place)) {
            claim_stores(trial, span);
            continue;
        }
        for (unsigned place = span.place; place < span.place + span.size; place++)
            if (!trial->is_claimed[place] &&
                (trial->setup.free_bits[place] || place < PLACE_VECTOR || place >= PLACE_X87))
                add_claims(trial, place, place, 0);
    }
}
