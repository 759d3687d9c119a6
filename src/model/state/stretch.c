/* stretch.c: turn batches into facts and passages. A debugger waits for this, so arrays grow once
 * a batch and are filled in place. */
#include "model/state/stretch.h"

#include <string.h>

enum { BLOCK_UNSEEN, BLOCK_DESCRIBED, BLOCK_HIDES_WRITES };

struct filler {
    struct stretch *stretch;
    const ff_trace *trace;
    uint8_t *block_kinds; /* by block id */
    const GArray *moments;
    moment last_event;
    uint32_t thread;
    struct fact *fact; /* the next one */
    size_t value;      /* likewise */
};

void stretch_init(struct stretch *stretch)
{
    stretch->facts = g_array_new(FALSE, FALSE, sizeof(struct fact));
    stretch->passages = g_array_new(FALSE, FALSE, sizeof(struct passage));
    stretch->values = g_string_new(NULL);
    stretch->excerpts = g_ptr_array_new_with_free_func((GDestroyNotify)ff_trace_close);
}

void stretch_clear(struct stretch *stretch)
{
    g_array_unref(stretch->facts);
    g_array_unref(stretch->passages);
    g_string_free(stretch->values, TRUE);
    g_ptr_array_unref(stretch->excerpts);
}

void stretch_empty(struct stretch *stretch)
{
    g_array_set_size(stretch->facts, 0);
    g_array_set_size(stretch->passages, 0);
    g_ptr_array_set_size(stretch->excerpts, 0);
    stretch->values_used = 0;
}

static inline void add_value(struct filler *filler, const uint8_t *bytes, size_t size)
{
    GString *values = filler->stretch->values;
    if (!bytes)
        return;
    if (G_UNLIKELY(filler->value + size > values->len))
        g_string_set_size(values, 2 * (filler->value + size));
    if (size == sizeof(uint64_t))
        memcpy(values->str + filler->value, bytes, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        memcpy(values->str + filler->value, bytes, sizeof(uint32_t));
    else
        memcpy(values->str + filler->value, bytes, size);
    filler->value += size;
}

static inline void add_fact(struct filler *filler, moment when, enum fact_kind kind,
                            uint64_t address, uint32_t size, const uint8_t *bytes)
{
    *filler->fact++ = (struct fact){
        when, address, bytes ? filler->value : FACT_NO_VALUE, kind, 0, size, filler->thread};
    add_value(filler, bytes, size);
}

static bool hides_writes(struct filler *filler, const ff_block *block)
{
    uint8_t *kind = &filler->block_kinds[block->id];
    if (G_UNLIKELY(*kind == BLOCK_UNSEEN)) {
        *kind = BLOCK_DESCRIBED;
        for (unsigned i = 0; i < block->count; i++)
            if (instruction_hides_writes(filler->trace, &block->instructions[i]))
                *kind = BLOCK_HIDES_WRITES;
    }
    return *kind == BLOCK_HIDES_WRITES;
}

/* Puts one in among the run's facts, which begin at `facts`. The last such instruction of a run
 * stands for any others, since a stretch has room for one more fact for each run. */
static void add_undescribed(struct filler *filler, struct fact *facts, const ff_run *run,
                            uint64_t position)
{
    for (unsigned i = run->count; i-- > 0;) {
        if (!instruction_hides_writes(filler->trace, &run->block->instructions[run->first + i]))
            continue;
        moment when = moment_after(position + i);
        struct fact *place = filler->fact++;
        for (; place > facts && place[-1].when > when; place--)
            *place = place[-1];
        *place = (struct fact){when, 0, FACT_NO_VALUE, FACT_UNDESCRIBED, 0, 0, filler->thread};
        return;
    }
}

static void add_runs(struct filler *filler, const ff_batch *batch)
{
    GArray *passages = filler->stretch->passages;
    guint first = passages->len;
    g_array_set_size(passages, first + batch->run_count);
    uint64_t position = batch->position;
    size_t next = 0;
    for (size_t i = 0; i < batch->run_count; i++) {
        const ff_run *run = &batch->runs[i];
        struct fact *facts = filler->fact;
        g_array_index(passages, struct passage, first + i) =
            (struct passage){moment_before(position), run->block->original, run->block->mapping,
                             filler->thread,          run->first,           run->count};
        for (size_t end = batch->access_count ? next + run->access_count : 0; next < end; next++) {
            const ff_access *access = &batch->accesses[next];
            ff_value value = batch->values ? batch->values[next] : (ff_value){0};
            moment when = moment_after(position + access->instruction - run->first);
            if (access->kind != FF_STORE)
                add_fact(filler, when, FACT_LOAD, access->address, access->size, value.loaded);
            if (access->kind != FF_LOAD)
                add_fact(filler, when, FACT_STORE, access->address, access->size, value.stored);
        }
        if (G_UNLIKELY(hides_writes(filler, run->block)))
            add_undescribed(filler, facts, run, position);
        position += run->count;
    }
}

/* Takes the loads or the stores of a repeated instruction, and joins neighbours into one fact. */
static void add_repeated(struct filler *filler, const ff_batch *batch, enum fact_kind kind)
{
    moment when = batch->kind == FF_BATCH_ACCESSES ? moment_after(batch->position)
                                                   : batch->position << MOMENT_BITS;
    when = MAX(when, filler->last_event);
    struct fact *open = NULL;
    for (size_t i = 0; i < batch->access_count; i++) {
        const ff_access *access = &batch->accesses[i];
        if (access->kind == (kind == FACT_STORE ? FF_LOAD : FF_STORE))
            continue;
        ff_value value = batch->values ? batch->values[i] : (ff_value){0};
        const uint8_t *bytes = kind == FACT_STORE ? value.stored : value.loaded;
        if (open && fact_span(open).end == access->address) {
            open->size += access->size;
            add_value(filler, bytes, access->size);
        } else if (open && !bytes && access->address + access->size == open->address) {
            open->address = access->address; /* it runs backwards */
            open->size += access->size;
        } else {
            open = filler->fact;
            add_fact(filler, when, kind, access->address, access->size, bytes);
        }
    }
}

static moment moment_of_next_event(const struct filler *filler, uint64_t position)
{
    moment earliest = moment_of_event(filler->last_event, position);
    guint next = count_until(filler->moments, earliest - 1);
    moment logged = filler->moments && next < filler->moments->len
                        ? g_array_index(filler->moments, moment, next)
                        : earliest;
    return moment_position(logged) == position ? logged : earliest;
}

static void add_event(struct filler *filler, const ff_batch *batch)
{
    static const enum fact_kind kinds[] = {
        [FF_MEMORY_SNAPSHOT] = FACT_SNAPSHOT,       [FF_MEMORY_SYSCALL] = FACT_SYSCALL,
        [FF_MEMORY_SIGNAL] = FACT_SIGNAL_FRAME,     [FF_MEMORY_PERHAPS] = FACT_PERHAPS,
        [FF_MEMORY_THREAD_EXIT] = FACT_THREAD_EXIT,
    };
    const ff_event *event = batch->event;
    uint32_t size = event_fact_size(event);
    filler->last_event = moment_of_next_event(filler, batch->position);
    if (!size)
        return;
    add_fact(filler, filler->last_event, kinds[event->memory.source], event->memory.address, size,
             event->data_size ? event->data : NULL);
    filler->fact[-1].syscall = (uint16_t)(event->memory.syscall % FACT_32_BIT_CALL) |
                               (event->memory.syscall & FF_SYSCALL_32_BIT ? FACT_32_BIT_CALL : 0);
}

static void add_batch(struct filler *filler, const ff_batch *batch)
{
    GArray *facts = filler->stretch->facts;
    guint count = facts->len;
    g_array_set_size(facts, count + 2 * batch->access_count + batch->run_count + 1);
    filler->fact = &g_array_index(facts, struct fact, count);
    filler->thread = batch->thread->index;
    if (batch->kind == FF_BATCH_RUNS) {
        add_runs(filler, batch);
    } else if (batch->kind == FF_BATCH_EVENT) {
        add_event(filler, batch);
    } else {
        add_repeated(filler, batch, FACT_REPEATED_LOAD);
        add_repeated(filler, batch, FACT_STORE);
    }
    g_array_set_size(facts, (guint)(filler->fact - (struct fact *)facts->data));
}

ff_status stretch_add(struct stretch *stretch, const ff_trace *trace, ff_cursor *cursor,
                      const GArray *moments, ff_error *error)
{
    struct filler filler = {stretch, trace,
                            .block_kinds = g_malloc0(ff_trace_block_count(trace) + 1),
                            .moments = moments, .value = stretch->values_used};
    const ff_batch *batch;
    ff_status status;
    while ((status = ff_cursor_next(cursor, &batch, error)) == FF_OK)
        add_batch(&filler, batch);
    g_free(filler.block_kinds);
    stretch->values_used = filler.value;
    return status == FF_END ? FF_OK : status;
}
