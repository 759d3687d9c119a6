/* space_events.c: build the spaces in one pass over the events, without decoding instructions. */
#include "model/space/space_loader.h"

#include <elf.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    LOADER_ROOM = 1 << 20, /* from the dynamic loader's base to its entry point */
    ACCESS_BITS = PROT_READ | PROT_WRITE | PROT_EXEC,
};

struct spawn {
    moment when;
    const ff_image *parent;
    uint64_t tid;
};

/* Most of a process tree's lists stay empty, so they are made when first needed. */
static void *append(GArray **array, const void *element, size_t size)
{
    if (!*array)
        *array = g_array_new(FALSE, FALSE, (guint)size);
    g_array_append_vals(*array, element, 1);
    return (*array)->data + ((*array)->len - 1) * size;
}

static struct incident incident(const struct space_loader *loader, struct span span)
{
    return (struct incident){loader->now, span, loader->thread, loader->call->number};
}

static enum change_kind kind_of(const struct space_loader *loader, ff_map_content content)
{
    int64_t call = loader->call->number;
    if (content == FF_MAP_NOTHING || content == FF_MAP_MOVED)
        return content == FF_MAP_MOVED ? CHANGE_MOVED : CHANGE_UNMAPPED;
    bool is_wiped_on_fork = call == NO_SYSCALL && loader->thread->image->origin == FF_IMAGE_FORK;
    return call == SYS_madvise || call == SYS_process_madvise || is_wiped_on_fork ? CHANGE_DISCARDED
                                                                                  : CHANGE_MAPPED;
}

struct map_change *loader_add_change(struct space_loader *loader, struct span span,
                                     ff_map_content content, uint64_t offset)
{
    const struct call *call = loader->call;
    struct map_change change = {
        .at = incident(loader, span),
        .kind = kind_of(loader, content),
        .content = content,
        .offset = offset,
        .path = "",
        .time = loader->event->time,
        .protection = call->number == SYS_brk ? PROT_READ | PROT_WRITE : UNKNOWN_PROTECTION,
        .base = span.start,
    };
    if (call->number == SYS_mmap) {
        change.protection = (int)call->arguments[2] & ACCESS_BITS;
        change.is_nameless =
            (call->arguments[3] & (MAP_TYPE | MAP_ANONYMOUS)) == (MAP_SHARED | MAP_ANONYMOUS);
        change.is_fixed = call->arguments[3] & MAP_FIXED;
    }
    if (call->number == SYS_shmat)
        change.is_nameless =
            g_hash_table_contains(loader->keyless_segments, GINT_TO_POINTER(call->arguments[0]));
    return append(&loader->space->changes, &change, sizeof change);
}

/* Through /proc/PID/mem, or a mapped file, such a call can change read-only pages. */
static bool writes_to_file(int64_t call)
{
    return call == SYS_write || call == SYS_pwrite64 || call == SYS_writev || call == SYS_pwritev ||
           call == SYS_pwritev2;
}

void loader_add_doubt(struct space_loader *loader, struct span span, enum doubt_cause cause,
                      uint64_t tid)
{
    const ff_thread *owner =
        tid ? g_hash_table_lookup(loader->threads, GSIZE_TO_POINTER(tid)) : loader->thread;
    if (!owner || span.start == span.end)
        return;
    struct space *space = &loader->spaces->all[image_space(owner->image)->index];
    struct doubt doubt = {.at = incident(loader, span),
                          .cause = space == loader->space ? cause : DOUBT_PROCESS};
    append(&space->doubts, &doubt, sizeof doubt);
    if (doubt.at.syscall == SYS_ptrace || (tid && writes_to_file(doubt.at.syscall)))
        append(&space->patches, &span, sizeof span);
}

static void note_map(struct space_loader *loader)
{
    const ff_event *event = loader->event;
    struct spaces *spaces = loader->spaces;
    struct object_name object = {event->map.device, event->map.inode};
    struct span span = span_at(event->map.address, event->map.size);
    if (event->map.content == FF_MAP_OBJECT_CHANGED) {
        struct doubt doubt = {incident(loader, span_at(event->map.offset, event->map.size)),
                              DOUBT_SYSCALL, .object = object};
        append(&spaces->object_changes, &doubt, sizeof doubt);
        return;
    }
    if (event->map.content == FF_MAP_UNKNOWN && loader->call->number == SYS_exit) {
        loader_add_doubt(loader, span, DOUBT_THREAD_EXIT, 0); /* as version 1 says it */
        return;
    }
    struct map_change *change =
        loader_add_change(loader, span, (ff_map_content)event->map.content, event->map.offset);
    change->object = object;
    change->file_size = event->map.file_size;
    change->file_time = event->map.file_time;
    if (event->data_size)
        change->path = g_string_chunk_insert_const(spaces->paths, (const char *)event->data);
    if (change->content != FF_MAP_SHARED || !object.inode)
        return;
    change->is_nameless |= g_hash_table_lookup(spaces->shared_objects, &object) != NULL;
    g_hash_table_insert(spaces->shared_objects, g_memdup2(&object, sizeof object),
                        GINT_TO_POINTER(change->is_nameless));
}

void loader_begin_transfer(struct space_loader *loader, struct span span)
{
    struct doubt transfer = {incident(loader, span), DOUBT_ASYNC, .until = MOMENT_NEVER};
    append(&loader->space->transfers, &transfer, sizeof transfer);
}

static void end_transfer(struct space_loader *loader, struct span span)
{
    GArray *transfers = loader->space->transfers;
    for (guint i = transfers ? transfers->len : 0; i-- > 0;) {
        struct doubt *transfer = &g_array_index(transfers, struct doubt, i);
        if (transfer->until == MOMENT_NEVER &&
            memcmp(&transfer->at.span, &span, sizeof span) == 0) {
            transfer->until = loader->now;
            break;
        }
    }
    loader_add_doubt(loader, span, DOUBT_ASYNC, 0);
}

/* Writes that come with their bytes, and certain ones, are the state's business. */
static void note_memory(struct space_loader *loader)
{
    const ff_event *event = loader->event;
    struct span span = span_at(event->memory.address, MAX(event->memory.size, event->data_size));
    if (loader->doubts_version1)
        append(&loader->call->logged, &span, sizeof span);
    if (writes_to_file(loader->call->number) && !event->memory.tid)
        append(&loader->space->patches, &span, sizeof span);
    if (event->memory.source == FF_MEMORY_ASYNC_BEGIN) {
        loader_begin_transfer(loader, span);
    } else if (event->memory.source == FF_MEMORY_ASYNC_END) {
        end_transfer(loader, span);
    } else if (event->memory.tid ||
               (event->memory.source == FF_MEMORY_PERHAPS && !event->data_size)) {
        int64_t outer = loader->call->number; /* a 32-bit call has no event that would set it */
        loader->call->number = (int64_t)event->memory.syscall;
        loader_add_doubt(loader, span, DOUBT_SYSCALL, event->memory.tid);
        loader->call->number = outer;
    }
}

static void note_call(struct space_loader *loader)
{
    struct call *call = loader->call;
    call->number = (int64_t)loader->event->syscall.number;
    memcpy(call->arguments, loader->event->syscall.arguments, sizeof call->arguments);
    call->first_change = count_until(loader->space->changes, MOMENT_NEVER);
    if (call->logged)
        g_array_set_size(call->logged, 0);
    call->opens_memory = call->number == SYS_openat && loader->event->data_size &&
                         g_pattern_match_simple("/proc/*/mem", (const char *)loader->event->data);
    loader->spaces->makes_memory_files |= call->number == SYS_memfd_create;
    loader->spaces->sends_descriptors |=
        call->number == SYS_sendmsg || call->number == SYS_sendmmsg;
}

static void identify_mappings(struct space_loader *loader, uint64_t base, uint64_t size)
{
    struct call *call = loader->call;
    if (!call->sizes)
        call->sizes = g_hash_table_new(NULL, NULL);
    gsize ordinal = GPOINTER_TO_SIZE(g_hash_table_lookup(call->sizes, GSIZE_TO_POINTER(size)));
    g_hash_table_insert(call->sizes, GSIZE_TO_POINTER(size), GSIZE_TO_POINTER(ordinal + 1));
    GArray *changes = loader->space->changes;
    for (guint i = call->first_change; changes && i < changes->len; i++) {
        struct map_change *change = &g_array_index(changes, struct map_change, i);
        if (change->at.thread == loader->thread) {
            change->base = base;
            change->asked_size = size;
            change->ordinal = ordinal;
        }
    }
}

static void note_return(struct space_loader *loader)
{
    const struct call *call = loader->call;
    const uint64_t *arguments = call->arguments;
    int64_t result = loader->event->syscall_return.result;
    if (loader->spaces->view->summary->format_version == 1)
        version1_add_maps(loader, result);
    if (loader->doubts_version1 && call->number != NO_SYSCALL)
        version1_add_writes(loader, result);
    if (result >= 0 && (call->number == SYS_mmap || call->number == SYS_mremap))
        identify_mappings(loader, (uint64_t)result, arguments[call->number == SYS_mmap ? 1 : 2]);
    if (result >= 0 && call->number == SYS_shmget && (key_t)arguments[0] == IPC_PRIVATE)
        g_hash_table_add(loader->keyless_segments, GINT_TO_POINTER(result));
    if (result >= 0 && (call->number == SYS_mprotect || call->number == SYS_pkey_mprotect)) {
        struct protection set = {incident(loader, span_at(arguments[0], page_above(arguments[1]))),
                                 (int)arguments[2] & ACCESS_BITS};
        append(&loader->space->protections, &set, sizeof set);
    }
    loader->call->number = NO_SYSCALL;
}

/* A recording that is limited to a region may first show a thread long after its start. */
static bool is_entry_point(const ff_image *image, uint64_t address)
{
    uint64_t loader = image_auxv(image, AT_BASE);
    return loader ? address - loader < LOADER_ROOM : address == image_auxv(image, AT_ENTRY);
}

static void note_region_edge(struct space_loader *loader, bool starts)
{
    unsigned *open = &loader_progress(loader)->open_regions;
    loader->call->number = NO_SYSCALL;
    if (!starts || *open == 0)
        loader_add_doubt(loader, SPAN_OF_ALL, DOUBT_GAP, 0);
    *open = starts ? *open + 1 : *open - (*open > 0);
}

static void note_event(struct space_loader *loader)
{
    const ff_event *event = loader->event;
    const ff_image *image = loader->thread->image;
    switch (event->type) {
    case FF_EVENT_THREAD_START:
        g_hash_table_insert(loader->threads, GINT_TO_POINTER(loader->thread->tid),
                            (void *)loader->thread);
        if (image == image_executed(image) && is_entry_point(image, event->resume.address))
            loader->space->first_stack_pointer = event->resume.stack_pointer;
        if (loader->doubts_version1)
            version1_add_thread(loader);
        break;
    case FF_EVENT_SYSCALL:
        note_call(loader);
        break;
    case FF_EVENT_SYSCALL_RETURN:
        note_return(loader);
        break;
    case FF_EVENT_SIGNAL_RETURN:
        loader->call->number = NO_SYSCALL;
        break;
    case FF_EVENT_REGION_START:
    case FF_EVENT_REGION_END:
        note_region_edge(loader, event->type == FF_EVENT_REGION_START);
        break;
    case FF_EVENT_SPAWN:
        loader->call->clone_flags = event->spawn.clone_flags;
        g_array_append_vals(loader->spawns, &(struct spawn){loader->now, image, event->spawn.tid},
                            1);
        break;
    case FF_EVENT_MAP:
        note_map(loader);
        break;
    case FF_EVENT_MEMORY:
        note_memory(loader);
        break;
    default:
        break;
    }
}

/* Each spawn is used once, since a process id can come round again. */
static void match_forks(struct spaces *spaces, GArray *spawns)
{
    guint first_unused = 0;
    for (uint32_t i = 0; i < spaces->count; i++) {
        const ff_image *image = ff_trace_image(spaces->view->trace, i);
        for (guint s = first_unused; image->origin == FF_IMAGE_FORK && s < spawns->len; s++) {
            struct spawn *spawn = &g_array_index(spawns, struct spawn, s);
            if (spawn->parent != image->parent || spawn->tid != (uint64_t)image->pid)
                continue;
            spaces->all[i].forked = spawn->when;
            spawn->tid = 0;
            first_unused += s == first_unused;
            break;
        }
    }
}

struct space_loader *space_loader_new(const struct view *view, bool with_doubts)
{
    uint32_t thread_count = trace_thread_count(view->trace);
    struct spaces *spaces = spaces_new(view);
    struct space_loader *loader = g_new(struct space_loader, 1);
    *loader = (struct space_loader){
        .spaces = spaces,
        .doubts_version1 = with_doubts && view->summary->format_version == 1,
        .calls = g_new0(struct call, thread_count + 1),
        .progress = g_new0(struct space_progress, spaces->count + 1),
        .threads = g_hash_table_new(NULL, NULL),
        .spawns = g_array_new(FALSE, FALSE, sizeof(struct spawn)),
        .keyless_segments = g_hash_table_new(NULL, NULL),
    };
    for (uint32_t i = 0; i < thread_count; i++)
        loader->calls[i].number = NO_SYSCALL;
    return loader;
}

moment space_loader_add(struct space_loader *loader, const ff_batch *batch)
{
    loader->thread = batch->thread;
    loader->event = batch->event;
    loader->now = moment_of_event(loader->now, batch->position);
    loader->space = &loader->spaces->all[image_space(batch->thread->image)->index];
    loader->call = &loader->calls[batch->thread->index];
    note_event(loader);
    return loader->now;
}

struct spaces *space_loader_finish(struct space_loader *loader)
{
    struct spaces *spaces = loader->spaces;
    match_forks(spaces, loader->spawns);
    for (uint32_t i = trace_thread_count(spaces->view->trace); i-- > 0;) {
        g_clear_pointer(&loader->calls[i].sizes, g_hash_table_unref);
        g_clear_pointer(&loader->calls[i].logged, g_array_unref);
    }
    for (uint32_t i = 0; i < spaces->count; i++) {
        g_clear_pointer(&loader->progress[i].windows, g_array_unref);
        g_clear_pointer(&loader->progress[i].unforked, g_array_unref);
    }
    g_free(loader->calls);
    g_free(loader->progress);
    g_hash_table_unref(loader->threads);
    g_array_unref(loader->spawns);
    g_hash_table_unref(loader->keyless_segments);
    g_free(loader);
    return spaces;
}
