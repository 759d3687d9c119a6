/* namer.c: name bytes that threads share. */
#include "analysis/threads/namer.h"

#include "model/walk/walk.h"

struct thread_start {
    const ff_thread *thread;
    uint64_t position, stack_pointer;
};

static void name_global(const struct namer *namer, const ff_image *image, uint64_t position,
                        struct span span, struct named_bytes *found)
{
    struct modules *modules = modules_of(namer->spaces, image);
    const struct loaded_module *loaded = modules_find(modules, moment_before(position), span.start);
    if (loaded) {
        uint64_t address = span.start - loaded->bias;
        found->module = loaded->module;
        found->symbol = ff_object_at(namer->view->symbols, loaded->module, address);
        data_name_of_global(namer->view->symbols, loaded->module, address, span_size(span),
                            &found->name);
    }
    modules_free(modules);
}

static ff_status note_start(void *starts, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct thread_start start = {batch->thread, batch->position,
                                 batch->event->resume.stack_pointer};
    /* A forked child begins in the middle of its stack. */
    if (batch->thread->tid == batch->thread->image->pid)
        start.stack_pointer = UINT64_MAX;
    if (batch->event->type == FF_EVENT_THREAD_START)
        g_array_append_val((GArray *)starts, start);
    return FF_OK;
}

/* The latest thread to begin nearest above the address. */
static const ff_thread *stack_owner(const struct namer *namer, const ff_image *image,
                                    uint64_t position, uint64_t address)
{
    const struct thread_start *nearest = NULL;
    for (guint i = 0; i < namer->starts->len; i++) {
        const struct thread_start *start = &g_array_index(namer->starts, struct thread_start, i);
        if (start->thread->image == image && start->position <= position &&
            start->stack_pointer >= address &&
            (!nearest || start->stack_pointer <= nearest->stack_pointer))
            nearest = start;
    }
    return nearest ? nearest->thread : NULL;
}

ff_status namer_find(struct namer *namer, const ff_thread *thread, uint64_t position,
                     struct span span, struct named_bytes *found, ff_error *error)
{
    *found = (struct named_bytes){0};
    name_global(namer, thread->image, position, span, found);
    const ff_summary *summary = namer->view->summary;
    if (found->module || (!summary->is_replay && summary->level != FF_LEVEL_FULL))
        return FF_OK;
    ff_status status = FF_OK;
    if (!namer->starts) {
        namer->starts = g_array_new(FALSE, FALSE, sizeof(struct thread_start));
        status = walk_batches(namer->view, FF_WANT_EVENTS_ONLY, note_start, namer->starts, error);
    }
    if (status == FF_OK && !namer->state)
        status = ff_state_open(namer->view->trace, &namer->state, error);
    if (status != FF_OK)
        return status;
    const ff_thread *owner = stack_owner(namer, thread->image, position, span.start);
    if (owner && ff_state_seek(namer->state, owner, position, NULL) == FF_OK &&
        data_name_of_local(namer->state, span.start, span_size(span), &found->name))
        return FF_OK;
    status = ff_state_seek(namer->state, thread, position, error);
    if (status == FF_OK)
        data_name_of_target(namer->state, span.start, span_size(span), &found->name);
    return status;
}

void namer_clear(struct namer *namer)
{
    ff_state_close(namer->state);
    g_clear_pointer(&namer->starts, g_array_unref);
}
