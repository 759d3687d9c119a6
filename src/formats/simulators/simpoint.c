/* simpoint.c: basic block vectors for SimPoint, as Valgrind's exp-bbv writes them. */
#include "analysis/regions/vectors.h"
#include "formats/base/common.h"
#include "util/text.h"

enum { DEFAULT_INTERVAL = 100000000 };

struct simpoint {
    struct writer *out;
    uint64_t interval;
    uint64_t finished; /* intervals */
    uint64_t rest;     /* instructions after them */
};

static void write_vector(void *state, const struct block_vector *vector)
{
    struct simpoint *simpoint = state;
    for (size_t i = 0; i < vector->length; i++) {
        writer_text(simpoint->out, i == 0 ? "T:" : "   :");
        writer_decimal(simpoint->out, vector->numbers[i]);
        writer_char(simpoint->out, ':');
        writer_decimal(simpoint->out, vector->counts[vector->numbers[i]]);
    }
    writer_char(simpoint->out, '\n');
    simpoint->finished++;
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
                  simpoint->finished * simpoint->interval + simpoint->rest);
    if (simpoint->finished == 0)
        export_note(job,
                    "%s instructions do not fill one interval of %s; choose a lower --interval",
                    text_count(simpoint->rest).text, text_count(simpoint->interval).text);
}

static ff_status export_simpoint(const struct export_job *job, ff_error *error)
{
    struct simpoint simpoint = {.out = job->out};
    ff_status status = read_interval(job, &simpoint.interval, error);
    if (status != FF_OK)
        return status;
    export_note_mixed_threads(job);
    status =
        vectors_walk(job->view, simpoint.interval, write_vector, &simpoint, &simpoint.rest, error);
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
    .need = EXPORT_FLOW,
    .options =
        (const struct export_option[]){
            {"interval", "N", "Instructions in each vector; default 100M"},
            {0},
        },
    .estimate = estimate,
    .run = export_simpoint,
};
