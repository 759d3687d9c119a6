/* A stretch that depends on its process id, so the oracle must find the difference that -D picks.
 */
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile uint8_t by_pid[1 << 22];
static volatile long recorded_pid;

__attribute__((constructor)) static void note_pid(void)
{
    recorded_pid = getpid();
}

void stretch(void)
{
    long pid = SYS_getpid;
    __asm__ volatile("syscall" : "+a"(pid)::"rcx", "r11");
#if defined(BRANCH)
    if (pid == recorded_pid)
        by_pid[0]++;
#elif defined(ADDRESS)
    by_pid[pid]++;
#endif
}
