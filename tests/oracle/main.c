/* main.c: check a recording against the processor, one instruction at a time.
 *
 *     oracle TRACE footfall record -o TRACE -- GUEST
 *
 * Prints how much it compared and exits 0, or describes the first difference and exits 1. */
#include "oracle.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRAP_FLAG 0x100

struct comparison {
    struct twin twin;
    ff_level level;
    uint64_t instructions, accesses, values, register_sets, stack_pointers;
    uint64_t address; /* of the instruction in hand, which is `code` */
    struct decoded code;
};

G_GNUC_PRINTF(2, 3)
static _Noreturn void differ(const struct comparison *c, const char *format, ...)
{
    ZydisFormatter formatter;
    char text[256];
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterFormatInstruction(&formatter, &c->code.instruction, c->code.operands,
                                    c->code.instruction.operand_count_visible, text, sizeof text,
                                    c->address, NULL);
    va_list arguments;
    va_start(arguments, format);
    char *difference = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    errx(1, "instruction %" PRIu64 " of the stretch, at %#" PRIx64 " (%s): %s", c->instructions,
         c->address, text, difference);
}

static void expect(const struct comparison *c, const char *what, size_t index, uint64_t recorded,
                   uint64_t native)
{
    if (recorded != native)
        differ(c, "%s [%zu] is %#" PRIx64 " in the trace and %#" PRIx64 " natively", what, index,
               recorded, native);
}

static void expect_bytes(const struct comparison *c, const char *what, const void *recorded,
                         const void *native, size_t size)
{
    expect(c, "the presence of a value", 0, recorded != NULL, native != NULL);
    for (size_t i = 0; recorded && native && i < size; i++)
        expect(c, what, i, ((const uint8_t *)recorded)[i], ((const uint8_t *)native)[i]);
}

static void compare_code(struct comparison *c, const ff_instruction *recorded)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisDecoder decoder;
    c->address = c->twin.registers.rip;
    twin_read(&c->twin, c->address, bytes, sizeof bytes);
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, sizeof bytes, &c->code.instruction,
                                           c->code.operands)))
        errx(2, "no instruction at %#" PRIx64, c->address);
    expect(c, "instruction address", 0, recorded->address, c->address);
    expect(c, "instruction length", 0, recorded->length, c->code.instruction.length);
    expect_bytes(c, "code byte", recorded->bytes, bytes, recorded->length);
    expect(c, "being undescribed", 0, recorded->undescribed, false);
}

static void compare_registers(struct comparison *c, const char *when, const ff_registers *recorded)
{
    if (!recorded)
        differ(c, "the trace has no registers");
    for (unsigned i = 0; i < 16; i++)
        expect(c, when, i, recorded->general[i], twin_general(&c->twin, i));
    expect(c, "fs base", 0, recorded->fs_base, c->twin.registers.fs_base);
    expect(c, "gs base", 0, recorded->gs_base, c->twin.registers.gs_base);
    uint8_t xmm[16][16];
    twin_xmm(&c->twin, xmm);
    expect_bytes(c, "byte of xmm0-15", recorded->xmm, xmm, sizeof xmm);
    c->register_sets++;
}

/* Single-stepping sets the trap flag, and two instructions would show it to the guest. */
static void hide_trap_flag(struct comparison *c)
{
    struct twin *twin = &c->twin;
    if (c->code.instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
        twin->registers.r11 &= ~TRAP_FLAG;
        twin_store_registers(twin);
    } else if (c->code.instruction.mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        uint16_t flags;
        twin_read(twin, twin->registers.rsp, &flags, sizeof flags);
        flags &= ~TRAP_FLAG;
        twin_write(twin, twin->registers.rsp, &flags, sizeof flags);
    }
}

static void read_values(const struct comparison *c, GArray *accesses, size_t from, bool stored)
{
    for (size_t i = from; c->level == FF_LEVEL_FULL && i < accesses->len; i++) {
        struct access *access = &g_array_index(accesses, struct access, i);
        if (access->kind == (stored ? FF_LOAD : FF_STORE))
            continue;
        uint8_t **value = stored ? &access->stored : &access->loaded;
        *value = g_malloc(access->size);
        twin_read(&c->twin, access->address, *value, access->size);
    }
}

/* Runs one whole instruction and returns its accesses. */
static GArray *execute(struct comparison *c)
{
    GArray *accesses = accesses_new();
    do {
        size_t earlier = accesses->len;
        if (c->level != FF_LEVEL_FLOW)
            predict_accesses(&c->twin, &c->code, accesses);
        read_values(c, accesses, earlier, false);
        twin_step(&c->twin);
        hide_trap_flag(c);
        read_values(c, accesses, earlier, true);
    } while (is_repeated(&c->code) && c->twin.registers.rip == c->address);
    return accesses;
}

/* The processor may skip any component that is in its initial state, so two runs need agree only
 * on the xmm registers, which the guests keep in use. */
static void compare_xsave_area(const struct comparison *c, const struct access *recorded,
                               const struct access *native)
{
    enum { XMM_OFFSET = 160, XMM_SIZE = 256 };
    if (recorded->size < native->size)
        expect(c, "size of the xsave area", 0, recorded->size, native->size);
    expect(c, "storing", 0, recorded->kind != FF_LOAD, native->kind != FF_LOAD);
    const uint8_t *recorded_area = recorded->stored ? recorded->stored : recorded->loaded;
    const uint8_t *native_area = native->stored ? native->stored : native->loaded;
    if (native_area)
        expect_bytes(c, "saved xmm byte", recorded_area ? recorded_area + XMM_OFFSET : NULL,
                     native_area + XMM_OFFSET, XMM_SIZE);
}

static void compare_accesses(struct comparison *c, GArray *all_recorded, GArray *all_native)
{
    expect(c, "number of accesses", 0, all_recorded->len, all_native->len);
    for (size_t i = 0; i < all_native->len; i++) {
        const struct access *recorded = &g_array_index(all_recorded, struct access, i);
        const struct access *native = &g_array_index(all_native, struct access, i);
        expect(c, "address of access", i, recorded->address, native->address);
        c->accesses++;
        c->values += native->loaded || native->stored;
        if (is_xsave_family(&c->code)) {
            compare_xsave_area(c, recorded, native);
            continue;
        }
        expect(c, "size of access", i, recorded->size, native->size);
        expect(c, "kind of access", i, recorded->kind, native->kind);
        expect_bytes(c, "loaded byte", recorded->loaded, native->loaded, native->size);
        expect_bytes(c, "stored byte", recorded->stored, native->stored, native->size);
    }
}

static void compare_instruction(struct comparison *c, const struct recorded *recorded)
{
    compare_code(c, &recorded->instruction);
    if (c->level == FF_LEVEL_FULL) {
        compare_registers(c, "register before it", recorded->before);
        expect(c, "rip", 0, recorded->before->rip, c->address);
    }
    g_autoptr(GArray) accesses = execute(c);
    compare_accesses(c, recorded->accesses, accesses);
    if (recorded->stack_pointer) {
        expect(c, "stack pointer", 0, recorded->stack_pointer, c->twin.registers.rsp);
        c->stack_pointers++;
    }
    /* A system call's result and a new segment base arrive with the next batch. */
    if (recorded->after && c->code.instruction.mnemonic != ZYDIS_MNEMONIC_SYSCALL &&
        c->code.instruction.meta.category != ZYDIS_CATEGORY_RDWRFSGS)
        compare_registers(c, "register after it", recorded->after);
    c->instructions++;
}

/* Stepping is several times faster when neither side has to wake another processor. */
static void stay_on_this_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

/* Runs the recording command, and makes the twin while its guest waits. */
static struct handshake record_with_twin(char **command, struct twin *twin)
{
    GPid recorder;
    int to_guest, from_guest, status;
    GError *error = NULL;
    if (!g_spawn_async_with_pipes(NULL, command, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &recorder, &to_guest, &from_guest, NULL, &error))
        errx(2, "%s", error->message);
    struct handshake guest;
    if (read(from_guest, &guest, sizeof guest) != sizeof guest)
        errx(1, "the guest did not reach its stretch");
    stay_on_this_cpu();
    fcntl(to_guest, F_SETFD, FD_CLOEXEC); /* or the twin would keep the guest waiting */
    twin_create(twin, &guest);
    close(to_guest);
    if (waitpid(recorder, &status, 0) == recorder && status != 0)
        warnx("the recording ended with wait status %#x", status);
    return guest;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: oracle TRACE COMMAND...");
    struct comparison c = {0};
    struct handshake guest = record_with_twin(argv + 2, &c.twin);
    ff_trace *trace;
    ff_error error;
    if (ff_trace_open(argv[1], &trace, &error) != FF_OK)
        errx(1, "%s", error.text);
    c.level = ff_trace_summary(trace)->level;

    GArray *recorded = recorded_load(trace, guest.begin);
    while (c.twin.registers.rip != guest.end) {
        if (c.instructions == recorded->len)
            differ(&c, "the trace ends after this");
        compare_instruction(&c, &g_array_index(recorded, struct recorded, c.instructions));
    }
    printf("{\"instructions\": %" PRIu64 ", \"accesses\": %" PRIu64 ", \"values\": %" PRIu64
           ", \"register_sets\": %" PRIu64 ", \"stack_pointers\": %" PRIu64 "}\n",
           c.instructions, c.accesses, c.values, c.register_sets, c.stack_pointers);
    return 0;
}
