/* The recorder's pipeline does the writing, with replayers in the place of a live program. */
#include "replay/expand.h"

#include "record/recorder.h"
#include "replay/feeder.h"
#include "util/fail.h"

#include <unistd.h>

ff_status recording_check_processor(const ff_trace *trace, const char *name, ff_error *error)
{
    struct cpu_model here = cpu_model_here(0);
    const char *missing = cpu_missing_feature(&trace_recording(trace)->cpu, &here);
    if (missing)
        return FAIL(error, FF_ERR_LIMIT,
                    "%s was recorded on a processor with %s, which this one lacks; record with "
                    "--cpu to replay on an older one",
                    name, missing);
    return FF_OK;
}

static ff_status check_recording(const ff_trace *trace, const char *name,
                                 const struct expand_options *options, const struct region *region,
                                 ff_error *error)
{
    const struct recording *recording = trace_recording(trace);
    if (!recording->inputs)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "%s cannot be replayed: it was not recorded with --level replay", name);
    const ff_fallback *fallback = ff_trace_fallback(trace, 0);
    if (fallback && options->output >= 0 &&
        (options->level != FF_LEVEL_FULL || region_has_options(region)))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "%s expands only whole and at level full, since process %d was recorded at "
                    "that level from the moment that %s",
                    name, fallback->image->pid, fallback->reason);
    return recording_check_processor(trace, name, error);
}

static void write_record(void *output, const struct buffer *record, uint64_t instructions)
{
    output_write_chunk(output, record, instructions);
}

static ff_status start_file(struct recorder *recorder, ff_trace *trace, ff_error *error)
{
    const ff_summary *recorded = ff_trace_summary(trace);
    g_autofree char *first = recorder_describe_region(recorder->options);
    uint32_t later = recorder->channel->part_count;
    g_autofree char *region =
        later ? g_strdup_printf("%s, and %u later parts", first, later) : g_strdup(first);
    const ff_summary summary = {.has_chaos = recorded->has_chaos,
                                .chaos_seed = recorded->chaos_seed,
                                .start_time = recorded->start_time,
                                .host = recorded->host,
                                .region = region};
    recorder_write_start(recorder, &summary, NULL);
    uint32_t *numbers = recorder->numbers;
    ff_status status = trace_copy_stored_records(trace, &numbers[MESSAGE_BLOCK], write_record,
                                                 &recorder->output, error);
    while (ff_trace_thread(trace, numbers[MESSAGE_THREAD]))
        numbers[MESSAGE_THREAD]++;
    memcpy(recorder->channel->numbers, numbers, sizeof recorder->numbers);
    return status;
}

static ff_status write_expansion(struct recorder *recorder, ff_trace *trace,
                                 const struct feed_options *feed, ff_error *error)
{
    ff_status status = start_file(recorder, trace, error);
    if (status != FF_OK)
        return status;
    recorder_start_threads(recorder);
    status = feeder_run(trace, feed, error);
    recorder_stop_threads(recorder);
    if (status != FF_OK && !recorder->output.error)
        return status;
    if (recorder->incomplete)
        return FAIL(error, FF_ERR_CORRUPT, "%s: in its replay, %s", feed->name,
                    recorder->incomplete);

    recorder_warn_of_empty_regions(recorder);
    const ff_summary *recorded = ff_trace_summary(trace);
    recorder_write_end(recorder, &(ff_summary){.duration = recorded->duration,
                                               .incomplete = recorded->incomplete});
    if (recorder->output.error)
        return FAIL(error, FF_ERR_IO, "cannot write the replay of %s: %s", feed->name,
                    strerror(recorder->output.error));
    return FF_OK;
}

static void add_later_parts(struct channel *channel, const struct expand_options *options)
{
    channel->settings.has_skip = true;
    channel->part_count = options->part_count - 1;
    memcpy(channel->parts, options->parts + 1, channel->part_count * sizeof *channel->parts);
}

ff_status expand_recording(ff_trace *trace, const char *name, const struct expand_options *options,
                           uint64_t *instructions, ff_error *error)
{
    static struct recorder recorder; /* lives as long as the process, as for a recording */
    static struct record_options as_recorded;
    const struct region *own = &trace_recording(trace)->region;
    as_recorded = (struct record_options){
        .level = options->level,
        .is_streamed = options->is_streamed,
        .region = region_has_options(&options->region) ? options->region : *own,
        .warn = options->warn};
    as_recorded.region.marks = options->region.marks ? options->region.marks : own->marks;
    if (options->part_count) {
        as_recorded.region.skip += options->parts[0].skip;
        as_recorded.region.length = options->parts[0].length;
    }
    ff_status status = check_recording(trace, name, options, &as_recorded.region, error);
    if (status != FF_OK)
        return status;

    recorder_choose_settings(&recorder, &as_recorded);
    recorder.settings.logs_runs = options->output >= 0;
    recorder.settings.has_probes = options->has_probes;
    recorder.settings.post_id = options->post_id;
    if (!recorder_create_channel(&recorder, error))
        return FF_ERR_NOMEM;
    if (options->part_count > 1)
        add_later_parts(recorder.channel, options);
    const struct feed_options feed = {name, &recorder, options->progress, options->program};
    if (options->output < 0)
        return feeder_run(trace, &feed, error);
    recorder.output = (struct output){.file = options->output};
    status = write_expansion(&recorder, trace, &feed, error);
    *instructions = recorder.output.instructions;
    return status;
}
