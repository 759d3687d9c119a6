/* stretch.c: turn batches into facts and passages. A debugger waits for this, so arrays grow once
 * a batch and are filled in place. */
#include "model/state/stretch.h"

#include <string.h>

struct filler {
    struct stretch *stretch;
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
}

void stretch_clear(struct stretch *stretch)
{
    g_array_unref(stretch->facts);
    g_array_unref(stretch->passages);
    g_string_free(stretch->values, TRUE);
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
    *filler->fact++ = (struct fact){when, address, filler->value, kind, 0, size, filler->thread};
    add_value(filler, bytes, size);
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
        } else {
            open = filler->fact;
            add_fact(filler, when, kind, access->address, access->size, bytes);
        }
    }
}

static void add_event(struct filler *filler, const ff_batch *batch)
{
    const ff_event *event = batch->event;
    filler->last_event = moment_of_event(filler->last_event, batch->position);
    if (event->type != FF_EVENT_MEMORY)
        return;
    enum fact_kind kind = event->memory.source == FF_MEMORY_SYSCALL  ? FACT_SYSCALL
                          : event->memory.source == FF_MEMORY_SIGNAL ? FACT_SIGNAL_FRAME
                                                                     : FACT_SNAPSHOT;
    add_fact(filler, filler->last_event, kind, event->memory.address, (uint32_t)event->data_size,
             event->data);
    filler->fact[-1].syscall = (uint16_t)event->memory.syscall;
}

static void add_batch(struct filler *filler, const ff_batch *batch)
{
    GArray *facts = filler->stretch->facts;
    guint count = facts->len;
    g_array_set_size(facts, count + 2 * batch->access_count + 1);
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

ff_status stretch_fill(struct stretch *stretch, ff_cursor *cursor, ff_error *error)
{
    struct filler filler = {.stretch = stretch};
    g_array_set_size(stretch->facts, 0);
    g_array_set_size(stretch->passages, 0);
    const ff_batch *batch;
    ff_status status;
    while ((status = ff_cursor_next(cursor, &batch, error)) == FF_OK)
        add_batch(&filler, batch);
    return status == FF_END ? FF_OK : status;
}
