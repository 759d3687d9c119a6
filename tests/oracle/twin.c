/* twin.c: a ptrace child that becomes a copy of the waiting guest, and is then single-stepped.
 *
 * The child's own memory is unmapped and the guest's is put at the same addresses. So both run the
 * stretch from one state, random canaries and heap keys included, and every address and value can
 * be compared as it is. */
#include "oracle.h"

#include <cpuid.h>
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096ul
#define USER_SPACE_END ((1ul << 47) - PAGE)
#define SYSCALL_PAGE 0x20000ul        /* below any program */
#define LARGEST_MAPPING (256ul << 20) /* larger ones are the engine's reserves */

static void request(const struct twin *twin, int what, uintptr_t address, const void *data)
{
    if (ptrace(what, twin->pid, address, data) != 0)
        err(2, "ptrace request %d", what);
}

static void wait_for_trap(struct twin *twin)
{
    int status = 0;
    if (waitpid(twin->pid, &status, 0) < 0 || !WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
        errx(2, "the native run ended at %#llx with wait status %#x", twin->registers.rip, status);
    request(twin, PTRACE_GETREGS, 0, &twin->registers);
}

void twin_step(struct twin *twin)
{
    request(twin, PTRACE_SINGLESTEP, 0, NULL);
    wait_for_trap(twin);
}

void twin_store_registers(const struct twin *twin)
{
    request(twin, PTRACE_SETREGS, 0, &twin->registers);
}

void twin_read(const struct twin *twin, uint64_t address, void *bytes, size_t size)
{
    if (pread(twin->memory, bytes, size, (off_t)address) != (ssize_t)size)
        err(2, "reading %zu bytes at %#" PRIx64, size, address);
}

void twin_write(const struct twin *twin, uint64_t address, const void *bytes, size_t size)
{
    if (pwrite(twin->memory, bytes, size, (off_t)address) != (ssize_t)size)
        err(2, "writing %zu bytes at %#" PRIx64, size, address);
}

uint64_t twin_general(const struct twin *twin, unsigned number)
{
    const struct user_regs_struct *r = &twin->registers;
    const uint64_t values[] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
                               r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    return values[number];
}

/* Copies from the standard form of the xsave area. */
static void read_xstate(const struct twin *twin, size_t offset, void *bytes, size_t size)
{
    uint8_t area[4096];
    struct iovec vector = {area, offset + size};
    request(twin, PTRACE_GETREGSET, NT_X86_XSTATE, &vector);
    memcpy(bytes, area + offset, size);
}

static size_t offset_of_component(unsigned component)
{
    static unsigned offsets[8];
    unsigned unused;
    if (!offsets[component])
        __cpuid_count(0xd, component, unused, offsets[component], unused, unused);
    return offsets[component];
}

void twin_xmm(const struct twin *twin, uint8_t xmm[16][16])
{
    read_xstate(twin, 160, xmm, sizeof(uint8_t[16][16]));
}

void twin_vector(const struct twin *twin, size_t number, size_t size, uint8_t *bytes)
{
    enum { YMM_HIGH = 2, ZMM_HIGH = 6, ZMM_16_TO_31 = 7 };
    if (number >= 16) {
        read_xstate(twin, offset_of_component(ZMM_16_TO_31) + (number - 16) * 64, bytes, size);
        return;
    }
    read_xstate(twin, 160 + number * 16, bytes, 16);
    if (size > 16)
        read_xstate(twin, offset_of_component(YMM_HIGH) + number * 16, bytes + 16, 16);
    if (size > 32)
        read_xstate(twin, offset_of_component(ZMM_HIGH) + number * 32, bytes + 32, 32);
}

uint64_t twin_mask(const struct twin *twin, size_t number)
{
    enum { MASKS = 5 };
    uint64_t mask;
    read_xstate(twin, offset_of_component(MASKS) + number * sizeof mask, &mask, sizeof mask);
    return mask;
}

static int open_memory(uint64_t pid, int flags)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRIu64 "/mem", pid);
    int memory = open(path, flags | O_CLOEXEC);
    if (memory < 0)
        err(2, "%s", path);
    return memory;
}

/* Makes the twin run mmap or munmap, from an instruction written at `site`. */
static void change_mapping(struct twin *twin, uint64_t site, long call, uint64_t start,
                           uint64_t end)
{
    twin_write(twin, site, "\x0f\x05", 2);
    struct user_regs_struct *r = &twin->registers;
    r->rip = site;
    r->rax = call;
    r->rdi = start;
    r->rsi = end - start;
    r->rdx = PROT_READ | PROT_WRITE | PROT_EXEC;
    r->r10 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    r->r8 = -1;
    r->r9 = 0;
    twin_store_registers(twin);
    twin_step(twin);
    if (r->rax != (call == SYS_mmap ? start : 0))
        errx(2, "system call %ld on %#" PRIx64 " gave %lld", call, start, (long long)r->rax);
}

/* A fresh image has told the kernel of no memory (rseq, robust list) that it would then miss. */
static void start_empty(struct twin *twin)
{
    twin->pid = fork();
    if (twin->pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execl("/proc/self/exe", "twin", NULL);
        err(2, "starting the twin");
    }
    wait_for_trap(twin);
    request(twin, PTRACE_SETOPTIONS, 0, (void *)PTRACE_O_EXITKILL);
    twin->memory = open_memory(twin->pid, O_RDWR);
    change_mapping(twin, twin->registers.rip, SYS_mmap, SYSCALL_PAGE, SYSCALL_PAGE + PAGE);
    change_mapping(twin, SYSCALL_PAGE, SYS_munmap, SYSCALL_PAGE + PAGE, USER_SPACE_END);
}

static void copy_range(const struct twin *twin, int source, uint64_t start, uint64_t end)
{
    static const uint8_t zeros[PAGE];
    uint8_t page[PAGE];
    for (uint64_t address = start; address < end; address += PAGE) {
        if (pread(source, page, PAGE, (off_t)address) != PAGE)
            return; /* [vvar], or past the end of a file */
        if (memcmp(page, zeros, PAGE) != 0)
            twin_write(twin, address, page, PAGE);
    }
}

static void copy_memory(struct twin *twin, uint64_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRIu64 "/maps", pid);
    FILE *maps = fopen(path, "r");
    if (!maps)
        err(2, "%s", path);
    int source = open_memory(pid, O_RDONLY);
    uint64_t start, end;
    char mode[5];
    while (fscanf(maps, "%" SCNx64 "-%" SCNx64 " %4s%*[^\n]", &start, &end, mode) == 3) {
        if (mode[0] != 'r' || mode[3] != 'p' || end > USER_SPACE_END ||
            end - start > LARGEST_MAPPING)
            continue;
        change_mapping(twin, SYSCALL_PAGE, SYS_mmap, start, end);
        copy_range(twin, source, start, end);
    }
    close(source);
    fclose(maps);
}

void twin_create(struct twin *twin, const struct handshake *guest)
{
    start_empty(twin);
    copy_memory(twin, guest->pid);
    twin->registers.rip = guest->entry;
    twin->registers.fs_base = guest->fs_base;
    twin_store_registers(twin);
    while (twin->registers.rip != guest->begin)
        twin_step(twin);
}
