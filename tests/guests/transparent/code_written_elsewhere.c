// Code changes without a store from the thread that runs it.
#include "check.h"
#include <stdatomic.h>

#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)

static atomic_bool spinning;

static void write_return(int file, off_t offset, int value)
{
    uint8_t code[6];
    emit_return(code, value);
    REQUIRE(pwrite(file, code, sizeof code, offset) == sizeof code);
}

static void *spin(void *code)
{
    spinning = true;
    return (void *)(intptr_t)run_code(code);
}

int main(void)
{
    int file = memfd_create("code", 0);
    uint8_t *code = map_pages(1, RWX);
    emit_return(code, 1);
    REQUIRE(run_code(code) == 1);
    write_return(file, 0, 2);
    check("by read()", pread(file, code, 6, 0) == 6 && run_code(code) == 2);

    uint8_t *shared = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    REQUIRE(run_code(shared) == 2);
    write_return(file, 0, 3);
    check("by writing its file", run_code(shared) == 3);
    pid_t child = fork();
    if (child == 0) {
        write_return(file, 0, 4);
        emit_return(code, 5);
        _exit(run_code(code));
    }
    check("by a child", wait_for(child) == 5 && run_code(shared) == 4 && run_code(code) == 2);

    emit_return(code + 2, 6);
    memcpy(code, (uint8_t[]){0xeb, 0xfe}, 2); // a jump to itself
    pthread_t spinner = start(spin, (intptr_t)code);
    while (!spinning)
        sched_yield();
    usleep(20000);
    ((volatile uint8_t *)code)[1] = 0;
    check("by another thread, under a loop", join(spinner) == 6);
}
