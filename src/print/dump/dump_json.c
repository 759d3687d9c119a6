/* dump_json.c: `dump` for programs, one object on each line.
 *
 * Instructions and accesses come by the billion, so their lines are put together here from numbers
 * and from text that jansson made once. */
#include "abi/syscalls.h"
#include "print/dump/dump.h"
#include "symbols/disassemble.h"

#include <inttypes.h>

static void begin_line(struct writer *out, const char *event, const struct step *step)
{
    writer_text(out, "{\"event\": \"");
    writer_text(out, event);
    writer_text(out, "\", \"position\": ");
    writer_decimal(out, step->position);
    writer_text(out, ", \"pid\": ");
    writer_decimal(out, (uint32_t)step->thread->image->pid);
    writer_text(out, ", \"tid\": ");
    writer_decimal(out, (uint32_t)step->thread->tid);
    writer_text(out, ", ");
}

/* The object's members without its braces. Takes over the reference. */
static char *members_of(json_t *object)
{
    char *text = json_dumps(object, JSON_EMBED | JSON_ENSURE_ASCII);
    json_decref(object);
    return text;
}

static void write_members(struct writer *out, json_t *object)
{
    g_autofree char *text = members_of(object);
    writer_text(out, text);
}

static char *describe(const struct view *view, const struct step *step)
{
    const ff_instruction *instruction = step->instruction;
    const ff_mapping *mapping = step->block->mapping;
    const ff_function *function = ff_function_at(view->symbols, mapping, instruction->address);
    char text[DISASSEMBLY_SIZE];
    disassemble(instruction, text);
    json_t *object = json_object();
    json_put_address(object, "address", instruction->address);
    json_put_number(object, "length", instruction->length);
    json_object_set_new(object, "bytes", json_from_bytes(instruction->bytes, instruction->length));
    json_put_text(object, "function", function->name);
    json_put_number(object, "offset", function_offset(function, mapping, instruction->address));
    json_put_text(object, "module", mapping ? mapping->module->path : NULL);
    json_put_text(object, "text", text);
    if (instruction->undescribed && view->summary->level > FF_LEVEL_FLOW)
        json_object_set_new(object, "undescribed", json_true());
    return members_of(object);
}

static json_t *changed_registers(const ff_registers *before, const ff_registers *after)
{
    json_t *changed = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(after->general); i++)
        if (before->general[i] != after->general[i])
            json_put_address(changed, dump_register_names[i], after->general[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(after->xmm); i++) {
        if (memcmp(before->xmm[i], after->xmm[i], sizeof after->xmm[i]) == 0)
            continue;
        g_autofree char *name = g_strdup_printf("xmm%zu", i);
        json_object_set_new(
            changed, name,
            json_sprintf("0x%016" PRIx64 "%016" PRIx64, after->xmm[i][1], after->xmm[i][0]));
    }
    return changed;
}

static void write_instruction(struct dump *dump, const struct step *step)
{
    begin_line(dump->out, "instr", step);
    writer_text(dump->out, dump_description(dump, step, describe));
    if (step->registers) {
        json_t *changed = changed_registers(&step->registers[0], &step->registers[1]);
        writer_text(dump->out, ", ");
        write_members(dump->out, json_pack("{so}", "registers", changed));
    }
    writer_text(dump->out, "}\n");
}

static void write_value(struct writer *out, const char *opening, const uint8_t *bytes, size_t size)
{
    if (!bytes)
        return;
    writer_text(out, opening);
    writer_hex_bytes(out, bytes, size);
    writer_char(out, '"');
}

static void write_accesses(struct writer *out, const struct step *step)
{
    for (size_t i = 0; i < step->access_count; i++) {
        const ff_access *access = &step->accesses[i];
        begin_line(out, step->kind == STEP_FAULTED_ACCESSES ? "faulted_mem" : "mem", step);
        writer_text(out, "\"op\": \"");
        writer_text(out, access_names[access->kind]);
        writer_text(out, "\", \"address\": \"0x");
        writer_hex(out, access->address, 1);
        writer_text(out, "\", \"size\": ");
        writer_decimal(out, access->size);
        if (step->values) {
            write_value(out, ", \"loaded\": \"", step->values[i].loaded, access->size);
            write_value(out, ", \"stored\": \"", step->values[i].stored, access->size);
        }
        writer_text(out, "}\n");
    }
}

static void add_syscall(json_t *object, const ff_event *event)
{
    json_t *arguments = json_array(), *paths = json_array();
    for (unsigned i = 0; i < syscall_argument_count(event->syscall.number); i++) {
        json_array_append_new(arguments, json_from_address(event->syscall.arguments[i]));
        if (syscall_path_argument(event, i))
            json_array_append_new(paths, json_from_text(syscall_path_argument(event, i)));
    }
    json_put_text(object, "name", syscall_label(event->syscall.number).text);
    json_put_number(object, "number", event->syscall.number);
    json_object_set_new(object, "arguments", arguments);
    json_object_set_new(object, "paths", paths);
}

static void add_syscall_return(json_t *object, const ff_event *event)
{
    json_put_text(object, "name", syscall_label(event->syscall_return.number).text);
    json_put_number(object, "number", event->syscall_return.number);
    json_put_number(object, "result", (uint64_t)event->syscall_return.result);
    json_put_text(object, "error", syscall_error_name(event->syscall_return.result));
}

static void add_signal(json_t *object, const ff_event *event)
{
    json_put_text(object, "name", signal_name(event->signal.number).text);
    json_put_number(object, "number", event->signal.number);
    json_put_number(object, "code", (uint64_t)event->signal.code);
    json_put_address(object, "address", event->signal.interrupted_address);
    json_put_address(object, "fault_address", event->signal.fault_address);
    json_object_set_new(object, "handler",
                        event->signal.handler ? json_from_address(event->signal.handler)
                                              : json_null());
}

static void add_resume(json_t *object, const ff_event *event)
{
    json_put_address(object, "address", event->resume.address);
    json_put_address(object, "stack_pointer", event->resume.stack_pointer);
}

static void add_rename(json_t *object, const ff_event *event)
{
    json_put_text(object, "name", (const char *)event->data);
}

static void add_spawn(json_t *object, const ff_event *event)
{
    json_put_number(object, "child", event->spawn.tid);
    json_put_address(object, "flags", event->spawn.clone_flags);
}

static void add_map(json_t *object, const ff_event *event)
{
    json_put_address(object, "address", event->map.address);
    json_put_number(object, "size", event->map.size);
    json_put_text(object, "content", dump_map_content(event));
    json_put_address(object, "offset", event->map.offset);
    json_put_text(object, "path", event->data_size ? (const char *)event->data : NULL);
    json_put_number(object, "device", event->map.device);
    json_put_number(object, "inode", event->map.inode);
}

static void add_memory(json_t *object, const ff_event *event)
{
    json_put_address(object, "address", event->memory.address);
    json_put_number(object, "size", event->memory.size);
    json_put_text(object, "source", dump_memory_source(event));
    json_object_set_new(object, "bytes",
                        event->data_size ? json_from_bytes(event->data, event->data_size)
                                         : json_null());
    if (event->memory.tid)
        json_put_number(object, "target", event->memory.tid);
}

static void write_event(struct writer *out, const struct step *step)
{
    static void (*const adders[])(json_t *, const ff_event *) = {
        [FF_EVENT_THREAD_START] = add_resume,
        [FF_EVENT_SYSCALL] = add_syscall,
        [FF_EVENT_SYSCALL_RETURN] = add_syscall_return,
        [FF_EVENT_SIGNAL] = add_signal,
        [FF_EVENT_SIGNAL_RETURN] = add_resume,
        [FF_EVENT_REGION_START] = add_resume,
        [FF_EVENT_RENAME] = add_rename,
        [FF_EVENT_SPAWN] = add_spawn,
        [FF_EVENT_MAP] = add_map,
        [FF_EVENT_MEMORY] = add_memory,
    };
    const ff_event *event = step->event;
    json_t *object = json_object();
    json_put_number(object, "time", event->time);
    json_put_number(object, "cpu", event->cpu);
    if (adders[event->type])
        adders[event->type](object, event);
    begin_line(out, event_names[event->type], step);
    write_members(out, object);
    writer_text(out, "}\n");
}

void dump_json_step(struct dump *dump, const struct step *step)
{
    if (step->kind == STEP_EVENT)
        write_event(dump->out, step);
    if (step->kind == STEP_INSTRUCTION)
        write_instruction(dump, step);
    write_accesses(dump->out, step);
}
