// Signals that the engine uses for itself do not show when the program ignores or blocks them.
#include "scenes.h"
#include <poll.h>
#include <sys/signalfd.h>

static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
static volatile int handled_by, is_over;

static pid_t pester(void)
{
    pid_t parent = getpid(), child = fork();
    if (child != 0)
        return child;
    for (int i = 0;; i++, usleep(500))
        kill(parent, signals[i % 5]);
}

// A wait that began again after each signal would never end.
static int waits_end(void)
{
    pid_t child = pester();
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    struct timespec time = {0, 20000000};
    bool ok = poll(NULL, 0, 20) == 0 && nanosleep(&time, NULL) == 0 &&
              ppoll(NULL, 0, &time, &mask) == 0 && pselect(0, NULL, NULL, NULL, &time, &mask) == 0;
    kill(child, SIGTERM);
    wait_for(child);
    return !ok;
}

static int while_ignored(void)
{
    for (int i = 0; i < 5; i++)
        signal(signals[i], SIG_IGN);
    return waits_end();
}

static int while_blocked(void)
{
    for (int i = 0; i < 5; i++)
        mask_signal(SIG_BLOCK, signals[i]);
    return waits_end();
}

static int through_signalfd(void)
{
    sigset_t set;
    struct signalfd_siginfo info;
    mask_signal(SIG_BLOCK, SIGFPE);
    sigprocmask(SIG_BLOCK, NULL, &set);
    kill(getpid(), SIGFPE);
    return !(read(signalfd(-1, &set, 0), &info, sizeof info) > 0 && info.ssi_signo == SIGFPE &&
             (pid_t)info.ssi_pid == getpid());
}

HANDLER(note_thread)
{
    handled_by = gettid();
}

static void *unblock_and_wait(void *unused)
{
    mask_signal(SIG_UNBLOCK, SIGBUS);
    while (!handled_by)
        usleep(100);
    is_over = true;
    return unused;
}

static int to_another_thread(void)
{
    on_signal(SIGBUS, note_thread, 0);
    mask_signal(SIG_BLOCK, SIGBUS);
    kill(getpid(), SIGBUS);
    start(unblock_and_wait, 0);
    while (!is_over)
        continue;
    return handled_by == gettid();
}

static int discarded_when_ignored(void)
{
    mask_signal(SIG_BLOCK, SIGILL);
    raise(SIGILL);
    signal(SIGILL, SIG_IGN);
    signal(SIGILL, SIG_DFL);
    mask_signal(SIG_UNBLOCK, SIGILL);
    return 0;
}

static volatile greg_t trap, error, address;

HANDLER(note_cause)
{
    trap = REG(context, TRAPNO);
    error = REG(context, ERR);
    address = REG(context, CR2);
    if (number == SIGSEGV)
        mprotect(info->si_addr, PAGE, PROT_READ | PROT_WRITE);
    if (number == SIGILL)
        REG(context, RIP) += 2;
}

static void fill_log_buffers(void)
{
    for (volatile int i = 0; i < 300000; i++)
        continue;
}

static void check_frames(void)
{
    on_signal(SIGUSR1, note_cause, 0);
    on_signal(SIGSEGV, note_cause, 0);
    on_signal(SIGILL, note_cause, 0);
    fill_log_buffers();
    raise(SIGUSR1);
    check("a frame before any fault names none", !trap && !error && !address);
    volatile uint8_t *page = map_pages(1, PROT_NONE);
    *page = 1;
    fill_log_buffers();
    raise(SIGUSR1);
    check("a later one repeats the last fault", trap == 14 && address == (greg_t)page);
    __asm__ volatile("ud2" ::: "memory");
    check("only a page fault changes the address", trap == 6 && !error && address == (greg_t)page);
}

static int key, rights_in_handler;

HANDLER(change_rights)
{
    rights_in_handler = pkey_get(key);
    pkey_set(key, 0);
}

static int keys_in_handler(void)
{
    if ((key = pkey_alloc(0, PKEY_DISABLE_WRITE)) < 0)
        return 0;
    on_signal(SIGUSR1, change_rights, 0);
    raise(SIGUSR1);
    return rights_in_handler != PKEY_DISABLE_ACCESS || pkey_get(key) != PKEY_DISABLE_WRITE;
}

int main(void)
{
    check("ignored ones interrupt no wait", in_child(while_ignored) == 0);
    check("blocked ones interrupt no wait", in_child(while_blocked) == 0);
    check("signalfd gets a blocked one", in_child(through_signalfd) == 0);
    check("a thread that unblocks it gets it", in_child(to_another_thread) == 0);
    check("ignoring one discards it", in_child(discarded_when_ignored) == 0);
    check("a handler has its own key rights", in_child(keys_in_handler) == 0);
    check_frames();
}
