#include "replay/explorer.h"

#include "replay/checkpoints.h"
#include "replay/expand.h"
#include "replay/log_walk.h"
#include "util/fail.h"

/* In work. A step back replays from the nearest checkpoint, so that must be close. */
#define STRIDE ((uint64_t)1 << 27)
#define CLOSE_ENOUGH ((uint64_t)1 << 21)
#define CLOSING_FACTOR 12

struct explorer {
    const ff_image *image;
    struct record_options options;
    struct recorder recorder; /* for its channel */
    struct survey survey;
    struct script script;
    struct replayers *replayers;
    struct checkpoints checkpoints;
    struct replayer *runner; /* at `point` */
    struct replayer *copy;   /* or NULL */
    struct point point;
    uint64_t faults; /* the runner's, at its last checkpoint */
};

static const struct trap_search no_search;

static bool has_failed(const struct explorer *explorer)
{
    return explorer->replayers->status != FF_OK;
}

static struct replayer *chosen(const struct explorer *explorer, bool in_copy)
{
    return in_copy && explorer->copy ? explorer->copy : explorer->runner;
}

/* Returns once it has been acted on. */
static const struct feed_answers *ask(struct explorer *explorer, bool in_copy,
                                      struct feed_event request, const void *data)
{
    replayer_send(explorer->replayers, chosen(explorer, in_copy), &request, data);
    replayer_catch_up(explorer->replayers, chosen(explorer, in_copy));
    return &chosen(explorer, in_copy)->lane->answers;
}

static void set_traps(struct explorer *explorer, const struct trap_search *search, bool halts)
{
    struct feed_event event = {.type = FEED_TRAPS,
                               .data_size = search->trap_count * sizeof *search->traps};
    event.fields[TRAPS_HALT] = halts;
    event.fields[TRAPS_IMAGE] = explorer->image->index;
    event.fields[TRAPS_THREAD] = search->only ? search->only->index + 1ULL : 0;
    event.fields[TRAPS_FIRST_BREAK] = search->first_break;
    chosen(explorer, true)->lane->answers.must_halt = false;
    explorer->replayers->interrupted = search->interrupted;
    explorer->replayers->context = search->context;
    ask(explorer, true, event, search->traps);
}

static void add_checkpoint(struct explorer *explorer)
{
    struct checkpoints *checkpoints = &explorer->checkpoints;
    uint64_t work = script_work(&explorer->script, explorer->point);
    if (checkpoints->all->len &&
        work - checkpoint_at(checkpoints, checkpoints_find(checkpoints, explorer->point))->work <
            CLOSE_ENOUGH / 4)
        return;
    uint64_t faults = checkpoints_count_faults(checkpoints, explorer->runner->pid);
    struct replayer *fork = replayer_fork(explorer->replayers, explorer->runner, explorer->image);
    if (fork)
        checkpoints_add(
            checkpoints, explorer->replayers,
            (struct checkpoint){explorer->point, work, fork, faults - explorer->faults});
    explorer->faults = faults;
}

static void restart_from(struct explorer *explorer, guint index)
{
    const struct checkpoint *checkpoint = checkpoint_at(&explorer->checkpoints, index);
    struct replayer *fork =
        replayer_fork(explorer->replayers, checkpoint->replayer, explorer->image);
    if (!fork)
        return;
    replayer_release(explorer->replayers, explorer->runner);
    explorer->runner = fork;
    explorer->point = checkpoint->point;
    explorer->faults = 0;
}

static bool has_halted(const struct explorer *explorer, bool halts)
{
    uint32_t kind = __atomic_load_n(&explorer->runner->lane->answers.hit.kind, __ATOMIC_ACQUIRE);
    return kind == HIT_HALT || (halts && kind != HIT_NONE);
}

/* The replayer may have been taken over, so what it says must at least lie in the script. */
static struct feed_hit take_hit(struct explorer *explorer, struct point from, struct point to)
{
    struct feed_hit hit = explorer->runner->lane->answers.hit;
    struct point at = {hit.step, hit.position};
    const struct script *script = &explorer->script;
    if (hit.kind == HIT_NONE)
        return hit;
    /* After an event, it is at the start of the next step, whose position it cannot know. */
    if (hit.step <= to.step && hit.position < script_start_of(script, hit.step).position)
        hit.position = at.position = script_start_of(script, hit.step).position;
    if (hit.kind <= HIT_HALT && !point_is_before(at, from) && !point_is_before(to, at) &&
        hit.position <= script_event_of(script, hit.step).position &&
        ff_trace_thread(explorer->replayers->trace, hit.thread))
        return hit;
    replayers_fail(explorer->replayers, FF_ERR_CORRUPT, "%s: its replay gives a senseless answer",
                   explorer->replayers->name);
    return (struct feed_hit){HIT_NONE};
}

static void send_steps(struct explorer *explorer, struct point to, bool halts)
{
    const struct script *script = &explorer->script;
    for (struct point at = explorer->point;
         point_is_before(at, to) && !has_failed(explorer) && !has_halted(explorer, halts);) {
        const struct script_step *step = &script->steps[at.step];
        struct feed_event event = step->event;
        if (at.step == to.step) {
            event.type = FEED_RUN;
            event.data_size = 0;
            event.position = to.position;
        }
        event.gap = event.position - at.position;
        replayer_send(explorer->replayers, explorer->runner, &event, script->data + step->data);
        at = at.step == to.step ? to : script_start_of(script, at.step + 1);
    }
    replayer_catch_up(explorer->replayers, explorer->runner);
}

/* With the traps that are set. Leaves a checkpoint after each stride. */
static struct feed_hit advance(struct explorer *explorer, struct point to, bool halts)
{
    const struct script *script = &explorer->script;
    struct point from = explorer->point;
    while (point_is_before(explorer->point, to) && !has_failed(explorer)) {
        struct point next = script_point_at(script, script_work(script, explorer->point) + STRIDE);
        if (next.step > explorer->point.step)
            next = script_start_of(script, next.step); /* it stops there by itself */
        bool is_last = !point_is_before(next, to);
        send_steps(explorer, is_last ? to : next, halts);
        if (has_halted(explorer, halts)) {
            struct feed_hit hit = take_hit(explorer, from, to);
            explorer->point = hit.kind ? (struct point){hit.step, hit.position} : explorer->point;
            return hit;
        }
        explorer->point = is_last ? to : next;
        if (!is_last)
            add_checkpoint(explorer);
    }
    return take_hit(explorer, from, to);
}

void explorer_seek(struct explorer *explorer, struct point to)
{
    const struct script *script = &explorer->script;
    explorer_drop_copy(explorer);
    guint nearest = checkpoints_find(&explorer->checkpoints, to);
    if (point_is_before(to, explorer->point) ||
        point_is_before(explorer->point, checkpoint_at(&explorer->checkpoints, nearest)->point))
        restart_from(explorer, nearest);
    set_traps(explorer, &no_search, false);
    uint64_t goal = script_work(script, to);
    for (uint64_t left; !has_failed(explorer) &&
                        (left = goal - script_work(script, explorer->point)) > CLOSE_ENOUGH;) {
        struct point closer = script_point_at(script, goal - left / CLOSING_FACTOR);
        if (!point_is_before(explorer->point, closer))
            break;
        advance(explorer, closer, false);
        add_checkpoint(explorer);
    }
    advance(explorer, to, false);
}

struct feed_hit explorer_run(struct explorer *explorer, struct point limit,
                             const struct trap_search *search)
{
    explorer_drop_copy(explorer);
    set_traps(explorer, search, true);
    struct feed_hit hit = advance(explorer, limit, true);
    explorer->replayers->interrupted = NULL;
    return hit;
}

struct feed_hit explorer_search_back(struct explorer *explorer, struct point limit,
                                     const struct trap_search *search)
{
    struct feed_hit hit = {HIT_NONE};
    explorer_drop_copy(explorer);
    for (struct point end = explorer->point; search->trap_count && hit.kind == HIT_NONE &&
                                             point_is_before(limit, end) &&
                                             !has_failed(explorer);) {
        const struct checkpoints *checkpoints = &explorer->checkpoints;
        guint index = checkpoints_find(checkpoints, end);
        index -= index > 0 && !point_is_before(checkpoint_at(checkpoints, index)->point, end);
        restart_from(explorer, index);
        if (point_is_before(explorer->point, limit))
            explorer_seek(explorer, limit);
        struct point start = explorer->point;
        set_traps(explorer, search, false);
        hit = advance(explorer, end, false);
        end = start;
    }
    explorer->replayers->interrupted = NULL;
    return hit;
}

size_t explorer_read(struct explorer *explorer, bool in_copy, uint64_t address, uint8_t *bytes,
                     size_t size)
{
    size = MIN(size, FEED_ANSWER_SIZE);
    const struct feed_answers *answers = ask(
        explorer, in_copy, (struct feed_event){.type = FEED_READ, .fields = {address, size}}, NULL);
    size_t answered = __atomic_load_n(&answers->size, __ATOMIC_RELAXED);
    size = has_failed(explorer) ? 0 : MIN(size, answered);
    memcpy(bytes, answers->bytes, size);
    return size;
}

void explorer_registers(struct explorer *explorer, bool in_copy, const ff_thread *thread,
                        struct feed_registers *registers)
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
    if (!explorer->copy) {
        explorer->copy = replayer_fork(explorer->replayers, explorer->runner, explorer->image);
        set_traps(explorer, &no_search, true);
    }
    return explorer->copy;
}

bool explorer_write(struct explorer *explorer, uint64_t address, const uint8_t *bytes, size_t size)
{
    const struct feed_event request = {.type = FEED_WRITE, .data_size = size, .fields = {address}};
    return size <= FEED_MAX_DATA && make_copy(explorer) &&
           ask(explorer, true, request, bytes)->size == size;
}

void explorer_set_registers(struct explorer *explorer, const ff_thread *thread,
                            const struct feed_registers *registers)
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
    set_traps(explorer, search, true);
    uint64_t gap = steps ? 1 : UINT64_MAX / 4;
    const struct feed_event request = {
        .type = FEED_CALL, .thread = thread->index, .gap = gap, .position = gap};
    struct feed_hit hit = ask(explorer, true, request, NULL)->hit;
    explorer->replayers->interrupted = NULL;
    return hit;
}

static ff_status start(struct explorer *explorer, ff_trace *trace, const char *name,
                       ff_error *error)
{
    const ff_image *image = explorer->image;
    recorder_choose_settings(&explorer->recorder, &explorer->options);
    explorer->recorder.settings.logs_runs = false;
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
    explorer->replayers = replayers_new(trace, name, explorer->recorder.channel_id);
    explorer->runner = replayer_start(
        explorer->replayers, explorer->survey.spaces[trace_space_of(image)->index].founder, image);
    explorer->point = script_start_of(&explorer->script, 0);
    if (explorer->runner)
        add_checkpoint(explorer);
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
    script_free(&explorer->script);
    if (explorer->survey.forked)
        survey_free(&explorer->survey);
    g_array_unref(explorer->checkpoints.all);
    g_free(explorer);
}

ff_status explorer_status(const struct explorer *explorer, ff_error *error)
{
    const struct replayers *replayers = explorer->replayers;
    return has_failed(explorer) ? FAIL(error, replayers->status, "%s", replayers->error.text)
                                : FF_OK;
}

const struct script *explorer_script(const struct explorer *explorer)
{
    return &explorer->script;
}

const struct cpu_model *explorer_cpu(const struct explorer *explorer)
{
    return &trace_recording(explorer->replayers->trace)->cpu;
}

struct point explorer_point(const struct explorer *explorer)
{
    return explorer->point;
}

unsigned explorer_checkpoints(const struct explorer *explorer, uint64_t *bytes)
{
    *bytes = checkpoints_bytes(&explorer->checkpoints);
    return explorer->checkpoints.all->len;
}
