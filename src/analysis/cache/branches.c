#include "analysis/cache/branches.h"

/* Both return whether the prediction was wrong. */
static bool predict_condition(struct predictor *predictor, uint64_t address, bool is_taken)
{
    size_t index =
        predictor->history << PREDICTOR_ADDRESS_BITS | address % (1 << PREDICTOR_ADDRESS_BITS);
    uint8_t *counter = &predictor->counters[index];
    bool is_expected = *counter >= 2;
    *counter += (is_taken & (*counter < 3)) - (!is_taken & (*counter > 0));
    predictor->history = (predictor->history << 1 | is_taken) % (1 << PREDICTOR_HISTORY_BITS);
    return is_expected != is_taken;
}

static bool predict_target(struct predictor *predictor, uint64_t address, uint64_t target)
{
    uint64_t *last = &predictor->targets[address % PREDICTOR_TARGETS], expected = *last;
    *last = target;
    return expected != target;
}

static void close_run(struct predictor *predictor, uint64_t target)
{
    struct tally *tally = g_steal_pointer(&predictor->open.tally);
    if (!tally)
        return;
    uint64_t address = predictor->open.address;
    const ff_instruction *last = &tally->block->instructions[predictor->open.instruction];
    enum branch_kind kind = branch_kind_of(last);
    if (kind == BRANCH_CONDITIONAL
            ? predict_condition(predictor, address, target != address + last->length)
            : kind == BRANCH_INDIRECT && predict_target(predictor, address, target))
        tally_counts(tally, predictor->open.instruction)->mispredicted[kind]++;
}

static void follow_run(struct predictor *predictor, const ff_run *run, struct tally *tally)
{
    const ff_instruction *instructions = run->block->instructions;
    unsigned last = run->first + run->count - 1;
    close_run(predictor, instructions[run->first].address);
    for (unsigned i = run->first; i < last; i++)
        if (instructions[i].kind == FF_INSTRUCTION_BRANCH &&
            predict_condition(predictor, instructions[i].address, false))
            tally_counts(tally, i)->mispredicted[BRANCH_CONDITIONAL]++;
    predictor->open.tally = tally;
    predictor->open.instruction = last;
    predictor->open.address = instructions[last].address;
}

void predictor_feed(struct predictor *predictor, const ff_batch *batch,
                    struct tally *const *of_runs)
{
    if (batch->kind == FF_BATCH_ACCESSES)
        return;
    /* What comes next is not where the branch went. */
    if (batch->event || batch->thread != predictor->open.thread ||
        batch->position != predictor->open.next_position)
        predictor->open.tally = NULL;
    for (size_t i = 0; i < batch->run_count; i++)
        follow_run(predictor, &batch->runs[i], of_runs[i]);
    predictor->open.thread = batch->thread;
    predictor->open.next_position = batch->position + batch->instruction_count;
}
