/* images.c: keep account of processes and execs, and of how each ended. */
#include "abi/syscalls.h"
#include "record/recorder.h"

#include <sys/wait.h>

#define MAX_AUXV 128

struct parsed_image {
    struct message_image head;
    uint64_t auxv[2 * MAX_AUXV];
    ff_image image;
};

static const char *take_text(const char **at, const char *end)
{
    const char *text = *at, *zero = text ? memchr(text, 0, (size_t)(end - text)) : NULL;
    *at = zero ? zero + 1 : NULL;
    return text;
}

static bool parse(const struct recorder *recorder, const uint8_t *message, size_t size,
                  struct parsed_image *parsed)
{
    struct message_image *head = &parsed->head;
    if (size < sizeof *head)
        return false;
    memcpy(head, message, sizeof *head);
    size_t auxv_size = (size_t)head->auxv_count * 2 * sizeof(uint64_t);
    if (head->auxv_count > MAX_AUXV || size < sizeof *head + auxv_size ||
        head->origin > FF_IMAGE_EXEC ||
        (head->origin != FF_IMAGE_FIRST && !image_at(recorder, head->parent)))
        return false;
    memcpy(parsed->auxv, message + sizeof *head, auxv_size);

    const char *at = (const char *)message + sizeof *head + auxv_size,
               *end = (const char *)message + size;
    ff_image *image = &parsed->image;
    *image = (ff_image){.origin = head->origin,
                        .pid = head->pid,
                        .ppid = head->ppid,
                        .time = head->time,
                        .auxv = parsed->auxv,
                        .auxv_count = head->auxv_count};
    image->path = take_text(&at, end);
    image->name = take_text(&at, end);
    image->untraced = take_text(&at, end);
    image->arguments = at;
    image->arguments_size = at ? (size_t)(end - at) : 0;
    return at;
}

/* Untraced images get a number in the file but none in the ring, so the two can differ. */
static uint32_t write_image(struct recorder *recorder, const struct parsed_image *parsed)
{
    const struct image *parent = image_at(recorder, parsed->head.parent);
    struct buffer record = {0};
    pipeline_add_record(
        recorder,
        encode_image(recorder->encoder, &parsed->image, parent ? parent->in_file : 0, &record),
        &record);
    return recorder->images_in_file++;
}

static void write_exit(struct recorder *recorder, uint32_t in_file, int wait_status)
{
    if (!recorder->crash_signal && WIFSIGNALED(wait_status) &&
        signal_is_crash(WTERMSIG(wait_status)))
        recorder->crash_signal = WTERMSIG(wait_status);
    struct buffer record = {0};
    pipeline_add_record(recorder, encode_exit(recorder->encoder, in_file, wait_status, &record),
                        &record);
}

static void close_image(struct recorder *recorder, uint32_t index)
{
    struct image *image = image_at(recorder, index);
    image->is_over = true;
    g_clear_pointer(&image->name, g_free);
    g_clear_pointer(&image->untraced_exec, g_bytes_unref);
    intake_salvage(recorder, index);
}

bool images_add(struct recorder *recorder, const uint8_t *message, size_t size)
{
    struct parsed_image parsed;
    if (!parse(recorder, message, size, &parsed))
        return false;
    struct image image = {.pid = parsed.head.watchable ? parsed.head.pid : 0,
                          .in_file = write_image(recorder, &parsed),
                          .name = g_strdup(parsed.image.name)};
    g_array_append_val(recorder->images, image);
    if (parsed.image.origin == FF_IMAGE_EXEC)
        close_image(recorder, parsed.head.parent);
    if (image.pid)
        watch_process(recorder, image.pid);
    return true;
}

bool images_expect_untraced(struct recorder *recorder, const uint8_t *message, size_t size)
{
    struct parsed_image parsed;
    if (!parse(recorder, message, size, &parsed) ||
        !images_cancel_untraced(recorder, parsed.head.parent))
        return false;
    image_at(recorder, parsed.head.parent)->untraced_exec = g_bytes_new(message, size);
    return true;
}

bool images_cancel_untraced(struct recorder *recorder, uint32_t index)
{
    struct image *image = image_at(recorder, index);
    if (image)
        g_clear_pointer(&image->untraced_exec, g_bytes_unref);
    return image;
}

bool images_note_exit(struct recorder *recorder, struct message_exit message)
{
    struct image *image = image_at(recorder, message.image);
    if (!image)
        return false;
    image->has_ended = true;
    write_exit(recorder, image->in_file, message.wait_status);
    return true;
}

/* Returns the number in the file of the image that the process ended in. */
static uint32_t explain_silent_end(struct recorder *recorder, const struct image *image,
                                   const int *wait_status)
{
    struct parsed_image parsed;
    size_t size = 0;
    const uint8_t *message =
        image->untraced_exec ? g_bytes_get_data(image->untraced_exec, &size) : NULL;
    if (message && parse(recorder, message, size, &parsed)) {
        recorder_mark_incomplete(recorder, "%s ran unrecorded: %s", parsed.image.path,
                                 parsed.image.untraced);
        recorder_warn(recorder, "%s ran unrecorded: %s", parsed.image.path, parsed.image.untraced);
        return write_image(recorder, &parsed);
    }
    if (wait_status && WIFEXITED(*wait_status))
        recorder_mark_incomplete(recorder, "process %d (%s) ended inside the engine", image->pid,
                                 image->name);
    else
        recorder_mark_incomplete(
            recorder,
            "process %d (%s) was killed by SIG%s, so what it did after its last "
            "system call is missing",
            image->pid, image->name,
            wait_status && sigabbrev_np(WTERMSIG(*wait_status))
                ? sigabbrev_np(WTERMSIG(*wait_status))
                : "KILL");
    return image->in_file;
}

static void bury(struct recorder *recorder, uint32_t index, const int *wait_status)
{
    const struct image *image = image_at(recorder, index);
    if (!image->has_ended && !recorder->has_given_up) {
        uint32_t in_file = explain_silent_end(recorder, image, wait_status);
        if (wait_status)
            write_exit(recorder, in_file, *wait_status);
    }
    close_image(recorder, index);
}

void images_bury(struct recorder *recorder, int32_t pid, const int *wait_status)
{
    for (uint32_t index = recorder->images->len; index-- > 0;) {
        const struct image *image = image_at(recorder, index);
        if (image->pid == pid) {
            if (!image->is_over)
                bury(recorder, index, wait_status);
            return;
        }
    }
}

void images_bury_all(struct recorder *recorder)
{
    for (uint32_t index = 0; index < recorder->images->len; index++)
        if (!image_at(recorder, index)->is_over)
            bury(recorder, index, NULL);
}
