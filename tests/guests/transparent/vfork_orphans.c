// A vfork child and its parent each outlive the other, however that ends.
// NOLINTBEGIN(clang-analyzer-unix.Vfork): what a vfork child does is under test
#include "scenes.h"
#include <sched.h>

enum ending { TERMINATED, KILLED, EXITS, EXECS };

static int report[2], release[2];
static volatile bool child_runs;

static void *spin(void *unused)
{
    for (;;)
        continue;
    return unused;
}

static void *end_parent(void *how)
{
    while (!child_runs)
        usleep(100);
    if ((intptr_t)how == EXITS)
        _exit(0);
    if ((intptr_t)how == EXECS)
        execl("/bin/true", "true", NULL);
    return NULL;
}

static void be_parent(enum ending how)
{
    char byte;
    if (how != TERMINATED) {
        start(spin, 0);
        start(spin, 0);
        start(end_parent, how);
    }
    if (vfork() == 0) {
        child_runs = true;
        REQUIRE(write(report[1], "", 1) == 1 && read(release[0], &byte, 1) == 1);
        _exit(7);
    }
    pause();
}

// The child is released only once its parent has gone.
static bool child_survives(enum ending how)
{
    char byte;
    int status;
    pid_t parent = fork();
    if (parent == 0)
        be_parent(how);
    REQUIRE(read(report[0], &byte, 1) == 1);
    if (how == TERMINATED || how == KILLED) {
        usleep(50000); // so that no thread is killed while it translates
        kill(parent, how == KILLED ? SIGKILL : SIGTERM);
    }
    wait_for(parent);
    REQUIRE(write(release[1], "", 1) == 1);
    // A kill may still find a thread inside the engine, and the child must then end too.
    return wait(&status) > 0 && (status == W_EXITCODE(7, 0) || how == KILLED);
}

static pid_t volatile victim;

static void *kill_child(void *unused)
{
    while (!child_runs)
        usleep(100);
    usleep(20000);
    kill(victim, SIGKILL);
    return unused;
}

static int parent_survives(void)
{
    pthread_t killer = start(kill_child, 0);
    if (vfork() == 0) {
        victim = getpid();
        child_runs = true;
        spin(NULL);
    }
    join(killer);
    return wait_for(victim) != -SIGKILL;
}

int main(void)
{
    REQUIRE(pipe(report) == 0 && pipe(release) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    check("SIGTERM ends a waiting parent", child_survives(TERMINATED));
    check("the parent is killed", child_survives(KILLED));
    check("the parent exits", child_survives(EXITS));
    check("the parent execs", child_survives(EXECS));
    check("the child is killed", in_child(parent_survives) == 0);
}
// NOLINTEND(clang-analyzer-unix.Vfork)
