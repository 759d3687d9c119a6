/* recall.c: a byte holds what the last fact about it says, or else what its mapping began with.
 *
 * Nothing is carried over a gap in the recording or a change of mapping. Where that leaves a byte
 * unknown, the next load of it tells, if no write comes first. Where something outside the trace
 * can write, a value that the next load contradicts is dropped. */
#include "model/state/recall.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    CLOCK_PAGES = 16,
    /* In a whole trace, an unknown byte is mostly one that nothing ever touches. A debugger reads
     * many such, and must not wait for a search to the end. */
    LOOK_AHEAD = 1000000,
    MOST_HOPS = 10000, /* through parents and moved mappings, for one byte */
};

/* A question, and how far it has got. */
struct inquiry {
    struct history *history;
    const struct program *program;
    struct recall asked;
    bool lasting;
};

static struct recall part_of(const struct recall *whole, size_t offset, size_t size)
{
    return (struct recall){whole->space, whole->when,           whole->address + offset,
                           size,         whole->bytes + offset, whole->states + offset};
}

static void pending_spans(const struct recall *recall, GArray *spans)
{
    g_array_set_size(spans, 0);
    for (size_t i = 0; i < recall->size; i++) {
        size_t start = i;
        while (i < recall->size && recall->states[i] == BYTE_PENDING)
            i++;
        if (i > start)
            g_array_append_vals(spans, &(struct span){recall->address + start, recall->address + i},
                                1);
    }
}

/* `bytes` is NULL to make them unavailable. Returns how many were pending. */
static size_t settle(const struct recall *recall, struct span span, const uint8_t *bytes)
{
    uint64_t end = MIN(span.end, recall->address + recall->size);
    size_t settled = 0;
    for (uint64_t address = MAX(span.start, recall->address); address < end; address++) {
        size_t i = address - recall->address;
        if (recall->states[i] != BYTE_PENDING)
            continue;
        recall->states[i] = bytes ? BYTE_KNOWN : BYTE_UNAVAILABLE;
        recall->bytes[i] = bytes ? bytes[address - span.start] : 0;
        settled++;
    }
    return settled;
}

static struct span span_of(const struct recall *recall)
{
    return (struct span){recall->address, recall->address + recall->size};
}

static size_t count_pending(const struct recall *recall)
{
    size_t count = 0;
    for (size_t i = 0; i < recall->size; i++)
        count += recall->states[i] == BYTE_PENDING;
    return count;
}

static void settle_from_stretch(const struct history *history, const struct recall *recall,
                                const struct search *search, const struct stretch *stretch)
{
    const GArray *spans = search->query.spans[USE_READ];
    struct span hull = {g_array_index(spans, struct span, 0).start,
                        g_array_index(spans, struct span, spans->len - 1).end};
    guint low = count_until(stretch->facts, search->after);
    guint high = count_until(stretch->facts, search->until);
    for (size_t pending = count_pending(recall); pending && low < high;) {
        guint i = search->backward ? --high : low++;
        const struct fact *fact = &g_array_index(stretch->facts, struct fact, i);
        if (!spans_overlap(fact_span(fact), hull) ||
            history_space_of(history, fact->thread) != recall->space)
            continue;
        bool tells = search->backward || fact->kind == FACT_LOAD;
        pending -= settle(recall, fact_span(fact),
                          tells ? (const uint8_t *)stretch->values->str + fact->value : NULL);
    }
}

/* Settles each pending byte by the fact about it that is nearest on the way to `limit`. */
static void settle_from_facts(struct history *history, const struct recall *recall, moment limit)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct search search = {
        .query = {.space = recall->space, .spans = {[USE_READ] = spans, [USE_WRITE] = spans}},
        .after = MIN(limit, recall->when),
        .until = MAX(limit, recall->when),
        .backward = limit < recall->when,
    };
    const struct stretch *stretch;
    for (pending_spans(recall, spans); spans->len && (stretch = history_next(history, &search));
         pending_spans(recall, spans))
        settle_from_stretch(history, recall, &search, stretch);
}

static void settle_from_file(const struct recall *recall, const struct map_change *map)
{
    struct stat file;
    if (stat(map->path, &file) != 0 || !S_ISREG(file.st_mode) ||
        (uint64_t)file.st_size != map->file_size ||
        (uint64_t)(file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec) != map->file_time)
        return;
    uint64_t offset = map->offset + recall->address - map->start;
    uint64_t mapped = (map->file_size + PAGE - 1) / PAGE * PAGE; /* the last page ends in zeros */
    int descriptor = offset < mapped ? open(map->path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    size_t size = MIN(recall->size, mapped - offset);
    uint8_t bytes[PAGE] = {0};
    if (pread(descriptor, bytes, size, (off_t)offset) >= 0)
        settle(recall, (struct span){recall->address, recall->address + size}, bytes);
    close(descriptor);
}

static void settle_as_zero(const struct recall *recall)
{
    static const uint8_t zeros[PAGE];
    settle(recall, span_of(recall), zeros);
}

static const struct space_timeline *timeline_of(const struct history *history,
                                                const ff_image *space)
{
    return &history->timeline.spaces[space->index];
}

bool recall_parent(const struct history *history, const ff_image **space, moment *when)
{
    moment forked = timeline_of(history, *space)->forked;
    if (!forked)
        return false;
    *space = image_space((*space)->parent);
    *when = forked;
    return true;
}

const struct map_change *recall_mapping(const struct history *history, const ff_image *space,
                                        moment when, uint64_t address, uint64_t *end)
{
    const struct map_change *map;
    do
        map = change_covering(timeline_of(history, space)->maps, when, address, end);
    while (!map && recall_parent(history, &space, &when));
    return map;
}

static bool was_made_writable(const struct history *history, const struct recall *recall,
                              moment since)
{
    const ff_image *space = recall->space;
    moment when = recall->when;
    do {
        uint64_t end = span_of(recall).end;
        const struct map_change *change =
            change_covering(timeline_of(history, space)->unprotected, when, recall->address, &end);
        if ((change && change->when > since) || end < span_of(recall).end)
            return true;
    } while (recall_parent(history, &space, &when));
    return false;
}

static bool is_partial(const struct history *history)
{
    const ff_summary *summary = history->view->summary;
    return *summary->region || summary->dropped_instructions;
}

/* Code and constants come straight from a module's file, with no search and across gaps. */
static void settle_constants(const struct inquiry *inquiry, const struct recall *recall,
                             const struct map_change *map)
{
    const GArray *modules = inquiry->program->modules;
    const struct loaded_module *owner = NULL;
    if (map ? map->content != FF_MAP_FILE : !is_partial(inquiry->history))
        return;
    for (guint i = 0; i < modules->len; i++) {
        const struct loaded_module *loaded = &g_array_index(modules, struct loaded_module, i);
        if (!spans_overlap(loaded->span, span_of(recall)))
            continue;
        if (owner)
            return; /* two modules took turns here */
        owner = loaded;
    }
    if (!owner || !owner->segments || (map && map->file_size != owner->segments->file_size) ||
        was_made_writable(inquiry->history, recall, map ? map->when : 0))
        return;
    uint8_t bytes[PAGE];
    size_t size =
        segments_read_constant(owner->segments, recall->address - owner->bias, bytes, recall->size);
    settle(recall, (struct span){recall->address, recall->address + size}, bytes);
}

static moment last_gap(const struct space_timeline *timeline, moment when)
{
    guint count = count_until(timeline->gaps, when);
    return count ? g_array_index(timeline->gaps, moment, count - 1) : 0;
}

/* The last moment before the next gap or change of mapping. */
static moment horizon(const struct history *history, const struct recall *recall)
{
    const struct space_timeline *timeline = timeline_of(history, recall->space);
    guint gap = count_until(timeline->gaps, recall->when);
    moment limit =
        gap < timeline->gaps->len ? g_array_index(timeline->gaps, moment, gap) - 1 : MOMENT_NEVER;
    if (!is_partial(history))
        limit = MIN(limit, moment_after(moment_position(recall->when) + LOOK_AHEAD));
    for (guint i = count_until(timeline->maps, recall->when); i < timeline->maps->len; i++) {
        const struct map_change *map = &g_array_index(timeline->maps, struct map_change, i);
        if (spans_overlap((struct span){map->start, map->end}, span_of(recall)))
            return MIN(limit, map->when - 1);
    }
    return limit;
}

/* Follows the first bytes of `past` back through parents and moves, for as long as they share a
 * mapping. Shortens `past` to those. Returns false if what they began with is not in the trace. */
static bool settle_from_past(struct history *history, struct recall *past)
{
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        const struct space_timeline *timeline = timeline_of(history, past->space);
        uint64_t end = span_of(past).end;
        const struct map_change *map =
            change_covering(timeline->maps, past->when, past->address, &end);
        past->size = end - past->address;
        moment mapped = map ? map->when : 0, gap = last_gap(timeline, past->when);
        settle_from_facts(history, past, MAX(mapped, gap));
        if (gap > mapped)
            return false;
        if (!map) {
            if (!recall_parent(history, &past->space, &past->when))
                return false;
        } else if (map->content == FF_MAP_MOVED) {
            past->address += map->offset - map->start;
            past->when = map->when - 1;
        } else {
            if (map->content == FF_MAP_ZERO)
                settle_as_zero(past);
            if (map->content == FF_MAP_FILE)
                settle_from_file(past, map);
            return map->content == FF_MAP_NOTHING;
        }
    }
    return false;
}

static void drop_contradicted(struct history *history, const struct recall *recall)
{
    uint8_t bytes[PAGE] = {0}, states[PAGE] = {BYTE_PENDING};
    struct recall later = *recall;
    later.bytes = bytes;
    later.states = states;
    settle_from_facts(history, &later, horizon(history, recall));
    for (size_t i = 0; i < recall->size; i++)
        if (states[i] == BYTE_KNOWN && recall->states[i] == BYTE_KNOWN &&
            bytes[i] != recall->bytes[i])
            recall->states[i] = BYTE_UNAVAILABLE;
}

/* Others can change it at any time, so only the instructions on either side count. */
static void settle_shared(struct history *history, const struct recall *recall)
{
    uint64_t position = moment_position(recall->when);
    settle_from_facts(history, recall, position ? moment_before(position - 1) : 0);
    settle_from_facts(history, recall, moment_after(position));
}

/* The kernel keeps changing the pages below the vDSO, and no event announces them. */
static bool is_clock_data(const struct program *program, uint64_t address)
{
    uint64_t vdso = image_auxv(program->image, AT_SYSINFO_EHDR);
    return address < vdso && vdso - address <= CLOCK_PAGES * PAGE;
}

/* Settles some bytes from `offset` on, and returns how many. */
static size_t settle_part(struct inquiry *inquiry, size_t offset)
{
    struct history *history = inquiry->history;
    struct recall part = part_of(&inquiry->asked, offset, inquiry->asked.size - offset);
    uint64_t end = span_of(&part).end;
    const struct map_change *map =
        recall_mapping(history, part.space, part.when, part.address, &end);
    part.size = end - part.address;
    settle_constants(inquiry, &part, map);
    if (map ? map->content == FF_MAP_SHARED : is_clock_data(inquiry->program, part.address)) {
        settle_shared(history, &part);
        inquiry->lasting = false;
    } else if (count_pending(&part)) {
        struct recall past = part;
        bool settled = settle_from_past(history, &past);
        part.size = past.size;
        bool has_unseen_writers =
            is_partial(history) && (!map || timeline_of(history, part.space)->threads > 1);
        if (has_unseen_writers)
            drop_contradicted(history, &part);
        if (!settled)
            settle_from_facts(history, &part, horizon(history, &part));
    }
    settle(&part, span_of(&part), NULL);
    return part.size;
}

bool recall_bytes(struct history *history, const struct program *program,
                  const struct recall *recall)
{
    struct inquiry inquiry = {history, program, *recall, true};
    for (size_t offset = 0; offset < recall->size;)
        offset += recall->states[offset] == BYTE_PENDING ? settle_part(&inquiry, offset) : 1;
    return inquiry.lasting;
}
