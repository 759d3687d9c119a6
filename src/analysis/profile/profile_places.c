/* profile_places.c: charge costs to single instructions, their lines and their inlined functions.
 */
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

static bool chain_has(const struct profile_chain *chain, const struct profile_row *function)
{
    while (chain && chain->function != function)
        chain = chain->outer;
    return chain;
}

static void find_inlined(struct gatherer *gatherer, struct profile_place *place)
{
    const ff_mapping *mapping = place->block->mapping;
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(struct source_function));
    symbolizer_append_inlined(gatherer->view->symbols, mapping, place->instruction->address,
                              sources);
    for (guint i = sources->len; i-- > 0;) {
        place->innermost = inlined_row(gatherer, &g_array_index(sources, struct source_function, i),
                                       mapping->module);
        if (!chain_has(place->inlined, place->innermost))
            place->inlined = chain_extend(gatherer, place->inlined, place->innermost);
    }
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
    if (gatherer->details & PROFILE_INLINED)
        find_inlined(gatherer, place);
    g_hash_table_add(gatherer->places, place);
    g_ptr_array_add(gatherer->profile->places, place);
    return place;
}

struct profile_place *place_of(struct gatherer *gatherer, const ff_block *block, unsigned index,
                               struct profile_row *function)
{
    if (block->id >= gatherer->block_places->len)
        g_ptr_array_set_size(gatherer->block_places, (int)block->id + 1);
    struct profile_place ***places = (void *)&gatherer->block_places->pdata[block->id];
    if (!*places)
        *places = g_new0(struct profile_place *, block->count);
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

/* One that is on the stack gets its share when it is left. */
static void credit_inlined(struct thread_profile *thread, const struct profile_chain *inlined,
                           struct cost *cost)
{
    for (; inlined; inlined = inlined->outer)
        if (*times_on_stack(thread, inlined->function) == 0)
            credit_row(thread, inlined->function, cost);
    *cost = (struct cost){0};
}

void charge_places(struct gatherer *gatherer, struct thread_profile *thread,
                   struct profile_row *function, const ff_batch *batch)
{
    struct profile_place *place = thread->latest_place;
    bool stays = place && place->function == function && runs_in_stub(gatherer, batch);
    const struct profile_chain *inlined = NULL;
    struct cost in_inlined = {0};
    for (struct step step = steps_of(batch); step_next(&step) && step.block;) {
        if (!stays)
            place = place_of(gatherer, step.block,
                             (unsigned)(step.instruction - step.block->instructions), function);
        struct cost cost = {.instructions = step.kind == STEP_INSTRUCTION};
        for (size_t i = 0; i < step.access_count; i++)
            cost.accesses[step.accesses[i].kind]++;
        cost_add(&place->self, &cost);
        if (place->inlined != inlined)
            credit_inlined(thread, inlined, &in_inlined);
        if ((inlined = place->inlined))
            cost_add(&in_inlined, &cost);
        if (!place->line)
            continue;
        cost_add(&place->line->self, &cost);
        if (*times_on_stack(thread, place->line) == 0)
            cost_add(&place->line->inclusive, &cost);
    }
    credit_inlined(thread, inlined, &in_inlined);
    thread->latest_place = place;
}

void places_finish(const struct profile *profile)
{
    for (guint i = 0; i < profile->places->len; i++) {
        const struct profile_place *place = profile->places->pdata[i];
        if (!place->innermost)
            continue;
        place->function->self = cost_minus(&place->function->self, &place->self);
        cost_add(&place->innermost->self, &place->self);
        place->innermost->inlined += place->self.instructions;
    }
}
