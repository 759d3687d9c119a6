#include "replay/feeder.h"

#include "replay/log_walk.h"
#include "replay/replayers.h"

#define PROGRESS_STEP ((uint64_t)1 << 24)

struct feeder {
    ff_trace *trace;
    const struct feed_options *options;
    struct survey survey;
    struct replayers *replayers;
    struct replayer *current; /* of the slice under way, or NULL */
    struct feed_event last;   /* that it was sent */
};

/* --skip, --length, probes and streams go along the one order, so then only one replayer may run at
 * a time. */
static void leave_current(struct feeder *feeder)
{
    const struct channel_settings *settings = &feeder->options->recorder->settings;
    bool counts = settings->logs_runs && (settings->has_skip || settings->has_length);
    if (feeder->current && settings->is_streamed)
        replayer_send(feeder->replayers, feeder->current,
                      &(struct feed_event){.type = FEED_HAND_IN}, NULL);
    if (feeder->current && (counts || settings->has_probes || settings->is_streamed))
        replayer_catch_up(feeder->replayers, feeder->current);
    feeder->current = NULL;
}

static bool enter(void *context, struct logged_space *space, const ff_batch *slice)
{
    struct feeder *feeder = context;
    const ff_image *program = feeder->options->program;
    if (program && space->founder != &feeder->survey.spaces[program->index])
        return false;
    if (feeder->current != space->replayer)
        leave_current(feeder);
    if (!space->replayer && space->founder == space)
        space->replayer = replayer_start(feeder->replayers, space, slice->thread->image);
    else if (!space->has_begun && space->founder != space &&
             !ff_trace_summary(feeder->trace)->damaged)
        replayers_fail(feeder->replayers, FF_ERR_CORRUPT,
                       "%s: its log is damaged: process %d starts from no fork",
                       feeder->options->name, slice->thread->image->pid);
    space->is_over = !space->replayer;
    return (feeder->current = space->replayer);
}

static void take(void *context, const struct feed_event *event, const void *data)
{
    struct feeder *feeder = context;
    replayer_send(feeder->replayers, feeder->current, event, data);
    feeder->last = *event;
}

static void fork_child(void *context, struct logged_space *child)
{
    struct feeder *feeder = context;
    const ff_image *image = ff_trace_image(feeder->trace, child - feeder->survey.spaces);
    const struct feed_event become = {
        .type = FEED_BECOME_CHILD, .thread = feeder->last.thread, .order = feeder->last.order};
    if ((child->replayer = replayer_fork(feeder->replayers, feeder->current, image)))
        replayer_send(feeder->replayers, child->replayer, &become, NULL);
}

static void end(void *context, struct logged_space *space)
{
    struct feeder *feeder = context;
    if (feeder->current == space->replayer)
        leave_current(feeder);
    if (space->replayer)
        replayer_release(feeder->replayers, g_steal_pointer(&space->replayer));
}

static bool wants_more(void *context, uint64_t position)
{
    struct feeder *feeder = context;
    const struct feed_options *options = feeder->options;
    if (position - feeder->replayers->sent >= PROGRESS_STEP) {
        feeder->replayers->sent = position;
        replayers_show_progress(feeder->replayers);
    }
    /* A replayer ends early only once --length is spent. */
    return feeder->replayers->status == FF_OK && !options->recorder->has_given_up &&
           !(feeder->current && feeder->current->has_exited);
}

ff_status feeder_run(ff_trace *trace, const struct feed_options *options, ff_error *error)
{
    struct feeder feeder = {.trace = trace, .options = options};
    ff_status status = survey_recording(trace, &feeder.survey, error);
    if (status == FF_OK) {
        const struct log_sink sink = {&feeder, enter, take, fork_child, end, wants_more};
        feeder.replayers = replayers_new(trace, options->name, options->recorder->channel_id);
        feeder.replayers->progress = options->progress;
        ff_error failure;
        status = log_walk(trace, options->name, &feeder.survey, options->recorder, &sink, &failure);
        if (status != FF_OK)
            replayers_fail(feeder.replayers, status, "%s", failure.text);
        for (uint32_t i = 0; i < feeder.survey.image_count; i++)
            end(&feeder, &feeder.survey.spaces[i]);
        status = replayers_finish(feeder.replayers, error);
    }
    survey_free(&feeder.survey);
    return status;
}
