/* excerpt.c: have a copy of the replay log a part of it, and store that as a trace.
 *
 * Only such copies log, and none outlives its excerpt. So each numbers its blocks from 0. */
#include "replay/explorer/explorer.h"
#include "replay/explorer/exploring.h"

#include <string.h>

static void begin_file(struct explorer *explorer, ff_level level, int file)
{
    struct recorder *recorder = &explorer->recorder;
    bool is_first = !recorder->intake;
    recorder->settings.level = level;
    recorder->output = (struct output){.file = file};
    recorder_write_start(recorder, &(ff_summary){.host = "", .region = ""}, NULL);
    if (is_first)
        recorder_start_threads(recorder);
    g_mutex_lock(&recorder->lock);
    while (ff_trace_thread(explorer->replayers->trace, recorder->numbers[MESSAGE_THREAD]))
        recorder->numbers[MESSAGE_THREAD]++;
    recorder->numbers[MESSAGE_BLOCK] = 0;
    memcpy(recorder->channel->numbers, recorder->numbers, sizeof recorder->numbers);
    g_mutex_unlock(&recorder->lock);
}

static void end_file(struct explorer *explorer)
{
    struct recorder *recorder = &explorer->recorder;
    struct replayers *replayers = explorer->replayers;
    recorder_catch_up(recorder);
    recorder_write_end(recorder, &(ff_summary){.incomplete = ""});
    if (recorder->output.error)
        replayers_fail(replayers, FF_ERR_IO, "cannot write the replay of %s: %s", replayers->name,
                       strerror(recorder->output.error));
    if (recorder->incomplete)
        replayers_fail(replayers, FF_ERR_CORRUPT, "%s: in its replay, %s", replayers->name,
                       recorder->incomplete);
}

void explorer_write_excerpt(struct explorer *explorer, struct point to, ff_level level, int file)
{
    struct runner copy = explorer_fork(explorer);
    if (!copy.replayer)
        return;
    begin_file(explorer, level, file);
    runner_set_traps(explorer, copy.replayer, NULL, 0);
    replayer_send(explorer->replayers, copy.replayer,
                  &(struct feed_event){.type = FEED_EXCERPT, .fields = {level}}, NULL);
    runner_go(explorer, &copy, to);
    replayer_send(explorer->replayers, copy.replayer, &(struct feed_event){.type = FEED_HAND_IN},
                  NULL);
    replayer_catch_up(explorer->replayers, copy.replayer);
    replayer_release(explorer->replayers, copy.replayer);
    end_file(explorer);
}
