/* main.c: start a replayer: get out of the program's way, close the sandbox, and replay. */
#include "engine/base/cpu.h"
#include "engine/base/switch.h"
#include "engine/cache/space.h"
#include "engine/log/slots.h"
#include "engine/replay/lane.h"
#include "engine/replay/memory.h"
#include "engine/replay/probes.h"
#include "engine/replay/replay.h"
#include "engine/replay/sandbox.h"
#include "engine/run/signal/signals.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#define START_STACK_SIZE ((uint64_t)1 << 20) /* more than the kernel and main() have used */

static uint64_t stack_end;

static void start_replay(struct thread *thread)
{
    (void)thread;
    /* The program's stack was the kernel's too, and without address randomisation the very same. */
    raw_syscall(SYS_munmap, stack_end - START_STACK_SIZE, START_STACK_SIZE);
    struct feed_event event;
    const uint8_t *data;
    for (lane_next(&event, &data); event.type == FEED_RESERVE; lane_next(&event, &data))
        if (!replay_reserve(event.fields[0], event.fields[1]))
            raw_syscall(SYS_exit_group, REPLAYER_IN_THE_WAY);
    space_create(event.fields[0]);
    if (!sandbox_enter())
        engine_fail("cannot confine the replayed program: the kernel refuses a seccomp filter");
    replay_run();
}

int main(int argc, char **argv)
{
    static struct process process;
    if (argc != 4)
        engine_fail("this is the replayer, which only footfall can start");
    raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (!lane_attach((int)strtol(argv[2], NULL, 10), (uint32_t)strtol(argv[3], NULL, 10)) ||
        !slots_attach((int)strtol(argv[1], NULL, 10)) || !probes_start())
        engine_fail("the replayer cannot attach its shared memory");
    engine_report_failures_to(lane_report_failure);
    cpu_detect();
    engine.has_inputs = true;

    struct thread *thread = thread_new(&process);
    if (!thread)
        engine_fail("out of memory for the replayer's own use");
    thread_adopt(thread);
    signals_start(thread, 0);
    const char *path = (const char *)getauxval(AT_EXECFN);
    stack_end = PAGE_UP(path + strlen(path) + 1);
    run_on_stack(thread->stack_top, start_replay, thread);
}
