/* stored.c: probe a trace that holds its instructions. The stack model says where a frame begins,
 * and the state what memory holds. */
#include "abi/general.h"
#include "model/probe/pass.h"
#include "model/stack/stack.h"
#include "model/state/state.h"
#include "symbols/call_sites.h"
#include "symbols/disassemble.h"
#include "util/fail.h"

/* What begins at an address of a module. */
struct entry {
    const struct probe_point *point;
    bool is_resolver;
};

struct stored {
    struct probe base;
    ff_cursor *cursor;
    struct stack_model *model;
    GHashTable *entries;     /* by entry_key() */
    GHashTable *resolutions; /* from the position of a resolver's call to its point */
    GHashTable *names;       /* of the points, if the trace may lack the calls of resolvers */
    GArray *hits;            /* those of the latest batch */
    guint next_hit;
    GArray *key;     /* of uint64_t, for a stack */
    ff_state *state; /* opened for the first peek */
    uint8_t room[PROBE_MOST_PEEKED];
};

static void *entry_key(const ff_module *module, uint64_t address)
{
    return GSIZE_TO_POINTER((uint64_t)module->index << 40 ^ address);
}

static void add_entry(struct stored *stored, const ff_module *module, uint64_t address,
                      struct entry entry)
{
    if (!g_hash_table_contains(stored->entries, entry_key(module, address)))
        g_hash_table_insert(stored->entries, entry_key(module, address),
                            g_memdup2(&entry, sizeof entry));
}

static void take_resolution(struct stored *stored, const ff_image *image,
                            const struct probe_point *point, uint64_t chosen)
{
    const ff_mapping *mapping, *latest = NULL;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(stored->base.view->trace, i)); i++)
        if (mapping->start <= chosen && chosen < mapping->end && image_has_mapping(image, mapping))
            latest = mapping;
    if (latest)
        add_entry(stored, latest->module, chosen - latest->bias, (struct entry){point, false});
}

/* A forked child's stack has its parent's frames. */
static struct probe_call *call_of(const struct stored *stored, const struct stack *stack,
                                  const struct frame *frame)
{
    struct probe_call *call =
        g_hash_table_lookup(stored->base.open_calls, GSIZE_TO_POINTER(frame->position));
    return call && call->thread->image == stack->thread->image ? call : NULL;
}

static uint64_t find_outer(const struct stored *stored, const struct stack *stack)
{
    for (size_t depth = stack->depth - 1; depth-- > 0;)
        if (call_of(stored, stack, &stack->frames[depth]))
            return stack->frames[depth].position;
    return PROBE_NO_CALL;
}

static const struct probe_stack *intern(struct stored *stored, const struct stack *stack,
                                        const ff_run *run)
{
    g_array_set_size(stored->key, 0);
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        /* A handler's frame does not say what it interrupted. */
        uint64_t origin = frame->kind == FRAME_SIGNAL ? frame->position
                          : frame->site               ? frame_site_address(frame)
                                                      : 0;
        const uint64_t words[] = {(uintptr_t)frame->function, (uintptr_t)frame->mapping, origin};
        g_array_append_vals(stored->key, words, G_N_ELEMENTS(words));
    }
    frame_kind outermost = stack->frames[0].kind;
    struct interned_stack *interned =
        probe_intern(&stored->base, stored->key->data, stored->key->len * sizeof(uint64_t),
                     outermost != FRAME_START && outermost != FRAME_COROUTINE);
    if (!interned->frames) {
        interned->frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
        stack_model_describe(stored->model, stack->thread, run, run->first, interned->frames);
    }
    return &interned->public;
}

static void add_hit(struct stored *stored, const ff_batch *piece, const struct probe_call *call,
                    bool is_return)
{
    struct probe_hit hit = {.is_return = is_return,
                            .call = call,
                            .thread = piece->thread,
                            .position = piece->position,
                            .registers = piece->registers[0]};
    if (is_return) {
        hit.position += piece->instruction_count - 1;
        hit.registers = piece->registers[piece->instruction_count];
    }
    g_array_append_val(stored->hits, hit);
}

/* If an IFUNC was resolved before the trace begins, a stub of its name shows what it chose. */
static void learn_from_stub(struct stored *stored, const struct frame *frame, uint64_t address)
{
    uint64_t target;
    if (frame->kind > FRAME_TAIL_CALL || !frame->site || !frame->mapping ||
        !disassemble_target(&frame->site->instructions[frame->site_index], &target))
        return;
    const ff_function *stub =
        ff_function_at(stored->base.view->symbols, frame->site->mapping, target);
    const struct probe_point *point =
        stub->plt ? g_hash_table_lookup(stored->names, stub->symbol) : NULL;
    if (point)
        add_entry(stored, frame->mapping->module, address - frame->mapping->bias,
                  (struct entry){point, false});
}

static void look_for_entry(struct stored *stored, const struct stack *stack, const ff_batch *piece)
{
    const ff_mapping *mapping = piece->runs->block->mapping;
    uint64_t address = piece->registers->rip;
    if (stored->names)
        learn_from_stub(stored, stack_top(stack), address);
    const struct entry *entry =
        mapping ? g_hash_table_lookup(stored->entries,
                                      entry_key(mapping->module, address - mapping->bias))
                : NULL;
    if (entry && entry->is_resolver) {
        g_hash_table_insert(stored->resolutions, GSIZE_TO_POINTER(piece->position),
                            (void *)entry->point);
    } else if (entry) {
        struct probe_call *call =
            probe_enter(&stored->base, entry->point, piece->thread, piece->position,
                        piece->registers->general, find_outer(stored, stack));
        if (entry->point->wants & PROBE_STACK)
            call->stack = intern(stored, stack, piece->runs);
        add_hit(stored, piece, call, false);
    }
}

static void look_for_returns(struct stored *stored, const struct stack *stack,
                             const ff_batch *piece)
{
    const ff_registers *after = &piece->registers[piece->instruction_count];
    for (const struct frame *frame = stack->frames + stack->depth;
         frame-- > stack->frames && frame->slot == after[-1].general[GENERAL_RSP];) {
        void *key = GSIZE_TO_POINTER(frame->position), *point;
        const struct probe_call *call = call_of(stored, stack, frame);
        if (g_hash_table_steal_extended(stored->resolutions, key, NULL, &point))
            take_resolution(stored, piece->thread->image, point, after->general[GENERAL_RAX]);
        if (call && g_hash_table_steal(stored->base.open_calls, key))
            add_hit(stored, piece, call, true);
    }
}

static ff_status take_piece(void *context, struct stack *stack, const ff_batch *piece,
                            ff_error *error)
{
    (void)error;
    if (piece->kind != FF_BATCH_RUNS || !piece->instruction_count)
        return FF_OK;
    if (stack_top(stack)->position == piece->position)
        look_for_entry(context, stack, piece);
    const ff_run *last = &piece->runs[piece->run_count - 1];
    if (last->block->instructions[last->first + last->count - 1].kind == FF_INSTRUCTION_RETURN)
        look_for_returns(context, stack, piece);
    return FF_OK;
}

static uint32_t read_memory(void *context, uint64_t address, uint32_t size, uint8_t *into,
                            bool *is_unmapped)
{
    ff_state *state = context;
    uint32_t known =
        (uint32_t)state_read_at(state, state_spot(state, span_at(address, size)), into, NULL);
    *is_unmapped = known < size && state_is_unmapped(state, address + known);
    return known;
}

static ff_status take_peeks(struct stored *stored, const struct probe_hit *hit, ff_error *error)
{
    const struct probe_point *point = hit->call->point;
    ff_status status = stored->state ? FF_OK : state_open(stored->base.view, &stored->state, error);
    if (status != FF_OK)
        return status;
    state_move(stored->state, hit->thread,
               hit->is_return ? moment_after(hit->position) : moment_before(hit->position));
    const struct peek_source source = {hit->is_return, hit->registers.general, hit->call->general,
                                       read_memory, stored->state};
    peeks_take(point->peeks, point->peek_count, &source, stored->base.peeked, stored->room);
    return history_status(stored->state->history, error);
}

static ff_status next_hit(struct probe *probe, ff_error *error)
{
    struct stored *stored = (struct stored *)probe;
    while (stored->next_hit == stored->hits->len) {
        stored->next_hit = g_array_set_size(stored->hits, 0)->len;
        const ff_batch *batch;
        ff_status status = ff_cursor_next(stored->cursor, &batch, error);
        if (status == FF_OK)
            status = stack_model_feed(stored->model, batch, true, error);
        if (status != FF_OK)
            return status;
    }
    probe->hit = g_array_index(stored->hits, struct probe_hit, stored->next_hit++);
    return probe->hit.call->point->peek_count ? take_peeks(stored, &probe->hit, error) : FF_OK;
}

static void close_stored(struct probe *probe)
{
    struct stored *stored = (struct stored *)probe;
    for (guint i = stored->next_hit; i < stored->hits->len; i++)
        if (g_array_index(stored->hits, struct probe_hit, i).is_return)
            g_free((void *)g_array_index(stored->hits, struct probe_hit, i).call);
    ff_state_close(stored->state);
    stack_model_finish(stored->model);
    ff_cursor_close(stored->cursor);
    g_hash_table_unref(stored->entries);
    g_hash_table_unref(stored->resolutions);
    g_clear_pointer(&stored->names, g_hash_table_unref);
    g_array_unref(stored->hits);
    g_array_unref(stored->key);
}

ff_status probe_open_stored(const struct probe *base, struct probe **probe, ff_error *error)
{
    static const struct stack_visitor visitor = {.batch = take_piece};
    const struct view *view = base->view;
    struct stored *stored = g_new0(struct stored, 1);
    stored->base = *base;
    stored->base.next = next_hit;
    stored->base.close = close_stored;
    stored->entries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    stored->resolutions = g_hash_table_new(NULL, NULL);
    stored->hits = g_array_new(FALSE, FALSE, sizeof(struct probe_hit));
    stored->key = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    *probe = &stored->base;
    ff_status status = view_replay(view, &(ff_replay_options){.level = FF_LEVEL_FULL}, error);
    if (status == FF_OK && view->summary->is_replay && view->summary->level < FF_LEVEL_FULL)
        status = FAIL(error, FF_ERR_UNAVAILABLE,
                      "a recording with a region or a fallback was replayed without values; expand "
                      "it to level full");
    if (status == FF_OK)
        status = view_need_level(view, FF_LEVEL_FULL, "seeing the arguments of calls", error);
    if (status == FF_OK)
        status = ff_cursor_open(view->trace, FF_WANT_REGISTERS, &stored->cursor, error);
    if (status != FF_OK)
        return status;
    for (const struct probe_point *point = base->points; point < base->points + base->point_count;
         point++)
        add_entry(stored, point->module, point->address,
                  (struct entry){
                      point, symbolizer_is_resolver(view->symbols, point->module, point->address)});
    if (*view->summary->region || view->summary->dropped_instructions)
        stored->names = probe_points_by_name(base);
    stored->model = stack_model_new(view, &visitor, stored);
    return FF_OK;
}
