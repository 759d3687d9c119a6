/* threads.c: the checker's threads and address spaces, from their starts to their ends. */
#include "analysis/check/state.h"

#include "model/image.h"

#include <linux/sched.h>
#include <sys/syscall.h>

static uint32_t image_count(const ff_trace *trace)
{
    uint32_t count = 0;
    while (ff_trace_image(trace, count))
        count++;
    return count;
}

void threads_open(struct check *check)
{
    const ff_trace *trace = check->view->trace;
    check->followers = g_new0(struct follower *, trace_thread_count(trace));
    check->memories = g_new0(struct memory *, image_count(trace));
    check->threads_left = g_new0(uint32_t, image_count(trace));
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(trace, i)); i++)
        check->threads_left[image_space(thread->image)->index]++;
}

static void free_memory(struct memory *memory)
{
    shadow_free(memory->shadow);
    identities_clear(&memory->identities);
    g_ptr_array_unref(memory->threads);
    g_array_unref(memory->dead_stacks);
    g_free(memory);
}

void threads_close(struct check *check)
{
    for (uint32_t i = 0; ff_trace_image(check->view->trace, i); i++)
        g_clear_pointer(&check->memories[i], free_memory);
    g_free(check->followers);
    g_free(check->memories);
    g_free(check->threads_left);
}

static struct memory *begin_memory(struct check *check, const ff_image *image,
                                   const struct memory *copied)
{
    struct memory *memory = check->memories[image->index] = g_new(struct memory, 1);
    *memory = (struct memory){
        .image = image,
        .shadow = copied ? shadow_copy(copied->shadow) : shadow_new(),
        .threads = g_ptr_array_new_with_free_func(g_free),
        .dead_stacks = copied ? g_array_copy(copied->dead_stacks)
                              : g_array_new(FALSE, FALSE, sizeof(struct stack_extent)),
    };
    if (copied)
        identities_copy(&memory->identities, &copied->identities);
    else
        identities_init(&memory->identities);
    return memory;
}

static void end_thread(struct check *check, struct follower *follower)
{
    struct memory *memory = follower->memory;
    check->followers[follower->thread->index] = NULL;
    if (memory->forks == follower)
        memory->forks = NULL;
    if (follower->thread->image == memory->image)
        g_array_append_val(memory->dead_stacks, follower->stack);
    g_ptr_array_remove_fast(memory->threads, follower);
    uint32_t index = memory->image->index;
    if (check->threads_left[index] && --check->threads_left[index] == 0)
        g_clear_pointer(&check->memories[index], free_memory);
}

/* No event says that an exec has ended them. */
static void end_threads_of(struct check *check, const ff_image *image)
{
    struct memory *const *memory = &check->memories[image_space(image)->index];
    for (guint i = *memory ? (*memory)->threads->len : 0; *memory && i-- > 0;) {
        struct follower *follower = (*memory)->threads->pdata[i];
        if (follower->thread->image == image)
            end_thread(check, follower);
    }
}

static struct follower *begin_thread(struct check *check, const ff_thread *thread)
{
    const ff_image *image = image_space(thread->image);
    struct memory *memory = check->memories[image->index];
    const struct memory *parent = NULL;
    if (!memory && image->origin == FF_IMAGE_EXEC && image->parent)
        end_threads_of(check, image->parent);
    if (!memory && image->origin == FF_IMAGE_FORK && image->parent)
        parent = check->memories[image_space(image->parent)->index];
    if (!memory)
        memory = begin_memory(check, image, parent);
    struct follower *follower = parent && parent->forks ? g_memdup2(parent->forks, sizeof *follower)
                                                        : g_new0(struct follower, 1);
    follower->thread = thread;
    follower->memory = memory;
    g_ptr_array_add(memory->threads, follower);
    return check->followers[thread->index] = follower;
}

struct follower *threads_follower(struct check *check, const ff_thread *thread)
{
    struct follower *follower = check->followers[thread->index];
    return follower || !check->threads_left[image_space(thread->image)->index]
               ? follower
               : begin_thread(check, thread);
}

/* A child may first run much later, and must not see what its parent has done since the fork. */
static void begin_forked_child(struct check *check, const ff_image *parent, uint64_t pid)
{
    const ff_thread *thread;
    for (uint32_t i = check->follower->thread->index;
         (thread = ff_trace_thread(check->view->trace, i)); i++) {
        const ff_image *image = thread->image;
        if (image->parent == parent && image->origin == FF_IMAGE_FORK &&
            (uint64_t)image->pid == pid && threads_follower(check, thread))
            return;
    }
}

static bool spawns(uint64_t syscall)
{
    return syscall == SYS_fork || syscall == SYS_clone || syscall == SYS_clone3;
}

void threads_take_event(struct check *check, const ff_event *event)
{
    struct follower *follower = check->follower;
    if (event->type == FF_EVENT_THREAD_START && !follower->stack.top) {
        follower->stack_pointer = event->resume.stack_pointer;
        follower->stack = (struct stack_extent){follower->stack_pointer, follower->stack_pointer};
    } else if (event->type == FF_EVENT_SYSCALL && spawns(event->syscall.number)) {
        follower->memory->forks = follower;
    } else if (event->type == FF_EVENT_SPAWN && !(event->spawn.clone_flags & CLONE_VM)) {
        follower->memory->forks = follower;
        begin_forked_child(check, follower->thread->image, event->spawn.tid);
    } else if (event->type == FF_EVENT_THREAD_END) {
        end_thread(check, follower);
    }
}
