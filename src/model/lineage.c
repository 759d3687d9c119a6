/* lineage.c: a thread's name is its starter's, and how many that one had started before. */
#include "model/lineage.h"

#include "model/select.h"

#include <sys/syscall.h>

#define NAME_MULTIPLIER 0x9e3779b97f4a7c15ULL

struct kin {
    uint64_t name; /* a hash; first, as it is the key */
    const ff_thread *thread;
    unsigned children;
};

struct birth {
    const struct kin *parent;
    unsigned ordinal;
};

struct lineage {
    struct kin *threads;
    uint32_t count;
    GHashTable *births; /* by thread id */
    GHashTable *names;  /* a set of struct kin; filled by the first question */
};

struct lineage *lineage_new(const ff_trace *trace)
{
    struct lineage *lineage = g_new(struct lineage, 1);
    lineage->count = trace_thread_count(trace);
    lineage->threads = g_new0(struct kin, lineage->count);
    for (uint32_t i = 0; i < lineage->count; i++)
        lineage->threads[i].thread = ff_trace_thread(trace, i);
    lineage->births = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    lineage->names = g_hash_table_new(g_int64_hash, g_int64_equal);
    return lineage;
}

void lineage_free(struct lineage *lineage)
{
    g_hash_table_unref(lineage->names);
    g_hash_table_unref(lineage->births);
    g_free(lineage->threads);
    g_free(lineage);
}

void lineage_add(struct lineage *lineage, const ff_batch *batch)
{
    if (!batch->event || batch->event->type != FF_EVENT_SPAWN)
        return;
    struct kin *parent = &lineage->threads[batch->thread->index];
    struct birth birth = {parent, ++parent->children};
    g_hash_table_insert(lineage->births, GINT_TO_POINTER(batch->event->spawn.tid),
                        g_memdup2(&birth, sizeof birth));
}

static uint64_t mix(uint64_t name, uint64_t number)
{
    name = (name + number + 1) * NAME_MULTIPLIER;
    return name ^ name >> 32;
}

/* Execs keep their thread's id, and threads whose start was not recorded have no parent. Those
 * that would share a name are told apart by their order. */
static void name_threads(struct lineage *lineage)
{
    if (lineage->count == 0 || g_hash_table_size(lineage->names))
        return;
    for (struct kin *kin = lineage->threads; kin < lineage->threads + lineage->count; kin++) {
        const struct birth *birth =
            g_hash_table_lookup(lineage->births, GINT_TO_POINTER(kin->thread->tid));
        kin->name = birth ? mix(birth->parent->name, birth->ordinal) : 1;
        while (g_hash_table_contains(lineage->names, kin))
            kin->name = mix(~kin->name, 0);
        g_hash_table_add(lineage->names, kin);
    }
}

const ff_thread *lineage_twin(struct lineage *lineage, const ff_thread *thread,
                              struct lineage *other)
{
    name_threads(lineage);
    name_threads(other);
    const struct kin *twin = g_hash_table_lookup(other->names, &lineage->threads[thread->index]);
    return twin ? twin->thread : NULL;
}

bool syscall_may_fork(uint64_t syscall)
{
    return syscall == SYS_fork || syscall == SYS_vfork || syscall == SYS_clone ||
           syscall == SYS_clone3;
}
