/* data.c: run the analyses, and put together the JSON that the page reads. */
#include "report/data.h"

#include "abi/syscalls.h"
#include "render/json.h"
#include "report/findings_data.h"
#include "util/text.h"

#include <inttypes.h>

/* ---- The summary ---- */

static json_t *command_json(const ff_image *image)
{
    json_t *words = json_array();
    g_autoptr(GPtrArray) arguments = image ? image_arguments(image) : g_ptr_array_new();
    for (guint i = 0; i < MIN(arguments->len, MOST_ROWS); i++)
        json_array_append_new(words, name_json(arguments->pdata[i]));
    return words;
}

/* As the options that made it. */
static json_t *selection_json(const struct selection *selection)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (selection->from)
        g_string_append_printf(text, " --from %" PRIu64, selection->from);
    if (selection->count)
        g_string_append_printf(text, " --count %" PRIu64, selection->count);
    if (selection->pid)
        g_string_append_printf(text, " --pid %d", selection->pid);
    if (selection->tid)
        g_string_append_printf(text, " --tid %d", selection->tid);
    if (selection->function)
        g_string_append_printf(text, " --function %s", selection->function);
    if (selection->module)
        g_string_append_printf(text, " --module %s", selection->module);
    return sentence_json(g_strchug(text->str));
}

static json_t *summary_json(const struct view *view)
{
    const ff_summary *summary = view->summary;
    json_t *object = json_pack(
        "{so so ss so ss so so so}", "command", command_json(ff_trace_image(view->trace, 0)),
        "file", name_json(view->path), "level", recorded_level_name(summary), "host",
        name_json(summary->host), "size", text_size(summary->file_size).text, "incomplete",
        sentence_json(summary->incomplete), "region", sentence_json(summary->region), "selection",
        selection_json(&view->selection));
    json_put_number(object, "instructions", summary->instructions);
    json_put_number(object, "dropped", summary->dropped_instructions);
    json_put_number(object, "duration", summary->duration);
    json_put_number(object, "start_time", summary->start_time);
    return object;
}

static void add_notes(const struct survey *survey, json_t *root)
{
    if (survey->scopes.is_cut)
        json_object_set_new(root, "thread_note",
                            json_string("The filter has the busiest. For another, write a report "
                                        "with --pid or --tid."));
    if (!view_has_accesses(survey->view))
        return;
    json_object_set_new(root, "cache_note",
                        json_sprintf("I1 and D1 of %s and LL of %s, which all threads share.",
                                     text_size(CACHE_DEFAULT_L1.size).text,
                                     text_size(CACHE_DEFAULT_LL.size).text));
    json_object_set_new(root, "data_gap",
                        sentence_json(cache_data_gap(cache_data_of(survey->caches))));
}

/* ---- Threads and system calls ---- */

static int compare_threads(const void *left, const void *right)
{
    return compare_falling((*(struct thread_tally *const *)left)->instructions,
                           (*(struct thread_tally *const *)right)->instructions);
}

static json_t *threads_json(const struct tasks *tasks)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (guint i = 0; i < tasks->threads->len; i++)
        if (((const struct thread_tally *)tasks->threads->pdata[i])->instructions)
            g_ptr_array_add(threads, tasks->threads->pdata[i]);
    g_ptr_array_sort(threads, compare_threads);
    json_t *table = page_table("name pid tid instructions syscalls", threads->len);
    for (guint i = 0; i < MIN(threads->len, MOST_ROWS); i++) {
        const struct thread_tally *thread = threads->pdata[i];
        const uint64_t figures[] = {(uint64_t)thread->task.pid, (uint64_t)thread->task.tid,
                                    thread->instructions, thread->syscalls};
        page_table_add(table, name_json(thread->name), figures, G_N_ELEMENTS(figures));
    }
    return table;
}

static void add_syscalls(const struct tasks *tasks, struct task_id scope, json_t *object)
{
    g_autoptr(GPtrArray) calls = tasks_syscalls(tasks, scope);
    json_t *table = page_table("name calls failed time longest", calls->len);
    uint64_t total = 0;
    for (guint i = 0; i < calls->len; i++) {
        const struct syscall_tally *call = calls->pdata[i];
        const uint64_t figures[] = {call->calls, call->failed, call->time, call->longest};
        if (i < MOST_ROWS)
            page_table_add(table, name_json(syscall_label(call->number).text), figures,
                           G_N_ELEMENTS(figures));
        total += call->calls;
    }
    json_put_number(json_object_get(object, "totals"), "system calls", total);
    json_object_set_new(object, "syscalls", table);
}

/* ---- Scopes ---- */

/* The keys are the labels that the page shows. */
static json_t *totals_json(const struct view *view, const struct profile *profile)
{
    json_t *totals = json_object();
    uint64_t calls = 0;
    for (guint i = 0; i < profile->functions->len; i++)
        calls += ((const struct profile_row *)profile->functions->pdata[i])->calls;
    json_put_number(totals, "instructions", profile->total.instructions);
    if (view_has_accesses(view)) {
        json_put_number(totals, "loads", profile->total.accesses[FF_LOAD]);
        json_put_number(totals, "stores", profile->total.accesses[FF_STORE]);
    }
    json_put_number(totals, "calls", calls);
    return totals;
}

/* A process or thread that ran nothing within the selection is left out. */
static void add_scope(struct page_data *data, guint index, json_t *list)
{
    const struct survey *survey = data->survey;
    struct task_id scope = g_array_index(survey->scopes.scopes, struct task_id, index);
    g_autoptr(GPtrArray) parts = survey_profiles(survey, scope);
    g_autoptr(profile_t) sum = parts->len == 1 ? NULL : profile_sum(data->view, parts);
    const struct profile *profile = sum ? sum : parts->pdata[0];
    if (scope.pid && profile->total.instructions == 0)
        return;
    json_t *object = json_pack("{si si so so}", "pid", scope.pid, "tid", scope.tid, "name",
                               name_json(tasks_name(&survey->tasks, scope)), "totals",
                               totals_json(data->view, profile));
    g_autoptr(GPtrArray) functions = survey_functions(survey, scope);
    add_profile(data, scope, profile, object);
    add_syscalls(&survey->tasks, scope, object);
    if (view_has_accesses(data->view))
        add_memory(data, scope, functions, survey->heat->pdata[index], object);
    json_object_set_new(object, "annotated", source_request(data, scope, functions));
    json_array_append_new(list, object);
}

static void add_scopes(struct page_data *data, json_t *root)
{
    json_t *list = json_array();
    for (guint i = 0; i < data->survey->scopes.scopes->len; i++)
        add_scope(data, i, list);
    source_fill_requests(data);
    json_object_update_new(root, json_pack("{so so so}", "scopes", list, "functions",
                                           data->functions, "modules", data->modules));
}

ff_status report_gather(const struct view *view, const struct report_options *options, json_t *root,
                        ff_error *error)
{
    struct survey survey;
    g_autoptr(spaces_t) spaces = NULL;
    ff_status status = survey_make(&survey, view, options->allocators, error);
    if (status == FF_OK && view_has_accesses(view))
        status = spaces_load(view, NULL, NULL, &spaces, error);
    if (status == FF_OK) {
        g_autoptr(source_shelf_t) shelf = source_shelf_new(view, options->source_folder);
        g_autoptr(GHashTable) function_ids = g_hash_table_new(NULL, NULL);
        g_autoptr(GHashTable) module_ids = g_hash_table_new(g_str_hash, g_str_equal);
        g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct source_request));
        add_scopes(&(struct page_data){view, shelf, &survey, spaces, json_array(), json_array(),
                                       function_ids, module_ids, requests},
                   root);
        json_object_set_new(root, "summary", summary_json(view));
        json_object_set_new(root, "threads", threads_json(&survey.tasks));
        add_notes(&survey, root);
        status = add_findings(view, options, root, error);
    }
    survey_clear(&survey);
    return status;
}
