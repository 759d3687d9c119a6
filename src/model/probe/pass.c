/* pass.c: a probe's points, calls and stacks, whichever way its hits are found. */
#include "model/probe/pass.h"
#include "model/image.h"
#include "trace/recording/recording.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

unsigned probe_points_add(GArray *points, const struct view *view, const char *name,
                          struct probe_point like)
{
    g_autoptr(GArray) matches =
        symbolizer_matches(view->symbols, name, FF_SYMBOL_KIND(FF_SYMBOL_FUNCTION));
    for (guint i = 0; i < matches->len; i++) {
        like.module = g_array_index(matches, ff_match, i).module;
        like.address = g_array_index(matches, ff_match, i).address;
        g_array_append_val(points, like);
    }
    return matches->len;
}

GHashTable *probe_points_by_name(const struct probe *probe)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = probe->point_count; i-- > 0;) {
        const struct probe_point *point = &probe->points[i];
        size_t count;
        const ff_symbol *symbols = symbolizer_symbols(probe->view->symbols, point->module, &count);
        for (const ff_symbol *symbol = symbols; symbol < symbols + count; symbol++)
            if (symbol->address == point->address && *symbol->name)
                g_hash_table_insert(names, g_strndup(symbol->name, strcspn(symbol->name, "@")),
                                    (void *)point);
    }
    return names;
}

size_t probe_hit_read(const struct probe_hit *hit, uint64_t address, size_t size, void *bytes)
{
    size_t done = 0;
    for (unsigned i = 0; done < size && i < hit->call->point->peek_count;) {
        const struct peeked *peeked = &hit->peeked[i++];
        uint64_t offset = address + done - peeked->address;
        if (offset >= peeked->size)
            continue;
        size_t part = MIN(size - done, peeked->size - offset);
        memcpy((uint8_t *)bytes + done, peeked->bytes + offset, part);
        done += part;
        i = 0; /* any other may hold what follows */
    }
    return done;
}

/* ---- Stacks ---- */

static guint hash_stack(const void *data)
{
    const struct interned_stack *stack = data;
    return (guint)XXH3_64bits(stack->key, stack->key_size);
}

static gboolean are_equal_stacks(const void *left, const void *right)
{
    const struct interned_stack *a = left, *b = right;
    return a->key_size == b->key_size && a->public.is_cut == b->public.is_cut &&
           memcmp(a->key, b->key, a->key_size) == 0;
}

static void free_stack(void *data)
{
    struct interned_stack *stack = data;
    g_clear_pointer(&stack->frames, g_array_unref);
    g_free(stack);
}

struct interned_stack *probe_intern(struct probe *probe, const void *key, size_t size, bool is_cut)
{
    struct interned_stack wanted = {{.is_cut = is_cut}, probe, key, size, NULL};
    struct interned_stack *stack = g_hash_table_lookup(probe->stacks, &wanted);
    if (stack)
        return stack;
    stack = g_malloc(sizeof *stack + size);
    *stack = wanted;
    stack->public.id = g_hash_table_size(probe->stacks);
    stack->key = memcpy(stack + 1, key, size);
    g_hash_table_add(probe->stacks, stack);
    return stack;
}

const ff_frame *probe_stack_frames(const struct probe_stack *stack, size_t *count)
{
    struct interned_stack *interned = (struct interned_stack *)stack;
    if (!interned->frames)
        interned->probe->describe(interned->probe, interned);
    *count = interned->frames->len;
    return (const ff_frame *)interned->frames->data;
}

/* ---- The pass ---- */

struct probe_call *probe_enter(struct probe *probe, const struct probe_point *point,
                               const ff_thread *thread, uint64_t position,
                               const uint64_t general[16], uint64_t outer)
{
    struct probe_call *call = g_new(struct probe_call, 1);
    call->point = point;
    call->thread = thread;
    call->position = position;
    call->stack = NULL;
    call->outer = outer;
    memcpy(call->general, general, sizeof call->general);
    g_hash_table_insert(probe->open_calls, GSIZE_TO_POINTER(position), call);
    return call;
}

ff_status probe_open_for(const struct view *view, const ff_image *image,
                         const struct probe_point *points, size_t count, struct probe **probe,
                         ff_error *error)
{
    for (size_t i = 0; i < count; i++)
        g_assert(points[i].peek_count <= PROBE_MOST_PEEKS);
    const struct probe base = {
        .view = view,
        .program = image ? image_executed(image) : NULL,
        .points = points,
        .point_count = count,
        .open_calls = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .stacks = g_hash_table_new_full(hash_stack, are_equal_stacks, free_stack, NULL),
    };
    if (trace_is_all_replayed(view->trace)) {
        *probe = probe_new_replayed(&base);
        return FF_OK;
    }
    ff_status status = probe_open_stored(&base, probe, error);
    if (status != FF_OK)
        g_clear_pointer(probe, probe_close);
    return status;
}

void probe_share_replay(struct probe *probe, struct view *walked)
{
    if (probe->share_replay && !probe->program && walked->is_streamed && !walked->selection.from &&
        !walked->selection.count)
        probe->share_replay(probe, walked);
}

static void forget_hit(struct probe *probe)
{
    if (probe->hit.is_return)
        g_free((void *)probe->hit.call);
    probe->hit.is_return = false;
}

void probe_close(struct probe *probe)
{
    if (!probe)
        return;
    forget_hit(probe);
    probe->close(probe);
    g_hash_table_unref(probe->open_calls);
    g_hash_table_unref(probe->stacks);
    g_free(probe);
}

ff_status probe_next(struct probe *probe, const struct probe_hit **hit, ff_error *error)
{
    forget_hit(probe);
    ff_status status = probe->next(probe, error);
    probe->hit.peeked = probe->peeked;
    *hit = &probe->hit;
    return status;
}
