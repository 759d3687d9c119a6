/* pipeline.c: compress on all cores, and write in the order the jobs came. */
#include "record/recorder.h"

#include <errno.h>

static void free_encoder(void *encoder)
{
    encoder_free(encoder);
}

static GPrivate worker_encoder = G_PRIVATE_INIT(free_encoder);

static void write_finished_jobs(struct recorder *recorder)
{
    struct output *output = &recorder->output;
    GQueue *unwritten = &recorder->pipeline.unwritten;
    while (unwritten->length && ((struct job *)g_queue_peek_head(unwritten))->is_done) {
        struct job *job = g_queue_pop_head(unwritten);
        if (job->is_chunk)
            output_write_chunk(output, &job->record, job->instructions);
        else
            output_write(output, &job->record);
        buffer_free(&job->record);
        g_free(job);
    }
    if (output->error)
        recorder_give_up(recorder);
}

static void finish_job(struct recorder *recorder, struct job *job, bool encoded)
{
    g_mutex_lock(&recorder->pipeline.lock);
    /* Later records refer to this one by number, so none may follow it. */
    if (!encoded && !recorder->output.error)
        recorder->output.error = job->is_chunk ? EBADMSG : ENOMEM;
    job->is_done = true;
    write_finished_jobs(recorder);
    g_cond_broadcast(&recorder->pipeline.has_written);
    g_mutex_unlock(&recorder->pipeline.lock);
}

static void work(void *data, void *context)
{
    struct recorder *recorder = context;
    struct job *job = data;
    struct encoder *encoder = g_private_get(&worker_encoder);
    if (!encoder) {
        encoder = encoder_new(recorder->settings.level);
        g_private_set(&worker_encoder, encoder);
        if (encoder && recorder->settings.is_streamed)
            encoder_stop_compressing(encoder);
    }
    if (encoder)
        encoder_set_level(encoder, recorder->settings.level); /* each excerpt has its own */
    finish_job(recorder, job, encoder && job->encode(recorder, encoder, job));
}

void pipeline_start(struct recorder *recorder, unsigned workers)
{
    recorder->pipeline.workers = g_thread_pool_new(work, recorder, (int)workers, TRUE, NULL);
}

static void enqueue(struct recorder *recorder, struct job *job)
{
    g_mutex_lock(&recorder->pipeline.lock);
    g_queue_push_tail(&recorder->pipeline.unwritten, job);
    g_mutex_unlock(&recorder->pipeline.lock);
}

void pipeline_add(struct recorder *recorder, struct job *job)
{
    enqueue(recorder, job);
    g_thread_pool_push(recorder->pipeline.workers, job, NULL);
}

void pipeline_add_record(struct recorder *recorder, bool encoded, struct buffer *record)
{
    struct job *job = g_new0(struct job, 1);
    job->record = *record;
    enqueue(recorder, job);
    finish_job(recorder, job, encoded);
}

void pipeline_catch_up(struct recorder *recorder)
{
    struct pipeline *pipeline = &recorder->pipeline;
    g_mutex_lock(&pipeline->lock);
    while (pipeline->unwritten.length)
        g_cond_wait(&pipeline->has_written, &pipeline->lock);
    g_mutex_unlock(&pipeline->lock);
}

void pipeline_finish(struct recorder *recorder)
{
    g_thread_pool_free(recorder->pipeline.workers, FALSE, TRUE);
}
