/* lttng_reader.c: follow threads, system calls and descriptors through LTTng's events, and perf's.
 */
#include "formats/lttng/lttng_reader.h"

#include "analysis/usage/descriptors.h"
#include "util/text.h"

#include <string.h>

struct machine {
    struct host *host;
    GHashTable *cpus;        /* id > struct lttng_cpu */
    GHashTable *stand_ins;   /* struct process > the task for its unidentified threads */
    GHashTable *file_tables; /* kernel address > struct process */
};

struct lttng_state {
    GHashTable *machines; /* by host name */
    struct machine *current;
};

static void free_machine(void *data)
{
    struct machine *machine = data;
    host_free(machine->host);
    g_hash_table_unref(machine->cpus);
    g_hash_table_unref(machine->stand_ins);
    g_hash_table_unref(machine->file_tables);
    g_free(machine);
}

struct lttng_state *lttng_state_new(void)
{
    struct lttng_state *state = g_new0(struct lttng_state, 1);
    state->machines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_machine);
    return state;
}

void lttng_state_free(struct lttng_state *state)
{
    g_hash_table_unref(state->machines);
    g_free(state);
}

static struct machine *find_machine(struct lttng_state *state, const char *name)
{
    struct machine *machine = g_hash_table_lookup(state->machines, name);
    if (machine)
        return machine;
    machine = g_new(struct machine, 1);
    *machine = (struct machine){
        .host = host_new(),
        .cpus = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .stand_ins = g_hash_table_new(NULL, NULL),
        .file_tables = g_hash_table_new(NULL, NULL),
    };
    g_hash_table_insert(state->machines, g_strdup(name), machine);
    return machine;
}

static struct lttng_cpu *find_cpu(struct machine *machine, int64_t id, int64_t time)
{
    struct lttng_cpu *cpu = g_hash_table_lookup(machine->cpus, (void *)id);
    if (cpu)
        return cpu;
    cpu = g_new(struct lttng_cpu, 1);
    *cpu = (struct lttng_cpu){
        .running = host_unlisted_task(machine->host, UNKNOWN_ID, NULL),
        .idle = host_unlisted_task(machine->host, 0, NULL),
        .since = time,
    };
    cpu->idle->process->pid_known = true;
    g_hash_table_insert(machine->cpus, (void *)id, cpu);
    return cpu;
}

/* ---- Who ran ---- */

/* The first of the fields that is there and not negative. */
static int64_t id_field(const struct field *parent, const char *name, const char *other_name)
{
    int64_t id = field_integer(parent, name, UNKNOWN_ID);
    if (id < 0 && other_name)
        id = field_integer(parent, other_name, UNKNOWN_ID);
    return id < 0 ? UNKNOWN_ID : id;
}

/* Every CPU's idle thread has the id 0. */
static struct task *task_by_id(const struct lttng_event *event, int64_t tid)
{
    if (tid == UNKNOWN_ID)
        return event->cpu->running;
    return tid == 0 ? event->cpu->idle : host_task(event->host, tid);
}

static struct task *stand_in_of(struct machine *machine, int64_t pid)
{
    struct process *process = host_process(machine->host, pid);
    struct task *task = g_hash_table_lookup(machine->stand_ins, process);
    if (!task) {
        task = host_unlisted_task(machine->host, UNKNOWN_ID, process);
        g_hash_table_insert(machine->stand_ins, process, task);
    }
    return task;
}

static struct task *running_task(struct machine *machine, const struct lttng_event *event)
{
    const struct foreign_event *source = event->source;
    int64_t tid = id_field(source->context, "tid", "vtid");
    int64_t pid = id_field(source->context, "pid", "vpid");
    const char *name = field_string(source->context, "procname");
    if (tid == UNKNOWN_ID)
        tid = event->kind == LTTNG_SWITCH ? id_field(source->payload, "prev_tid", "prev_pid")
                                          : id_field(source->payload, "perf_tid", NULL);
    if (pid == UNKNOWN_ID)
        pid = id_field(source->payload, "perf_pid", NULL);
    if (pid == UNKNOWN_ID)
        pid = id_field(source->environment, "vpid", NULL);

    struct task *task = task_by_id(event, tid);
    if (tid == UNKNOWN_ID && pid != UNKNOWN_ID && task->process->pid != pid)
        task = stand_in_of(machine, pid);
    if (task->tid != 0)
        host_set_ids(event->host, task, pid, id_field(source->context, "ppid", "vppid"));
    if (!name && !task->name)
        name = field_string(source->environment, "procname");
    host_set_name(event->host, task, name);
    return task;
}

/* The switch itself is the better witness, as contexts may be those of either thread. */
static void identify_switch(struct lttng_event *event)
{
    const struct field *payload = event->source->payload;
    event->task = task_by_id(event, id_field(payload, "prev_tid", "prev_pid"));
    event->next = task_by_id(event, id_field(payload, "next_tid", "next_pid"));
    host_set_name(event->host, event->task, field_string(payload, "prev_comm"));
    host_set_name(event->host, event->next, field_string(payload, "next_comm"));
}

/* perf puts the subsystem in front: "sched:sched_switch". */
static const char *plain_name(const struct foreign_event *source)
{
    const char *rest = text_after(source->name, "sched:");
    return rest ? rest : source->name;
}

static void identify_call(struct lttng_event *event)
{
    const struct foreign_event *source = event->source;
    const char *name = text_after(source->name, "compat_");
    name = name ? name : source->name;
    event->call_name = text_after(name, "syscall_entry_");
    /* Other tracers might begin a name with so short a prefix. */
    if (!event->call_name &&
        (event->task->tid != UNKNOWN_ID ||
         g_strcmp0(field_string(source->environment, "domain"), "kernel") == 0))
        event->call_name = text_after(name, "sys_");
    if (event->call_name) {
        event->kind = LTTNG_CALL_ENTRY;
    } else if (text_after(name, "syscall_exit_") || strcmp(name, "exit_syscall") == 0) {
        event->kind = LTTNG_CALL_EXIT;
        event->result = field_integer(source->payload, "ret", 0);
        /* After a lost event, the open call is not the one that ends here. */
        const char *ending = text_after(name, "syscall_exit_");
        if (ending && g_strcmp0(ending, event->task->call.name) != 0)
            event->task->call.name = NULL;
    }
}

struct lttng_event lttng_identify(struct lttng_state *state, const struct foreign_event *source)
{
    const char *machine_name = field_string(source->environment, "hostname");
    if (!machine_name)
        machine_name = field_string(source->environment, "host");
    const char *context_name = field_string(source->context, "hostname");
    struct machine *machine = find_machine(state, machine_name ? machine_name : "");
    state->current = machine;
    struct lttng_event event = {
        .source = source,
        .kind = strcmp(plain_name(source), "sched_switch") == 0 ? LTTNG_SWITCH : LTTNG_OTHER,
        .host = machine->host,
        .host_name = context_name ? context_name : machine_name,
        .cpu_id =
            field_integer(source->packet, "cpu_id", id_field(source->payload, "perf_cpu", NULL)),
    };
    event.cpu = find_cpu(machine, event.cpu_id, source->time);
    event.cpu->last_event = source->time;
    event.task = running_task(machine, &event);
    if (event.kind == LTTNG_SWITCH)
        identify_switch(&event);
    else
        identify_call(&event);
    return event;
}

/* ---- What changed ---- */

static void apply_entry(const struct lttng_event *event)
{
    struct open_call *call = &event->task->call;
    *call = (struct open_call){
        .name = host_text(event->host, event->call_name),
        .event = host_text(event->host, event->source->name),
        .time = event->source->time,
        .cpu = event->cpu_id,
    };
    int place = 0;
    FOR_MEMBERS (member, event->source->payload) {
        if (member->kind == FIELD_STRING && !call->path)
            call->path = host_text(event->host, member->string);
        if (place < CALL_ARGUMENTS)
            call->arguments[place++] = field_is_integer(member) ? member->integer : 0;
    }
    descriptors_enter_call(event->task);
}

static void apply_exit(const struct lttng_event *event)
{
    struct task *task = event->task;
    if (!task->call.name)
        return;
    descriptors_leave_call(event->host, task, event->result);
    if (event->result == 0 && g_str_has_prefix(task->call.name, "pipe")) {
        const struct field *ends = field_compound(event->source->payload, "fildes");
        FOR_MEMBERS (end, ends)
            descriptor_open(task->process, end->integer, "pipe", task->call.arguments[0]);
    }
    task->call.name = NULL;
}

static void apply_switch(const struct lttng_event *event)
{
    struct lttng_cpu *cpu = event->cpu;
    /* Only now is it known whose call the stand-in began. */
    if (!cpu->switched && cpu->running->call.name)
        event->task->call = cpu->running->call;
    cpu->running = event->next;
    cpu->switched = true;
    cpu->since = event->source->time;
}

static void apply_fork(struct machine *machine, const struct lttng_event *event)
{
    const struct field *payload = event->source->payload;
    int64_t child_tid = id_field(payload, "child_tid", "child_pid");
    if (child_tid <= 0)
        return;
    /* perf, like the kernel, calls thread ids pids. */
    bool has_pids = id_field(payload, "child_tid", NULL) != UNKNOWN_ID;
    struct task *parent = task_by_id(event, id_field(payload, "parent_tid", "parent_pid"));
    if (has_pids)
        host_set_ids(machine->host, parent, id_field(payload, "parent_pid", NULL), UNKNOWN_ID);
    struct task *child = host_spawn(machine->host, parent, child_tid,
                                    has_pids ? id_field(payload, "child_pid", NULL) : UNKNOWN_ID);
    host_set_name(machine->host, child, field_string(payload, "child_comm"));
}

static void apply_exec(struct machine *machine, const struct lttng_event *event)
{
    const struct field *payload = event->source->payload;
    struct task *task = task_by_id(event, id_field(payload, "tid", "pid"));
    struct task *caller = task_by_id(event, id_field(payload, "old_tid", "old_pid"));
    /* A thread that is not the first takes over the first one's id. */
    if (caller != task) {
        task->call = caller->call;
        caller->call.name = NULL;
        if (event->cpu->running == caller)
            event->cpu->running = task;
    }
    descriptors_exec(task->process);
    const char *path = field_string(payload, "filename");
    if (path && !field_string(event->source->context, "procname")) {
        g_autofree char *file = g_path_get_basename(path);
        g_autofree char *name = g_strndup(file, KERNEL_NAME_LENGTH);
        host_set_name(machine->host, task, name);
    }
}

static void apply_process_state(struct machine *machine, const struct lttng_event *event)
{
    const struct field *payload = event->source->payload;
    int64_t tid = id_field(payload, "tid", NULL);
    if (tid <= 0)
        return;
    struct task *task = host_task(machine->host, tid);
    host_set_ids(machine->host, task, id_field(payload, "pid", NULL),
                 id_field(payload, "ppid", NULL));
    host_set_name(machine->host, task, field_string(payload, "name"));
    int64_t table = field_integer(payload, "file_table_address", 0);
    if (table)
        g_hash_table_insert(machine->file_tables, (void *)table, task->process);
}

static void apply_descriptor_state(struct machine *machine, const struct lttng_event *event)
{
    const struct field *payload = event->source->payload;
    int64_t pid = id_field(payload, "pid", NULL);
    int64_t table = field_integer(payload, "file_table_address", 0);
    struct process *process = pid != UNKNOWN_ID
                                  ? host_process(machine->host, pid)
                                  : g_hash_table_lookup(machine->file_tables, (void *)table);
    if (process)
        descriptor_open(process, field_integer(payload, "fd", UNKNOWN_ID),
                        host_text(machine->host, field_string(payload, "filename")),
                        field_integer(payload, "flags", 0));
}

void lttng_apply(struct lttng_state *state, const struct lttng_event *event)
{
    static const struct {
        const char *name;
        void (*apply)(struct machine *machine, const struct lttng_event *event);
    } changes[] = {
        {"sched_process_fork", apply_fork},
        {"sched_process_exec", apply_exec},
        {"lttng_statedump_process_state", apply_process_state},
        {"lttng_statedump_file_descriptor", apply_descriptor_state},
    };
    if (event->kind == LTTNG_CALL_ENTRY)
        apply_entry(event);
    else if (event->kind == LTTNG_CALL_EXIT)
        apply_exit(event);
    else if (event->kind == LTTNG_SWITCH)
        apply_switch(event);
    const char *name = plain_name(event->source);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        if (strcmp(changes[i].name, name) == 0)
            changes[i].apply(state->current, event);
}
