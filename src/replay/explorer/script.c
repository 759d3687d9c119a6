#include "replay/explorer/script.h"

#include "replay/log_walk.h"
#include "trace/recording/expander_call.h"
#include "util/fail.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#define WORK_OF_EVENT 2000

struct writing {
    ff_trace *trace;
    struct survey *survey;
    struct script *script;
    FILE *steps, *data;
    GPtrArray *line; /* of struct logged_space: the image's own, then its ancestors' */
    guint current;   /* the one of those whose events are wanted */
    uint64_t work, events;
    struct feed_event last;
    bool is_done;
};

static bool enter(void *context, struct logged_space *space, const ff_batch *slice)
{
    (void)slice;
    const struct writing *writing = context;
    return space == writing->line->pdata[writing->current];
}

static bool changes_mappings(const struct feed_event *event)
{
    return event->type == INPUT_ZERO || event->type == FEED_UNMAP ||
           (event->type == FF_EVENT_MAP &&
            (event->fields[2] == FF_MAP_ZERO || event->fields[2] == FF_MAP_MOVED));
}

static void take(void *context, const struct feed_event *event, const void *data)
{
    struct writing *writing = context;
    struct script *script = writing->script;
    struct script_step step = {*event, script->data_size, writing->work, writing->events,
                               ff_trace_thread(writing->trace, event->thread)};
    step.event.step = script->count++;
    if (changes_mappings(event))
        g_array_append_val(script->mappings, step.event.step);
    fwrite(&step, sizeof step, 1, writing->steps);
    if (event->data_size)
        fwrite(data, event->data_size, 1, writing->data);
    script->data_size += event->data_size;
    writing->work += event->gap + WORK_OF_EVENT + event->data_size;
    writing->events += !writing->current && event->type < EVENT_SLICE;
    writing->last = *event;
}

/* An event that runs nothing, where the last one was. */
static struct feed_event idle_event(const struct writing *writing, uint32_t type)
{
    const struct feed_event *last = &writing->last;
    return (struct feed_event){
        .type = type, .thread = last->thread, .order = last->order, .position = last->position};
}

static void follow_fork(void *context, struct logged_space *child)
{
    struct writing *writing = context;
    if (!writing->current || child != writing->line->pdata[writing->current - 1])
        return;
    const struct feed_event become = idle_event(writing, FEED_BECOME_CHILD);
    take(writing, &become, NULL);
    writing->script->first_own = writing->script->count;
    ((struct logged_space *)writing->line->pdata[writing->current--])->is_over = true;
}

static void end(void *context, struct logged_space *space)
{
    struct writing *writing = context;
    writing->is_done |= space == writing->line->pdata[0];
}

static bool wants_more(void *context, uint64_t position)
{
    (void)position;
    return !((const struct writing *)context)->is_done;
}

static FILE *open_nameless(void)
{
    int file;
    return expander_create_file(&file, NULL) == FF_OK ? fdopen(file, "w+") : NULL;
}

/* NULL on failure. Closes the file. */
static const void *map_written(FILE *file, size_t size)
{
    void *memory = !file || fputc(0, file) == EOF || fflush(file) != 0 || ferror(file)
                       ? MAP_FAILED
                       : mmap(NULL, size + 1, PROT_READ, MAP_SHARED, fileno(file), 0);
    int cause = errno;
    if (file)
        fclose(file);
    errno = cause;
    return memory == MAP_FAILED ? NULL : memory;
}

ff_status script_write(ff_trace *trace, const char *name, struct survey *survey,
                       struct recorder *recorder, const ff_image *image, struct script *script,
                       ff_error *error)
{
    *script = (struct script){.mappings = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    for (image = trace_space_of(image);; image = trace_space_of(image->parent)) {
        g_ptr_array_add(line, &survey->spaces[image->index]);
        if (image->origin != FF_IMAGE_FORK)
            break;
    }
    struct writing writing = {trace,           survey, script,        open_nameless(),
                              open_nameless(), line,   line->len - 1, .work = 0};
    const struct log_sink sink = {&writing, enter, take, follow_fork, end, wants_more};
    ff_status status = FF_OK;
    if (writing.steps && writing.data) {
        status = log_walk(trace, name, survey, recorder, &sink, error);
        const struct feed_event last = idle_event(&writing, FEED_RUN);
        take(&writing, &last, NULL);
    }
    script->steps = map_written(writing.steps, script->count * sizeof *script->steps);
    script->data = map_written(writing.data, script->data_size);
    script->count--;
    if (status == FF_OK && (!script->steps || !script->data))
        return FAIL(error, FF_ERR_IO, "cannot write in %s (TMPDIR): %s", g_get_tmp_dir(),
                    strerror(errno));
    return status;
}

void script_free(struct script *script)
{
    if (script->steps)
        munmap((void *)script->steps, (script->count + 1) * sizeof *script->steps + 1);
    if (script->data)
        munmap((void *)script->data, script->data_size + 1);
    g_clear_pointer(&script->mappings, g_array_unref);
}

struct point script_point_at(const struct script *script, uint64_t work)
{
    uint64_t low = 0, high = script->count + 1;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        *(script->steps[middle].work <= work ? &low : &high) = middle;
    }
    struct point point = script_start_of(script, low);
    point.position += MIN(work - script->steps[low].work, script->steps[low].event.gap);
    return point;
}

struct point script_last_point(const struct script *script, uint64_t position, uint64_t events)
{
    uint64_t low = script->first_own, high = script->count + 1;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        bool has_passed = script_start_of(script, middle).position > position ||
                          script->steps[middle].events > events;
        *(has_passed ? &high : &low) = middle;
    }
    return (struct point){low, CLAMP(position, script_start_of(script, low).position,
                                     script_event_of(script, low).position)};
}
