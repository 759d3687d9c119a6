/* lttng_kernel.c: system calls, signals and the life of processes, as lttng-modules names them. */
#include "formats/lttng/lttng_kernel.h"

#include "abi/syscalls.h"

#include <sched.h>
#include <sys/syscall.h>

enum event_id {
    EVENT_UNKNOWN_ENTRY,
    EVENT_UNKNOWN_EXIT,
    EVENT_FORK,
    EVENT_EXEC,
    EVENT_EXIT,
    EVENT_SIGNAL,
    EVENT_SWITCH,
};

enum { MOST_FIELDS_SIZE = 64 };

static const struct {
    const char *name, *fields;
} events[] = {
    [EVENT_UNKNOWN_ENTRY] = {"syscall_entry_unknown", "i32 _id; x64 _args[6];"},
    [EVENT_UNKNOWN_EXIT] = {"syscall_exit_unknown", "i32 _id; i64 _ret; x64 _args[6];"},
    [EVENT_FORK] = {"sched_process_fork",
                    "character _parent_comm[16]; i32 _parent_tid; i32 _parent_pid; "
                    "character _child_comm[16]; i32 _child_tid; i32 _child_pid;"},
    [EVENT_EXEC] = {"sched_process_exec", "string _filename; i32 _tid; i32 _old_tid;"},
    [EVENT_EXIT] = {"sched_process_exit", "character _comm[16]; i32 _tid;"},
    [EVENT_SIGNAL] = {"signal_deliver", "i32 _sig; i32 _code; x64 _sa_handler;"},
    [EVENT_SWITCH] = {"sched_switch", SWITCH_FIELDS},
};

/* NULL if the table has none. The name ends at a space. */
static const char *known_name(uint64_t number, unsigned index)
{
    const char *name = syscall_row(number)->argument_names;
    for (; name && index; index--) {
        name = strchr(name, ' ');
        name = name ? name + 1 : NULL;
    }
    return name;
}

/* An output goes in the exit event. */
static bool is_output(uint64_t number, unsigned index)
{
    const char *name = known_name(number, index);
    return name && name[0] == '>';
}

static bool is_narrow(char letter)
{
    return strchr("dfo", letter) != NULL;
}

static const char *type_of(char letter)
{
    switch (letter) {
    case 'p':
        return "string";
    case 'l':
        return "i64";
    case 'u':
        return "u64";
    default:
        return is_narrow(letter) ? "i32" : "x64";
    }
}

/* Without a known name, the first descriptor is `fd`, the first path `filename`. */
static void declare_argument(GString *fields, uint64_t number, unsigned index)
{
    const char *signature = syscall_signature(number), *name = known_name(number, index);
    char letter = signature[index];
    g_string_append_printf(fields, "%s _", type_of(letter));
    if (is_output(number, index))
        name++;
    if (name)
        g_string_append_len(fields, name, (gssize)strcspn(name, " "));
    else if (strchr("fp", letter) && strchr(signature, letter) == signature + index)
        g_string_append(fields, letter == 'f' ? "fd" : "filename");
    else
        g_string_append_printf(fields, "arg%u", index);
    g_string_append(fields, "; ");
}

static void declare_syscall(struct kernel_trace *trace, uint64_t number, bool is_exit)
{
    g_autofree char *name =
        g_strconcat(is_exit ? "syscall_exit_" : "syscall_entry_", syscall_name(number), NULL);
    g_autoptr(GString) fields = g_string_new(is_exit ? "i64 _ret; " : "");
    for (unsigned i = 0; i < syscall_argument_count(number); i++)
        if (is_output(number, i) == is_exit)
            declare_argument(fields, number, i);
    lttng_declare_event(trace->metadata, trace->event_count++, name, g_strchomp(fields->str));
}

/* The exit's id is the next. */
static uint32_t entry_id(struct kernel_trace *trace, uint64_t number)
{
    if (!syscall_name(number))
        return EVENT_UNKNOWN_ENTRY;
    if (!trace->entry_ids[number]) {
        trace->entry_ids[number] = trace->event_count;
        declare_syscall(trace, number, false);
        declare_syscall(trace, number, true);
    }
    return trace->entry_ids[number];
}

void kernel_trace_init(struct kernel_trace *trace, const struct view *view)
{
    trace->metadata = lttng_metadata_new(view, "kernel", "lttng-modules",
                                         "i32 _pid; i32 _tid; i32 _ppid; character _procname[16];");
    trace->event_count = G_N_ELEMENTS(events);
    trace->execs = g_hash_table_new(NULL, NULL);
    trace->schedule = schedule_new();
    trace->entry_ids = g_new0(uint32_t, syscall_limit());
    for (uint32_t id = 0; id < G_N_ELEMENTS(events); id++)
        lttng_declare_event(trace->metadata, id, events[id].name, events[id].fields);
}

void kernel_trace_clear(struct kernel_trace *trace)
{
    g_string_free(trace->metadata, TRUE);
    g_free(trace->entry_ids);
    g_hash_table_unref(trace->execs);
    schedule_free(trace->schedule);
}

ff_status kernel_trace_write_switches(struct kernel_trace *trace, const struct export_job *job,
                                      ff_error *error)
{
    return schedule_write(trace->schedule, job, EVENT_SWITCH, error);
}

static char *begin_event(struct kernel_thread *thread, const struct track *track, uint32_t id,
                         size_t text_size)
{
    char *out = lttng_begin_event(&thread->stream, track, id,
                                  LTTNG_KERNEL_CONTEXTS_SIZE + MOST_FIELDS_SIZE + text_size);
    return put_kernel_contexts(out, track->thread, track->name);
}

static char *put_argument(char *out, const struct kernel_thread *thread, const ff_event *event,
                          unsigned index)
{
    char letter = syscall_signature(thread->number)[index];
    uint64_t value = thread->arguments[index];
    if (letter != 'p')
        return is_narrow(letter) ? put_u32(out, (uint32_t)value) : put_u64(out, value);
    const char *path = syscall_path_argument(event, index);
    return put_string(out, path ? path : "");
}

static char *put_syscall(struct kernel_thread *thread, const struct track *track,
                         const ff_event *event, bool is_exit)
{
    uint64_t number = thread->number;
    bool is_known = syscall_name(number) != NULL;
    uint32_t id = entry_id(thread->trace, number) + is_exit;
    char *out = begin_event(thread, track, id, event->data_size);
    if (!is_known)
        out = put_u32(out, (uint32_t)number);
    if (is_exit)
        out = put_u64(out, (uint64_t)event->syscall_return.result);
    if (!is_known)
        return put_bytes(out, thread->arguments, sizeof thread->arguments);
    for (unsigned i = 0; i < syscall_argument_count(number); i++)
        if (is_output(number, i) == is_exit)
            out = put_argument(out, thread, event, i);
    return out;
}

/* The kernel logs it before the child runs, so it goes at the start of the call. */
static char *put_fork(struct kernel_thread *thread, const struct track *track,
                      const ff_event *event)
{
    uint32_t pid = track->thread->image->pid, child = (uint32_t)event->spawn.tid;
    const struct track *when = thread->caller.thread ? &thread->caller : track;
    char *out = put_name(begin_event(thread, when, EVENT_FORK, 0), track);
    out = put_name(put_u32(put_u32(out, track->thread->tid), pid), track);
    return put_u32(put_u32(out, child), event->spawn.clone_flags & CLONE_THREAD ? pid : child);
}

/* The call that made a new image has no recorded return, but it succeeded. */
static char *put_exec(struct kernel_thread *thread, const struct track *track)
{
    const ff_image *image = track->thread->image;
    if (image->origin != FF_IMAGE_EXEC || track->thread->tid != image->pid)
        return NULL;
    char *out = begin_event(thread, track, EVENT_EXEC, strlen(image->path));
    out = put_u32(put_u32(put_string(out, image->path), image->pid), image->pid);
    void *number = g_hash_table_lookup(thread->trace->execs, GINT_TO_POINTER(image->pid));
    if (!number)
        return out;
    ctf_stream_commit(thread->stream.ctf, out);
    thread->number = GPOINTER_TO_UINT(number);
    return put_syscall(thread, track, &(ff_event){.syscall_return.result = 0}, true);
}

static char *put_exit(struct kernel_thread *thread, const struct track *track)
{
    char *out = put_name(begin_event(thread, track, EVENT_EXIT, 0), track);
    return put_u32(out, track->thread->tid);
}

static char *put_signal(struct kernel_thread *thread, const struct track *track,
                        const ff_event *event)
{
    char *out = put_u32(begin_event(thread, track, EVENT_SIGNAL, 0), event->signal.number);
    return put_u64(put_u32(out, (uint32_t)event->signal.code), event->signal.handler);
}

/* NULL if LTTng has no such event. */
static char *put_event(struct kernel_thread *thread, const struct track *track,
                       const ff_event *event)
{
    switch (event->type) {
    case FF_EVENT_SYSCALL:
        thread->number = event->syscall.number;
        memcpy(thread->arguments, event->syscall.arguments, sizeof thread->arguments);
        if (thread->number == SYS_execve || thread->number == SYS_execveat)
            g_hash_table_insert(thread->trace->execs, GINT_TO_POINTER(track->thread->image->pid),
                                GUINT_TO_POINTER(thread->number));
        return put_syscall(thread, track, event, false);
    case FF_EVENT_SYSCALL_RETURN:
        thread->number = event->syscall_return.number;
        return put_syscall(thread, track, event, true);
    case FF_EVENT_SPAWN:
        return put_fork(thread, track, event);
    case FF_EVENT_THREAD_START:
        return put_exec(thread, track);
    case FF_EVENT_THREAD_END:
        return put_exit(thread, track);
    case FF_EVENT_SIGNAL:
        return put_signal(thread, track, event);
    default:
        return NULL;
    }
}

void lttng_kernel_event(struct kernel_thread *thread, const struct track *track,
                        const ff_event *event)
{
    char *end = put_event(thread, track, event);
    if (end) {
        ctf_stream_commit(thread->stream.ctf, end);
        thread->caller = event->type == FF_EVENT_SYSCALL ? *track : (struct track){0};
    }
    if (end || event->type == FF_EVENT_THREAD_START)
        schedule_note(thread->trace->schedule, track, event);
}
