/* claims.h: what the table says about a trial, in the machine's cells. */
#pragma once

#include "setup.h"

enum { NO_CELL = CELL_COUNT };
enum { RCX = PLACE_GENERAL + 8, DIRECTION = PLACE_FLAGS + 10 };

/* What the table says of one cell, with its places turned into cells. */
struct claim {
    unsigned output;
    bool knows_values, reads_memory;
    struct dataflow_source source;
    unsigned first_input, data_count, input_count; /* in trial.inputs: the data, then conditions */
};

struct trial {
    struct setup setup;
    struct dataflow_instruction instruction;
    struct dataflow_values values;
    struct machine after;
    GArray *claims, *inputs;
    GRand *random;
    bool is_exact;
    bool is_claimed[CELL_COUNT], is_named[CELL_COUNT];
    /* Over all trials, since a condition need not matter in each. */
    bool is_condition[CELL_COUNT], has_mattered[CELL_COUNT];
};

/* Asks the table twice about each output: with all values known, and with none. */
void make_claims(struct trial *trial);

/* `shift` is added to an address. */
unsigned cell_of(const struct trial *trial, dataflow_place place, int64_t shift);

static inline const unsigned *claim_inputs(const struct trial *trial, const struct claim *claim)
{
    return &g_array_index(trial->inputs, unsigned, claim->first_input);
}
