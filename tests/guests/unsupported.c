// Does the one thing named by its argument, each of which the engine cannot run faithfully.
#include "check.h"
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

HANDLER(ignore)
{
}

// The engine's code is the only executable mapping of that name.
static void *engine_code(void)
{
    char line[512];
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (strstr(line, "r-xp") && strstr(line, "footfall-engine"))
            return (void *)strtoul(line, NULL, 16);
    return NULL;
}

int main(int argc, char **argv)
{
    char bytes[8], *to = bytes;
    long count = sizeof bytes;
    REQUIRE(argc == 2);
    on_signal(SIGTRAP, ignore, 0);
    if (strcmp(argv[1], "selector") == 0)
        __asm__ volatile("mov %0, %%gs" : : "r"(0x2b));
    if (strcmp(argv[1], "stepped_rep") == 0)
        __asm__ volatile("pushf; orq $0x100, (%%rsp); popf; rep stosb"
                         : "+D"(to), "+c"(count)
                         :
                         : "memory");
    if (strcmp(argv[1], "legacy_signal") == 0)
        __asm__ volatile("int $0x80" : "=a"(count) : "a"(48), "b"(SIGUSR1), "c"(SIG_IGN));
    if (strcmp(argv[1], "too_long") == 0)
        __asm__ volatile(".fill 15, 1, 0x66; nop");
    if (strcmp(argv[1], "invalid") == 0)
        __asm__ volatile(".byte 0x06");
    if (strcmp(argv[1], "engine_memory") == 0)
        mprotect(engine_code(), PAGE, PROT_NONE);
    if (strcmp(argv[1], "device") == 0)
        (void)mmap(NULL, PAGE, PROT_READ, MAP_SHARED,
                   open("/sys/devices/system/cpu/online", O_RDONLY), 0);
    if (strcmp(argv[1], "fault_events") == 0)
        ioctl(-1, UFFDIO_API, &(struct uffdio_api){UFFD_API, UFFD_FEATURE_EVENT_UNMAP, 0});
}
