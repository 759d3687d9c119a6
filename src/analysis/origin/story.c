/* story.c: fold a trail's instructions into steps, one for each source line and way to reach it. */
#include "analysis/origin/answer.h"

#include "model/stack/own_frame.h"
#include "symbols/disassemble.h"

enum { MOST_OTHERS_OF_STEP = 8 };

/* ---- Which step each hop belongs to ---- */

/* Equal for the same line reached by the same calls, however often they recur. Free with g_free. */
static char *step_key(const ff_stack *stack)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%u", stack->thread->index);
    for (size_t own = stack_own_frame(stack), i = own; i < stack->count; i++) {
        const ff_frame *frame = &stack->frames[i];
        if (i > own && !frame->inlined && !g_hash_table_add(seen, (void *)frame->address))
            continue;
        if (i == own || !frame->inlined || !g_hash_table_contains(seen, (void *)frame->address))
            g_string_append_printf(key, " %s:%u", frame->name, frame->source.line);
    }
    return g_string_free(key, FALSE);
}

/* The frames outside a function's own. Looking them up is slow, so hops share them. */
struct callers {
    uint64_t callers;
    const ff_function *function;
    size_t count;
    ff_frame frames[];
};

static guint hash_callers(const void *key)
{
    return g_int64_hash(&((const struct callers *)key)->callers);
}

static gboolean are_same_callers(const void *one, const void *other)
{
    const struct callers *a = one, *b = other;
    return a->callers == b->callers && a->function == b->function;
}

static struct mark mark_of(const struct hop *hop)
{
    return (struct mark){hop->written.thread, hop->position};
}

/* NULL after a failure. */
static char *hop_key(struct answer *answer, GHashTable *known, const struct hop *hop)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    symbolizer_append_frames(answer->state->history->view->symbols, hop->code->mapping,
                             hop->code->instruction.address, frames, NULL);
    struct callers wanted = {hop->callers, g_array_index(frames, ff_frame, 0).function, 0};
    struct callers *callers = g_hash_table_lookup(known, &wanted);
    if (!callers) {
        const ff_stack *stack = answer_look_at_stack(answer, mark_of(hop));
        if (!stack)
            return NULL;
        wanted.count = stack->count - MIN(frames->len, stack->count);
        callers = g_malloc(sizeof wanted + wanted.count * sizeof(ff_frame));
        *callers = wanted;
        memcpy(callers->frames, stack->frames + stack->count - wanted.count,
               wanted.count * sizeof(ff_frame));
        g_hash_table_add(known, callers);
    }
    g_array_append_vals(frames, callers->frames, (guint)callers->count);
    return step_key(&(ff_stack){.thread = hop->written.thread,
                                .frames = (const ff_frame *)frames->data,
                                .count = frames->len});
}

/* ---- Steps ---- */

/* A step while its hops are being added, newest first. */
struct draft {
    ff_origin_step step;
    GArray *instructions, *others;
    GHashTable *runs; /* how often each code passed the value on */
};

static struct draft *new_draft(struct answer *answer, const struct hop *newest)
{
    struct draft draft = {
        .step = {.stack =
                     answer_keep_stack(answer, answer_look_at_stack(answer, mark_of(newest)), 0),
                 .place = answer_keep(answer, datum_label(answer->state, &newest->written)),
                 .value = answer_keep(answer, datum_value(answer->state, &newest->written))},
        .instructions = g_array_new(FALSE, FALSE, sizeof(ff_origin_instruction)),
        .others = g_array_new(FALSE, FALSE, sizeof(ff_origin_input)),
        .runs = g_hash_table_new(NULL, NULL),
    };
    draft.step.own_frame = stack_own_frame(&draft.step.stack);
    return g_memdup2(&draft, sizeof draft);
}

static void add_to_draft(struct answer *answer, struct draft *draft, const struct hop *hop,
                         uint64_t times)
{
    times += GPOINTER_TO_SIZE(g_hash_table_lookup(draft->runs, hop->code));
    draft->step.times = MAX(draft->step.times, times);
    if (!g_hash_table_insert(draft->runs, (void *)hop->code, GSIZE_TO_POINTER(times)))
        return;
    char text[DISASSEMBLY_SIZE];
    disassemble(&hop->code->instruction, text);
    ff_origin_instruction instruction = {hop->position, hop->code->instruction.address,
                                         answer_keep(answer, g_strdup(text))};
    g_array_append_val(draft->instructions, instruction);
    for (unsigned i = 0; i < hop->other_count && draft->others->len < MOST_OTHERS_OF_STEP; i++) {
        ff_origin_input other = answer_keep_input(answer, &hop->others[i]);
        g_array_append_val(draft->others, other);
    }
}

static ff_origin_step finish_draft(struct answer *answer, struct draft *draft)
{
    ff_origin_step step = draft->step;
    step.instructions = answer_keep_array(answer, draft->instructions, &step.instruction_count);
    step.others = answer_keep_array(answer, draft->others, &step.other_count);
    g_hash_table_unref(draft->runs);
    return step;
}

void story_tell(struct answer *answer, const struct trail *trail, ff_origin *origin)
{
    uint64_t *times = g_new0(uint64_t, trail->hops->len + 1);
    guint hop_count = 0; /* fewer than all, if the trail was cut */
    for (guint i = 0; i < trail->order->len; i++)
        hop_count += !times[g_array_index(trail->order, guint, i)]++;
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(hash_callers, are_same_callers, g_free, NULL);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(g_free);
    struct draft *draft = NULL;
    for (guint i = 0; i < hop_count; i++) {
        const struct hop *hop = trail->hops->pdata[i];
        g_autofree char *key = hop_key(answer, known, hop);
        if (!key)
            break;
        if (!draft || !window_lacks_line(trail->window, hop->code))
            draft = g_hash_table_lookup(by_key, key);
        if (!draft) {
            g_ptr_array_add(drafts, draft = new_draft(answer, hop));
            g_hash_table_insert(by_key, g_steal_pointer(&key), draft);
        }
        add_to_draft(answer, draft, hop, times[i]);
    }
    g_free(times);
    ff_origin_step *steps = answer_keep(answer, g_new(ff_origin_step, drafts->len));
    for (guint i = 0; i < drafts->len; i++)
        steps[i] = finish_draft(answer, drafts->pdata[i]);
    origin->steps = steps;
    origin->step_count = drafts->len;
}
