// Code moves, is replaced by another mapping, or is patched in the executable itself.
#include "check.h"
#include <sys/shm.h>

extern uint8_t own_code[];
int call_own_code(void);
__asm__(".pushsection .text; call_own_code: jmp own_code\n"
        ".balign 4096; own_code: mov $1, %eax; ret; .balign 4096; .popsection");

static uint8_t *sealed_return(int value, int protection)
{
    uint8_t *code = map_pages(1, PROT_READ | PROT_WRITE);
    emit_return(code, value);
    mprotect(code, PAGE, protection);
    REQUIRE(run_code(code) == value);
    return code;
}

static void *call_until_changed(void *unused)
{
    (void)unused;
    while (call_own_code() == 2)
        continue;
    return (void *)(intptr_t)call_own_code();
}

static void replace(uint8_t *code, int value)
{
    uint8_t *source = sealed_return(value, PROT_READ | PROT_EXEC);
    REQUIRE(mremap(source, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
}

int main(void)
{
    uint8_t *code = sealed_return(1, PROT_READ | PROT_EXEC);
    replace(code, 2);
    check("mremap over code", run_code(code) == 2);

    int segment = shmget(IPC_PRIVATE, PAGE, 0700);
    emit_return(shmat(segment, NULL, 0), 3);
    shmctl(segment, IPC_RMID, NULL);
    REQUIRE(shmat(segment, code, SHM_REMAP | SHM_EXEC | SHM_RDONLY) == code);
    check("shmat over code", run_code(code) == 3);

    check("execute-only code", run_code(sealed_return(4, PROT_EXEC)) == 4);

    REQUIRE(call_own_code() == 1);
    mprotect(own_code, PAGE, PROT_READ | PROT_WRITE);
    emit_return(own_code, 2);
    mprotect(own_code, PAGE, PROT_READ | PROT_EXEC);
    check("a patch behind a direct jump", call_own_code() == 2);

    pthread_t caller = start(call_until_changed, 0);
    usleep(20000);
    replace(own_code, 3);
    check("replaced under a running thread", join(caller) == 3);
}
