/* stretch_search.c: find what a search asks for in one decoded stretch. */
#include "model/state/history.h"

#include "model/placed_notes.h"

const struct fact *search_facts(const struct history *history, const struct search *search,
                                const struct stretch *stretch)
{
    const struct query *query = &search->query;
    guint low = count_until(stretch->facts, search->after);
    guint high = count_until(stretch->facts, search->until);
    while (low < high) {
        guint i = search->backward ? --high : low++;
        const struct fact *fact = &g_array_index(stretch->facts, struct fact, i);
        if (any_span_overlaps(query->spans[fact_use(fact)], fact_span(fact)) &&
            query_wants_thread(query, history_thread(history, fact->thread)))
            return fact;
    }
    return NULL;
}

static bool search_passage(const struct history *history, const struct search *search,
                           const struct passage *passage, struct executed *found)
{
    const struct query *query = &search->query;
    const ff_instruction *first = &passage->block->instructions[passage->first];
    uint64_t shift = block_shift(passage->block, passage->mapping);
    struct span whole = {first->address + shift, first[passage->count - 1].address + shift + 1};
    if (query->spans[USE_RUN] && !any_span_overlaps(query->spans[USE_RUN], whole))
        return false;
    const ff_thread *thread = history_thread(history, passage->thread);
    if (!query_wants_thread(query, thread))
        return false;
    for (unsigned step = 0; step < passage->count; step++) {
        unsigned i = search->backward ? passage->count - 1 - step : step;
        uint64_t position = moment_position(passage->when) + i;
        uint64_t address = first[i].address + shift;
        if (moment_before(position) <= search->after || moment_before(position) > search->until ||
            (query->spans[USE_RUN] &&
             !any_span_overlaps(query->spans[USE_RUN], span_at(address, 1))))
            continue;
        *found = (struct executed){position, thread, address, passage->mapping, first[i].kind};
        return true;
    }
    return false;
}

bool search_instructions(const struct history *history, const struct search *search,
                         const struct stretch *stretch, struct executed *found)
{
    guint low = MAX(count_until(stretch->passages, search->after), 1) - 1;
    guint high = count_until(stretch->passages, search->until);
    while (low < high) {
        guint i = search->backward ? --high : low++;
        if (search_passage(history, search, &g_array_index(stretch->passages, struct passage, i),
                           found))
            return true;
    }
    return false;
}
