/* io_log.c: follow descriptors and their offsets through a trace's events. */
#include "analysis/origin/io_log.h"

#include "abi/syscalls.h"
#include "analysis/usage/descriptors.h"
#include "analysis/usage/host_own.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* What one open() made, which dup and fork share. A descriptor's name points to its `name`. */
struct opening {
    struct io_file *input, *output;
    uint64_t offset;
    bool appends;
    char name[];
};

/* A thread, and its latest system call. */
struct pending {
    struct task *task;
    struct io_call call;
    uint64_t number;
};

struct reader {
    struct io_log *log;
    struct host *host;
    GHashTable *spawned;     /* see host_own.h */
    struct pending *pending; /* by thread index */
    GHashTable *openings;    /* by the address of their name */
    GHashTable *paths;       /* to struct io_file */
};

static struct io_file *new_file(struct reader *reader, const char *name, bool is_stream)
{
    struct io_file file = {g_string_chunk_insert_const(reader->log->names, name), is_stream,
                           is_stream ? 0 : FF_UNKNOWN_OFFSET, 0};
    struct io_file *kept = g_memdup2(&file, sizeof file);
    g_ptr_array_add(reader->log->files, kept);
    return kept;
}

static struct io_file *file_at_path(struct reader *reader, const char *path)
{
    struct io_file *file = g_hash_table_lookup(reader->paths, path);
    if (!file) {
        file = new_file(reader, path, false);
        g_hash_table_insert(reader->paths, (void *)file->name, file);
    }
    return file;
}

static void add_opening(struct reader *reader, struct process *process, int64_t descriptor,
                        struct io_file *input, struct io_file *output, uint64_t flags)
{
    size_t size = strlen(input->name) + 1;
    struct opening *opening = g_malloc(sizeof *opening + size);
    *opening = (struct opening){input, output, 0, flags & O_APPEND};
    g_hash_table_insert(reader->openings, memcpy(opening->name, input->name, size), opening);
    descriptor_open(process, descriptor, opening->name, (int64_t)flags);
}

static struct opening *opening_at(const struct reader *reader, const struct task *task,
                                  struct syscall_argument argument)
{
    if (!argument.exists)
        return NULL;
    const char *name = descriptor_name(task->process, task->call.arguments[argument.index]);
    return g_hash_table_lookup(reader->openings, name);
}

/* ---- Calls that open ---- */

static void open_standard_streams(struct reader *reader, struct process *process)
{
    static const char *const names[] = {"standard input", "standard output", "standard error"};
    for (int i = 0; i < 3; i++)
        add_opening(reader, process, i, new_file(reader, names[i], true),
                    new_file(reader, names[i], true), 0);
}

static void open_pair(struct reader *reader, const struct pending *pending, const int32_t ends[2])
{
    struct process *process = pending->task->process;
    bool is_pipe = pending->number != SYS_socketpair;
    uint64_t flags = pending->number == SYS_pipe ? 0 : pending->call.arguments[1] & O_CLOEXEC;
    struct io_file *forth = new_file(reader, is_pipe ? "pipe" : "socket", true);
    struct io_file *back = is_pipe ? forth : new_file(reader, "socket", true);
    add_opening(reader, process, ends[0], forth, back, flags);
    add_opening(reader, process, ends[1], back, forth, flags);
}

/* The descriptor has just been given its name. */
static void open_one(struct reader *reader, struct process *process, const struct pending *pending,
                     int64_t descriptor)
{
    const struct syscall_row *row = pending->call.row;
    const char *name = descriptor_name(process, descriptor);
    uint64_t flags = row->open_flags.exists ? pending->call.arguments[row->open_flags.index] : 0;
    if (!name)
        return;
    if (row->opened_kind) {
        add_opening(reader, process, descriptor, new_file(reader, name, true),
                    new_file(reader, name, true), flags & O_CLOEXEC);
        return;
    }
    struct io_file *file = file_at_path(reader, name);
    if (!file->is_stream && (flags & O_TRUNC || pending->number == SYS_creat))
        file->size = 0;
    add_opening(reader, process, descriptor, file, file, flags);
}

static void make_node(struct reader *reader, const struct task *task, uint64_t mode)
{
    if (task->call.path && S_ISFIFO(mode)) {
        struct io_file *fifo = new_file(reader, task->call.path, true);
        g_hash_table_insert(reader->paths, (void *)fifo->name, fifo);
    }
}

/* ---- Calls that move bytes ---- */

static uint64_t advanced(uint64_t offset, uint64_t size)
{
    return offset == FF_UNKNOWN_OFFSET ? offset : offset + size;
}

/* sendfile and its like take a pointer to an offset, after the descriptors or after each. */
static bool has_offset_in_memory(const struct pending *pending, struct syscall_argument descriptor)
{
    const struct io_call *call = &pending->call;
    if (pending->number == SYS_sendfile)
        return descriptor.index == call->row->from.index && call->arguments[2];
    return call->row->from.exists && call->row->to.exists && call->arguments[descriptor.index + 1];
}

static struct io_end pass_through(struct opening *opening, const struct pending *pending,
                                  bool writes)
{
    const struct io_call *call = &pending->call;
    struct syscall_argument given = call->row->file_offset;
    if (!opening)
        return (struct io_end){NULL, FF_UNKNOWN_OFFSET};
    struct io_file *file = writes ? opening->output : opening->input;
    if (given.exists && call->arguments[given.index] != FF_UNKNOWN_OFFSET)
        return (struct io_end){file, call->arguments[given.index]};
    if (has_offset_in_memory(pending, writes ? call->row->to : call->row->from))
        return (struct io_end){file, FF_UNKNOWN_OFFSET};
    if (writes && opening->appends)
        opening->offset = file->size;
    uint64_t *next = !file->is_stream ? &opening->offset : writes ? &file->size : &file->consumed;
    struct io_end end = {file, *next};
    uint64_t flags = pending->number == SYS_recvfrom  ? call->arguments[3]
                     : pending->number == SYS_recvmsg ? call->arguments[2]
                                                      : 0;
    *next = advanced(*next, flags & MSG_PEEK ? 0 : call->size);
    if (writes)
        file->size = MAX(file->size, *next);
    return end;
}

static void seek(struct opening *opening, uint64_t offset)
{
    if (opening && opening->input->is_stream)
        opening->input->consumed = offset; /* it was a file after all */
    else if (opening)
        opening->offset = offset;
}

static void leave_call(struct reader *reader, struct pending *pending, const ff_event *event)
{
    struct task *task = pending->task;
    struct io_call *call = &pending->call;
    const struct syscall_row *row = call->row;
    int64_t result = event->syscall_return.result;
    if (result && (row->from.exists || row->to.exists)) {
        call->size = (uint64_t)result;
        call->period.end = event->time;
        call->from = pass_through(opening_at(reader, task, row->from), pending, false);
        call->to = pass_through(opening_at(reader, task, row->to), pending, true);
        g_array_append_vals(reader->log->calls, call, 1);
    }
    descriptors_leave_call(reader->host, task, result);
    if (pending->number == SYS_lseek)
        seek(opening_at(reader, task, (struct syscall_argument){true, 0}), (uint64_t)result);
    else if (pending->number == SYS_mknod || pending->number == SYS_mknodat)
        make_node(reader, task, call->arguments[pending->number == SYS_mknod ? 1 : 2]);
    else if (syscall_opens(row) && !row->original.exists)
        open_one(reader, task->process, pending, result);
}

static void enter_call(struct reader *reader, struct pending *pending, const ff_batch *batch)
{
    const ff_event *event = batch->event;
    pending->number = event->syscall.number;
    pending->call = (struct io_call){.mark = {batch->thread, batch->position - 1},
                                     .row = syscall_row(pending->number),
                                     .period.start = event->time};
    memcpy(pending->call.arguments, event->syscall.arguments, sizeof pending->call.arguments);
    host_enter_call(reader->host, pending->task, event);
    descriptors_enter_call(pending->task);
}

static void add_event(struct reader *reader, const ff_batch *batch)
{
    const ff_event *event = batch->event;
    struct pending *pending = &reader->pending[batch->thread->index];
    int32_t ends[2];
    if (!pending->task)
        pending->task = host_start_thread(reader->host, reader->spawned, batch->thread);
    if (!g_hash_table_size(reader->openings))
        open_standard_streams(reader, pending->task->process);
    if (event->type == FF_EVENT_SYSCALL)
        enter_call(reader, pending, batch);
    else if (event->type == FF_EVENT_SPAWN)
        host_spawn_process(reader->host, reader->spawned, pending->task, event);
    else if (event_makes_pair(event, ends))
        open_pair(reader, pending, ends);
    else if (event->type == FF_EVENT_SYSCALL_RETURN && pending->task->call.name &&
             event->syscall_return.result >= 0)
        leave_call(reader, pending, event);
}

struct io_log *io_log_read(struct history *history)
{
    ff_trace *trace = history->view->trace;
    struct io_log *log = g_new(struct io_log, 1);
    *log = (struct io_log){g_array_new(FALSE, FALSE, sizeof(struct io_call)),
                           g_ptr_array_new_with_free_func(g_free), g_string_chunk_new(4096)};
    struct pending *pending = g_new0(struct pending, trace_thread_count(trace));
    g_autoptr(GHashTable) openings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) spawned = g_hash_table_new(NULL, NULL);
    struct reader reader = {log, host_new(), spawned, pending, openings, paths};
    g_autoptr(ff_cursor) cursor = NULL;
    ff_error error;
    history_check(history, ff_cursor_open(trace, FF_WANT_EVENTS_ONLY, &cursor, &error), &error);
    for (const ff_batch *batch; (batch = excerpt_next(history, cursor));)
        if (batch->event)
            add_event(&reader, batch);
    host_free(reader.host);
    g_free(pending);
    return log;
}

void io_log_free(struct io_log *log)
{
    if (!log)
        return;
    g_array_unref(log->calls);
    g_ptr_array_unref(log->files);
    g_string_chunk_free(log->names);
    g_free(log);
}
