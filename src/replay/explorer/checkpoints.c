#include "replay/explorer/checkpoints.h"

#define MOST_CHECKPOINTS 96
#define PAGE_BYTES 4096
#define NEARBY ((uint64_t)1 << 22) /* work; distances below this are all alike to a user */

guint checkpoints_find(const struct checkpoints *checkpoints, struct point point)
{
    guint index = checkpoints->all->len - 1;
    while (index > 0 && point_is_before(point, checkpoint_at(checkpoints, index)->point))
        index--;
    return index;
}

uint64_t checkpoints_bytes(const struct checkpoints *checkpoints)
{
    uint64_t pages = 0;
    for (guint i = 0; i < checkpoints->all->len; i++)
        pages += checkpoint_at(checkpoints, i)->pages;
    return pages * PAGE_BYTES;
}

/* The one whose loss leaves the smallest gap for its distance from the user. 0 if none can go. */
static guint least_missed(const struct checkpoints *checkpoints, guint kept)
{
    uint64_t here = checkpoint_at(checkpoints, kept)->work;
    guint best = 0, count = checkpoints->all->len;
    double least = G_MAXDOUBLE;
    for (guint i = 1; i < count; i++) {
        uint64_t work = checkpoint_at(checkpoints, i)->work;
        uint64_t gap = checkpoint_at(checkpoints, MIN(i + 1, count - 1))->work -
                       checkpoint_at(checkpoints, i - 1)->work;
        double loss = (double)gap / (double)(MAX(work, here) - MIN(work, here) + NEARBY);
        if (i != kept && loss < least) {
            least = loss;
            best = i;
        }
    }
    return best;
}

static void drop(struct checkpoints *checkpoints, struct replayers *replayers, guint index)
{
    struct checkpoint *dropped = checkpoint_at(checkpoints, index);
    if (index + 1 < checkpoints->all->len)
        dropped[1].pages = MIN(dropped[1].pages + dropped->pages, checkpoints->resident_pages);
    replayer_release(replayers, dropped->replayer);
    g_array_remove_index(checkpoints->all, index);
}

void checkpoints_add(struct checkpoints *checkpoints, struct replayers *replayers,
                     struct checkpoint added)
{
    guint index = checkpoints->all->len ? checkpoints_find(checkpoints, added.point) + 1 : 0;
    added.pages = MIN(added.pages, checkpoints->resident_pages);
    g_array_insert_val(checkpoints->all, index, added);
    for (guint victim; (checkpoints->all->len > MOST_CHECKPOINTS ||
                        checkpoints_bytes(checkpoints) > checkpoints->budget) &&
                       (victim = least_missed(checkpoints, index));) {
        drop(checkpoints, replayers, victim);
        index -= victim < index;
    }
}

uint64_t checkpoints_count_faults(struct checkpoints *checkpoints, int32_t pid)
{
    enum { MINOR_FAULTS = 8, RESIDENT = 22 }; /* counted from the bracket after the name */
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !strrchr(text, ')'))
        return 0;
    g_auto(GStrv) fields = g_strsplit(strrchr(text, ')'), " ", -1);
    if (g_strv_length(fields) <= RESIDENT)
        return 0;
    checkpoints->resident_pages = g_ascii_strtoull(fields[RESIDENT], NULL, 10);
    return g_ascii_strtoull(fields[MINOR_FAULTS], NULL, 10);
}
