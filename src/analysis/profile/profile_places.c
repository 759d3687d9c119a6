/* profile_places.c: charge costs to single instructions and to their source lines. */
#include "analysis/profile/profile_gather.h"

static guint hash_place(const void *element)
{
    const struct profile_place *place = element;
    return hash_pair(place->block->mapping, GSIZE_TO_POINTER(place->instruction->address));
}

static gboolean same_place(const void *left, const void *right)
{
    const struct profile_place *first = left, *second = right;
    return first->block->mapping == second->block->mapping &&
           first->instruction->address == second->instruction->address;
}

GHashTable *place_table_new(void)
{
    return g_hash_table_new(hash_place, same_place);
}

static struct profile_place *find_or_add_place(struct gatherer *gatherer,
                                               const struct profile_place *key)
{
    struct profile_place *place = g_hash_table_lookup(gatherer->places, key);
    if (place)
        return place;
    place = profile_keep(gatherer->profile, g_memdup2(key, sizeof *key));
    if (gatherer->details & PROFILE_LINES) {
        ff_source_line line;
        symbolizer_line(gatherer->view->symbols, key->block->mapping, key->instruction->address,
                        &line);
        place->line = line_row(gatherer, &line, place->function);
    }
    g_hash_table_add(gatherer->places, place);
    g_ptr_array_add(gatherer->profile->places, place);
    return place;
}

struct profile_place *place_of(struct gatherer *gatherer, const ff_block *block, unsigned index,
                               struct profile_row *function)
{
    struct profile_place ***places = &gatherer->block_places[block->id];
    if (!*places)
        *places = profile_allocate(gatherer->profile, block->count * sizeof(void *));
    if (!(*places)[index])
        (*places)[index] = find_or_add_place(
            gatherer,
            &(struct profile_place){block->original, &block->original->instructions[index],
                                    .function = function});
    return (*places)[index];
}

static bool runs_in_stub(const struct gatherer *gatherer, const ff_batch *batch)
{
    return batch->run_count > 0 &&
           function_is_stub(symbolizer_block_function(gatherer->view->symbols, batch->runs->block));
}

void charge_places(struct gatherer *gatherer, struct thread_profile *thread,
                   struct profile_row *function, const ff_batch *batch)
{
    struct profile_place *place = thread->latest_place;
    bool stays = place && place->function == function && runs_in_stub(gatherer, batch);
    for (struct step step = steps_of(batch); step_next(&step) && step.block;) {
        if (!stays)
            place = place_of(gatherer, step.block,
                             (unsigned)(step.instruction - step.block->instructions), function);
        struct cost cost = {.instructions = step.kind == STEP_INSTRUCTION};
        for (size_t i = 0; i < step.access_count; i++)
            cost.accesses[step.accesses[i].kind]++;
        cost_add(&place->self, &cost);
        if (!place->line)
            continue;
        cost_add(&place->line->self, &cost);
        if (*times_on_stack(thread, place->line) == 0)
            cost_add(&place->line->inclusive, &cost);
    }
    thread->latest_place = place;
}
