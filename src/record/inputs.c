/* inputs.c: the records that only a recording of inputs has: kept files, and fallbacks. */
#include "trace/inputs.h"
#include "record/recorder.h"

static bool encode_kept_job(struct recorder *recorder, struct encoder *encoder, struct job *job)
{
    (void)recorder;
    const struct message_kept *head = &job->kept.head;
    bool encoded = encode_kept(encoder, head->id, head->size, head->piece, job->kept.path,
                               &job->kept.bytes, &job->record);
    g_free(job->kept.path);
    buffer_free(&job->kept.bytes);
    return encoded;
}

bool inputs_add_kept(struct recorder *recorder, const uint8_t *message, size_t size)
{
    struct message_kept head;
    if (size < sizeof head)
        return false;
    memcpy(&head, message, sizeof head);
    if (head.size >> 62 || head.piece >= (head.size + KEPT_PIECE_SIZE - 1) / KEPT_PIECE_SIZE ||
        kept_piece_size(head.size, head.piece) > size - sizeof head)
        return false;
    if (!recorder->kept_pieces)
        recorder->kept_pieces = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_add(recorder->kept_pieces, GSIZE_TO_POINTER(input_mix(head.id, head.piece))))
        return true;
    size_t piece_size = kept_piece_size(head.size, head.piece);
    struct job *job = g_new0(struct job, 1);
    *job = (struct job){.encode = encode_kept_job, .kept.head = head};
    job->kept.path = g_strdup((const char *)message + sizeof head + piece_size);
    bool copied = buffer_append(&job->kept.bytes, message + sizeof head, piece_size);
    pipeline_add(recorder, job);
    return copied;
}

bool inputs_add_fallback(struct recorder *recorder, const uint8_t *message, size_t size)
{
    struct message_fallback head;
    if (size < sizeof head)
        return false;
    memcpy(&head, message, sizeof head);
    const struct image *image = image_at(recorder, head.image);
    if (!image)
        return false;
    const char *reason = (const char *)message + sizeof head;
    struct buffer record = {0};
    pipeline_add_record(
        recorder, encode_fallback(recorder->encoder, image->in_file, head.order, reason, &record),
        &record);
    recorder_warn(recorder, "%s goes on at level full, which is slower and larger: %s",
                  image->name ? image->name : "a process", reason);
    return true;
}
