/* profile_witnesses.c: keep, for each call, one stack on which it was really made.
 *
 * A pruned graph joins functions through those that it leaves out. Following edges upwards could
 * join two that were never on one stack, and keeping every path would cost far more than this. */
#include "analysis/profile/profile_gather.h"

static guint hash_chain(const void *element)
{
    const struct profile_chain *chain = element;
    return hash_pair(chain->outer, chain->function);
}

static gboolean same_chain(const void *left, const void *right)
{
    const struct profile_chain *first = left, *second = right;
    return first->function == second->function && first->outer == second->outer;
}

GHashTable *chain_table_new(void)
{
    return g_hash_table_new(hash_chain, same_chain);
}

const struct profile_chain *chain_extend(struct gatherer *gatherer,
                                         const struct profile_chain *outer,
                                         struct profile_row *function)
{
    if (outer && outer->function == function)
        return outer;
    struct profile_chain key = {function, outer};
    struct profile_chain *chain = g_hash_table_lookup(gatherer->chains, &key);
    if (!chain) {
        chain = profile_keep(gatherer->profile, g_memdup2(&key, sizeof key));
        g_hash_table_add(gatherer->chains, chain);
    }
    return chain;
}

void witness_call(struct gatherer *gatherer, struct thread_profile *thread, size_t depth,
                  struct profile_call *call)
{
    struct activation *frames = thread->activations;
    size_t known = depth;
    while (known > 0 && !frames[known - 1].chain)
        known--;
    for (size_t i = known; i < depth; i++) {
        const struct profile_chain *outer = i ? frames[i - 1].chain : NULL;
        /* The caller may be a stand-in, or a function that a circle of tail calls has dropped. */
        if (frames[i].call)
            outer = chain_extend(gatherer, outer, frames[i].call->caller);
        frames[i].chain = chain_extend(gatherer, outer, frames[i].function);
    }
    call->witness = depth ? frames[depth - 1].chain : NULL;
    call->witness_weight = call->weight;
}
