/* timeout.c: end a run that has taken too long, in a way that leaves its trace whole. */
#include "record/recorder.h"

#define GRACE_NS 2000000000 /* for a program that catches or blocks the first signal */

static void signal_tree(struct recorder *recorder, bool program_lives, int signal)
{
    g_mutex_lock(&recorder->lock);
    intake_drain(recorder);
    if (program_lives)
        kill(recorder->program, signal);
    GHashTableIter pids;
    g_hash_table_iter_init(&pids, recorder->watched);
    for (void *pid; g_hash_table_iter_next(&pids, &pid, NULL);)
        kill(GPOINTER_TO_INT(pid), signal);
    g_mutex_unlock(&recorder->lock);
}

/* SIGABRT comes first, because the engine can catch it and finish its logs. Unlike with SIGTERM,
 * few programs answer it by tidying away the state that is to be examined. */
void timeout_enforce(struct recorder *recorder, bool program_lives)
{
    uint64_t limit = recorder->options->timeout, now = channel_clock();
    if (!limit || now - recorder->settings.start_time < limit)
        return;
    if (!recorder->timed_out_at) {
        recorder->timed_out_at = now;
        signal_tree(recorder, program_lives, SIGABRT);
    } else if (now - recorder->timed_out_at > GRACE_NS) {
        signal_tree(recorder, program_lives, SIGKILL);
    }
}
