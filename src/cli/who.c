/* who.c: the `who` command: the last writes to a variable or an address. */
#include "abi/syscalls.h"
#include "cli/cli.h"
#include "model/state/variable.h"
#include "model/state/writers.h"
#include "util/fail.h"

#include <inttypes.h>

enum { USUAL_COUNT = 10, MOST_CALLERS_AS_TEXT = 32 };

struct request {
    struct selection selection;
    const char *program;
    uint64_t before, count;
    bool all, reads, json;
};

struct answer {
    const struct view *view;
    const char *name;
    const ff_image *image;
    struct span span;
    GArray *touches;
};

/* The bytes as one little-endian number, or NULL if they are not known. */
static char *value_text(const struct touch *touch, const struct shown_value *value)
{
    if (!value->known)
        return NULL;
    size_t size = touch->shown.end - touch->shown.start;
    while (size > 1 && !value->bytes[size - 1])
        size--;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "0x%x", value->bytes[--size]);
    while (size-- > 0)
        g_string_append_printf(text, "%02x", value->bytes[size]);
    return g_string_free(text, FALSE);
}

static ff_source_line line_of(const struct view *view, const struct call_site *site)
{
    ff_source_line line = {0};
    if (site->address)
        symbolizer_line(view->symbols, site->mapping, site->address, &line);
    return line;
}

static const struct touch *touch_at(const struct answer *answer, guint index)
{
    return &g_array_index(answer->touches, struct touch, index);
}

static guint caller_count(const struct touch *touch)
{
    return touch->callers ? touch->callers->len : 0;
}

/* ---- JSON ---- */

static json_t *site_json(const struct view *view, const struct call_site *site)
{
    ff_source_line line = line_of(view, site);
    return json_pack("{so so so so}", "function",
                     json_from_text(site->function ? site->function->name : NULL), "file",
                     json_from_text(line.file), "line",
                     line.file ? json_integer(line.line) : json_null(), "instruction",
                     site->address ? json_from_address(site->address) : json_null());
}

static json_t *touch_json(const struct view *view, const struct touch *touch)
{
    json_t *object = json_pack("{sI si si}", "position", (json_int_t)touch->position, "pid",
                               touch->thread->image->pid, "tid", touch->thread->tid);
    json_t *stack = json_pack("[o]", site_json(view, &touch->site));
    json_object_update(object, json_array_get(stack, 0));
    for (guint i = 0; i < caller_count(touch); i++)
        json_array_append_new(stack,
                              site_json(view, &g_array_index(touch->callers, struct call_site, i)));
    size_t size = touch->shown.end - touch->shown.start;
    g_autofree char *old = value_text(touch, &touch->old), *new = value_text(touch, &touch->new);
    json_object_update_new(
        object, json_pack("{so sI ss? so}", "address", json_from_address(touch->shown.start),
                          "size", (json_int_t)size, "value", new, "bytes",
                          new ? json_from_bytes(touch->new.bytes, size) : json_null()));
    if (touch->kind != FACT_LOAD)
        json_object_set_new(object, "old_value", json_from_text(old));
    if (touch->kind == FACT_SYSCALL)
        json_object_set_new(object, "syscall", json_string(syscall_label(touch->syscall).text));
    if (touch->kind == FACT_SIGNAL_FRAME)
        json_object_set_new(object, "signal_frame", json_true());
    json_object_set_new(object, "stack", stack);
    return object;
}

/* One touch at a time, since there may be a million. */
static void write_json_list(struct writer *out, const struct answer *answer, bool reads)
{
    writer_printf(out, ",\n\"%s\": [\n", reads ? "reads" : "writes");
    bool any = false;
    for (guint i = 0; i < answer->touches->len; i++) {
        if ((touch_at(answer, i)->kind == FACT_LOAD) != reads)
            continue;
        writer_text(out, any ? "," : " ");
        json_write_line(out, touch_json(answer->view, touch_at(answer, i)));
        any = true;
    }
    writer_char(out, ']');
}

static void write_json(struct writer *out, const struct answer *answer, bool reads)
{
    writer_printf(out,
                  "{\"pid\": %d, \"address\": \"0x%" PRIx64 "\", \"size\": %" PRIu64
                  ", \"covers_kernel\": %s",
                  answer->image->pid, answer->span.start, answer->span.end - answer->span.start,
                  answer->view->summary->level == FF_LEVEL_FULL ? "true" : "false");
    write_json_list(out, answer, false);
    if (reads)
        write_json_list(out, answer, true);
    writer_text(out, "}\n");
}

/* ---- Text ---- */

static void write_site(struct writer *out, const struct view *view, const char *word,
                       const struct call_site *site)
{
    ff_source_line line = line_of(view, site);
    writer_printf(out, "  %4s ", word);
    g_autofree char *place = line.file || !site->address
                                 ? g_strdup(site->function->name)
                                 : symbolizer_place(view->symbols, site->mapping, site->address);
    writer_safe(out, place);
    if (line.file) {
        writer_text(out, " at ");
        writer_safe(out, line.file);
        writer_printf(out, ":%u", line.line);
    }
    writer_char(out, '\n');
}

static void write_deed(struct writer *out, const struct answer *answer, const struct touch *touch)
{
    if (touch->kind == FACT_SYSCALL)
        writer_printf(out, "the kernel wrote in %s()", syscall_label(touch->syscall).text);
    else if (touch->kind == FACT_SIGNAL_FRAME)
        writer_text(out, "the kernel wrote a signal frame");
    else
        writer_text(out, touch->kind == FACT_LOAD ? "read" : "wrote");
    if (memcmp(&touch->shown, &answer->span, sizeof answer->span) != 0)
        writer_printf(out, " 0x%" PRIx64 ":%" PRIu64, touch->shown.start,
                      touch->shown.end - touch->shown.start);
    if (answer->view->summary->level != FF_LEVEL_FULL)
        return;
    g_autofree char *old = value_text(touch, &touch->old), *new = value_text(touch, &touch->new);
    if (touch->kind == FACT_LOAD)
        writer_printf(out, ": %s", new ? new : "unavailable");
    else
        writer_printf(out, ": %s -> %s", old ? old : "unavailable", new ? new : "unavailable");
}

static void write_text(struct writer *out, const struct answer *answer)
{
    writer_safe(out, answer->name);
    writer_printf(out, " is 0x%" PRIx64 ":%" PRIu64 " in process %d. Newest first:\n",
                  answer->span.start, answer->span.end - answer->span.start, answer->image->pid);
    for (guint i = 0; i < answer->touches->len; i++) {
        const struct touch *touch = touch_at(answer, i);
        writer_printf(out, "\nPosition %" PRIu64 ", thread %d: ", touch->position,
                      touch->thread->tid);
        write_deed(out, answer, touch);
        writer_char(out, '\n');
        if (touch->site.function)
            write_site(out, answer->view, "in", &touch->site);
        for (guint depth = 0; depth < MIN(caller_count(touch), MOST_CALLERS_AS_TEXT); depth++)
            write_site(out, answer->view, "from",
                       &g_array_index(touch->callers, struct call_site, depth));
        if (caller_count(touch) > MOST_CALLERS_AS_TEXT)
            writer_printf(out, "   and %u more\n", caller_count(touch) - MOST_CALLERS_AS_TEXT);
    }
}

/* ---- The command ---- */

static const ff_thread *first_selected_thread(const struct view *view, const ff_image *image)
{
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++)
        if (thread->image == image && view_selects_thread(view, thread))
            break;
    return thread;
}

static ff_status search(const struct request *request, const struct variable *variable,
                        struct answer *answer, ff_error *error)
{
    const struct view *view = answer->view;
    ff_status status = program_choose(view, request->program, &answer->image, error);
    if (status != FF_OK)
        return status;
    if (!request->program)
        answer->image = variable_home(view, variable, answer->image);
    const ff_thread *thread = first_selected_thread(view, answer->image);
    if (!thread)
        return FAIL(error, FF_ERR_ARGUMENT, "the chosen thread has no '%s'", variable->name);
    g_autoptr(state_t) state = NULL;
    status = state_open(view, answer->image, &state, error);
    if (status != FF_OK)
        return status;
    program_note_changes(state->program, cli_note);
    state_move(state, moment_before(MIN(request->before, view->summary->instructions)));
    status = variable_locate(state, variable, thread, &answer->span, error);
    struct touch_query query = {answer->span, !variable->matches && !variable->size, request->reads,
                                request->all ? UINT64_MAX : request->count};
    return status == FF_OK ? touches_find(state, &query, &answer->touches, error) : status;
}

static void note_limits(const struct request *request, const struct answer *answer)
{
    const ff_summary *summary = answer->view->summary;
    if (summary->level != FF_LEVEL_FULL)
        cli_message("values and what the kernel wrote are not covered, and threads are ordered "
                    "only at system calls; record with --level full for those");
    if (*summary->region || summary->dropped_instructions)
        cli_message("only a part of the run was recorded; writes outside it are not covered");
    if (answer->touches->len == 0)
        cli_message("no recorded %s %s in process %d", request->reads ? "access to" : "write to",
                    answer->name, answer->image->pid);
}

static ff_status print(const struct request *request, const struct answer *answer, ff_error *error)
{
    struct writer *out;
    note_limits(request, answer);
    ff_status status = cli_open_output(answer->view, NULL, &out, error);
    if (status == FF_OK && request->json)
        write_json(out, answer, request->reads);
    else if (status == FF_OK && answer->touches->len)
        write_text(out, answer);
    return writer_finish(out, status, error);
}

static int run(int argc, char **argv)
{
    struct request request = {.before = UINT64_MAX, .count = USUAL_COUNT};
    const struct cli_option options[] = {
        {"before", 0, OPTION_NUMBER, &request.before, "POSITION",
         "Look back from here, not the end"},
        {"count", 'n', OPTION_COUNT, &request.count, "N", "Show the last N, not 10"},
        {"all", 0, OPTION_FLAG, &request.all, NULL, "Show all of them"},
        {"reads", 0, OPTION_FLAG, &request.reads, NULL, "Show reads too"},
        {"pid", 0, OPTION_ID, &request.selection.pid, "PID", "Look in this process's memory"},
        {"program", 0, OPTION_TEXT, &request.program, "NAME", "Or in the first that ran NAME"},
        {"tid", 0, OPTION_ID, &request.selection.tid, "TID", "Whose thread-local variable it is"},
        OPTION_JSON(&request.json),
        {0},
    };
    const struct cli_syntax syntax = {&who_command, options, NULL, 2, 2, false, NULL};
    char **operands = cli_parse(&syntax, argc, argv);

    g_autoptr(view_t) view = NULL;
    struct variable variable = {0};
    ff_error error;
    ff_status status = cli_open_view(operands[0], &request.selection, &view, &error);
    struct answer answer = {.view = view, .name = operands[1]};
    if (status == FF_OK)
        status = view_need_level(view, FF_LEVEL_MEMORY, "who", &error);
    if (status == FF_OK)
        status = variable_parse(view, operands[1], &variable, &error);
    if (status == FF_OK)
        status = search(&request, &variable, &answer, &error);
    if (status == FF_OK)
        status = print(&request, &answer, &error);
    variable_clear(&variable);
    g_autoptr(GArray) touches = answer.touches;
    return status == FF_OK && touches && !touches->len ? EXIT_NEGATIVE
                                                       : cli_exit_status(status, &error);
}

const struct command who_command = {
    .name = "who",
    .arguments = "FILE SYMBOL|ADDRESS[:SIZE] [OPTION...]",
    .summary = "Show who last wrote a variable or an address",
    .details = "A symbol may be followed by +OFFSET and :SIZE. Exits with 1 if nobody wrote it.",
    .example = "footfall who crash.trace config\n"
               "footfall who crash.trace 0x5555555592b0:8 --before 1.5M --all",
    .run = run,
};
