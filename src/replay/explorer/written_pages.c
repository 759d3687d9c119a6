#include "replay/explorer/written_pages.h"

#include "replay/survey.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define PAGE_IS_EXCLUSIVE (1ULL << 56) /* in /proc/PID/pagemap */
#define PAGE_IS_SWAPPED (1ULL << 62)
#define MOST_PAGES ((uint64_t)1 << 22) /* in all ranges; more take too long to look at */
#define BITS ((uint64_t)1 << 17)

/* Pages whose numbers are equal modulo BITS share a bit. */
struct part {
    struct point from, to;
    uint64_t *bits;
};

static void mark(struct part *part, uint64_t page)
{
    part->bits[page % BITS / 64] |= 1ULL << page % 64;
}

static bool mark_exclusive(struct part *part, int pagemap, struct range range)
{
    uint64_t entries[4096], end = (range.end + PAGE_BYTES - 1) / PAGE_BYTES;
    for (uint64_t page = range.start / PAGE_BYTES, count; page < end; page += count) {
        count = MIN(end - page, G_N_ELEMENTS(entries));
        ssize_t size = (ssize_t)(count * sizeof *entries);
        if (pread(pagemap, entries, (size_t)size, (off_t)(page * sizeof *entries)) != size)
            return false;
        for (uint64_t i = 0; i < count; i++)
            if (entries[i] & (PAGE_IS_EXCLUSIVE | PAGE_IS_SWAPPED))
                mark(part, page + i);
    }
    return true;
}

static void mark_range(struct part *part, uint64_t address, uint64_t size)
{
    for (uint64_t i = 0; i < MIN(size / PAGE_BYTES + 1, BITS); i++)
        mark(part, address / PAGE_BYTES + i);
}

static void mark_mappings(struct part *part, const struct script *script)
{
    for (guint i = script->mappings->len; i-- > 0;) {
        const struct feed_event *event =
            &script->steps[g_array_index(script->mappings, uint64_t, i)].event;
        if (event->step < part->from.step)
            break;
        if (event->step > part->to.step)
            continue;
        mark_range(part, event->fields[0], event->fields[1]);
        if (event->type == FF_EVENT_MAP && event->fields[2] == FF_MAP_MOVED)
            mark_range(part, event->fields[3], event->fields[1]);
    }
}

static void clear_part(void *part)
{
    g_free(((struct part *)part)->bits);
}

void written_pages_clear(struct written_pages *written)
{
    g_clear_pointer(&written->parts, g_array_unref);
}

void written_pages_note(struct written_pages *written, const struct script *script,
                        const GArray *ranges, int32_t pid, struct point from, struct point to)
{
    if (!written->parts) {
        written->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
        g_array_set_clear_func(written->parts, clear_part);
    }
    GArray *parts = written->parts;
    if (parts->len && !point_is_before(g_array_index(parts, struct part, parts->len - 1).to, to))
        return;
    uint64_t pages = 0;
    for (guint i = 0; i < ranges->len; i++) {
        struct range range = g_array_index(ranges, struct range, i);
        pages += (range.end - range.start) / PAGE_BYTES;
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", pid);
    int pagemap = pages <= MOST_PAGES ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (pagemap < 0)
        return;
    struct part part = {from, to, g_malloc0(BITS / 8)};
    bool is_whole = true;
    for (guint i = 0; is_whole && i < ranges->len; i++)
        is_whole = mark_exclusive(&part, pagemap, g_array_index(ranges, struct range, i));
    close(pagemap);
    mark_mappings(&part, script);
    if (is_whole)
        g_array_append_val(parts, part);
    else
        clear_part(&part);
}

static bool has_written(const struct part *part, const struct feed_trap *watch)
{
    uint64_t first = watch->start / PAGE_BYTES, last = (watch->end - 1) / PAGE_BYTES;
    for (uint64_t page = first; page <= last && page - first < BITS; page++)
        if (part->bits[page % BITS / 64] >> page % 64 & 1)
            return true;
    return false;
}

bool written_pages_rule_out(const struct written_pages *written, const struct feed_trap *watch,
                            struct point from, struct point to)
{
    for (guint i = 0; written->parts && i < written->parts->len && point_is_before(from, to); i++) {
        const struct part *part = &g_array_index(written->parts, struct part, i);
        if (!point_is_before(from, part->to))
            continue;
        if (point_is_before(from, part->from) || has_written(part, watch))
            return false;
        from = part->to;
    }
    return !point_is_before(from, to);
}
