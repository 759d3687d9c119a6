/* simpoint.c: basic block vectors for SimPoint, as Valgrind's exp-bbv writes them. */
#include "formats/base/basic_blocks.h"
#include "formats/base/common.h"
#include "util/text.h"

enum { DEFAULT_INTERVAL = 100000000 };

struct simpoint {
    struct writer *out;
    struct basic_blocks *blocks;
    uint64_t interval;
    uint64_t finished; /* intervals */
    uint64_t filled;   /* instructions in the open one */
    GArray *counts;    /* of uint64_t: its instructions, by block number */
    GArray *touched;   /* of uint32_t: the numbers with a count */
};

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void finish_interval(struct simpoint *simpoint)
{
    g_array_sort(simpoint->touched, compare_numbers);
    for (guint i = 0; i < simpoint->touched->len; i++) {
        uint32_t number = g_array_index(simpoint->touched, uint32_t, i);
        uint64_t *count = &g_array_index(simpoint->counts, uint64_t, number);
        writer_text(simpoint->out, i == 0 ? "T:" : "   :");
        writer_decimal(simpoint->out, number);
        writer_char(simpoint->out, ':');
        writer_decimal(simpoint->out, *count);
        *count = 0;
    }
    writer_char(simpoint->out, '\n');
    g_array_set_size(simpoint->touched, 0);
    simpoint->filled = 0;
    simpoint->finished++;
}

/* A block on the edge counts on both sides, so that every line adds up to the interval. */
static inline void count_block(void *state, const struct basic_block *block,
                               G_GNUC_UNUSED const ff_block *within)
{
    struct simpoint *simpoint = state;
    if (block->number >= simpoint->counts->len)
        g_array_set_size(simpoint->counts, block->number + 1);
    uint64_t *count = &g_array_index(simpoint->counts, uint64_t, block->number);
    for (uint64_t left = block->count, part; left > 0; left -= part) {
        part = MIN(left, simpoint->interval - simpoint->filled);
        if (*count == 0)
            g_array_append_vals(simpoint->touched, &block->number, 1);
        *count += part;
        simpoint->filled += part;
        if (simpoint->filled == simpoint->interval)
            finish_interval(simpoint);
    }
}

static ff_status count_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct simpoint *simpoint = state;
    basic_blocks_visit(simpoint->blocks, batch, count_block, simpoint);
    return FF_OK;
}

static ff_status read_interval(const struct export_job *job, uint64_t *interval, ff_error *error)
{
    *interval = DEFAULT_INTERVAL;
    ff_status status = export_number(job, "interval", interval, error);
    if (status == FF_OK && *interval == 0)
        return FAIL(error, FF_ERR_ARGUMENT, "--interval takes a number above 0");
    return status;
}

static void write_totals(const struct export_job *job, const struct simpoint *simpoint)
{
    writer_printf(job->out,
                  "\n# Total intervals: %" G_GUINT64_FORMAT " (Interval Size %" G_GUINT64_FORMAT
                  ")\n# Total instructions: %" G_GUINT64_FORMAT "\n",
                  simpoint->finished, simpoint->interval,
                  simpoint->finished * simpoint->interval + simpoint->filled);
    if (simpoint->finished == 0)
        export_note(job,
                    "%s instructions do not fill one interval of %s; choose a lower --interval",
                    text_count(simpoint->filled).text, text_count(simpoint->interval).text);
}

static ff_status export_simpoint(const struct export_job *job, ff_error *error)
{
    g_autoptr(basic_blocks_t) blocks = basic_blocks_new(job->view->trace);
    g_autoptr(GArray) counts = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    g_autoptr(GArray) touched = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct simpoint simpoint = {job->out, blocks, .counts = counts, .touched = touched};
    ff_status status = read_interval(job, &simpoint.interval, error);
    if (status != FF_OK)
        return status;
    export_note_mixed_threads(job);
    status = export_walk(job, 0, count_batch, &simpoint, error);
    if (status == FF_OK)
        write_totals(job, &simpoint);
    return status;
}

static uint64_t estimate(const struct export_job *job, const struct selected_counts *counts)
{
    enum { USUAL_ITEMS = 1000, INSTRUCTIONS_PER_ITEM = 10, ITEM_SIZE = 12 };
    uint64_t interval;
    if (read_interval(job, &interval, &(ff_error){0}) != FF_OK)
        return 0;
    uint64_t items = CLAMP(interval / INSTRUCTIONS_PER_ITEM, 1, USUAL_ITEMS);
    return counts->instructions / interval * items * ITEM_SIZE;
}

const struct exporter simpoint_exporter = {
    .name = "simpoint",
    .summary = "Basic block vectors (.bb), for SimPoint",
    .least_level = FF_LEVEL_FLOW,
    .needs_no_more = true,
    .options =
        (const struct export_option[]){
            {"interval", "N", "Instructions in each vector; default 100M"},
            {0},
        },
    .estimate = estimate,
    .run = export_simpoint,
};
