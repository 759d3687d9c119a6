/* image.c: choose among a trace's images. */
#include "model/image.h"

#include "abi/syscalls.h"
#include "util/fail.h"

#include <sys/wait.h>

GPtrArray *image_lineage(const ff_image *image)
{
    GPtrArray *lineage = g_ptr_array_new();
    for (const ff_image *first = image_executed(image);; image = image->parent) {
        image = image_space(image);
        g_ptr_array_insert(lineage, 0, (void *)image);
        if (image == first)
            return lineage;
    }
}

uint64_t image_auxv(const ff_image *image, uint64_t type)
{
    image = image_executed(image);
    for (size_t i = 0; i < image->auxv_count; i++)
        if (image->auxv[2 * i] == type)
            return image->auxv[2 * i + 1];
    return 0;
}

static bool has_name(const ff_image *image, const char *name)
{
    g_autofree char *file = g_path_get_basename(image->path);
    return strcmp(image->path, name) == 0 || strcmp(file, name) == 0 ||
           strcmp(image->name, name) == 0;
}

static bool is_offered(const struct view *view, const ff_thread *thread, const char *name)
{
    return thread->instructions && view_selects_thread(view, thread) &&
           (!name || has_name(thread->image, name));
}

ff_status image_choose(const struct view *view, const char *name, const ff_image **image,
                       ff_error *error)
{
    const ff_thread *thread;
    *image = NULL;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++) {
        const ff_image *offered = thread->image;
        if (is_offered(view, thread, name) &&
            (!*image || (offered->pid == (*image)->pid && offered->index > (*image)->index)))
            *image = offered;
    }
    if (*image)
        return FF_OK;
    if (name)
        return FAIL(error, FF_ERR_ARGUMENT, "no process that you chose ran a program named '%s'",
                    name);
    return FAIL(error, FF_ERR_ARGUMENT, "the trace holds no instructions of that process");
}

int image_crash_signal(const ff_image *image)
{
    int number = image->ended && WIFSIGNALED(image->wait_status) ? WTERMSIG(image->wait_status) : 0;
    return signal_is_crash(number) ? number : 0;
}

/* Wrappers such as timeout end by raising the signal that killed the program that they ran. */
static bool passes_on(const ff_image *wrapper, const ff_image *image)
{
    if (image_crash_signal(wrapper) != image_crash_signal(image) ||
        image_executed(wrapper) == image_executed(image))
        return false;
    while (image && image != wrapper)
        image = image->parent;
    return image != NULL;
}

const ff_image *image_that_crashed(const struct view *view, const char *name)
{
    const ff_image *crashed = NULL;
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++) {
        const ff_image *image = thread->image;
        if (image_crash_signal(image) && is_offered(view, thread, name) &&
            (!crashed || passes_on(crashed, image)))
            crashed = image;
    }
    return crashed;
}

const ff_thread *image_first_thread(const struct view *view, const ff_image *image)
{
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++)
        if (thread->image == image && view_selects_thread(view, thread))
            break;
    return thread;
}

const ff_image *busiest_image(const struct view *view)
{
    g_autoptr(GHashTable) totals = g_hash_table_new(NULL, NULL);
    const ff_image *busiest = NULL;
    gsize most = 0;
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++) {
        if (!view_selects_thread(view, thread))
            continue;
        const ff_image *origin = image_executed(thread->image);
        gsize total = GPOINTER_TO_SIZE(g_hash_table_lookup(totals, origin)) + thread->instructions;
        g_hash_table_insert(totals, (void *)origin, GSIZE_TO_POINTER(total));
        if (total > most) {
            most = total;
            busiest = origin;
        }
    }
    return busiest;
}
