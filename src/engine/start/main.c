/* main.c: become the program: load it, rebuild its start-up stack, and run it.
 *
 * The kernel started the engine with the program's arguments and environment, so the program
 * takes over the real stack, which grows and overflows as it would natively. */
#include "engine/base/cpu.h"
#include "engine/base/support.h"
#include "engine/base/switch.h"
#include "engine/cache/space.h"
#include "engine/log/inputs.h"
#include "engine/log/slots.h"
#include "engine/run/chaos.h"
#include "engine/run/live.h"
#include "engine/run/memory/file_names.h"
#include "engine/run/memory/supply.h"
#include "engine/run/memory/vdso.h"
#include "engine/run/process/image.h"
#include "engine/run/process/restrictions.h"
#include "engine/run/region/region.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/world.h"
#include "engine/start/loader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* From the engine's own random address, far enough for both heaps to grow. */
#define PROGRAM_DISTANCE (64ULL << 30)
#define ENGINE_START_STACK (256ULL << 10) /* far more than it has used */
#define HEAP_GAP_BITS                                                                              \
    0x1fff000ULL /* random bits of the engine's address, as the kernel adds some */

static struct {
    int argc;
    char **argv, **envp;
    size_t envc;
    struct handover handover;
    struct process process;
    struct loaded_file program, interpreter;
    uint64_t *auxv;
    size_t auxv_count;
    uint64_t stack_end;
    struct vdso vdso;
} start;

extern const char __ehdr_start[]; /* NOLINT(bugprone-reserved-identifier): the linker's name */

static void load_program(void)
{
    const char *name = start.handover.name;
    load_file(start.handover.file, name, (uint64_t)__ehdr_start + PROGRAM_DISTANCE, &start.program);
    if (!path_of_file(start.handover.file, engine.executable))
        memcpy(engine.executable, name, strnlen(name, PATH_MAX - 1));
    memory_set_break(start.program.end + ((uint64_t)__ehdr_start & HEAP_GAP_BITS));

    char path[PATH_MAX];
    start.interpreter.file = -1;
    if (!elf_read_interpreter(start.handover.file, &start.program.headers, path))
        engine_fail("%s: cannot read the name of its interpreter", name);
    if (path[0])
        load_file((int)raw_syscall(SYS_open, path, O_RDONLY), path, 0, &start.interpreter);
    /* A program at a low address reaches its data absolutely, so its libraries get the cache. */
    space_create(start.program.bias ? start.program.start : 0);
}

static uint64_t auxv_value(uint64_t type, uint64_t engines, uint64_t name)
{
    switch (type) {
    case AT_PHDR:
        return start.program.program_headers;
    case AT_PHNUM:
        return start.program.headers.file.e_phnum;
    case AT_BASE:
        return start.interpreter.bias;
    case AT_ENTRY:
        return start.program.entry;
    case AT_SYSINFO_EHDR:
        return start.vdso.start;
    case AT_EXECFN:
        return name;
    default:
        return engines;
    }
}

/* Returns the end of the string. */
static uint64_t erase(char *text)
{
    size_t size = strlen(text);
    return (uint64_t)memset(text, 0, size) + size;
}

/* The handover follows the program's last string. The engine's path comes next, unless the engine
 * is itself being recorded. */
static void erase_engine_strings(const char *name)
{
    char *last = start.envc ? start.envp[start.envc - 1] : start.argv[start.argc - 1];
    uint64_t handover_end = erase(last + strlen(last) + 1);
    uint64_t path_end = erase((char *)getauxval(AT_EXECFN));
    start.stack_end = PAGE_UP(path_end > handover_end ? path_end : handover_end);
    start.handover.name = name;
}

/* Below the kernel's vectors: the program's name, then argc, argv, envp and auxv. */
static uint64_t build_stack(void)
{
    const uint64_t *kernels = (const uint64_t *)(start.envp + start.envc + 2);
    while (kernels[2 * start.auxv_count++] != AT_NULL)
        continue;
    size_t name_size = strlen(start.handover.name) + 1;
    char *name = memcpy((char *)(start.argv - 1) - name_size, start.handover.name, name_size);
    size_t words = 1 + (start.argc + 1) + (start.envc + 1) + 2 * start.auxv_count;
    uint64_t *stack = (uint64_t *)(((uint64_t)name - words * sizeof(uint64_t)) & ~15ULL);

    stack[0] = (uint64_t)start.argc;
    void *next = mempcpy(stack + 1, start.argv, (start.argc + 1) * sizeof(char *));
    start.auxv = mempcpy(next, start.envp, (start.envc + 1) * sizeof(char *));
    for (size_t i = 0; i < 2 * start.auxv_count; i += 2) {
        start.auxv[i] = kernels[i];
        start.auxv[i + 1] = auxv_value(kernels[i], kernels[i + 1], (uint64_t)name);
    }
    erase_engine_strings(name);
    return (uint64_t)stack;
}

/* For /proc/self/auxv, environ and comm. */
static void correct_proc_self(uint64_t stack)
{
    const char *last = start.argv[start.argc - 1];
    const char *arguments_end = last + strlen(last) + 1;
    last = start.envc ? start.envp[start.envc - 1] : last;
    uint64_t real_break = (uint64_t)raw_syscall(SYS_brk, 0);
    struct prctl_mm_map map = {.start_code = start.program.start,
                               .end_code = start.program.end,
                               .start_data = start.program.end,
                               .end_data = start.program.end,
                               .start_brk = real_break,
                               .brk = real_break,
                               .start_stack = stack,
                               .arg_start = (uint64_t)start.argv[0],
                               .arg_end = (uint64_t)arguments_end,
                               .env_start = (uint64_t)arguments_end,
                               .env_end = (uint64_t)last + strlen(last) + 1,
                               .auxv = (__u64 *)start.auxv,
                               .auxv_size = start.auxv_count * 2 * sizeof(uint64_t),
                               .exe_fd = UINT32_MAX};
    image_set_layout(&map);
    raw_syscall(SYS_prctl, PR_SET_NAME, basename(start.handover.name));
}

static void for_each_mapping(struct thread *thread,
                             void (*note)(struct thread *thread, const struct new_mapping *mapping))
{
    for (unsigned i = 0; i < start.program.mapping_count; i++)
        note(thread, &start.program.mappings[i]);
    for (unsigned i = 0; i < start.interpreter.mapping_count; i++)
        note(thread, &start.interpreter.mappings[i]);
}

static void make_stack_executable(struct thread *thread)
{
    struct new_mapping stack = {.start = start.stack_end - stack_extent(),
                                .size = stack_extent(),
                                .protection = PROT_READ | PROT_WRITE | PROT_EXEC,
                                .flags = MAP_PRIVATE | MAP_ANONYMOUS};
    raw_syscall(SYS_mprotect, start.stack_end - PAGE, PAGE, stack.protection | PROT_GROWSDOWN);
    memory_note_code(thread, &stack);
}

static void announce_and_start(struct thread *thread)
{
    bool has_start_mark = loaded_has_start_mark(&start.program);
    bool is_first = start.handover.parent_image < 0;
    image_describe(start.auxv, start.auxv_count, start.argv);
    image_announce(&start.process, is_first ? FF_IMAGE_FIRST : FF_IMAGE_EXEC,
                   (uint32_t)start.handover.parent_image);
    world_activate(thread);
    log_announce_thread(thread);
    thread->origin.flags = has_start_mark ? START_HAS_START_MARK : 0;
    inputs_log_start(thread);
    for_each_mapping(thread, memory_note_code);
    if (start.vdso.size)
        memory_note_vdso(thread, start.vdso.start, start.vdso.size);
    if (loaded_wants_executable_stack(&start.program))
        make_stack_executable(thread);
    start.process.marked_on = region_starts_marked(&engine.channel->settings, has_start_mark);

    region_start_thread(thread);
    supply_log_stack(thread, start.stack_end);
    for_each_mapping(thread, memory_log_contents);
    vdso_log_contents(thread);
    memory_log_contents(thread, &(struct new_mapping){.start = start.stack_end - stack_extent(),
                                                      .size = stack_extent(),
                                                      .protection = PROT_READ | PROT_WRITE,
                                                      .flags = MAP_PRIVATE | MAP_ANONYMOUS});
    log_memory(thread, thread->registers[RSP], start.stack_end - thread->registers[RSP],
               FF_MEMORY_SNAPSHOT, 0);
}

static void start_program(struct thread *thread)
{
    load_program();
    start.vdso = vdso_prepare();
    thread->registers[RSP] = build_stack();
    thread->pc = start.interpreter.file >= 0 ? start.interpreter.entry : start.program.entry;
    thread->flags = FLAGS_AT_START;
    /* The engine's own start-up left traces on the stack, where a program finds zeros. */
    uint64_t untouched = PAGE_DOWN(thread->registers[RSP]);
    memset((void *)untouched, 0, thread->registers[RSP] - untouched);
    raw_syscall(SYS_madvise, untouched - ENGINE_START_STACK, ENGINE_START_STACK, MADV_DONTNEED);

    correct_proc_self(thread->registers[RSP]);
    announce_and_start(thread);
    raw_syscall(SYS_close, start.program.file);
    chaos_pass_over_loader(start.interpreter.start, start.interpreter.end);
    if (start.interpreter.file >= 0)
        raw_syscall(SYS_close, start.interpreter.file);
    live_run(thread);
}

int main(int argc, char **argv, char **envp)
{
    if (!launch_receive(envp, &start.handover))
        engine_fail("this is the engine, which only `footfall record` can start");
    start.argc = argc;
    start.argv = argv;
    start.envp = envp;
    while (envp[start.envc])
        start.envc++;
    engine.run_thread = live_run;
    cpu_detect();
    if (!slots_attach(start.handover.channel_id))
        engine_fail("%s: cannot attach the recorder's shared memory", start.handover.name);

    start.process = (struct process){.thread_count = 1};
    start.process.pid = (int32_t)raw_syscall(SYS_getpid);
    struct thread *thread = thread_new(&start.process);
    if (!thread)
        engine_fail("out of memory for the engine's own use");
    thread_adopt(thread);
    __asm__ volatile("xsave64 (%0)"
                     :
                     : "r"(thread->vectors), "a"(cpu.saved_components), "d"(0)
                     : "memory");
    cpu_reset_vectors(thread->vectors);
    restrictions_take_over(thread, &start.handover);
    signals_start(thread, start.handover.signal_mask);
    run_on_stack(thread->stack_top, start_program, thread);
}
