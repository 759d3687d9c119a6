/* ctf_source.c: pull the events of one CTF trace out of a libbabeltrace2 graph.
 *
 * The graph is streams > muxer > a sink that queues messages. It runs when the queue is empty. */
#include "formats/ctf/ctf_source.h"

#include <string.h>

#include "formats/ctf/ctf_fields.h"
#include "formats/ctf/ctf_metadata.h"
#include "util/fail.h"

struct ctf_plugins {
    const bt_plugin *ctf, *utils;
    const bt_component_class_source *files;
    const bt_component_class_filter *muxer;
};

struct ctf_source {
    const GPtrArray *folders;
    struct foreign_losses *losses;
    bt_graph *graph;
    bool graph_ended;
    GQueue queued;
    const bt_message *message; /* that `event` borrows from; NULL after the last */
    const bt_trace *trace;     /* that `environment` borrows from */
    GArray *environment, *fields;
    struct foreign_event event;
};

static const bt_plugin *find_plugin(const char *name)
{
    const bt_plugin *plugin = NULL;
    bt_plugin_find(name, true, false, true, true, false, &plugin);
    bt_current_thread_clear_error();
    return plugin;
}

ff_status ctf_plugins_load(struct ctf_plugins **plugins, ff_error *error)
{
    /* Looking for plugins would otherwise start a Python interpreter. */
    g_setenv("LIBBABELTRACE2_DISABLE_PYTHON_PLUGINS", "1", false);
    struct ctf_plugins *found = g_new0(struct ctf_plugins, 1);
    found->ctf = find_plugin("ctf");
    found->utils = find_plugin("utils");
    if (found->ctf && found->utils) {
        found->files = bt_plugin_borrow_source_component_class_by_name_const(found->ctf, "fs");
        found->muxer = bt_plugin_borrow_filter_component_class_by_name_const(found->utils, "muxer");
    }
    if (!found->files || !found->muxer) {
        ctf_plugins_free(found);
        return FAIL(error, FF_ERR_IO, "libbabeltrace2's plugins ctf and utils are missing");
    }
    *plugins = found;
    return FF_OK;
}

void ctf_plugins_free(struct ctf_plugins *plugins)
{
    if (!plugins)
        return;
    bt_plugin_put_ref(plugins->ctf);
    bt_plugin_put_ref(plugins->utils);
    g_free(plugins);
}

char *ctf_trace_identity(const struct ctf_plugins *plugins, const char *folder)
{
    bt_value *parameters = bt_value_map_create();
    bt_value_map_insert_string_entry(parameters, "type", "directory");
    bt_value_map_insert_string_entry(parameters, "input", folder);
    bt_query_executor *query =
        bt_query_executor_create(bt_component_class_source_as_component_class_const(plugins->files),
                                 "babeltrace.support-info", parameters);
    const bt_value *answer = NULL, *group = NULL;
    if (bt_query_executor_query(query, &answer) == BT_QUERY_EXECUTOR_QUERY_STATUS_OK &&
        bt_value_is_map(answer))
        group = bt_value_map_borrow_entry_value_const(answer, "group");
    bt_current_thread_clear_error(); /* opening the trace will report it */
    char *identity = g_strdup(group ? bt_value_string_get(group) : folder);
    bt_value_put_ref(answer);
    bt_query_executor_put_ref(query);
    bt_value_put_ref(parameters);
    return identity;
}

/* ---- Failures ---- */

static bool mentions_file(const bt_error *failure, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf("/%s[`'\"]", escaped);
    for (uint64_t i = 0; i < bt_error_get_cause_count(failure); i++) {
        const char *text = bt_error_cause_get_message(bt_error_borrow_cause_by_index(failure, i));
        if (g_regex_match_simple(pattern, text, G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

/* The library names the file only within its messages. Returns a new path, or NULL. */
static char *blamed_stream(const struct ctf_source *source, const bt_error *failure)
{
    for (guint i = 0; i < source->folders->len; i++) {
        const char *folder = source->folders->pdata[i];
        g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
        for (const char *name; entries && (name = g_dir_read_name(entries));)
            if (strcmp(name, "metadata") != 0 && mentions_file(failure, name))
                return g_build_filename(folder, name, NULL);
    }
    return NULL;
}

/* The innermost cause, less the values of the library's variables that follow a colon. */
static char *root_cause(const bt_error *failure)
{
    const char *text = bt_error_cause_get_message(bt_error_borrow_cause_by_index(failure, 0));
    g_autoptr(GRegex) tail = g_regex_new("(: [-\\w]+=.*|\\.?\\s*)$", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(tail, text, -1, 0, "", 0, NULL);
}

static ff_status explain_failure(const struct ctf_source *source, ff_error *error)
{
    const char *folder = source->folders->pdata[0];
    const bt_error *failure = bt_current_thread_take_error();
    if (!failure)
        return FAIL(error, FF_ERR_CORRUPT, "%s: not a readable CTF 1.8 trace", folder);
    g_autofree char *stream = blamed_stream(source, failure);
    g_autofree char *cause = root_cause(failure);
    bt_error_release(failure);
    if (stream)
        return FAIL(error, FF_ERR_CORRUPT,
                    "%s: damaged, or a stray file to move out of the trace's folder (%s)", stream,
                    cause);
    /* The library gives no reason when it cannot parse the metadata. */
    if (g_str_has_prefix(cause, "Cannot create trace"))
        return FAIL(
            error, FF_ERR_CORRUPT,
            "%s/metadata: damaged, or not CTF 1.8; babeltrace2 on that folder names the line",
            folder);
    if (g_str_has_prefix(cause, "Youngest upstream"))
        return FAIL(error, FF_ERR_CORRUPT, "%s: time steps backwards in a stream", folder);
    return FAIL(error, FF_ERR_CORRUPT, "%s: not a readable CTF 1.8 trace (%s)", folder, cause);
}

/* ---- The graph ---- */

static bt_graph_simple_sink_component_consume_func_status
queue_messages(bt_message_iterator *iterator, void *data)
{
    struct ctf_source *source = data;
    bt_message_array_const messages;
    uint64_t count;
    switch (bt_message_iterator_next(iterator, &messages, &count)) {
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
        for (uint64_t i = 0; i < count; i++)
            g_queue_push_tail(&source->queued, (void *)messages[i]);
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
    default:
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
    }
}

static const bt_component_source *
add_streams(struct ctf_source *source, const struct ctf_plugins *plugins, const char *stand_in)
{
    bt_value *parameters = bt_value_map_create(), *inputs;
    bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
    if (stand_in)
        bt_value_array_append_string_element(inputs, stand_in);
    for (guint i = stand_in ? 1 : 0; i < source->folders->len; i++)
        bt_value_array_append_string_element(inputs, source->folders->pdata[i]);
    const bt_component_source *streams = NULL;
    bt_graph_add_source_component(source->graph, plugins->files, "streams", parameters,
                                  BT_LOGGING_LEVEL_NONE, &streams);
    bt_value_put_ref(parameters);
    return streams;
}

static bool build_graph(struct ctf_source *source, const struct ctf_plugins *plugins,
                        const char *stand_in)
{
    bt_graph *graph = source->graph = bt_graph_create(0);
    const bt_component_source *streams = graph ? add_streams(source, plugins, stand_in) : NULL;
    const bt_component_filter *muxer;
    const bt_component_sink *sink;
    if (!streams ||
        bt_graph_add_filter_component(graph, plugins->muxer, "muxer", NULL, BT_LOGGING_LEVEL_NONE,
                                      &muxer) ||
        bt_graph_add_simple_sink_component(graph, "queue", NULL, queue_messages, NULL, source,
                                           &sink))
        return false;
    /* The muxer grows an input each time one is taken. */
    for (uint64_t i = 0; i < bt_component_source_get_output_port_count(streams); i++)
        if (bt_graph_connect_ports(
                graph, bt_component_source_borrow_output_port_by_index_const(streams, i),
                bt_component_filter_borrow_input_port_by_index_const(muxer, i), NULL))
            return false;
    return !bt_graph_connect_ports(
        graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
        bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);
}

ff_status ctf_source_open(const struct ctf_plugins *plugins, const GPtrArray *folders,
                          struct foreign_losses *losses, struct ctf_source **source,
                          ff_error *error)
{
    struct staging *staging;
    g_autofree char *stand_in = NULL;
    ff_status status = ctf_metadata_stand_in(folders->pdata[0], &staging, &stand_in, error);
    if (status != FF_OK)
        return status;
    struct ctf_source *opened = g_new(struct ctf_source, 1);
    *opened = (struct ctf_source){.folders = folders,
                                  .losses = losses,
                                  .environment = fields_new(),
                                  .fields = fields_new(),
                                  .event.from_gdb = stand_in != NULL};
    status = build_graph(opened, plugins, stand_in) ? ctf_source_advance(opened, error)
                                                    : explain_failure(opened, error);
    /* Its stream is open by now, and a reader that is killed later leaves nothing behind. */
    staging_discard(staging);
    if (status == FF_OK)
        *source = opened;
    else
        ctf_source_close(opened);
    return status;
}

void ctf_source_close(struct ctf_source *source)
{
    if (!source)
        return;
    bt_message_put_ref(source->message);
    while (source->queued.length)
        bt_message_put_ref(g_queue_pop_head(&source->queued));
    bt_trace_put_ref(source->trace);
    bt_graph_put_ref(source->graph);
    g_array_unref(source->environment);
    g_array_unref(source->fields);
    g_free(source);
}

/* ---- Messages ---- */

static void count_losses(const bt_message *message, struct foreign_losses *losses)
{
    uint64_t count;
    if (bt_message_get_type(message) == BT_MESSAGE_TYPE_DISCARDED_EVENTS)
        losses->events += bt_message_discarded_events_get_count(message, &count) ? count : 1;
    else if (bt_message_get_type(message) == BT_MESSAGE_TYPE_DISCARDED_PACKETS)
        losses->packets += bt_message_discarded_packets_get_count(message, &count) ? count : 1;
}

static ff_status stand_on(struct ctf_source *source, const bt_message *message, ff_error *error)
{
    source->message = message;
    struct foreign_event *event = &source->event;
    if (!source->trace) {
        source->trace = bt_stream_borrow_trace_const(
            bt_event_borrow_stream_const(bt_message_event_borrow_event_const(message)));
        bt_trace_get_ref(source->trace);
        ctf_convert_environment(source->trace, source->environment);
        event->environment = &g_array_index(source->environment, struct field, 0);
    }
    ctf_convert_event(message, source->fields, event);
    event->timed = bt_message_event_borrow_stream_class_default_clock_class_const(message) != NULL;
    if (event->timed &&
        bt_clock_snapshot_get_ns_from_origin(
            bt_message_event_borrow_default_clock_snapshot_const(message), &event->time))
        return explain_failure(source, error);
    return FF_OK;
}

ff_status ctf_source_advance(struct ctf_source *source, ff_error *error)
{
    BT_MESSAGE_PUT_REF_AND_RESET(source->message);
    while (source->queued.length || !source->graph_ended) {
        const bt_message *message = g_queue_pop_head(&source->queued);
        if (!message) {
            bt_graph_run_once_status ran = bt_graph_run_once(source->graph);
            source->graph_ended = ran == BT_GRAPH_RUN_ONCE_STATUS_END;
            if (ran != BT_GRAPH_RUN_ONCE_STATUS_OK && !source->graph_ended)
                return explain_failure(source, error);
        } else if (bt_message_get_type(message) == BT_MESSAGE_TYPE_EVENT) {
            return stand_on(source, message, error);
        } else {
            count_losses(message, source->losses);
            bt_message_put_ref(message);
        }
    }
    return FF_OK;
}

const struct foreign_event *ctf_source_event(const struct ctf_source *source)
{
    return source->message ? &source->event : NULL;
}
