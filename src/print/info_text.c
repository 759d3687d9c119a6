/* info_text.c: `info` for people. */
#include "abi/syscalls.h"
#include "print/info.h"
#include "render/table.h"
#include "symbols/disassemble.h"
#include "util/text.h"

#include <inttypes.h>
#include <sys/wait.h>

enum { SHORT_LIST = 20 };

const char *image_origin_name(ff_image_origin origin)
{
    static const char *const names[] = {"first", "fork", "vfork", "exec"};
    return names[origin];
}

char *format_start_time(const ff_summary *summary)
{
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_utc((gint64)(summary->start_time / 1000000000));
    return g_date_time_format_iso8601(time);
}

static void write_field(struct writer *out, const char *label, const char *value)
{
    writer_printf(out, "%-14s", label);
    writer_safe(out, value);
    writer_char(out, '\n');
}

/* Free with g_free. */
static char *command_line(const ff_image *image)
{
    g_autoptr(GPtrArray) arguments = image_arguments(image);
    GString *line = g_string_new(arguments->len ? "" : image->path);
    for (guint i = 0; i < arguments->len; i++) {
        g_autofree char *word = text_shell_word(arguments->pdata[i]);
        g_string_append_printf(line, "%s%s", i ? " " : "", word);
    }
    return g_string_free(line, FALSE);
}

static void write_recording(const struct view *view, struct writer *out)
{
    const ff_summary *summary = view->summary;
    const ff_image *first = ff_trace_image(view->trace, 0);
    if (first) {
        g_autofree char *command = command_line(first);
        g_autofree char *start = format_start_time(summary);
        g_autofree char *when = g_strdup_printf("%s on %s, for %.3f s", start, summary->host,
                                                (double)summary->duration / 1e9);
        write_field(out, "Command", command);
        write_field(out, "Recorded", when);
    }
    write_field(out, "Level", recorded_level_name(summary));
    const ff_fallback *fallback;
    for (uint32_t i = 0; (fallback = ff_trace_fallback(view->trace, i)); i++) {
        g_autofree char *text =
            g_strdup_printf("process %d, to level full at position %s: %s", fallback->image->pid,
                            text_count(fallback->position).text, fallback->reason);
        write_field(out, "Fell back", text);
    }
    if (*summary->region)
        write_field(out, "Region", summary->region);
    if (summary->has_chaos)
        writer_printf(out, "%-14s%" PRIu64 "\n", "Chaos seed", summary->chaos_seed);
    g_autofree char *why_not = g_strconcat("no: ", summary->incomplete, NULL);
    write_field(out, "Complete", summary->complete ? "yes" : why_not);
    writer_printf(out, "%-14s%s", "Size", text_size(summary->file_size).text);
    if (summary->kept_size)
        writer_printf(out, " (%s of it copies of programs)", text_size(summary->kept_size).text);
    if (summary->instructions && summary->instructions != FF_UNKNOWN_COUNT)
        writer_printf(out, ", %.2f bits per instruction",
                      8.0 * (double)summary->file_size / (double)summary->instructions);
    writer_text(out, "\n\n");
}

static struct short_text count_text(uint64_t count)
{
    return count == FF_UNKNOWN_COUNT ? (struct short_text){"unknown"} : text_count(count);
}

static void write_totals(const ff_summary *summary, struct writer *out)
{
    bool has_accesses = summary->level > FF_LEVEL_FLOW;
    const struct {
        const char *label;
        uint64_t count;
        bool shown;
    } totals[] = {
        {"Instructions", summary->instructions, true},
        {"Dropped", summary->dropped_instructions, summary->dropped_instructions > 0},
        {"Loads", summary->loads, has_accesses},
        {"Stores", summary->stores, has_accesses},
        {"Modifies", summary->modifies, has_accesses},
        {"Calls", summary->calls, true},
        {"System calls", summary->syscalls, true},
        {"Signals", summary->signals, true},
        {"Processes", summary->processes, true},
        {"Threads", summary->threads, true},
    };
    int width = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        width = MAX(width, (int)strlen(count_text(totals[i].count).text));
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        if (totals[i].shown)
            writer_printf(out, "%-14s%*s\n", totals[i].label, width,
                          count_text(totals[i].count).text);
    if (summary->calls == FF_UNKNOWN_COUNT)
        writer_text(out, "(--count replays the run, to find what is unknown)\n");
}

static struct short_text describe_end(const ff_image *image)
{
    struct short_text end = {"-"};
    if (image->ended && WIFSIGNALED(image->wait_status))
        end = signal_name(WTERMSIG(image->wait_status));
    else if (image->ended)
        g_snprintf(end.text, sizeof end.text, "exit %d", WEXITSTATUS(image->wait_status));
    return end;
}

static void finish_list(struct table *table, uint32_t count, uint32_t limit, struct writer *out)
{
    table_omit(table, count - MIN(count, limit), "--all lists them");
    writer_char(out, '\n');
    table_finish(table, out);
}

static void write_images(const ff_trace *trace, uint32_t limit, struct writer *out)
{
    struct table *table = table_new("PID|PARENT|<START|<END|<COMMAND");
    const ff_image *image;
    uint32_t count = 0;
    for (; (image = ff_trace_image(trace, count)); count++) {
        if (count >= limit)
            continue;
        g_autofree char *command = command_line(image);
        table_printf(table, "%d", image->pid);
        table_printf(table, "%d", image->ppid);
        table_text(table, image_origin_name(image->origin));
        table_text(table, describe_end(image).text);
        table_text(table, command);
    }
    finish_list(table, count, limit, out);
}

static void write_threads(const ff_trace *trace, uint32_t limit, struct writer *out)
{
    struct table *table = table_new("PID|TID|INSTRUCTIONS|<PROGRAM");
    uint32_t count = trace_thread_count(trace);
    for (uint32_t i = 0; i < MIN(count, limit); i++) {
        const ff_thread *thread = ff_trace_thread(trace, i);
        table_printf(table, "%d", thread->image->pid);
        table_printf(table, "%d", thread->tid);
        table_text(table, count_text(thread->instructions).text);
        table_text(table, thread->image->name);
    }
    finish_list(table, count, limit, out);
}

static void write_modules(const ff_trace *trace, uint32_t limit, struct writer *out)
{
    enum { SHOWN_BYTES = 8 };
    struct table *table = table_new("<BUILD ID|<MODULE");
    const ff_module *module;
    uint32_t count = 0;
    for (; (module = ff_trace_module(trace, count)); count++) {
        if (count >= limit)
            continue;
        char id[2 * SHOWN_BYTES + PUT_NUMBER_ROOM], *end = id;
        for (size_t i = 0; i < MIN(module->build_id_size, (size_t)SHOWN_BYTES); i++)
            end = put_hex(end, module->build_id[i], 2);
        *end = '\0';
        table_text(table, *id ? id : "-");
        table_text(table, module->path);
    }
    finish_list(table, count, limit, out);
}

/* Never cut short: these are holes in the trace. */
static void write_untraced(const ff_trace *trace, struct writer *out)
{
    const char *heading = "\nThese ran untraced:\n";
    const ff_image *image;
    for (uint32_t i = 0; (image = ff_trace_image(trace, i)); i++) {
        if (!*image->untraced)
            continue;
        g_autofree char *line =
            g_strdup_printf("%8d  %s: %s", image->pid, image->path, image->untraced);
        writer_text(out, heading);
        writer_safe(out, line);
        writer_char(out, '\n');
        heading = "";
    }
}

void info_write_undescribed(const struct view *view, const GArray *undescribed, struct writer *out)
{
    if (undescribed->len > 0)
        writer_text(out, "These instructions made accesses that the trace does not hold:\n");
    for (guint i = 0; i < undescribed->len; i++) {
        const struct undescribed *entry = &g_array_index(undescribed, struct undescribed, i);
        uint64_t address = entry->instruction.address;
        char text[DISASSEMBLY_SIZE];
        disassemble(&entry->instruction, text);
        g_autofree char *place = symbolizer_place(view->symbols, entry->mapping, address);
        writer_printf(out, "  0x%" PRIx64 "  ", address);
        writer_safe(out, place);
        writer_printf(out, "  %s  (ran %s time%s)\n", text, text_count(entry->count).text,
                      entry->count == 1 ? "" : "s");
    }
}

void info_write_text(const struct view *view, const GArray *undescribed, bool all,
                     struct writer *out)
{
    uint32_t limit = all ? UINT32_MAX : SHORT_LIST;
    write_recording(view, out);
    write_totals(view->summary, out);
    write_images(view->trace, limit, out);
    write_threads(view->trace, limit, out);
    write_modules(view->trace, limit, out);
    write_untraced(view->trace, out);
    if (undescribed) {
        writer_text(out, undescribed->len ? "\n" : "\nEvery access is described.\n");
        info_write_undescribed(view, undescribed, out);
    }
}
