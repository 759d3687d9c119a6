/* tenet.c: the text trace of the Tenet plug-in for IDA.
 *
 * A line holds the address of the instruction about to run, and what happened since the last line:
 * the registers that changed and the memory that was read or written, by the kernel too. */
#include "formats/base/common.h"
#include "util/text.h"

enum {
    REGISTER_COUNT = 16,
    REGISTERS_ROOM = (REGISTER_COUNT + 1) * (8 + PUT_NUMBER_ROOM),
    LONGEST_ITEMS = 1 << 24,
    ADVISED_LINES = 10000000,
};

struct tenet {
    struct writer *out;
    uint64_t lines;
    uint64_t general[REGISTER_COUNT], rip; /* as last written */
    GString *items;                        /* of memory, for the next line */
};

static void write_line(struct tenet *tenet, const uint64_t *general, uint64_t rip)
{
    static const char names[REGISTER_COUNT][5] = {
        "rax=", "rcx=", "rdx=", "rbx=", "rsp=", "rbp=", "rsi=", "rdi=",
        "r8=",  "r9=",  "r10=", "r11=", "r12=", "r13=", "r14=", "r15=",
    };
    char *out = writer_reserve(tenet->out, REGISTERS_ROOM);
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        if (general[i] != tenet->general[i] || tenet->lines == 0)
            out = put_text(put_address(put_text(out, names[i]), general[i]), ",");
        tenet->general[i] = general[i];
    }
    writer_commit(tenet->out, put_address(put_text(out, "rip="), rip));
    writer_bytes(tenet->out, tenet->items->str, tenet->items->len);
    writer_char(tenet->out, '\n');
    g_string_truncate(tenet->items, 0);
    tenet->rip = rip;
    tenet->lines++;
}

static void add_item(struct tenet *tenet, const char *name, uint64_t address, const uint8_t *bytes,
                     size_t size)
{
    GString *items = tenet->items;
    if (!bytes || size == 0 || tenet->lines == 0)
        return;
    if (items->len > LONGEST_ITEMS) /* a long rep then seems to run again, as it does under Pin */
        write_line(tenet, tenet->general, tenet->rip);
    size_t start = items->len;
    g_string_set_size(items, start + 2 * (size + PUT_NUMBER_ROOM));
    char *out = put_text(put_address(put_text(items->str + start, name), address), ":");
    for (size_t i = 0; i < size; i++)
        out = put_hex(out, bytes[i], 2);
    g_string_truncate(items, (size_t)(out - items->str));
}

static ff_status write_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    const ff_event *event = batch->event;
    if (event && shows_kernel_write(event))
        add_item(state, ",mw=", event->memory.address, event->data, event->data_size);
    for (struct step step = steps_of(batch); step_next(&step);) {
        if (step.kind == STEP_INSTRUCTION && step.registers)
            write_line(state, step.registers->general, step.instruction->address);
        for (size_t i = 0; i < step.access_count; i++) {
            const ff_access *access = &step.accesses[i];
            add_item(state, ",mr=", access->address, step.values[i].loaded, access->size);
            add_item(state, ",mw=", access->address, step.values[i].stored, access->size);
        }
    }
    return FF_OK;
}

static ff_status export_tenet(const struct export_job *job, ff_error *error)
{
    export_note_mixed_threads(job);
    g_autoptr(GString) items = g_string_new(NULL);
    struct tenet tenet = {.out = job->out, .items = items};
    ff_status status =
        export_walk(job, FF_WANT_VALUES | FF_WANT_REGISTERS, write_batch, &tenet, error);
    if (status == FF_OK && tenet.lines > ADVISED_LINES)
        export_note(job, "Tenet is made for up to %s lines; choose a part with --from and --count",
                    text_count(ADVISED_LINES).text);
    return status;
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    return counts->instructions * strlen("rax=0x401000,rip=0x7f0000001000\n") +
           counts->accesses * strlen(",mr=0x7f0000001000:0011223344556677");
}

const struct exporter tenet_exporter = {
    .name = "tenet",
    .summary = "Registers and memory at each step, for Tenet in IDA",
    .least_level = FF_LEVEL_FULL,
    .estimate = estimate,
    .run = export_tenet,
};
