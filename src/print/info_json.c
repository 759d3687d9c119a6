/* info_json.c: `info` for programs. */
#include "abi/syscalls.h"
#include "print/info.h"
#include "symbols/disassemble.h"

#include <sys/wait.h>

static json_t *text_or_null(const char *text)
{
    return json_from_text(*text ? text : NULL);
}

static json_t *count_or_null(uint64_t count)
{
    return count == FF_UNKNOWN_COUNT ? json_null() : json_integer((json_int_t)count);
}

static json_t *fallbacks_json(const ff_trace *trace)
{
    json_t *list = json_array();
    const ff_fallback *fallback;
    for (uint32_t i = 0; (fallback = ff_trace_fallback(trace, i)); i++)
        json_array_append_new(list, json_pack("{si sI so}", "pid", fallback->image->pid, "position",
                                              (json_int_t)fallback->position, "reason",
                                              json_from_text(fallback->reason)));
    return list;
}

static json_t *image_json(const ff_image *image)
{
    g_autoptr(GPtrArray) words = image_arguments(image);
    json_t *arguments = json_array();
    for (guint i = 0; i < words->len; i++)
        json_array_append_new(arguments, json_from_text(words->pdata[i]));
    int status = image->wait_status;
    bool exited = image->ended && WIFEXITED(status), killed = image->ended && WIFSIGNALED(status);
    json_t *object = json_pack("{si si ss}", "pid", image->pid, "ppid", image->ppid, "origin",
                               image_origin_name(image->origin));
    json_object_set_new(object, "path", json_from_text(image->path));
    json_object_set_new(object, "name", json_from_text(image->name));
    json_object_set_new(object, "arguments", arguments);
    json_object_set_new(object, "untraced", text_or_null(image->untraced));
    json_object_set_new(object, "exit_status",
                        exited ? json_integer(WEXITSTATUS(status)) : json_null());
    json_object_set_new(object, "signal",
                        killed ? json_string(signal_name(WTERMSIG(status)).text) : json_null());
    return object;
}

static void add_tables(const ff_trace *trace, json_t *object)
{
    json_t *images = json_array(), *threads = json_array(), *modules = json_array();
    const ff_image *image;
    for (uint32_t i = 0; (image = ff_trace_image(trace, i)); i++)
        json_array_append_new(images, image_json(image));
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(trace, i)); i++)
        json_array_append_new(threads,
                              json_pack("{si si si so}", "pid", thread->image->pid, "tid",
                                        thread->tid, "image", (int)thread->image->index,
                                        "instructions", count_or_null(thread->instructions)));
    const ff_module *module;
    for (uint32_t i = 0; (module = ff_trace_module(trace, i)); i++)
        json_array_append_new(modules,
                              json_pack("{so so}", "path", json_from_text(module->path), "build_id",
                                        json_from_bytes(module->build_id, module->build_id_size)));
    json_object_set_new(object, "images", images);
    json_object_set_new(object, "thread_list", threads);
    json_object_set_new(object, "modules", modules);
}

static json_t *undescribed_json(const struct view *view, const GArray *undescribed)
{
    json_t *list = json_array();
    for (guint i = 0; i < undescribed->len; i++) {
        const struct undescribed *entry = &g_array_index(undescribed, struct undescribed, i);
        uint64_t address = entry->instruction.address;
        char text[DISASSEMBLY_SIZE];
        disassemble(&entry->instruction, text);
        const ff_function *function = ff_function_at(view->symbols, entry->mapping, address);
        json_array_append_new(list,
                              json_pack("{so so ss sI}", "address", json_from_address(address),
                                        "function", json_from_text(function->name), "text", text,
                                        "count", (json_int_t)entry->count));
    }
    return list;
}

json_t *info_json(const struct view *view, const GArray *undescribed)
{
    const ff_summary *summary = view->summary;
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {
        {"instructions", summary->instructions},
        {"loads", summary->loads},
        {"stores", summary->stores},
        {"modifies", summary->modifies},
        {"calls", summary->calls},
        {"syscalls", summary->syscalls},
        {"signals", summary->signals},
        {"threads", summary->threads},
        {"processes", summary->processes},
        {"dropped_instructions", summary->dropped_instructions},
        {"duration_ns", summary->duration},
        {"file_size", summary->file_size},
        {"kept_size", summary->kept_size},
        {"chunks", summary->chunks},
        {"format_version", summary->format_version},
    };
    g_autofree char *start = format_start_time(summary);
    json_t *object = json_pack("{ss sb sb}", "level", recorded_level_name(summary), "complete",
                               summary->complete, "damaged", summary->damaged);
    json_object_set_new(object, "incomplete_reason", text_or_null(summary->incomplete));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        json_object_set_new(object, numbers[i].key, count_or_null(numbers[i].value));
    json_object_set_new(object, "region", text_or_null(summary->region));
    json_object_set_new(object, "chaos_seed",
                        summary->has_chaos ? json_integer((json_int_t)summary->chaos_seed)
                                           : json_null());
    json_object_set_new(object, "host", json_from_text(summary->host));
    json_object_set_new(object, "start_time", json_string(start));
    json_object_set_new(object, "fallbacks", fallbacks_json(view->trace));
    add_tables(view->trace, object);
    if (undescribed)
        json_object_set_new(object, "undescribed", undescribed_json(view, undescribed));
    return object;
}
