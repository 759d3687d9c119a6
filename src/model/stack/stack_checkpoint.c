/* stack_checkpoint.c: save all that the call-stack model knows, and go back to it. */
#include "model/stack/stack_model.h"

struct stack_checkpoint {
    GArray *threads; /* of struct thread_model: the active ones */
    GHashTable *suspended;
    GQueue forks;
    size_t size;
};

static struct thread_model copy_thread(const struct thread_model *thread)
{
    struct thread_model copy = *thread;
    copy.capacity = thread->stack.depth;
    copy.stack.frames = g_memdup2(thread->stack.frames, copy.capacity * sizeof(struct frame));
    copy.interruptions = thread->interruptions ? g_array_copy(thread->interruptions) : NULL;
    return copy;
}

static void clear_thread(void *element)
{
    struct thread_model *thread = element;
    g_free(thread->stack.frames);
    g_clear_pointer(&thread->interruptions, g_array_unref);
    *thread = (struct thread_model){0};
}

/* Returns how many stacks there are. They are shared, since none is ever changed. */
static size_t copy_suspended(GHashTable *from, GHashTable *to)
{
    size_t count = 0;
    GHashTableIter iterator;
    g_hash_table_remove_all(to);
    g_hash_table_iter_init(&iterator, from);
    for (void *image, *stacks; g_hash_table_iter_next(&iterator, &image, &stacks);) {
        count += (size_t)g_tree_nnodes(stacks);
        if (g_tree_nnodes(stacks) > 0)
            g_hash_table_insert(to, image, suspended_copy(stacks));
    }
    return count;
}

static void copy_forks(const GQueue *from, GQueue *to)
{
    stack_forget_forks(to);
    for (const GList *link = from->head; link; link = link->next)
        g_queue_push_tail(to, g_rc_box_acquire(link->data));
}

struct stack_checkpoint *stack_model_save(const struct stack_model *model)
{
    enum { SIZE_OF_A_LINK = 64 }; /* in a tree or a list, roughly */
    struct stack_checkpoint *saved = g_new0(struct stack_checkpoint, 1);
    saved->threads = g_array_new(FALSE, FALSE, sizeof(struct thread_model));
    g_array_set_clear_func(saved->threads, clear_thread);
    for (uint32_t i = 0; i < model->thread_count; i++) {
        if (!model->threads[i].active)
            continue;
        struct thread_model copy = copy_thread(&model->threads[i]);
        g_array_append_val(saved->threads, copy);
        saved->size += sizeof copy + copy.capacity * sizeof(struct frame);
    }
    saved->suspended = suspended_table_new();
    copy_forks(&model->forks, &saved->forks);
    saved->size +=
        (copy_suspended(model->suspended, saved->suspended) + saved->forks.length) * SIZE_OF_A_LINK;
    return saved;
}

void stack_model_restore(struct stack_model *model, const struct stack_checkpoint *saved)
{
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (model->threads[i].active)
            clear_thread(&model->threads[i]);
    for (guint i = 0; i < saved->threads->len; i++) {
        const struct thread_model *thread = &g_array_index(saved->threads, struct thread_model, i);
        model->threads[thread->stack.thread->index] = copy_thread(thread);
    }
    copy_suspended(saved->suspended, model->suspended);
    copy_forks(&saved->forks, &model->forks);
}

size_t stack_checkpoint_size(const struct stack_checkpoint *saved)
{
    return saved->size;
}

void stack_checkpoint_free(struct stack_checkpoint *saved)
{
    g_array_unref(saved->threads);
    g_hash_table_unref(saved->suspended);
    stack_forget_forks(&saved->forks);
    g_free(saved);
}
