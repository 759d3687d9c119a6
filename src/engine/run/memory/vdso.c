#include "engine/run/memory/vdso.h"

#include "engine/base/shadow.h"
#include "engine/base/switch.h"
#include "engine/log/inputs.h"

#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define DATA_SIZE (16 * PAGE) /* more than any kernel keeps below its vDSO */

static const Elf64_Ehdr *kernels;
static struct vdso programs;

struct vdso vdso_prepare(void)
{
    if (!(kernels = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR)))
        return programs;
    programs.start = (uint64_t)kernels;
    programs.size = PAGE_UP(kernels->e_shoff + (uint64_t)kernels->e_shnum * kernels->e_shentsize);
    if (!engine.logs_inputs)
        return programs;
    uint8_t *data = must_map_memory(DATA_SIZE + programs.size);
    programs.start = (uint64_t)memcpy(data + DATA_SIZE, kernels, programs.size);
    raw_syscall(SYS_mprotect, programs.start, programs.size, PROT_READ | PROT_EXEC);
    raw_syscall(SYS_mprotect, data, DATA_SIZE, PROT_NONE);
    shadow_add_kernels((uint64_t)data, programs.start, (uint64_t)kernels - DATA_SIZE);
    return programs;
}

void vdso_log_contents(struct thread *thread)
{
    if (!programs.size)
        return;
    LOG_INPUT(thread, INPUT_ZERO, programs.start - DATA_SIZE, DATA_SIZE, true);
    LOG_INPUT(thread, INPUT_ZERO, programs.start, programs.size);
    log_memory(thread, programs.start, programs.size, FF_MEMORY_SNAPSHOT, 0);
}

/* jmp *0(%rip); .quad the kernel's function */
static void redirect(const Elf64_Sym *symbol)
{
    uint64_t target = (uint64_t)kernels + symbol->st_value;
    uint8_t *at = (uint8_t *)(programs.start + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        memcpy(mempcpy(at, "\xff\x25\0\0\0", 6), &target, sizeof target);
}

void vdso_lead_to_kernels(void)
{
    if (programs.start == (uint64_t)kernels)
        return;
    /* A thread that is inside the copy finishes its call with the data as it is now. */
    raw_syscall(SYS_mprotect, programs.start - DATA_SIZE, DATA_SIZE + programs.size,
                PROT_READ | PROT_WRITE);
    for (uint64_t below = PAGE; below <= DATA_SIZE; below += PAGE)
        guarded_copy((void *)(programs.start - below), (const char *)kernels - below, PAGE);
    const Elf64_Shdr *sections = (const Elf64_Shdr *)((const char *)kernels + kernels->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + kernels->e_shnum; section++)
        for (uint64_t at = 0; section->sh_type == SHT_DYNSYM && at < section->sh_size;
             at += sizeof(Elf64_Sym))
            redirect((const Elf64_Sym *)((const char *)kernels + section->sh_offset + at));
    raw_syscall(SYS_mprotect, programs.start, programs.size, PROT_READ | PROT_EXEC);
    programs.start = (uint64_t)kernels;
}
