/* profile_paths.c: the tree of call paths, as a flame graph shows it.
 *
 * A thread that begins in mid-call gets a tree of its own, which grows at the root as its callers
 * are found. At the end those trees are merged into the profile's. */
#include "analysis/profile/profile_gather.h"

static guint hash_path(const void *element)
{
    const struct profile_path *path = element;
    return hash_pair(path->parent, path->function);
}

static gboolean same_path(const void *left, const void *right)
{
    const struct profile_path *first = left, *second = right;
    return first->parent == second->parent && first->function == second->function;
}

GHashTable *path_table_new(void)
{
    return g_hash_table_new(hash_path, same_path);
}

static struct profile_path *path_new(struct gatherer *gatherer, struct profile_row *function)
{
    struct profile_path *path = profile_allocate(gatherer->profile, sizeof *path);
    path->function = function;
    return path;
}

static void link_path(struct profile_path *parent, struct profile_path *path)
{
    path->parent = parent;
    path->depth = parent->depth + 1;
    path->next_sibling = parent->first_child;
    parent->first_child = path;
}

static struct profile_path *child_of(struct gatherer *gatherer, struct profile_path *parent,
                                     struct profile_row *function)
{
    struct profile_path key = {.function = function, .parent = parent};
    struct profile_path *path = g_hash_table_lookup(gatherer->paths, &key);
    if (!path) {
        path = path_new(gatherer, function);
        link_path(parent, path);
        g_hash_table_add(gatherer->paths, path);
    }
    return path;
}

static struct profile_path *deeper_path(struct gatherer *gatherer, struct profile_path *parent,
                                        struct profile_row *function)
{
    struct profile_path key = {.function = function, .parent = parent};
    struct profile_path **recent = &gatherer->recent_paths[hash_path(&key) % RECENT_PATHS];
    if (*recent && same_path(*recent, &key))
        return *recent;
    if (parent->depth >= PROFILE_EXACT_DEPTH)
        for (struct profile_path *earlier = parent; earlier; earlier = earlier->parent)
            if (earlier->function == function)
                return earlier;
    bool is_full = g_hash_table_size(gatherer->paths) >= PROFILE_MOST_PATHS;
    if (parent->function && (is_full || parent->depth >= PROFILE_DEEPEST_PATH) &&
        !g_hash_table_contains(gatherer->paths, &key)) {
        gatherer->profile->paths_cut = true;
        return parent;
    }
    return *recent = child_of(gatherer, parent, function);
}

/* What stood for the unknown callers becomes the one that was found, under a new stand-in. */
static struct profile_path *grow_at_root(struct gatherer *gatherer, struct thread_profile *thread,
                                         struct profile_row *function)
{
    struct profile_path *found = thread->unknown_path;
    if (found && ++thread->found_depth >= PROFILE_EXACT_DEPTH) {
        gatherer->profile->paths_cut = true;
        return deeper_path(gatherer, found, function);
    }
    thread->unknown_path = path_new(gatherer, stand_in_row(gatherer, STAND_IN_UNKNOWN));
    g_ptr_array_add(gatherer->loose_paths, thread->unknown_path);
    if (!found)
        return deeper_path(gatherer, thread->unknown_path, function);
    found->function = function;
    link_path(thread->unknown_path, found);
    return found;
}

struct profile_path *path_enter(struct gatherer *gatherer, struct thread_profile *thread,
                                const struct stack *stack)
{
    const struct activation *activation = &thread->activations[stack->depth - 1];
    if (stack->depth > 1)
        return deeper_path(gatherer, activation[-1].path, activation->function);
    if (thread->credited)
        return grow_at_root(gatherer, thread, activation->function);
    struct profile_path *parent = gatherer->profile->root;
    if (thread->orphan.callee)
        parent = deeper_path(gatherer, parent, stand_in_row(gatherer, STAND_IN_UNKNOWN));
    return deeper_path(gatherer, parent, activation->function);
}

void path_merge_under(struct gatherer *gatherer, struct profile_path *parent,
                      const struct profile_path *loose)
{
    struct profile_path *path = child_of(gatherer, parent, twin_row(gatherer, loose->function));
    path->self += loose->self;
    path->calls += loose->calls;
    for (const struct profile_path *child = loose->first_child; child; child = child->next_sibling)
        path_merge_under(gatherer, path, child);
}

/* Also drops the paths that cost nothing, and puts the others in the order of first entry. */
static void sum_path(struct profile_path *path)
{
    struct profile_path *child = g_steal_pointer(&path->first_child);
    path->inclusive = path->self;
    while (child) {
        struct profile_path *next = child->next_sibling;
        sum_path(child);
        path->inclusive += child->inclusive;
        if (child->inclusive)
            link_path(path, child);
        child = next;
    }
}

void paths_finish(struct gatherer *gatherer)
{
    for (guint i = 0; i < gatherer->loose_paths->len; i++) {
        const struct profile_path *loose = gatherer->loose_paths->pdata[i];
        if (!loose->parent)
            path_merge_under(gatherer, gatherer->profile->root, loose);
    }
    sum_path(gatherer->profile->root);
}
