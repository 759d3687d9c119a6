/* replayed.c: probe a recording, by reading what its replayers say as they run silently. */
#include "abi/general.h"
#include "model/probe/frame_sites.h"
#include "model/probe/pass.h"
#include "symbols/call_sites.h"
#include "trace/recording/expander_call.h"
#include "trace/recording/recording.h"
#include "util/fail.h"

struct replayed {
    struct probe base;
    struct expander expander;
    bool is_running;
    struct frame_sites sites;
    uint64_t reached; /* the position of the latest hit */
    struct probe_call brief_call;
    uint32_t size, used;
    _Alignas(8) uint8_t parcel[PROBE_PARCEL_SIZE];
};

/* The rest of a record. */
struct unread {
    const uint8_t *at, *end;
};

/* ---- The plan ---- */

/* Adds a copy of `like` for each original mapping that has its address of the module's file. */
static void plan_address(const struct view *view, const ff_module *module,
                         struct planned_point like, GArray *planned)
{
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(view->trace, i)); i++) {
        struct planned_point placed = like;
        placed.address += mapping->bias;
        placed.mapping = mapping->index;
        if (mapping->module != module || trace_original_of(mapping) != mapping ||
            placed.address < mapping->start || placed.address >= mapping->end)
            continue;
        placed.size = ff_function_at(view->symbols, mapping, placed.address)->size;
        g_array_append_val(planned, placed);
    }
}

static void plan_point(const struct probe *probe, uint32_t number, GArray *planned, GArray *peeks)
{
    const struct view *view = probe->view;
    const struct probe_point *point = &probe->points[number];
    struct planned_point like = {
        .address = point->address,
        .point = number,
        .first_peek = peeks->len,
        .peek_count = point->peek_count,
        .wants = point->wants,
        .is_resolver = symbolizer_is_resolver(view->symbols, point->module, point->address)};
    plan_address(view, point->module, like, planned);
    g_array_append_vals(peeks, point->peeks, point->peek_count);
}

static void plan_stubs(const struct probe *probe, GArray *planned)
{
    const struct view *view = probe->view;
    g_autoptr(GHashTable) names = probe_points_by_name(probe);
    const ff_module *module;
    for (uint32_t i = 0; (module = ff_trace_module(view->trace, i)); i++) {
        size_t count;
        const ff_symbol *symbols = symbolizer_symbols(view->symbols, module, &count);
        for (const ff_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
            const struct probe_point *point =
                symbol->kind == FF_SYMBOL_PLT ? g_hash_table_lookup(names, symbol->name) : NULL;
            if (point && !(point->wants & PROBE_BRIEF))
                plan_address(view, module, (struct planned_point){symbol->address, .is_stub = true},
                             planned);
        }
    }
}

static void send_plan(const struct probe *probe, int socket)
{
    g_autoptr(GArray) planned = g_array_new(FALSE, FALSE, sizeof(struct planned_point));
    g_autoptr(GArray) peeks = g_array_new(FALSE, FALSE, sizeof(struct peek));
    for (uint32_t i = 0; i < probe->point_count; i++)
        plan_point(probe, i, planned, peeks);
    plan_stubs(probe, planned);
    const struct probe_plan plan = {probe->program ? probe->program->index + 1 : 0, planned->len};
    size_t points_size = planned->len * sizeof(struct planned_point);
    size_t peeks_size = peeks->len * sizeof(struct peek);
    uint32_t size = (uint32_t)(sizeof plan + points_size + peeks_size);
    expander_send(socket, &size, sizeof size);
    expander_send(socket, &plan, sizeof plan);
    expander_send(socket, planned->data, points_size);
    expander_send(socket, peeks->data, peeks_size);
}

/* ---- Records. Replayed code may have written them, so each function says whether they hold. ----
 */

static const void *take(struct unread *unread, uint64_t count, size_t size)
{
    if (!unread->at || count > (size_t)(unread->end - unread->at) / size)
        return unread->at = NULL;
    unread->at += count * size;
    return unread->at - count * size;
}

static bool read_peeked(struct probe *probe, const struct peeked *given, unsigned count,
                        struct unread *unread)
{
    for (unsigned i = 0; i < count; i++) {
        const uint8_t *flags = (const uint8_t *)&given[i];
        probe->peeked[i] = (struct peeked){
            given[i].address, given[i].size, flags[offsetof(struct peeked, is_cut)],
            flags[offsetof(struct peeked, is_unmapped)], take(unread, given[i].size, 1)};
    }
    return unread->at;
}

static bool read_entry(struct replayed *replayed, const struct probe_record *record,
                       const struct probe_moment *moment, const uint32_t *numbers)
{
    struct probe *probe = &replayed->base;
    const struct probe_point *point = &probe->points[record->subject];
    if (g_hash_table_contains(probe->open_calls, GSIZE_TO_POINTER(moment->position)))
        return false; /* it would free a call that the probe's user may hold */
    struct probe_call *call = probe_enter(probe, point, probe->hit.thread, moment->position,
                                          moment->general, moment->call);
    probe->hit.call = call;
    if (!(point->wants & PROBE_STACK))
        return true;
    for (size_t i = 0; i < moment->frame_count; i++)
        if (numbers[i] >= replayed->sites.all->len)
            return false;
    call->stack =
        &probe_intern(probe, numbers, moment->frame_count * sizeof *numbers, record->is_cut)
             ->public;
    return moment->frame_count > 0;
}

static bool read_return(struct probe *probe, const struct probe_record *record,
                        const struct probe_moment *moment)
{
    void *call;
    probe->hit.is_return =
        g_hash_table_steal_extended(probe->open_calls, GSIZE_TO_POINTER(moment->call), NULL, &call);
    probe->hit.call = call;
    return call && probe->hit.call->point == &probe->points[record->subject];
}

static void set_registers(struct probe_hit *hit, const struct probe_record *record,
                          const struct probe_moment *moment, const struct probe_vectors *vectors)
{
    memcpy(hit->registers.general, moment->general, sizeof moment->general);
    hit->registers.fs_base = moment->fs_base;
    hit->registers.gs_base = moment->gs_base;
    hit->registers.rip = record->address;
    hit->has_x87 = vectors;
    if (vectors) {
        memcpy(hit->registers.xmm, vectors->xmm, sizeof vectors->xmm);
        memcpy(hit->x87, vectors->x87, sizeof hit->x87);
    }
}

static bool move_to(struct replayed *replayed, const struct probe_record *record, uint64_t position)
{
    struct probe *probe = &replayed->base;
    if (record->subject >= probe->point_count || position < replayed->reached ||
        position >= probe->view->summary->instructions)
        return false;
    probe->hit.position = replayed->reached = position;
    return true;
}

static bool read_brief_entry(struct replayed *replayed, const struct probe_record *record,
                             struct unread *unread)
{
    struct probe *probe = &replayed->base;
    const struct probe_brief *brief = take(unread, 1, sizeof *brief);
    if (!brief || !move_to(replayed, record, brief->position))
        return false;
    struct probe_call *call = &replayed->brief_call;
    call->point = &probe->points[record->subject];
    call->thread = probe->hit.thread;
    call->position = brief->position;
    call->outer = brief->outer;
    call->general[GENERAL_RDI] = brief->arguments[0];
    call->general[GENERAL_RSI] = brief->arguments[1];
    call->general[GENERAL_RDX] = brief->arguments[2];
    call->general[GENERAL_RSP] = brief->stack_pointer;
    probe->hit.call = call;
    return call->point->wants & PROBE_BRIEF;
}

static bool read_hit(struct replayed *replayed, const struct probe_record *record,
                     struct unread *unread)
{
    struct probe *probe = &replayed->base;
    if (record->kind == RECORD_BRIEF_ENTRY)
        return read_brief_entry(replayed, record, unread);
    const struct probe_moment *moment = take(unread, 1, sizeof *moment);
    if (!moment || !move_to(replayed, record, moment->position))
        return false;
    const struct probe_point *point = &probe->points[record->subject];
    const struct probe_vectors *vectors =
        point->wants & PROBE_VECTORS ? take(unread, 1, sizeof *vectors) : NULL;
    const struct peeked *peeked = take(unread, point->peek_count, sizeof *peeked);
    const uint32_t *numbers = take(unread, moment->frame_count, sizeof *numbers);
    if (!numbers || !read_peeked(probe, peeked, point->peek_count, unread))
        return false;
    set_registers(&probe->hit, record, moment, vectors);
    return record->kind == RECORD_RETURN ? read_return(probe, record, moment)
                                         : read_entry(replayed, record, moment, numbers);
}

/* ---- The pass ---- */

static void stop(struct replayed *replayed)
{
    if (replayed->is_running)
        expander_stop(&replayed->expander);
    replayed->is_running = false;
    replayed->size = replayed->used = 0;
}

static ff_status refuse(struct replayed *replayed, ff_error *error)
{
    stop(replayed);
    return FAIL(error, FF_ERR_CORRUPT, "%s: the replayed program overwrote the replayer's memory",
                replayed->base.view->path);
}

static ff_status receive_parcel(struct replayed *replayed, ff_error *error)
{
    const struct view *view = replayed->base.view;
    int socket = replayed->expander.socket;
    if (!replayed->is_running)
        return FF_END;
    if (view->progress)
        view->progress(replayed->reached, view->summary->instructions);
    replayed->used = 0;
    if (expander_receive(socket, &replayed->size, sizeof replayed->size) && replayed->size &&
        replayed->size <= sizeof replayed->parcel &&
        expander_receive(socket, replayed->parcel, replayed->size))
        return FF_OK;
    ff_status status = expander_await(&replayed->expander, error);
    stop(replayed);
    return status == FF_OK ? FF_END : status;
}

static ff_status next_hit(struct probe *probe, ff_error *error)
{
    struct replayed *replayed = (struct replayed *)probe;
    for (;;) {
        ff_status status =
            replayed->used < replayed->size ? FF_OK : receive_parcel(replayed, error);
        if (status != FF_OK)
            return status;
        const struct probe_record *record = (const void *)(replayed->parcel + replayed->used);
        uint32_t left = replayed->size - replayed->used;
        if (left < sizeof *record || record->size < sizeof *record || record->size > left ||
            record->size % 8 ||
            !(probe->hit.thread = ff_trace_thread(probe->view->trace, record->thread)))
            return refuse(replayed, error);
        replayed->used += record->size;
        struct unread unread = {(const uint8_t *)(record + 1), replayed->parcel + replayed->used};
        if (record->kind != RECORD_QUESTION)
            return read_hit(replayed, record, &unread) ? FF_OK : refuse(replayed, error);
        struct probe_answer answer =
            frame_sites_answer(&replayed->sites, probe->hit.thread->image, record);
        expander_send(replayed->expander.socket, &answer, sizeof answer);
    }
}

static void describe(struct probe *probe, struct interned_stack *stack)
{
    stack->frames = frame_sites_describe(&((struct replayed *)probe)->sites, stack->key,
                                         stack->key_size / sizeof(uint32_t));
}

static void close_replayed(struct probe *probe)
{
    struct replayed *replayed = (struct replayed *)probe;
    stop(replayed);
    frame_sites_clear(&replayed->sites);
}

ff_status probe_open_replayed(const struct probe *base, struct probe **probe, ff_error *error)
{
    struct replayed *replayed = g_new0(struct replayed, 1);
    replayed->base = *base;
    replayed->base.next = next_hit;
    replayed->base.describe = describe;
    replayed->base.close = close_replayed;
    replayed->sites = frame_sites_new(base->view);
    *probe = &replayed->base;
    ff_status status = expander_start(base->view->trace, JOB_PROBE, -1, &replayed->expander, error);
    replayed->is_running = status == FF_OK;
    if (status == FF_OK)
        send_plan(base, replayed->expander.socket);
    return status;
}
