/* dump_lttng.c: one CTF event as a line in lttngtop's text form, or as a JSON object. */
#include "analysis/usage/descriptors.h"
#include "print/foreign/foreign.h"

#include <inttypes.h>
#include <time.h>

#define BOLD "\033[1m"
#define PLAIN "\033[0m"

static void write_seconds(struct writer *out, int64_t from, int64_t to)
{
    uint64_t gap = (uint64_t)to - (uint64_t)from;
    writer_printf(out, "%" PRIu64 ".%09" PRIu64, gap / NANOSECONDS_PER_SECOND,
                  gap % NANOSECONDS_PER_SECOND);
}

/* The time of day in the local zone, then how long it is from `from` to `to`. */
static void write_time(struct lttng_lines *lines, int64_t time, int64_t from, int64_t to)
{
    time_t second = time / NANOSECONDS_PER_SECOND;
    int64_t fraction = time % NANOSECONDS_PER_SECOND;
    if (fraction < 0) {
        second--;
        fraction += NANOSECONDS_PER_SECOND;
    }
    struct tm local;
    if ((!lines->clock[0] || second != lines->clock_second) && localtime_r(&second, &local))
        strftime(lines->clock, sizeof lines->clock, "%T", &local);
    lines->clock_second = second;
    writer_printf(lines->out, "%s.%09" PRId64 " (+", lines->clock, fraction);
    write_seconds(lines->out, from, to);
    writer_text(lines->out, ") ");
}

static void write_cpu(struct writer *out, int64_t cpu)
{
    if (cpu != UNKNOWN_ID)
        writer_printf(out, "(cpu %" PRId64 ") ", cpu);
}

static void write_id(struct writer *out, int64_t id)
{
    if (id == UNKNOWN_ID)
        writer_char(out, '?');
    else
        writer_decimal(out, id);
}

static void write_task(struct writer *out, const struct task *task)
{
    if (!task->name && task->tid == UNKNOWN_ID && task_pid(task) == UNKNOWN_ID)
        return;
    writer_char(out, '[');
    writer_safe(out, task->name ? task->name : "?");
    writer_text(out, " (");
    write_id(out, task_pid(task));
    writer_char(out, '/');
    write_id(out, task->tid);
    writer_text(out, ")] ");
}

static void write_head(struct lttng_lines *lines, const struct lttng_event *event)
{
    const struct foreign_event *source = event->source;
    if (source->timed) {
        write_time(lines, source->time, lines->timed ? lines->last_time : source->time,
                   source->time);
        lines->timed = true;
        lines->last_time = source->time;
    }
    if (event->host_name) {
        writer_safe(lines->out, event->host_name);
        writer_char(lines->out, ' ');
    }
    write_cpu(lines->out, event->cpu_id);
    write_task(lines->out, event->task);
    writer_safe(lines->out, source->name);
}

/* For a system call's fd, fd_in, dfd, oldfd, fildes and so on; else NULL. */
static const char *file_of(const struct lttng_event *event, const struct field *field)
{
    if (event->kind != LTTNG_CALL_ENTRY || !field_is_integer(field))
        return NULL;
    if (g_str_has_prefix(field->name, "fd") || g_str_has_suffix(field->name, "fd") ||
        strcmp(field->name, "fildes") == 0)
        return descriptor_name(event->task->process, field->integer);
    return NULL;
}

static void write_payload(struct writer *out, const struct lttng_event *event)
{
    writer_text(out, " (");
    FOR_MEMBERS (member, event->source->payload) {
        if (member != event->source->payload + 1)
            writer_text(out, ", ");
        foreign_write_field(out, member);
        const char *file = file_of(event, member);
        if (file) {
            writer_char(out, '<');
            writer_safe(out, file);
            writer_char(out, '>');
        }
    }
    writer_char(out, ')');
}

static void write_other_contexts(struct writer *out, const struct field *context)
{
    static const char *const identifying[] = {
        "pid", "tid", "ppid", "vpid", "vtid", "vppid", "procname", "hostname", NULL,
    };
    bool any = false;
    FOR_MEMBERS (member, context) {
        if (g_strv_contains(identifying, member->name))
            continue;
        writer_text(out, any ? ", " : " {");
        foreign_write_field(out, member);
        any = true;
    }
    if (any)
        writer_char(out, '}');
}

static void write_origin(struct lttng_lines *lines, const struct lttng_event *event)
{
    const struct open_call *call = &event->task->call;
    writer_text(lines->out, " [from ");
    if (event->source->timed)
        write_time(lines, call->time, call->time, event->source->time);
    write_cpu(lines->out, call->cpu);
    writer_safe(lines->out, call->event);
    writer_char(lines->out, ']');
}

static void end_line(struct lttng_lines *lines)
{
    writer_text(lines->out, lines->bold ? PLAIN "\n" : "\n");
    lines->awaited = NULL;
}

static void fold_exit(struct lttng_lines *lines, const struct lttng_event *event)
{
    writer_printf(lines->out, " = %" PRId64, event->result);
    if (event->source->timed) {
        writer_text(lines->out, " (");
        write_seconds(lines->out, event->task->call.time, event->source->time);
        writer_text(lines->out, "s)");
    }
    end_line(lines);
}

void lttng_lines_end(struct lttng_lines *lines)
{
    if (!lines->awaited)
        return;
    writer_text(lines->out, "  ...interrupted...");
    end_line(lines);
}

void lttng_lines_write(struct lttng_lines *lines, const struct lttng_event *event, bool bold)
{
    bool ends_call = event->kind == LTTNG_CALL_EXIT && event->task->call.name;
    if (ends_call && lines->awaited == event->task) {
        fold_exit(lines, event);
        return;
    }
    lttng_lines_end(lines);
    lines->bold = bold;
    if (bold)
        writer_text(lines->out, BOLD);
    write_head(lines, event);
    write_payload(lines->out, event);
    write_other_contexts(lines->out, event->source->context);
    if (ends_call)
        write_origin(lines, event);
    if (event->kind == LTTNG_CALL_ENTRY)
        lines->awaited = event->task;
    else
        end_line(lines);
}

/* ---- JSON ---- */

static void set_files(json_t *object, const struct lttng_event *event)
{
    json_t *files = NULL;
    FOR_MEMBERS (member, event->source->payload) {
        const char *file = file_of(event, member);
        if (!file)
            continue;
        if (!files)
            json_object_set_new(object, "files", files = json_object());
        json_object_set_new(files, member->name, json_from_text(file));
    }
}

static void set_call(json_t *object, const struct lttng_event *event)
{
    const struct open_call *call = &event->task->call;
    if (event->kind == LTTNG_CALL_ENTRY) {
        json_object_set_new(object, "syscall", json_from_text(event->call_name));
        set_files(object, event);
    } else if (event->kind == LTTNG_CALL_EXIT && call->name) {
        json_object_set_new(object, "syscall", json_from_text(call->name));
        if (event->source->timed)
            json_object_set_new(object, "duration", json_integer(event->source->time - call->time));
    }
}

json_t *lttng_event_json(const struct lttng_event *event)
{
    const struct foreign_event *source = event->source;
    json_t *object = json_pack("{so}", "event", json_from_text(source->name));
    if (source->timed)
        json_object_set_new(object, "time", json_integer(source->time));
    if (event->host_name)
        json_object_set_new(object, "host", json_from_text(event->host_name));
    foreign_set_id(object, "cpu", event->cpu_id);
    foreign_set_id(object, "pid", task_pid(event->task));
    foreign_set_id(object, "tid", event->task->tid);
    if (event->task->name)
        json_object_set_new(object, "procname", json_from_text(event->task->name));
    set_call(object, event);
    if (source->context->descendants)
        json_object_set_new(object, "context", foreign_field_json(source->context));
    json_object_set_new(object, "fields", foreign_field_json(source->payload));
    return object;
}
