/* space_version1_writes.c: what a system call may have written without format version 1 saying so.
 *
 * Below level full that is all that it wrote. A trace does not hold the structures that the call
 * was given, so where the answer depends on those, it may have written anywhere. */
#include "abi/table/syscall_memory.h"
#include "model/space/space_loader.h"

#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define SPAN_OF_MEMORY ((struct span){0, FF_ALL_MEMORY})

/* Those whose structures the recorder of version 1 looked into itself. */
static bool was_followed(const struct call *call)
{
    static const int followed[] = {
        SYS_readv,    SYS_preadv,  SYS_preadv2,     SYS_process_vm_readv,
        SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,    SYS_sendmmsg,
        SYS_accept,   SYS_accept4, SYS_getsockname, SYS_getpeername,
        SYS_poll,     SYS_ppoll,   SYS_select,      SYS_pselect6,
        SYS_futex,    SYS_clone,   SYS_clone3,      SYS_capget,
    };
    if (call->number == SYS_getsockopt)
        return (int)call->arguments[1] != SOL_SOCKET || (int)call->arguments[2] != SO_GET_FILTER;
    for (size_t i = 0; i < G_N_ELEMENTS(followed); i++)
        if (call->number == followed[i])
            return true;
    return false;
}

static bool cannot_read(G_GNUC_UNUSED void *context, G_GNUC_UNUSED void *into,
                        G_GNUC_UNUSED uint64_t address, G_GNUC_UNUSED size_t size)
{
    return false;
}

static void doubt_unless_logged(void *context, const struct syscall_range *range)
{
    struct space_loader *loader = context;
    const GArray *logged = range->target ? NULL : loader->call->logged;
    struct span span = span_at(range->address, range->size);
    for (guint i = 0; logged && i < logged->len; i++)
        if (span_has(g_array_index(logged, struct span, i), span.start))
            span.start = MIN(g_array_index(logged, struct span, i).end, span.end);
    loader_add_doubt(loader, span, DOUBT_SYSCALL, (uint32_t)range->target);
}

/* Writing to a file can change memory: a mapping of it, or any if the file is /proc/PID/mem. */
static void follow_descriptors(struct space_loader *loader, const struct syscall_row *row,
                               int64_t result)
{
    const struct call *call = loader->call;
    GArray **windows = &loader_progress(loader)->windows;
    if (!*windows)
        *windows = g_array_new(FALSE, FALSE, sizeof(struct window));
    struct window added = {(int)result, SPAN_OF_MEMORY};
    if (call->number == SYS_mmap)
        added = (struct window){(int)call->arguments[4],
                                span_at((uint64_t)result, page_above(call->arguments[1]))};
    if (call->opens_memory || (call->number == SYS_mmap && !(call->arguments[3] & MAP_ANONYMOUS)))
        g_array_append_val(*windows, added);
    for (guint i = (*windows)->len; i-- > 0;) {
        struct window window = g_array_index(*windows, struct window, i);
        if (row->to.exists && (int)call->arguments[row->to.index] == window.descriptor &&
            result > 0)
            loader_add_doubt(loader, window.span, DOUBT_SYSCALL, (uint32_t)loader->thread->tid);
        if (row->closed.exists && (int)call->arguments[row->closed.index] == window.descriptor)
            g_array_remove_index_fast(*windows, i);
    }
}

/* The flags show whether clone3 wrote at all. With those of pthread_create, it wrote the thread's
 * id into the control block above the new stack, which version1_add_thread() covers. */
static bool is_plain_clone(const struct call *call, int64_t result)
{
    const uint64_t of_thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                               CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |
                               CLONE_CHILD_CLEARTID;
    return call->number == SYS_clone3 && result > 0 &&
           (call->clone_flags == of_thread ||
            !(call->clone_flags & (CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_PIDFD)));
}

static void doubt_at_start(struct space_loader *loader, struct span span, int64_t syscall)
{
    loader->call->number = syscall;
    loader_add_doubt(loader, span, DOUBT_SYSCALL, 0);
    loader->call->number = NO_SYSCALL;
}

static void follow_advice(struct space_loader *loader)
{
    const uint64_t *arguments = loader->call->arguments;
    struct span span = span_at(arguments[0], page_above(arguments[1]));
    GArray **unforked = &loader_progress(loader)->unforked;
    if ((int)arguments[2] == MADV_REMOVE) /* it empties the object, not only this mapping */
        loader_add_doubt(loader, span, DOUBT_SYSCALL, 0);
    if ((int)arguments[2] != MADV_WIPEONFORK && (int)arguments[2] != MADV_DONTFORK)
        return;
    if (!*unforked)
        *unforked = g_array_new(FALSE, FALSE, sizeof span);
    g_array_append_val(*unforked, span);
}

void version1_add_thread(struct space_loader *loader)
{
    enum { MOST_ABOVE_STACK = 16 << 20 };
    const ff_image *image = loader->thread->image;
    if (loader->thread->tid != image->pid) {
        struct spot above = {image_space(image), loader->now,
                             span_at(loader->event->resume.stack_pointer, MOST_ABOVE_STACK)};
        spot_origin(loader->spaces, &above); /* cuts it at the end of its mapping */
        if (loader->spaces->view->summary->level != FF_LEVEL_FULL)
            doubt_at_start(loader, above.span, SYS_clone3);
    } else if (image->origin == FF_IMAGE_FORK && image->parent) {
        GArray *unforked = loader->progress[image_space(image->parent)->index].unforked;
        for (guint i = 0; unforked && i < unforked->len; i++)
            doubt_at_start(loader, g_array_index(unforked, struct span, i), SYS_fork);
        if (unforked && !loader_progress(loader)->unforked)
            loader_progress(loader)->unforked = g_array_copy(unforked);
    }
}

void version1_add_writes(struct space_loader *loader, int64_t result)
{
    const struct call *call = loader->call;
    const struct syscall_row *row = syscall_row((uint64_t)call->number);
    if (result >= 0)
        follow_descriptors(loader, row, result);
    if (call->number == SYS_madvise && result == 0)
        follow_advice(loader);
    bool can_write =
        row->writes[0].shape || row->rule || row->is_undescribed || row->is_asynchronous;
    if (!can_write || is_plain_clone(call, result) ||
        (loader->spaces->view->summary->level == FF_LEVEL_FULL && was_followed(call)))
        return;
    struct syscall_inquiry inquiry = {.number = (uint64_t)call->number,
                                      .arguments = call->arguments,
                                      .read = cannot_read,
                                      .report = doubt_unless_logged,
                                      .context = loader};
    if (syscall_wrote(&inquiry, result) == SYSCALL_UNKNOWN)
        loader_add_doubt(loader, SPAN_OF_MEMORY, DOUBT_SYSCALL,
                         call->number == SYS_process_vm_writev ? (uint32_t)call->arguments[0] : 0);
    if (row->is_asynchronous && result >= 0 && !loader->space->transfers)
        loader_begin_transfer(loader, SPAN_OF_MEMORY);
}
