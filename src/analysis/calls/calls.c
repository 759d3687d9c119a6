/* calls.c: pair a probe's entries with their returns, and hand the calls out in order.
 *
 * A call waits in a queue until it has returned and all before it have left. Its values become text
 * as soon as it is known to be wanted. */
#include "analysis/calls/calls.h"

#include "analysis/calls/callee.h"
#include "model/walk/walk.h"
#include "util/fail.h"

/* Each argument's text ends in a zero byte. It is empty if the value is not known. */
struct waiting {
    GList link;
    const struct callee *callee;
    const ff_thread *thread;
    const struct probe_stack *stack;
    uint64_t position, returned;
    struct probe_hit *entry; /* kept while the condition waits for the result */
    char *arguments, *result;
};

struct ff_calls {
    const struct view *view;
    struct view *own_view;
    uint64_t end; /* of the selection */
    char *where;
    GPtrArray *callees;
    GArray *points;
    struct probe *probe;
    struct spaces *spaces;
    GPtrArray *modules; /* by image; each is made when it is needed */
    GQueue queue;
    GHashTable *open; /* of the queue, those that have not returned, by position */
    ff_status status; /* of the probe */
    ff_error error;
    uint64_t undecided;
    GString *text;
    /* What was handed out last. */
    struct waiting *current;
    GArray *arguments;
    ff_call call;
};

/* ---- Choosing functions ---- */

/* A comma within a C++ name's brackets is part of the name. */
static size_t name_length(const char *names)
{
    const char *at = names;
    for (int depth = 0; *at && (*at != ',' || depth > 0); at++) {
        if (g_str_has_prefix(at, "operator"))
            at += strlen("operator") + strspn(at + strlen("operator"), "<>-") - 1;
        else
            depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    }
    return (size_t)(at - names);
}

static ff_status add_callees(ff_calls *calls, const char *names, ff_error *error)
{
    const struct view *view = calls->view;
    for (size_t length; *names; names += length + (names[length] == ',')) {
        length = name_length(names);
        g_autofree char *name = g_strstrip(g_strndup(names, length));
        g_autoptr(GArray) matches = NULL;
        if (!*name)
            continue;
        ff_status status = symbolizer_find(view->symbols, name, FF_SYMBOL_KIND(FF_SYMBOL_FUNCTION),
                                           &matches, error);
        if (status != FF_OK)
            return status;
        bool is_inlined = false;
        for (guint i = 0; i < matches->len; i++) {
            struct callee *callee = callee_new(view->symbols, g_array_index(matches, ff_match, i));
            g_ptr_array_add(calls->callees, callee);
            is_inlined |= callee->is_inlined && !module_is_system(callee->match.module);
        }
        g_autofree char *note =
            g_strdup_printf("%s is inlined in places, and those uses are not calls", name);
        if (is_inlined && view->note)
            view->note(note);
    }
    return calls->callees->len ? FF_OK : FAIL(error, FF_ERR_ARGUMENT, "name a function to list");
}

/* A condition need fit only some of the functions, and the others then have no calls that meet it.
 */
static ff_status add_points(ff_calls *calls, ff_error *error)
{
    ff_status status = FF_OK;
    for (guint i = 0; i < calls->callees->len; i++) {
        struct callee *callee = calls->callees->pdata[i];
        ff_status own = callee_plan(callee, calls->where, status == FF_OK ? error : NULL);
        struct probe_point point = {callee->match.module, callee->match.address, callee->wants,
                                    callee->peeks,        callee->peek_count,    callee};
        if (own == FF_OK)
            g_array_append_val(calls->points, point);
        else
            status = own;
    }
    return calls->points->len ? FF_OK : status;
}

static ff_status note_end(void *end, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    *(uint64_t *)end = batch->position + batch->instruction_count;
    return FF_OK;
}

/* --count counts only what the other options select, which takes a walk to find. */
static ff_status find_end(const struct view *view, uint64_t *end, ff_error *error)
{
    const struct selection *selection = &view->selection;
    if (selection->count && selection_filters(selection))
        return walk_batches(view, 0, note_end, end, error);
    *end = walk_end(view);
    return FF_OK;
}

static void free_modules(void *modules)
{
    modules_free(modules);
}

ff_status call_list_open(const struct view *view, const char *names, const char *where,
                         ff_calls **opened, ff_error *error)
{
    ff_calls *calls = g_new(ff_calls, 1);
    *calls = (ff_calls){
        .view = view,
        .where = g_strdup(where),
        .callees = g_ptr_array_new_with_free_func(callee_free),
        .points = g_array_new(FALSE, FALSE, sizeof(struct probe_point)),
        .modules = g_ptr_array_new_with_free_func(free_modules),
        .open = g_hash_table_new(NULL, NULL),
        .text = g_string_new(NULL),
        .arguments = g_array_new(FALSE, FALSE, sizeof(ff_argument)),
    };
    ff_status status = add_callees(calls, names, error);
    if (status == FF_OK)
        status = add_points(calls, error);
    if (status == FF_OK)
        status = probe_open(view, (const struct probe_point *)calls->points->data,
                            calls->points->len, &calls->probe, error);
    if (status == FF_OK)
        status = spaces_load(view, NULL, NULL, &calls->spaces, error);
    if (status == FF_OK)
        status = find_end(view, &calls->end, error);
    *opened = calls;
    if (status != FF_OK)
        g_clear_pointer(opened, ff_calls_close);
    return status;
}

ff_status ff_calls_open(ff_trace *trace, const char *names, const char *where, ff_calls **calls,
                        ff_error *error)
{
    ff_error ignored;
    g_autoptr(view_t) view = NULL;
    *calls = NULL;
    ff_status status = view_borrow(trace, &view, error);
    if (status == FF_OK)
        status = call_list_open(view, names, where, calls, error ? error : &ignored);
    if (status == FF_OK)
        (*calls)->own_view = g_steal_pointer(&view);
    return status;
}

static void waiting_free(struct waiting *call)
{
    if (!call)
        return;
    g_free(call->entry);
    g_free(call->arguments);
    g_free(call->result);
    g_free(call);
}

void ff_calls_close(ff_calls *calls)
{
    if (!calls)
        return;
    while (calls->queue.head)
        waiting_free(g_queue_pop_head_link(&calls->queue)->data);
    waiting_free(calls->current);
    probe_close(calls->probe);
    g_ptr_array_unref(calls->modules);
    spaces_free(calls->spaces);
    g_array_unref(calls->points);
    g_ptr_array_unref(calls->callees);
    g_hash_table_unref(calls->open);
    g_string_free(calls->text, TRUE);
    g_array_unref(calls->arguments);
    g_free(calls->where);
    view_close(calls->own_view);
    g_free(calls);
}

/* ---- Taking hits ---- */

/* A module has the calls that it makes, and those of its functions. */
static bool is_selected(const ff_calls *calls, const struct probe_hit *hit)
{
    const struct view *view = calls->view;
    const struct selection *selection = &view->selection;
    if (hit->position < selection->from || hit->position >= calls->end ||
        !view_selects_thread(view, hit->thread))
        return false;
    if (!selection->function && !selection->module)
        return true;
    size_t count, real = 0;
    const ff_frame *frames = probe_stack_frames(hit->call->stack, &count);
    bool has_function = false, has_module = false;
    for (const ff_frame *frame = frames; frame < frames + count; real += !frame++->inlined) {
        has_function |= view_selects_function(view, frame->function);
        has_module |= real < 2 && view_selects_module(view, frame->function->module);
    }
    return has_function && has_module;
}

static const struct modules *modules_for(ff_calls *calls, const ff_image *image)
{
    if (image->index >= calls->modules->len)
        g_ptr_array_set_size(calls->modules, (gint)image->index + 1);
    if (!calls->modules->pdata[image->index])
        calls->modules->pdata[image->index] = modules_of(calls->spaces, image);
    return calls->modules->pdata[image->index];
}

static struct call_machines machines_of(ff_calls *calls, const struct probe_hit *entry,
                                        const struct probe_hit *exit)
{
    const struct modules *modules = modules_for(calls, (entry ? entry : exit)->thread->image);
    return (struct call_machines){machine_of_hit(entry, modules), machine_of_hit(exit, modules),
                                  entry ? entry->registers.rip - entry->call->point->address : 0};
}

static char *format_values(ff_calls *calls, const struct callee *callee,
                           const struct passed *passed, size_t count,
                           const struct call_machines *machines)
{
    GString *text = g_string_truncate(calls->text, 0);
    for (size_t i = 0; i < count; i++) {
        size_t start = text->len;
        if (!callee_format(callee, &passed[i], machines, text))
            g_string_truncate(text, start);
        g_string_append_c(text, 0);
    }
    return g_memdup2(text->str, text->len + 1);
}

static void format_arguments(ff_calls *calls, struct waiting *call,
                             const struct call_machines *machines)
{
    const struct signature *signature = call->callee->signature;
    call->arguments =
        format_values(calls, call->callee, signature->arguments, signature->count, machines);
}

static void take_entry(ff_calls *calls, const struct probe_hit *hit)
{
    const struct callee *callee = hit->call->point->user;
    struct call_machines machines = machines_of(calls, hit, NULL);
    bool holds = true;
    bool is_decided =
        !calls->where || callee_test(callee, calls->where, &machines, &holds, NULL) == FF_OK;
    if (is_decided && !holds)
        return;
    struct waiting *call = g_new(struct waiting, 1);
    *call = (struct waiting){{.data = call},   callee,        hit->thread,
                             hit->call->stack, hit->position, .returned = FF_POSITION_END};
    if (is_decided)
        format_arguments(calls, call, &machines);
    else
        call->entry = hit_copy(hit);
    g_queue_push_tail_link(&calls->queue, &call->link);
    g_hash_table_insert(calls->open, GSIZE_TO_POINTER(call->position), call);
}

static void take_return(ff_calls *calls, const struct probe_hit *hit)
{
    struct waiting *call;
    if (!g_hash_table_steal_extended(calls->open, GSIZE_TO_POINTER(hit->call->position), NULL,
                                     (void **)&call))
        return;
    const struct callee *callee = call->callee;
    struct call_machines machines = machines_of(calls, call->entry, hit);
    bool holds = true;
    if (call->entry)
        calls->undecided += callee_test(callee, calls->where, &machines, &holds, NULL) != FF_OK;
    if (!holds) {
        g_queue_unlink(&calls->queue, &call->link);
        return waiting_free(call);
    }
    if (call->entry)
        format_arguments(calls, call, &machines);
    g_clear_pointer(&call->entry, g_free);
    call->returned = hit->position + 1;
    call->result = format_values(calls, callee, &callee->signature->result, 1, &machines);
}

static void take_hit(ff_calls *calls)
{
    const struct probe_hit *hit;
    calls->status = probe_next(calls->probe, &hit, &calls->error);
    if (calls->status != FF_OK)
        return;
    if (hit->is_return)
        take_return(calls, hit);
    else if (is_selected(calls, hit))
        take_entry(calls, hit);
    if (hit->position >= calls->end && !g_hash_table_size(calls->open))
        calls->status = FF_END;
}

/* ---- Handing calls out ---- */

static void describe(ff_calls *calls, const struct waiting *call)
{
    const struct signature *signature = call->callee->signature;
    ff_argument *arguments =
        (ff_argument *)g_array_set_size(calls->arguments, signature->count)->data;
    const char *text = call->arguments;
    for (size_t i = 0; i < signature->count; i++, text += strlen(text) + 1)
        arguments[i] = (ff_argument){signature->arguments[i].name, *text ? text : NULL};
    calls->call = (ff_call){
        .thread = call->thread,
        .position = call->position,
        .returned = call->returned,
        .function = call->callee->name,
        .arguments = arguments,
        .argument_count = signature->count,
        .result = call->result && *call->result ? call->result : NULL,
        .is_void = signature->result.type->kind == TYPE_VOID,
        .stack_id = call->stack->id,
    };
    calls->call.frames = probe_stack_frames(call->stack, &calls->call.count);
}

/* After a failure, the calls that came before it are still handed out. */
ff_status ff_calls_next(ff_calls *calls, const ff_call **call, ff_error *error)
{
    *call = NULL;
    for (;;) {
        g_clear_pointer(&calls->current, waiting_free);
        const struct waiting *first = g_queue_peek_head(&calls->queue);
        if (calls->status == FF_OK && (!first || first->returned == FF_POSITION_END)) {
            take_hit(calls);
            continue;
        }
        if (!first)
            return calls->status == FF_END ? FF_END
                                           : FAIL(error, calls->status, "%s", calls->error.text);
        calls->current = g_queue_pop_head_link(&calls->queue)->data;
        if (first->arguments)
            break;
        calls->undecided++;
    }
    describe(calls, calls->current);
    *call = &calls->call;
    return FF_OK;
}

uint64_t ff_calls_undecided(const ff_calls *calls)
{
    return calls->undecided;
}
