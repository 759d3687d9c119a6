#include "replay/survey.h"

#define PAGE_SIZE ((uint64_t)4096)
#define LOWEST_ADDRESS ((uint64_t)64 << 10) /* the kernel's usual vm.mmap_min_addr */
#define ADDRESS_LIMIT (((uint64_t)1 << 47) - PAGE_SIZE)
#define NEAR ((uint64_t)4 << 20) /* ranges this close are reserved as one */

/* Keeps the ranges in order and apart. */
static void add_range(GArray *ranges, uint64_t address, uint64_t size)
{
    if (address >= ADDRESS_LIMIT || size > ADDRESS_LIMIT - address || !size)
        return;
    struct range added = {address & -PAGE_SIZE, (address + size + PAGE_SIZE - 1) & -PAGE_SIZE};
    struct range *all = (struct range *)ranges->data;
    guint first = 0, end = ranges->len;
    while (first < end) {
        guint middle = (first + end) / 2;
        if (all[middle].end + NEAR < added.start)
            first = middle + 1;
        else
            end = middle;
    }
    for (end = first; end < ranges->len && all[end].start <= added.end + NEAR; end++)
        added = (struct range){MIN(added.start, all[end].start), MAX(added.end, all[end].end)};
    if (end == first) {
        g_array_insert_val(ranges, first, added);
        return;
    }
    all[first] = added;
    g_array_remove_range(ranges, first + 1, end - first - 1);
}

static void note_event(struct survey *survey, struct logged_space *space, const ff_event *event)
{
    struct logged_space *founder = space->founder;
    const uint64_t *fields = event->fields;
    switch ((unsigned)event->type) {
    case FF_EVENT_MAP:
        if (event->map.content == FF_MAP_ZERO || event->map.content == FF_MAP_MOVED)
            add_range(founder->ranges, event->map.address, event->map.size);
        break;
    case INPUT_ZERO:
        add_range(founder->ranges, fields[0], fields[1]);
        break;
    case INPUT_FAULT: /* nothing of the replayer's may be there either */
        if (fields[0] >= LOWEST_ADDRESS)
            add_range(founder->ranges, fields[0], 1);
        break;
    case INPUT_CODE:
        if (!founder->code_address)
            founder->code_address = fields[0];
        break;
    case INPUT_START:
        if (fields[1])
            g_hash_table_insert(survey->forked, GSIZE_TO_POINTER(fields[1]), space);
        break;
    default:
        break;
    }
}

static void find_founders(const ff_trace *trace, struct survey *survey)
{
    while (ff_trace_image(trace, survey->image_count))
        survey->image_count++;
    survey->spaces = g_new0(struct logged_space, survey->image_count);
    for (uint32_t i = 0; i < survey->image_count; i++) {
        const ff_image *image = ff_trace_image(trace, i);
        struct logged_space *space = &survey->spaces[i];
        bool is_copy = image->origin == FF_IMAGE_FORK || image->origin == FF_IMAGE_VFORK;
        space->founder = is_copy ? survey->spaces[image->parent->index].founder : space;
        if (!is_copy)
            space->ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
    }
}

ff_status survey_recording(ff_trace *trace, struct survey *survey, ff_error *error)
{
    *survey = (struct survey){.forked = g_hash_table_new(NULL, NULL)};
    find_founders(trace, survey);
    ff_cursor *cursor;
    const ff_batch *batch;
    bool is_replayed = false;
    ff_status status = ff_cursor_open(trace, FF_WANT_EVENTS_ONLY | WANT_INPUTS, &cursor, error);
    while (status == FF_OK && (status = ff_cursor_next(cursor, &batch, error)) == FF_OK) {
        struct logged_space *space = survey_space_of(survey, batch->thread);
        const ff_event *event = batch->event;
        if ((unsigned)event->type == EVENT_SLICE) {
            is_replayed =
                event->fields[0] < trace_fallback_order(trace_space_of(batch->thread->image));
            space->last_order = is_replayed ? event->fields[0] : space->last_order;
        } else if (is_replayed) {
            note_event(survey, space, event);
        }
    }
    ff_cursor_close(cursor);
    return status == FF_END ? FF_OK : status;
}

void survey_free(struct survey *survey)
{
    for (uint32_t i = 0; i < survey->image_count; i++)
        g_clear_pointer(&survey->spaces[i].ranges, g_array_unref);
    g_free(survey->spaces);
    g_hash_table_unref(survey->forked);
}
