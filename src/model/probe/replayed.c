/* replayed.c: probe a recording, by reading the records that its replayers send.
 *
 * Replayed code may have written them, so each function says whether they hold. */
#include "abi/general.h"
#include "model/probe/parcels.h"
#include "model/probe/pass.h"

struct replayed {
    struct probe base;
    struct frame_sites sites;
    struct parcels *parcels;
    bool shares_replay;
    const struct probe_parcel *parcel; /* NULL before the first */
    uint32_t used;                     /* of its bytes */
    uint64_t reached;                  /* the position of the latest hit */
    struct probe_call brief_call;
};

/* The rest of a record. */
struct unread {
    const uint8_t *at, *end;
};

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
        if (numbers[i] >= replayed->parcel->site_count)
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
    if (record->kind == RECORD_PROGRESS && replayed->shares_replay) {
        probe->hit.call = NULL;
        probe->hit.position = replayed->reached = MAX(record->address, replayed->reached);
        return true;
    }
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

static ff_status next_hit(struct probe *probe, ff_error *error)
{
    struct replayed *replayed = (struct replayed *)probe;
    const struct view *view = probe->view;
    while (!replayed->parcel || replayed->used == replayed->parcel->size) {
        if (view->progress && !replayed->shares_replay)
            view->progress(replayed->reached, view->summary->instructions);
        replayed->used = 0;
        ff_status status = parcels_next(replayed->parcels, &replayed->parcel, error);
        if (status != FF_OK)
            return status;
    }
    const uint8_t *bytes = replayed->parcel->records + replayed->used;
    const struct probe_record *record = (const struct probe_record *)bytes;
    uint32_t left = replayed->parcel->size - replayed->used;
    if (left >= sizeof *record && record->size >= sizeof *record && record->size <= left &&
        record->size % 8 == 0 &&
        (probe->hit.thread = ff_trace_thread(view->trace, record->thread)) &&
        read_hit(replayed, record,
                 &(struct unread){bytes + sizeof *record, bytes + record->size})) {
        replayed->used += record->size;
        return FF_OK;
    }
    replayed->parcel = NULL;
    return parcels_refuse(replayed->parcels, error);
}

static void describe(struct probe *probe, struct interned_stack *stack)
{
    stack->frames = frame_sites_describe(&((struct replayed *)probe)->sites, stack->key,
                                         stack->key_size / sizeof(uint32_t));
}

static void share_replay(struct probe *probe, struct view *walked)
{
    struct replayed *replayed = (struct replayed *)probe;
    walked->probe_socket = parcels_await_stream(replayed->parcels);
    replayed->shares_replay = walked->probe_socket;
}

static void close_replayed(struct probe *probe)
{
    struct replayed *replayed = (struct replayed *)probe;
    parcels_close(replayed->parcels);
    frame_sites_clear(&replayed->sites);
}

struct probe *probe_new_replayed(const struct probe *base)
{
    struct replayed *replayed = g_new0(struct replayed, 1);
    replayed->base = *base;
    replayed->base.next = next_hit;
    replayed->base.describe = describe;
    replayed->base.share_replay = share_replay;
    replayed->base.close = close_replayed;
    frame_sites_init(&replayed->sites, base->view);
    replayed->parcels = parcels_new(&replayed->sites, probe_make_plan(base));
    return &replayed->base;
}
