/* lttng_ust.c: function entries and exits, and the modules they lie in, as LTTng-UST names them.
 *
 * Readers must hear of a module before the first event in it, by time. Threads are not written in
 * order of time, so each announces a module itself. */
#include "formats/lttng/lttng_ust.h"

#include "model/space/modules.h"

enum event_id {
    EVENT_ENTRY,
    EVENT_EXIT,
    EVENT_DUMP_START,
    EVENT_DUMP_END,
    EVENT_BIN_INFO,
    EVENT_BUILD_ID,
};

enum { NAME_SIZE = 17, CONTEXTS_SIZE = 2 * 4 + NAME_SIZE + 8, MOST_FIELDS_SIZE = 24 };

static const struct {
    const char *name, *fields;
} events[] = {
    [EVENT_ENTRY] = {"lttng_ust_cyg_profile:func_entry", "x64 _addr; x64 _call_site;"},
    [EVENT_EXIT] = {"lttng_ust_cyg_profile:func_exit", "x64 _addr; x64 _call_site;"},
    [EVENT_DUMP_START] = {"lttng_ust_statedump:start", ""},
    [EVENT_DUMP_END] = {"lttng_ust_statedump:end", ""},
    [EVENT_BIN_INFO] = {"lttng_ust_statedump:bin_info",
                        "x64 _baddr; u64 _memsz; string _path; u8 _is_pic; u8 _has_build_id; "
                        "u8 _has_debug_link;"},
    [EVENT_BUILD_ID] = {"lttng_ust_statedump:build_id",
                        "x64 _baddr; u64 __build_id_length; x8 _build_id[__build_id_length];"},
};

void ust_modules_init(struct ust_modules *modules, const ff_trace *trace)
{
    modules->spans = module_spans_new(trace);
    modules->loaded = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

void ust_modules_clear(struct ust_modules *modules)
{
    g_free(modules->spans);
    g_hash_table_unref(modules->loaded);
}

GString *lttng_ust_metadata(const struct view *view)
{
    GString *metadata = lttng_metadata_new(
        view, "ust", "lttng-ust", "i32 _vpid; i32 _vtid; character _procname[17]; x64 _ip;");
    for (uint32_t id = 0; id < G_N_ELEMENTS(events); id++)
        lttng_declare_event(metadata, id, events[id].name, events[id].fields);
    return metadata;
}

static inline char *begin_event(struct ust_thread *thread, const struct track *track,
                                enum event_id id, uint64_t ip, size_t more_size)
{
    char *out =
        lttng_begin_event(&thread->stream, track, id, CONTEXTS_SIZE + MOST_FIELDS_SIZE + more_size);
    out = put_u32(put_u32(out, track->thread->image->pid), track->thread->tid);
    return put_u64(put_u8(put_name(out, track), 0), ip);
}

static void write_module(const struct ust_modules *modules, struct ust_thread *thread,
                         const struct track *track, const ff_mapping *mapping)
{
    const ff_module *module = mapping->module;
    char *out = begin_event(thread, track, EVENT_BIN_INFO, 0, strlen(module->path));
    out = put_u64(put_u64(out, mapping_base(mapping)), modules->spans[module->index]);
    out = put_u8(put_string(out, module->path), mapping->bias != 0);
    ctf_stream_commit(thread->stream.ctf, put_u8(put_u8(out, module->build_id_size > 0), false));
    if (module->build_id_size == 0)
        return;
    out = begin_event(thread, track, EVENT_BUILD_ID, 0, module->build_id_size);
    out = put_u64(put_u64(out, mapping_base(mapping)), module->build_id_size);
    ctf_stream_commit(thread->stream.ctf, put_bytes(out, module->build_id, module->build_id_size));
}

static GPtrArray *loaded_in(const struct ust_modules *modules, const ff_image *image)
{
    GPtrArray *loaded = g_hash_table_lookup(modules->loaded, image);
    if (!loaded) {
        loaded = g_ptr_array_new();
        g_hash_table_insert(modules->loaded, (void *)image, loaded);
    }
    return loaded;
}

/* Makes readers forget all other modules of the process. After lttng_ust_lib:unload, babeltrace2
 * would go on using the names that it has already looked up. */
static void write_state_dump(const struct ust_modules *modules, struct ust_thread *thread,
                             const struct track *track)
{
    const GPtrArray *loaded = loaded_in(modules, track->thread->image);
    ctf_stream_commit(thread->stream.ctf, begin_event(thread, track, EVENT_DUMP_START, 0, 0));
    for (guint i = 0; i < loaded->len; i++)
        write_module(modules, thread, track, loaded->pdata[i]);
    ctf_stream_commit(thread->stream.ctf, begin_event(thread, track, EVENT_DUMP_END, 0, 0));
}

void lttng_ust_begin(const struct ust_modules *modules, struct ust_thread *thread,
                     const struct track *track)
{
    const ff_image *image = track->thread->image;
    if (track->thread->tid == image->pid && image->origin == FF_IMAGE_EXEC)
        write_state_dump(modules, thread, track);
}

static uint64_t module_end(const struct ust_modules *modules, const ff_mapping *mapping)
{
    return mapping_base(mapping) + modules->spans[mapping->module->index];
}

/* A trace has no event for dlclose: it shows only when another module takes the place. */
static void announce(const struct ust_modules *modules, struct ust_thread *thread,
                     const struct track *track, const ff_mapping *mapping)
{
    thread->latest = mapping;
    if (!mapping || g_hash_table_contains(thread->announced, mapping))
        return;
    GPtrArray *loaded = loaded_in(modules, track->thread->image);
    bool replaces = false;
    for (guint i = loaded->len; i-- > 0;) {
        const ff_mapping *old = loaded->pdata[i];
        if (mapping_base(old) < module_end(modules, mapping) &&
            mapping_base(mapping) < module_end(modules, old)) {
            replaces |= old->module != mapping->module || old->bias != mapping->bias;
            g_hash_table_remove(thread->announced, g_ptr_array_remove_index_fast(loaded, i));
        }
    }
    g_ptr_array_add(loaded, (void *)mapping);
    g_hash_table_add(thread->announced, (void *)mapping);
    if (replaces)
        write_state_dump(modules, thread, track);
    else
        write_module(modules, thread, track, mapping);
}

static void write_call(struct ust_thread *thread, const struct track *track, enum event_id id,
                       const struct frame *frame)
{
    uint64_t address = frame->function->address + (frame->mapping ? frame->mapping->bias : 0);
    const ff_instruction *site = frame->site ? &frame->site->instructions[frame->site_index] : NULL;
    char *out = put_u64(begin_event(thread, track, id, address, 0), address);
    ctf_stream_commit(thread->stream.ctf,
                      put_u64(out, site ? frame_site_address(frame) + site->length : 0));
}

void lttng_ust_enter(const struct ust_modules *modules, struct ust_thread *thread,
                     const struct track *track, const struct frame *frame)
{
    if (frame->mapping != thread->latest)
        announce(modules, thread, track, frame->mapping);
    write_call(thread, track, EVENT_ENTRY, frame);
}

void lttng_ust_exit(struct ust_thread *thread, const struct track *track, const struct frame *frame)
{
    write_call(thread, track, EVENT_EXIT, frame);
}
