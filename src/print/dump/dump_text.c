/* dump_text.c: `dump` for people. Only an instruction's line has a position. */
#include "abi/syscalls.h"
#include "print/dump/dump.h"
#include "symbols/disassemble.h"

#include <fcntl.h>
#include <inttypes.h>

enum { POSITION_WIDTH = 11, THREAD_WIDTH = 8, MOST_BYTES_SHOWN = 32 };

static void write_right_aligned(struct writer *out, uint64_t number, size_t width)
{
    char digits[PUT_NUMBER_ROOM];
    size_t length = (size_t)(put_decimal(digits, number) - digits);
    size_t padding = length < width ? width - length : 1;
    char *next = writer_reserve(out, padding + length);
    memset(next, ' ', padding);
    writer_commit(out, put_bytes(next + padding, digits, length));
}

/* Begins a line that belongs to the instruction above it. */
static void begin_detail(struct writer *out, const struct step *step)
{
    write_right_aligned(out, (uint32_t)step->thread->tid, POSITION_WIDTH + THREAD_WIDTH);
    writer_text(out, "      ");
}

static char *describe(const struct view *view, const struct step *step)
{
    const ff_instruction *instruction = step->instruction;
    const ff_mapping *mapping = step->block->mapping;
    char text[DISASSEMBLY_SIZE];
    disassemble(instruction, text);
    g_autofree char *place = symbolizer_place(view->symbols, mapping, instruction->address);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "  0x%-12" PRIx64 "  %-28s  %s", instruction->address, place, text);
    uint64_t target;
    if (mapping && disassemble_target(instruction, &target) && target >= mapping->start &&
        target < mapping->end) {
        g_autofree char *target_place = symbolizer_place(view->symbols, mapping, target);
        g_string_append_printf(line, " <%s>", target_place);
    }
    if (instruction->undescribed && view->summary->level > FF_LEVEL_FLOW)
        g_string_append(line, "  [accesses not recorded]");
    return text_safe(line->str);
}

/* As one little-endian number, however wide. */
static void write_value(struct writer *out, const char *before, const uint8_t *bytes, size_t size)
{
    writer_text(out, before);
    writer_text(out, "0x");
    while (size-- > 0)
        writer_hex(out, bytes[size], 2);
}

static void write_accesses(struct writer *out, const struct step *step)
{
    for (size_t i = 0; i < step->access_count; i++) {
        const ff_access *access = &step->accesses[i];
        begin_detail(out, step);
        writer_text(out, access_names[access->kind]);
        writer_text(out, " 0x");
        writer_hex(out, access->address, 1);
        writer_char(out, ' ');
        writer_decimal(out, access->size);
        const ff_value *value = step->values ? &step->values[i] : NULL;
        if (value && value->loaded)
            write_value(out, " = ", value->loaded, access->size);
        if (value && value->stored)
            write_value(out, value->loaded ? " -> " : " = ", value->stored, access->size);
        writer_text(out, step->kind == STEP_FAULTED_ACCESSES ? "  [before a fault]\n" : "\n");
    }
}

static void write_changed_registers(struct writer *out, const struct step *step)
{
    const ff_registers *before = &step->registers[0], *after = &step->registers[1];
    for (size_t i = 0; i < G_N_ELEMENTS(after->general); i++) {
        if (before->general[i] != after->general[i]) {
            begin_detail(out, step);
            writer_printf(out, "%s = 0x%" PRIx64 "\n", dump_register_names[i], after->general[i]);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(after->xmm); i++) {
        if (memcmp(before->xmm[i], after->xmm[i], sizeof after->xmm[i]) != 0) {
            begin_detail(out, step);
            writer_printf(out, "xmm%zu = 0x%016" PRIx64 "%016" PRIx64 "\n", i, after->xmm[i][1],
                          after->xmm[i][0]);
        }
    }
}

static void write_quoted(struct writer *out, const char *bytes)
{
    writer_char(out, '"');
    writer_safe(out, bytes);
    writer_char(out, '"');
}

static void write_argument(struct writer *out, char letter, uint64_t value)
{
    if (letter == 'f' && (int)value == AT_FDCWD)
        writer_text(out, "AT_FDCWD");
    else if (letter == 'f' || letter == 'd')
        writer_printf(out, "%d", (int)value);
    else if (letter == 'l')
        writer_printf(out, "%" PRId64, (int64_t)value);
    else if (letter == 'u')
        writer_decimal(out, value);
    else
        writer_printf(out, letter == 'o' ? "%#" PRIo64 : "%#" PRIx64, value);
}

static void write_syscall(struct writer *out, const ff_event *event)
{
    const char *signature = syscall_signature(event->syscall.number);
    writer_printf(out, " %s(", syscall_label(event->syscall.number).text);
    for (unsigned i = 0; signature[i]; i++) {
        const char *path = syscall_path_argument(event, i);
        writer_text(out, i ? ", " : "");
        if (path && event->syscall.arguments[i])
            write_quoted(out, path);
        else
            write_argument(out, signature[i], event->syscall.arguments[i]);
    }
    writer_char(out, ')');
}

static void write_result(struct writer *out, const ff_event *event)
{
    int64_t result = event->syscall_return.result;
    bool is_address = result > INT32_MAX;
    writer_printf(out, " %s = ", syscall_label(event->syscall_return.number).text);
    write_argument(out, is_address ? 'x' : 'l', (uint64_t)result);
    if (syscall_error_name(result))
        writer_printf(out, " %s", syscall_error_name(result));
}

static void write_signal(struct writer *out, const ff_event *event)
{
    writer_printf(out, " %s at 0x%" PRIx64 ", code %" PRId64,
                  signal_name(event->signal.number).text, event->signal.interrupted_address,
                  event->signal.code);
    if (event->signal.fault_address)
        writer_printf(out, ", address 0x%" PRIx64, event->signal.fault_address);
    if (event->signal.handler)
        writer_printf(out, ", handler 0x%" PRIx64, event->signal.handler);
    else
        writer_text(out, ", fatal");
}

static void write_map(struct writer *out, const ff_event *event)
{
    writer_printf(out, " 0x%" PRIx64 " %" PRIu64 " %s", event->map.address, event->map.size,
                  dump_map_content(event));
    if (event->data_size) {
        writer_char(out, ' ');
        write_quoted(out, (const char *)event->data);
    }
    if (event->map.content == FF_MAP_FILE || event->map.content == FF_MAP_MOVED || event->map.inode)
        writer_printf(out, " from 0x%" PRIx64, event->map.offset);
    if (event->map.inode && event->map.content != FF_MAP_FILE)
        writer_printf(out, " of object %" PRIu64 ":%" PRIu64, event->map.device, event->map.inode);
}

static void write_memory(struct writer *out, const ff_event *event)
{
    writer_printf(out, " 0x%" PRIx64 " %" PRIu64 " from %s", event->memory.address,
                  event->memory.size, dump_memory_source(event));
    if (event->memory.tid)
        writer_printf(out, " in thread %" PRIu64, event->memory.tid);
    writer_text(out, event->data_size ? ": " : "");
    writer_hex_bytes(out, event->data, MIN(event->data_size, (size_t)MOST_BYTES_SHOWN));
    writer_text(out, event->data_size > MOST_BYTES_SHOWN ? "..." : "");
}

static void write_event(struct writer *out, const struct step *step)
{
    const ff_event *event = step->event;
    begin_detail(out, step);
    writer_text(out, event_names[event->type]);
    switch (event->type) {
    case FF_EVENT_SYSCALL:
        write_syscall(out, event);
        break;
    case FF_EVENT_SYSCALL_RETURN:
        write_result(out, event);
        break;
    case FF_EVENT_SIGNAL:
        write_signal(out, event);
        break;
    case FF_EVENT_THREAD_START:
        writer_printf(out, " in process %d ", step->thread->image->pid);
        write_quoted(out, step->thread->image->path);
        break;
    case FF_EVENT_RENAME:
        writer_char(out, ' ');
        write_quoted(out, (const char *)event->data);
        break;
    case FF_EVENT_SPAWN:
        writer_printf(out, " %" PRIu64, event->spawn.tid);
        break;
    case FF_EVENT_MAP:
        write_map(out, event);
        break;
    case FF_EVENT_MEMORY:
        write_memory(out, event);
        break;
    default:
        break;
    }
    writer_char(out, '\n');
}

void dump_text_step(struct dump *dump, const struct step *step)
{
    struct writer *out = dump->out;
    if (step->kind == STEP_EVENT) {
        write_event(out, step);
        return;
    }
    if (step->kind == STEP_INSTRUCTION) {
        write_right_aligned(out, step->position, POSITION_WIDTH);
        write_right_aligned(out, (uint32_t)step->thread->tid, THREAD_WIDTH);
        writer_text(out, dump_description(dump, step, describe));
        writer_char(out, '\n');
    }
    write_accesses(out, step);
    if (step->kind == STEP_INSTRUCTION && step->registers)
        write_changed_registers(out, step);
}
