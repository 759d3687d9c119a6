#include "engine/run/process/names.h"

#include "engine/log/log.h"
#include "engine/run/world/world.h"

#include <string.h>
#include <sys/prctl.h>

/* The latest threads that were named before they had a log. Changed with the world stopped. */
static int32_t named_early[1024];
static size_t named_early_count;

struct naming {
    int32_t tid;
    const char *name;
    bool is_logged;
};

void names_log_own(struct thread *thread)
{
    char name[THREAD_NAME_SIZE] = "";
    if (raw_syscall(SYS_prctl, PR_GET_NAME, name) == 0)
        log_event(thread, FF_EVENT_RENAME, NULL, 0, name, strlen(name));
}

static void log_if_named(struct thread *thread, void *context)
{
    struct naming *naming = context;
    if (thread->tid != naming->tid || !thread->log.is_recording)
        return;
    log_synchronize(thread);
    log_event(thread, FF_EVENT_RENAME, NULL, 0, naming->name, strlen(naming->name));
    log_pause(thread);
    naming->is_logged = true;
}

/* Only a thread that is stopped leaves its log alone. */
void names_note_change(struct thread *thread, int32_t tid, const char *name)
{
    if (tid == thread->tid) {
        names_log_own(thread);
        return;
    }
    struct naming naming = {tid, name, false};
    world_stop(thread, thread->process);
    thread_for_each(log_if_named, &naming);
    if (!naming.is_logged)
        named_early[named_early_count++ % COUNT_OF(named_early)] = tid;
    world_resume();
    log_synchronize(thread);
}

void names_start_thread(struct thread *thread)
{
    for (size_t i = 0; i < named_early_count && i < COUNT_OF(named_early); i++) {
        if (named_early[i] == thread->tid) {
            named_early[i] = 0;
            names_log_own(thread);
        }
    }
}
