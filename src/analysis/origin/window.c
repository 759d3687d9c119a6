/* window.c: fill a window from an excerpt of the trace. */
#include "analysis/origin/window.h"

#include "model/heap/heap.h"

/* In instructions. A window grows while a chain goes on from each to the one before. */
enum { MARGIN = 1 << 12, LEAST_SIZE = 1 << 15, MOST_SIZE = 1 << 18 };

enum { LONGEST_RECURSION = 8 }; /* calls in its circle */

static guint hash_code(const void *key)
{
    return (guint)((const ff_instruction *)key)->address;
}

static gboolean is_same_code(const void *one, const void *other)
{
    const ff_instruction *a = one, *b = other;
    return a->address == b->address && a->length == b->length &&
           memcmp(a->bytes, b->bytes, a->length) == 0;
}

void window_init(struct window *window, ff_state *state)
{
    *window = (struct window){
        .state = state,
        .instances = g_array_new(FALSE, FALSE, sizeof(struct instance)),
        .codes = g_hash_table_new_full(hash_code, is_same_code, g_free, NULL),
    };
}

void window_clear(struct window *window)
{
    g_array_unref(window->instances);
    g_hash_table_unref(window->codes);
}

const ff_function *window_function(const struct window *window, const struct code *code)
{
    return ff_function_at(window->state->history->view->symbols, code->mapping,
                          code->instruction.address);
}

ff_source_line window_line(const struct window *window, const struct code *code)
{
    ff_source_line line;
    symbolizer_line(window->state->history->view->symbols, code->mapping, code->instruction.address,
                    &line);
    return line;
}

bool window_lacks_line(const struct window *window, const struct code *code)
{
    ff_source_line first;
    return code->mapping && !window_line(window, code).line &&
           symbolizer_line(window->state->history->view->symbols, code->mapping,
                           window_function(window, code)->address + code->mapping->bias, &first);
}

struct code *window_code(struct window *window, const ff_block *block, unsigned index)
{
    const ff_instruction *instruction = &block->instructions[index];
    struct code *code = g_hash_table_lookup(window->codes, instruction);
    if (code)
        return code;
    code = g_new0(struct code, 1);
    code->instruction = *instruction;
    code->instruction.length = MIN(instruction->length, sizeof code->bytes);
    code->instruction.bytes = memcpy(code->bytes, instruction->bytes, code->instruction.length);
    code->mapping = block->mapping;
    code->is_decoded = dataflow_decode(instruction, &code->flow);
    if (code->is_decoded)
        code->echo = echo_plan_of(&code->flow);
    if (instruction->kind == FF_INSTRUCTION_RETURN) {
        const ff_function *function = window_function(window, code);
        code->allocator = heap_function_allocates(function) ? function : NULL;
    }
    g_hash_table_add(window->codes, code);
    return code;
}

const ff_batch *excerpt_next(struct history *history, ff_cursor *excerpt)
{
    const ff_batch *batch = NULL;
    ff_error error;
    if (!excerpt)
        return NULL;
    ff_status status = ff_cursor_next(excerpt, &batch, &error);
    return history_check(history, status, &error) && status == FF_OK ? batch : NULL;
}

/* ---- Filling ---- */

struct open_frame {
    uint64_t slot;
    const struct code *call;
    uint64_t outer_callers;
};

struct filler {
    struct window *window;
    GArray *frames; /* of the calls that began in the window and have not returned */
    uint64_t callers, unseen_callers;
    bool has_left; /* the last instruction returned from a call that is not in the window */
};

static struct instance *last_instance(const struct window *window)
{
    const GArray *instances = window->instances;
    return instances->len ? &g_array_index(instances, struct instance, instances->len - 1) : NULL;
}

static void forget_callers(struct filler *filler)
{
    g_array_set_size(filler->frames, 0);
    filler->callers = filler->unseen_callers = ++filler->window->next_callers;
}

static uint64_t mixed(uint64_t callers, const struct code *code)
{
    return callers * 0x9e3779b97f4a7c15 + (uintptr_t)code;
}

static bool recurs(const GArray *frames, const struct code *call)
{
    for (guint i = frames->len; i-- > 0 && frames->len - i <= LONGEST_RECURSION;)
        if (g_array_index(frames, struct open_frame, i).call == call)
            return true;
    return false;
}

/* Recursion makes no new callers, since each kind of them costs a look at the stack. */
static void follow_calls(struct filler *filler, const struct instance *instance)
{
    GArray *frames = filler->frames;
    const struct open_frame *top =
        frames->len ? &g_array_index(frames, struct open_frame, frames->len - 1) : NULL;
    uint64_t slot = instance_return_slot(instance), pointer = instance->general[GENERAL_RSP];
    bool returns = instance_is(instance, FF_INSTRUCTION_RETURN);
    filler->has_left = returns && !top;
    if (top && (top->slot < pointer || (returns && top->slot != pointer))) {
        forget_callers(filler);
    } else if (top && returns) {
        filler->callers = top->outer_callers;
        g_array_set_size(frames, frames->len - 1);
    } else if (slot) {
        struct open_frame frame = {slot, instance->code, filler->callers};
        if (!top || !recurs(frames, instance->code))
            filler->callers = mixed(filler->callers, instance->code);
        g_array_append_val(frames, frame);
    }
}

static void add_stores(struct instance *instance, const struct step *step)
{
    struct span *hull = &instance->stored;
    for (size_t i = 0; i < step->access_count; i++) {
        struct span stored = span_at(step->accesses[i].address, step->accesses[i].size);
        if (step->accesses[i].kind == FF_LOAD)
            continue;
        instance->has_holes |= hull->end && (stored.start > hull->end || stored.end < hull->start);
        span_include(hull, stored);
        uint64_t bits = span_size(stored) < 64 ? (1ULL << span_size(stored)) - 1 : UINT64_MAX;
        instance->stored_bytes |= bits << stored.start % 64 | bits >> -stored.start % 64;
    }
}

static void add_instance(struct filler *filler, const struct step *step)
{
    struct window *window = filler->window;
    g_array_set_size(window->instances, window->instances->len + 1);
    struct instance *instance = last_instance(window);
    instance->position = step->position;
    instance->code =
        window_code(window, step->block, (unsigned)(step->instruction - step->block->instructions));
    if (filler->has_left)
        filler->callers = mixed(filler->unseen_callers, instance->code);
    instance->callers = filler->callers;
    instance->stored = (struct span){0};
    instance->has_holes = false;
    instance->stored_bytes = 0;
    instance->echo = echo_of(&instance->code->echo, step);
    instance->precedes_other = step->instruction->undescribed;
    memcpy(instance->general, step->registers->general, sizeof instance->general);
    instance->fs_base = step->registers->fs_base;
    add_stores(instance, step);
    follow_calls(filler, instance);
}

static void add_batch(struct filler *filler, const ff_batch *batch)
{
    struct instance *last = last_instance(filler->window);
    bool is_own = batch->thread == filler->window->thread;
    bool goes_on = is_own && batch->kind == FF_BATCH_RUNS && batch->registers;
    bool has_more = is_own && batch->kind == FF_BATCH_ACCESSES && last;
    if (last && !has_more && (!goes_on || batch->position != last->position + 1))
        last->precedes_other = true;
    if (is_own && batch->event && batch->event->type == FF_EVENT_SIGNAL)
        forget_callers(filler);
    for (struct step step = steps_of(batch); (goes_on || has_more) && step_next(&step);) {
        if (goes_on)
            add_instance(filler, &step);
        else
            add_stores(last, &step);
    }
}

static void fill(struct window *window)
{
    struct history *history = window->state->history;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct open_frame));
    struct filler filler = {.window = window, .frames = frames};
    forget_callers(&filler);
    uint64_t count = window->until - window->from;
    window->loaded += count;
    g_array_set_size(window->instances, 0);
    ff_cursor *cursor = history_excerpt(history, image_space(window->thread->image), window->from,
                                        count, FF_WANT_VALUES | FF_WANT_REGISTERS);
    for (const ff_batch *batch; (batch = excerpt_next(history, cursor));)
        add_batch(&filler, batch);
}

void window_reach(struct window *window, const ff_thread *thread, uint64_t until)
{
    bool is_near = thread == window->thread && until <= window->until;
    if (is_near && (!window->from || until >= window->from + MARGIN))
        return;
    uint64_t size = window->until - window->from;
    size = is_near && until + size >= window->from ? MIN(2 * size, MOST_SIZE) : LEAST_SIZE;
    window->thread = thread;
    window->from = until - MIN(until, size);
    window->until = until;
    fill(window);
}

/* ---- Looking ---- */

const struct instance *window_before(const struct window *window, uint64_t position)
{
    const struct instance *first = (const struct instance *)window->instances->data;
    guint count = window->instances->len;
    if (count && position > first->position && position - first->position <= count) {
        const struct instance *unbroken = first + (position - first->position) - 1;
        if (unbroken->position + 1 == position)
            return unbroken;
    }
    count = position ? count_until(window->instances, position - 1) : 0;
    return count ? first + count - 1 : NULL;
}

const struct instance *window_visit(struct window *window, const ff_thread *thread,
                                    uint64_t position)
{
    window_reach(window, thread, position + 1);
    const struct instance *instance = window_before(window, position + 1);
    return instance && instance->position == position ? instance : NULL;
}

bool window_read(const struct window *window, const struct datum *datum, void *bytes)
{
    uint64_t position = moment_position(datum->when);
    const struct instance *next = window_before(window, position + 1);
    const struct instance *last = next ? window_previous(window, next) : NULL;
    if (datum->thread != window->thread || datum_general(datum) == GENERAL_COUNT || !next ||
        next->position != position ||
        (datum->when != moment_before(position) && (!last || last->precedes_other)))
        return datum_read(window->state, datum, bytes);
    memcpy(bytes, (const uint8_t *)next->general + datum->span.start, span_size(datum->span));
    return true;
}
