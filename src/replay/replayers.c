#include "replay/replayers.h"

#include "channel/raw_syscall.h"
#include "record/program.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 5
#define MOST_ATTEMPTS 16
/* The kernel leaves room for the stack's limit, so a larger one moves all other memory down. */
#define STACK_LIMIT_STEP ((rlim_t)3 << 40)

void replayers_fail(struct replayers *replayers, ff_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (replayers->status == FF_OK) {
        replayers->status = status;
        vsnprintf(replayers->error.text, sizeof replayers->error.text, format, arguments);
    }
    va_end(arguments);
}

struct replayers *replayers_new(const ff_trace *trace, const char *name, int channel_id)
{
    struct replayers *replayers = g_new0(struct replayers, 1);
    replayers->trace = trace;
    replayers->name = name;
    replayers->channel_id = channel_id;
    if (program_find_helper("footfall-replayer", replayers->program, &replayers->error) != 0) {
        replayers->status = FF_ERR_IO;
        return replayers;
    }
    replayers->feed_id = shmget(IPC_PRIVATE, FEED_LANES * sizeof(struct feed_lane),
                                IPC_CREAT | SHM_NORESERVE | 0600);
    void *lanes = shmat(replayers->feed_id, NULL, 0);
    if ((intptr_t)lanes == -1)
        replayers_fail(replayers, FF_ERR_NOMEM, "cannot create shared memory: %s", strerror(errno));
    else
        replayers->lanes = lanes;
    shmctl(replayers->feed_id, IPC_RMID, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no exit status would come */
    return replayers;
}

static void explain_exit(struct replayers *replayers, const struct replayer *replayer)
{
    int status = replayer->wait_status;
    g_autofree char *said = g_strndup(replayer->lane->failure, sizeof replayer->lane->failure);
    if (WIFSIGNALED(status))
        replayers_fail(replayers, FF_ERR_CORRUPT, "%s: the replay of process %d died: %s",
                       replayers->name, replayer->image->pid, strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != REPLAYER_DONE && WEXITSTATUS(status) != REPLAYER_IN_THE_WAY)
        replayers_fail(replayers, FF_ERR_CORRUPT, "%s: in process %d, %s", replayers->name,
                       replayer->image->pid, said[0] ? said : "the replayer could not start");
}

static void free_lane(struct replayers *replayers, struct replayer *replayer)
{
    replayers->released -= replayer->is_released;
    replayer->is_in_use = false;
}

/* Only a child of this process that has exited can be waited for, whatever pid a lane names. */
static void notice_exit(struct replayers *replayers, struct replayer *replayer)
{
    if (replayer->has_exited || replayer->pid <= 0 ||
        waitpid(replayer->pid, &replayer->wait_status, WNOHANG) == 0)
        return;
    replayer->has_exited = true;
    explain_exit(replayers, replayer);
    if (replayer->is_released)
        free_lane(replayers, replayer);
}

void replayers_show_progress(struct replayers *replayers)
{
    uint64_t done = replayers->sent;
    for (const struct replayer *one = replayers->all; one < replayers->all + replayers->lanes_used;
         one++)
        if (one->is_in_use && one->head != __atomic_load_n(&one->lane->tail, __ATOMIC_RELAXED))
            done = MIN(done, __atomic_load_n(&one->lane->position, __ATOMIC_RELAXED));
    if (replayers->progress && done > replayers->reported)
        replayers->progress(replayers->reported = done,
                            trace_logged_instructions(replayers->trace));
}

static void notice_exits(struct replayers *replayers)
{
    replayers_show_progress(replayers);
    for (uint32_t i = 0; i < replayers->lanes_used; i++)
        if (replayers->all[i].is_in_use)
            notice_exit(replayers, &replayers->all[i]);
}

bool replayer_wait_briefly(struct replayers *replayers, struct replayer *replayer, uint32_t unread)
{
    struct feed_lane *lane = replayer->lane;
    __atomic_store_n(&lane->feeder_wants, unread, __ATOMIC_SEQ_CST);
    __atomic_store_n(&lane->feeder_waits, 1, __ATOMIC_SEQ_CST);
    uint32_t tail = __atomic_load_n(&lane->tail, __ATOMIC_SEQ_CST);
    if (replayer->head - tail <= unread)
        return true;
    futex_wait(&lane->tail, tail, PATIENCE_MS);
    if (replayers->interrupted && replayers->interrupted(replayers->context))
        __atomic_store_n(&lane->answers.must_halt, true, __ATOMIC_RELAXED);
    if (__atomic_load_n(&lane->tail, __ATOMIC_SEQ_CST) == tail)
        notice_exits(replayers);
    return false;
}

/* False if it will take no more. */
static bool wait_until_at_most(struct replayers *replayers, struct replayer *replayer,
                               uint32_t unread)
{
    while (replayers->status == FF_OK && !replayer->has_exited)
        if (replayer_wait_briefly(replayers, replayer, unread))
            return true;
    return false;
}

void replayer_send(struct replayers *replayers, struct replayer *replayer,
                   const struct feed_event *event, const void *data)
{
    struct feed_lane *lane = replayer->lane;
    uint32_t size = sizeof *event + event->data_size;
    if (replayer_unread(replayer) > FEED_RING_SIZE - size &&
        !wait_until_at_most(replayers, replayer, FEED_RING_SIZE / 2))
        return;
    ring_copy_in(lane->ring, FEED_RING_SIZE, replayer->head, event, sizeof *event);
    if (event->data_size)
        ring_copy_in(lane->ring, FEED_RING_SIZE, replayer->head + sizeof *event, data,
                     event->data_size);
    __atomic_store_n(&lane->head, replayer->head += size, __ATOMIC_SEQ_CST);
    if (__atomic_exchange_n(&lane->replayer_waits, 0, __ATOMIC_SEQ_CST))
        futex_wake(&lane->head, 1);
}

void replayer_catch_up(struct replayers *replayers, struct replayer *replayer)
{
    wait_until_at_most(replayers, replayer, 0);
}

/* Short processes are sent faster than they run, so their number needs a bound. */
static void wait_for_released(struct replayers *replayers, uint32_t most)
{
    gulong pause = 200; /* it grows, as the last events may stand for seconds of running */
    for (notice_exits(replayers); replayers->status == FF_OK && replayers->released > most;
         notice_exits(replayers)) {
        g_usleep(pause);
        pause = MIN(pause + pause / 8, PATIENCE_MS * 1000UL);
    }
}

void replayer_release(struct replayers *replayers, struct replayer *replayer)
{
    replayer_send(replayers, replayer, &(struct feed_event){.type = FEED_END}, NULL);
    replayer->is_released = true;
    replayers->released++;
    if (replayer->has_exited)
        free_lane(replayers, replayer);
    wait_for_released(replayers, 2 * g_get_num_processors());
}

static struct replayer *take_lane(struct replayers *replayers, const ff_image *image)
{
    uint32_t index = 0;
    while (index < replayers->lanes_used && replayers->all[index].is_in_use)
        index++;
    if (index == FEED_LANES)
        replayers_fail(replayers, FF_ERR_LIMIT, "%s: more than %d processes ran at once",
                       replayers->name, FEED_LANES);
    if (replayers->status != FF_OK)
        return NULL;
    replayers->lanes_used = MAX(replayers->lanes_used, index + 1);
    memset(&replayers->lanes[index], 0, offsetof(struct feed_lane, ring));
    replayers->all[index] =
        (struct replayer){.lane = &replayers->lanes[index], .is_in_use = true, .image = image};
    return &replayers->all[index];
}

/* Runs between fork and exec. A group of their own lets one signal end all replayers, even those
 * that replayed code forked unasked, and their sandbox keeps them in it. */
static _Noreturn void become_replayer(const struct replayers *replayers, char *const *arguments,
                                      unsigned attempt)
{
    struct rlimit stack;
    if (attempt && getrlimit(RLIMIT_STACK, &stack) == 0) {
        stack.rlim_cur = MIN(attempt * STACK_LIMIT_STEP, stack.rlim_max);
        setrlimit(RLIMIT_STACK, &stack);
    }
    if (setpgid(0, replayers->group) == 0)
        execve(replayers->program, arguments, (char *const[]){NULL});
    _exit(EXIT_FAILURE);
}

/* A group lasts only while it has a member, so it is led by a child that has exited and is not yet
 * waited for. */
static void found_group(struct replayers *replayers)
{
    pid_t leader = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (leader == 0)
        _exit(setpgid(0, 0)); /* NOLINT(clang-analyzer-unix.Vfork) */
    replayers->group = leader;
}

static void spawn(struct replayers *replayers, struct replayer *replayer, unsigned attempt)
{
    g_autofree char *channel = g_strdup_printf("%d", replayers->channel_id);
    g_autofree char *feed = g_strdup_printf("%d", replayers->feed_id);
    g_autofree char *lane = g_strdup_printf("%td", replayer - replayers->all);
    char *const arguments[] = {replayers->program, channel, feed, lane, NULL};
    if (!replayers->group)
        found_group(replayers);
    pid_t child = replayers->group < 0 ? -1 : vfork(); /* NOLINT(clang-analyzer-*) */
    if (child == 0)
        become_replayer(replayers, arguments, attempt); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (child < 0)
        replayers_fail(replayers, FF_ERR_IO, "cannot start a replayer: %s", strerror(errno));
    replayer->pid = child;
}

struct replayer *replayer_start(struct replayers *replayers, const struct logged_space *founder,
                                const ff_image *image)
{
    for (unsigned attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        struct replayer *replayer = take_lane(replayers, image);
        if (!replayer)
            return NULL;
        spawn(replayers, replayer, attempt);
        for (guint i = 0; i < founder->ranges->len; i++) {
            struct range range = g_array_index(founder->ranges, struct range, i);
            const struct feed_event reserve = {.type = FEED_RESERVE,
                                               .fields = {range.start, range.end - range.start}};
            replayer_send(replayers, replayer, &reserve, NULL);
        }
        const struct feed_event begin = {.type = FEED_BEGIN, .fields = {founder->code_address}};
        replayer_send(replayers, replayer, &begin, NULL);
        if (wait_until_at_most(replayers, replayer, 0))
            return replayer;
        free_lane(replayers, replayer);
    }
    replayers_fail(replayers, FF_ERR_LIMIT,
                   "%s: the replayer finds no room beside the memory of process %d",
                   replayers->name, image->pid);
    return NULL;
}

struct replayer *replayer_fork(struct replayers *replayers, struct replayer *parent,
                               const ff_image *image)
{
    struct replayer *child = take_lane(replayers, image);
    if (!child)
        return NULL;
    const struct feed_event fork = {.type = FEED_FORK, .fields = {child - replayers->all}};
    replayer_send(replayers, parent, &fork, NULL);
    replayer_catch_up(replayers, parent);
    child->pid = __atomic_load_n(&child->lane->pid, __ATOMIC_SEQ_CST);
    if (child->pid > 0)
        return child;
    free_lane(replayers, child); /* the parent failed, or the region ended first */
    return NULL;
}

ff_status replayers_finish(struct replayers *replayers, ff_error *error)
{
    wait_for_released(replayers, 0);
    if (replayers->group > 0) {
        kill(-replayers->group, SIGKILL);
        while (waitpid(-replayers->group, NULL, 0) > 0)
            continue;
    }
    if (replayers->lanes)
        shmdt(replayers->lanes);
    ff_status status = replayers->status;
    if (status != FF_OK && error)
        *error = replayers->error;
    g_free(replayers);
    return status;
}
