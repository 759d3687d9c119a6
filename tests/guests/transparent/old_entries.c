// int $0x80 and the vsyscall page work as they do natively, if the kernel has them.
#include "scenes.h"
#include <sys/resource.h>

enum { LEGACY_READ = 3, LEGACY_GETPID = 20, LEGACY_MPROTECT = 125 };

static long legacy(long number, long first, long second, long third)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
    return number;
}

static int ends[2];
static volatile int alarms;
static uint8_t *low;

HANDLER(write_at_third_alarm)
{
    if (++alarms == 3)
        REQUIRE(write(ends[1], "", 1) == 1);
}

HANDLER(do_nothing)
{
}

static int has_legacy_calls(void)
{
    return legacy(LEGACY_GETPID, 0, 0, 0) == getpid();
}

static void check_legacy_calls(void)
{
    low = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    REQUIRE(pipe(ends) == 0);
    on_signal(SIGALRM, do_nothing, 0);
    alarm_every(2000);
    check("a signal interrupts a read", legacy(LEGACY_READ, ends[0], (long)low, 1) == -EINTR);
    on_signal(SIGALRM, write_at_third_alarm, SA_RESTART);
    check("or restarts it", legacy(LEGACY_READ, ends[0], (long)low, 1) == 1);
    alarm_every(0);
    emit_return(low, 5);
    check("mprotect makes code",
          legacy(LEGACY_MPROTECT, (long)low, PAGE, PROT_EXEC) == 0 && run_code(low) == 5);
}

static int call_vsyscall_page(void)
{
    long stored = 0, now = ((long (*)(long *))0xffffffffff600400)(&stored);
    return now == stored && labs(time(NULL) - now) < 100;
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (in_child(has_legacy_calls) == 1)
        check_legacy_calls();
    int status = in_child(call_vsyscall_page);
    check(status < 0 ? "no vsyscall page" : "the vsyscall page", status != 0);
}
