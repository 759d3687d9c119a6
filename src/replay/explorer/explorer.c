#include "replay/explorer/explorer.h"

#include "replay/expand.h"
#include "replay/explorer/exploring.h"
#include "util/fail.h"

#define STRIDE ((uint64_t)1 << 27) /* the work between checkpoints, as they are first made */
#define CLOSING_FACTOR 12
#define FEW_STEPS ((uint64_t)1 << 12) /* likewise work */
#define NOTICEABLE_MICROSECONDS 3000

static struct replayer *chosen(const struct explorer *explorer, bool in_copy)
{
    return in_copy && explorer->copy ? explorer->copy : explorer->runner.replayer;
}

/* Returns once it has been acted on. */
static const struct feed_answers *ask(struct explorer *explorer, bool in_copy,
                                      struct feed_event request, const void *data)
{
    replayer_send(explorer->replayers, chosen(explorer, in_copy), &request, data);
    replayer_catch_up(explorer->replayers, chosen(explorer, in_copy));
    return &chosen(explorer, in_copy)->lane->answers;
}

/* `search` may be NULL. */
static void listen_for_interruption(struct explorer *explorer, const struct trap_search *search)
{
    explorer->replayers->interrupted = search ? search->interrupted : NULL;
    explorer->replayers->context = search ? search->context : NULL;
}

struct runner explorer_fork(struct explorer *explorer)
{
    const struct runner *runner = &explorer->runner;
    written_pages_note(&explorer->written, &explorer->script, explorer->ranges,
                       runner->replayer->pid, explorer->forked_at, runner->point);
    explorer->forked_at = runner->point;
    return (struct runner){replayer_fork(explorer->replayers, runner->replayer, explorer->image),
                           runner->point};
}

struct runner explorer_fork_checkpoint(struct explorer *explorer, guint index)
{
    const struct checkpoint *checkpoint = checkpoint_at(&explorer->checkpoints, index);
    struct runner fork = {replayer_fork(explorer->replayers, checkpoint->replayer, explorer->image),
                          checkpoint->point};
    if (fork.replayer)
        runner_set_traps(explorer, fork.replayer, NULL, 0);
    return fork;
}

void explorer_add_checkpoint(struct explorer *explorer)
{
    struct checkpoints *checkpoints = &explorer->checkpoints;
    struct point here = explorer->runner.point;
    uint64_t work = script_work(&explorer->script, here);
    if (checkpoints->all->len &&
        work - checkpoint_at(checkpoints, checkpoints_find(checkpoints, here))->work < FEW_STEPS)
        return;
    uint64_t faults = checkpoints_count_faults(checkpoints, explorer->runner.replayer->pid);
    struct replayer *fork = explorer_fork(explorer).replayer;
    if (fork)
        checkpoints_add(checkpoints, explorer->replayers,
                        (struct checkpoint){here, work, fork, faults - explorer->faults});
    explorer->faults = faults;
}

/* With the traps that are set. Leaves a checkpoint after each stride. */
static struct feed_hit advance(struct explorer *explorer, struct point to)
{
    const struct script *script = &explorer->script;
    struct runner *runner = &explorer->runner;
    struct point from = runner->point;
    while (point_is_before(runner->point, to) && !explorer_has_failed(explorer)) {
        struct point next = script_point_at(script, script_work(script, runner->point) + STRIDE);
        if (next.step > runner->point.step)
            next = script_start_of(script, next.step); /* it stops there by itself */
        bool is_last = !point_is_before(next, to);
        runner_go(explorer, runner, is_last ? to : next);
        struct feed_hit hit = runner_hit(explorer, runner, from, to);
        if (hit.kind != HIT_NONE) {
            runner->point = (struct point){hit.step, hit.position};
            return hit;
        }
        if (!is_last)
            explorer_add_checkpoint(explorer);
    }
    return (struct feed_hit){HIT_NONE};
}

/* Afterwards the runner has no traps, and no checkpoint lies between it and the point. */
static void come_near(struct explorer *explorer, struct point to)
{
    struct runner *runner = &explorer->runner;
    guint nearest = checkpoints_find(&explorer->checkpoints, to);
    if (!point_is_before(to, runner->point) &&
        !point_is_before(runner->point, checkpoint_at(&explorer->checkpoints, nearest)->point)) {
        runner_set_traps(explorer, runner->replayer, NULL, 0);
        return;
    }
    struct runner fork = explorer_fork_checkpoint(explorer, nearest);
    if (!fork.replayer)
        return;
    replayer_release(explorer->replayers, runner->replayer);
    *runner = fork;
    explorer->forked_at = fork.point;
    explorer->faults = 0;
}

void explorer_seek_plainly(struct explorer *explorer, struct point to)
{
    come_near(explorer, to);
    advance(explorer, to);
}

void explorer_seek(struct explorer *explorer, struct point to)
{
    const struct script *script = &explorer->script;
    const struct point *here = &explorer->runner.point;
    explorer_drop_copy(explorer);
    if (here->step == to.step && here->position == to.position)
        return;
    bool goes_back = point_is_before(to, *here);
    come_near(explorer, to);
    uint64_t goal = script_work(script, to);
    for (uint64_t left; !explorer_has_failed(explorer) &&
                        (left = goal - script_work(script, *here)) > CLOSE_ENOUGH;) {
        struct point closer = script_point_at(script, goal - left / CLOSING_FACTOR);
        if (!point_is_before(*here, closer))
            break;
        advance(explorer, closer);
        explorer_add_checkpoint(explorer);
    }
    /* One step back is mostly followed by more, and code that runs for the first time is slow. */
    if (goes_back && goal - script_work(script, *here) > 2 * FEW_STEPS) {
        gint64 began = g_get_monotonic_time();
        advance(explorer, script_point_at(script, goal - FEW_STEPS));
        if (g_get_monotonic_time() - began > NOTICEABLE_MICROSECONDS)
            explorer_add_checkpoint(explorer);
    }
    advance(explorer, to);
}

struct feed_hit explorer_run(struct explorer *explorer, struct point limit,
                             const struct trap_search *search)
{
    explorer_drop_copy(explorer);
    runner_set_traps(explorer, explorer->runner.replayer, search, 1);
    listen_for_interruption(explorer, search);
    struct feed_hit hit = advance(explorer, limit);
    listen_for_interruption(explorer, NULL);
    return hit;
}

size_t explorer_read(struct explorer *explorer, bool in_copy, uint64_t address, uint8_t *bytes,
                     size_t size, bool *is_shadow)
{
    size = MIN(size, FEED_ANSWER_SIZE);
    const struct feed_answers *answers = ask(
        explorer, in_copy, (struct feed_event){.type = FEED_READ, .fields = {address, size}}, NULL);
    size_t answered = __atomic_load_n(&answers->size, __ATOMIC_RELAXED);
    size = explorer_has_failed(explorer) ? 0 : MIN(size, answered);
    memcpy(bytes, answers->bytes, size);
    *is_shadow = answers->is_shadow;
    return size;
}

void explorer_registers(struct explorer *explorer, bool in_copy, const ff_thread *thread,
                        struct all_registers *registers)
{
    const struct feed_event request = {.type = FEED_GET_REGISTERS, .thread = thread->index};
    memcpy(registers, ask(explorer, in_copy, request, NULL)->bytes, sizeof *registers);
}

void explorer_drop_copy(struct explorer *explorer)
{
    if (explorer->copy)
        replayer_release(explorer->replayers, g_steal_pointer(&explorer->copy));
}

static bool make_copy(struct explorer *explorer)
{
    if (!explorer->copy && (explorer->copy = explorer_fork(explorer).replayer))
        runner_set_traps(explorer, explorer->copy, NULL, 0);
    return explorer->copy;
}

bool explorer_write(struct explorer *explorer, uint64_t address, const uint8_t *bytes, size_t size)
{
    const struct feed_event request = {.type = FEED_WRITE, .data_size = size, .fields = {address}};
    return size <= FEED_MAX_DATA && make_copy(explorer) &&
           ask(explorer, true, request, bytes)->size == size;
}

void explorer_set_registers(struct explorer *explorer, const ff_thread *thread,
                            const struct all_registers *registers)
{
    const struct feed_event request = {
        .type = FEED_SET_REGISTERS, .thread = thread->index, .data_size = sizeof *registers};
    if (make_copy(explorer))
        ask(explorer, true, request, registers);
}

struct feed_hit explorer_call(struct explorer *explorer, const ff_thread *thread, bool steps,
                              const struct trap_search *search)
{
    if (!make_copy(explorer))
        return (struct feed_hit){HIT_NONE};
    runner_set_traps(explorer, explorer->copy, search, 1);
    listen_for_interruption(explorer, search);
    uint64_t gap = steps ? 1 : UINT64_MAX / 4;
    const struct feed_event request = {
        .type = FEED_CALL, .thread = thread->index, .gap = gap, .position = gap};
    struct feed_hit hit = ask(explorer, true, request, NULL)->hit;
    listen_for_interruption(explorer, NULL);
    return hit;
}

static ff_status start(struct explorer *explorer, ff_trace *trace, const char *name,
                       ff_error *error)
{
    const ff_image *image = explorer->image;
    explorer->options =
        (struct record_options){.level = FF_LEVEL_FULL, .region.marks = MARKS_IGNORE};
    recorder_choose_settings(&explorer->recorder, &explorer->options);
    ff_status status = recording_check_processor(trace, name, error);
    if (status == FF_OK)
        status = survey_recording(trace, &explorer->survey, error);
    if (status == FF_OK)
        status = script_write(trace, name, &explorer->survey, &explorer->recorder, image,
                              &explorer->script, error);
    if (status != FF_OK)
        return status;
    if (!recorder_create_channel(&explorer->recorder, error))
        return FF_ERR_NOMEM;
    /* Replayers are silent until they make an excerpt, which shares no block with another. */
    explorer->recorder.channel->settings.logs_runs = false;
    explorer->recorder.channel->settings.stored_blocks = 0;
    const struct logged_space *founder =
        explorer->survey.spaces[trace_space_of(image)->index].founder;
    explorer->ranges = founder->ranges;
    explorer->replayers = replayers_new(trace, name, explorer->recorder.channel_id);
    explorer->runner = (struct runner){replayer_start(explorer->replayers, founder, image),
                                       script_start_of(&explorer->script, 0)};
    explorer->forked_at = explorer->runner.point;
    if (explorer->runner.replayer)
        explorer_add_checkpoint(explorer);
    return explorer_status(explorer, error);
}

ff_status explorer_open(ff_trace *trace, const char *name, const ff_image *image, uint64_t budget,
                        struct explorer **explorer, ff_error *error)
{
    struct explorer *opened = g_new0(struct explorer, 1);
    opened->image = image;
    opened->checkpoints =
        (struct checkpoints){g_array_new(FALSE, FALSE, sizeof(struct checkpoint)), budget, 0};
    ff_status status = start(opened, trace, name, error);
    if (status != FF_OK)
        explorer_close(g_steal_pointer(&opened));
    *explorer = opened;
    return status;
}

void explorer_close(struct explorer *explorer)
{
    if (!explorer)
        return;
    if (explorer->replayers)
        replayers_finish(explorer->replayers, NULL);
    if (explorer->recorder.intake)
        recorder_stop_threads(&explorer->recorder);
    recorder_close_channel(&explorer->recorder);
    written_pages_clear(&explorer->written);
    script_free(&explorer->script);
    if (explorer->survey.forked)
        survey_free(&explorer->survey);
    g_array_unref(explorer->checkpoints.all);
    g_free(explorer);
}

ff_status explorer_status(const struct explorer *explorer, ff_error *error)
{
    const struct replayers *replayers = explorer->replayers;
    return explorer_has_failed(explorer)
               ? FAIL(error, replayers->status, "%s", replayers->error.text)
               : FF_OK;
}

void explorer_set_budget(struct explorer *explorer, uint64_t budget)
{
    explorer->checkpoints.budget = budget;
}

void explorer_on_progress(struct explorer *explorer,
                          void (*progress)(uint64_t done, uint64_t total))
{
    explorer->replayers->progress = progress;
}

const struct script *explorer_script(const struct explorer *explorer)
{
    return &explorer->script;
}

struct point explorer_point(const struct explorer *explorer)
{
    return explorer->runner.point;
}

unsigned explorer_checkpoints(const struct explorer *explorer, uint64_t *bytes)
{
    *bytes = checkpoints_bytes(&explorer->checkpoints);
    return explorer->checkpoints.all->len;
}
