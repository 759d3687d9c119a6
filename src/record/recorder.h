/* recorder.h: the state that the recorder's files share.
 *
 * The intake thread turns the ring's messages into jobs. Workers compress them at once but write
 * them in order, so the file is whole up to any point: a chunk follows the blocks it runs. The
 * main thread watches processes and signals. */
#pragma once

#include "channel/channel.h"
#include "record/options.h"
#include "record/output.h"
#include "record/witness.h"
#include "trace/encode.h"

#include <signal.h>

struct recorder;

struct job {
    /* Runs on a worker and fills in `record`. */
    bool (*encode)(struct recorder *recorder, struct encoder *encoder, struct job *job);
    struct buffer record;
    bool is_done, is_chunk;
    uint64_t instructions;
    union {
        struct {
            uint32_t slot;
            struct raw_chunk raw;
        } chunk;
        struct {
            enum record_type type;
            struct buffer items;
            size_t count;
        } list;
        struct module *module;
        struct {
            struct message_kept head;
            char *path;
            struct buffer bytes;
        } kept;
    };
};

struct pipeline {
    GThreadPool *workers;
    GMutex lock;
    GQueue unwritten;
    GCond has_written;
};

struct image {
    int32_t pid;
    uint32_t in_file; /* its number there */
    bool is_over;     /* its logs are all in */
    bool has_ended;   /* it said how */
    GBytes *untraced_exec;
    char *name;
};

struct recorder {
    const struct record_options *options;
    const struct region *region; /* that the engines keep to */
    struct channel_settings settings;
    struct channel *channel;
    int channel_id;
    struct output output;
    struct pipeline pipeline;
    GThread *intake;
    _Atomic bool has_given_up;

    /* Guards all that follows, and the ring's tail. */
    GMutex lock;
    struct encoder *encoder;
    uint32_t ring_tail, stuck_tail;
    unsigned stuck_ticks;
    gint64 last_stuck_tick;
    uint32_t numbers[MESSAGE_NUMBERED];
    struct buffer code, links;
    size_t code_count, link_count;
    uint32_t last_link_target;
    bool slot_is_queued[CHANNEL_MAX_SLOTS];
    GArray *images;
    uint32_t images_in_file;
    GHashTable *modules, *warnings, *kept_pieces;
    GPtrArray *mapped_modules; /* by mapping; NULL for a repeat */
    GArray *mapped_functions;  /* with --function; see functions.c */
    bool function_was_found, module_was_found;
    char *incomplete; /* the first reason */
    int crash_signal; /* of the first process that crashed, or 0 */
    bool is_finishing;

    pid_t program;
    struct witness witness;
    GHashTable *watched;  /* pids, other than the program's */
    GArray *already_gone; /* pids that ended before they could be watched */
    int epoll;
    uint64_t timed_out_at; /* or 0 */
};

/* ---- session.c ---- */

/* `options` must outlive the recorder. */
void recorder_choose_settings(struct recorder *recorder, const struct record_options *options);
bool recorder_create_channel(struct recorder *recorder, ff_error *error);
void recorder_close_channel(struct recorder *recorder); /* if it has one */
char *recorder_describe_region(const struct record_options *options);
/* A failure is left in the output. `recording` may be NULL. */
void recorder_write_start(struct recorder *recorder, const ff_summary *summary,
                          const struct recording *recording);
void recorder_write_end(struct recorder *recorder, const ff_summary *summary);
void recorder_start_threads(struct recorder *recorder);
/* Returns once all that is in the channel has been written. */
void recorder_catch_up(struct recorder *recorder);
/* Takes what is left in the channel first. */
void recorder_stop_threads(struct recorder *recorder);
void recorder_warn_of_empty_regions(struct recorder *recorder);

void recorder_mark_incomplete(struct recorder *recorder, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
void recorder_warn(struct recorder *recorder, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Lets the program run on unrecorded. */
void recorder_give_up(struct recorder *recorder);

/* ---- pipeline.c ---- */

void pipeline_start(struct recorder *recorder, unsigned workers);
/* Takes a job from g_new0. Needs the recorder's lock. */
void pipeline_add(struct recorder *recorder, struct job *job);
/* Adds a job for a record that is whole already, if `encoded`. */
void pipeline_add_record(struct recorder *recorder, bool encoded, struct buffer *record);
void pipeline_catch_up(struct recorder *recorder);
void pipeline_finish(struct recorder *recorder);

/* ---- intake.c. All but the thread need the recorder's lock. ---- */

void *intake_thread(void *argument); /* the recorder */
void intake_drain(struct recorder *recorder);
/* Takes what a dead or replaced image left in its slots. */
void intake_salvage(struct recorder *recorder, uint32_t image);

/* ---- images.c. Likewise. Each returns false for a malformed message. ---- */

bool images_add(struct recorder *recorder, const uint8_t *message, size_t size);
bool images_expect_untraced(struct recorder *recorder, const uint8_t *message, size_t size);
bool images_cancel_untraced(struct recorder *recorder, uint32_t image);
bool images_note_exit(struct recorder *recorder, struct message_exit message);
/* `wait_status` is NULL if only the process's parent can know it. */
void images_bury(struct recorder *recorder, int32_t pid, const int *wait_status);
void images_bury_all(struct recorder *recorder);

static inline struct image *image_at(const struct recorder *recorder, uint32_t index)
{
    return index < recorder->images->len ? &g_array_index(recorder->images, struct image, index)
                                         : NULL;
}

/* ---- modules.c. Likewise. ---- */

void modules_start(struct recorder *recorder);
bool modules_add_mapping(struct recorder *recorder, const uint8_t *message, size_t size);

/* The addresses, as in the file, of the functions that a name stands for. */
GArray *modules_find_function(const ff_symbol *symbols, size_t count, const char *function);
struct elf_facts;
void modules_mark_resolvers(GArray *entry_points, const struct elf_facts *facts);
/* What the region selects in one mapping of a module that has these entry points. */
void modules_select(struct recorder *recorder, const char *path, const GArray *entry_points,
                    const ff_mapping *mapping, struct mapping_reply *reply);

/* ---- inputs.c. Likewise. ---- */

bool inputs_add_kept(struct recorder *recorder, const uint8_t *message, size_t size);
bool inputs_add_fallback(struct recorder *recorder, const uint8_t *message, size_t size);

/* ---- timeout.c ---- */

/* Signals the program's tree if its time is up. Call it several times a second. */
void timeout_enforce(struct recorder *recorder, bool program_lives);

/* ---- watch.c ---- */

/* Needs the recorder's lock. */
void watch_process(struct recorder *recorder, int32_t pid);
/* Returns the program's wait status once its whole tree has ended, or the user stops waiting. Every
 * thread must have all signals blocked. */
int watch_until_done(struct recorder *recorder, pid_t program);

/* functions.c */
/* The addresses where functions start, as in the file, in rising order. */
GArray *functions_find_starts(const ff_symbol *symbols, size_t count);
/* Keeps the starts, to answer questions about the mapping of that number. */
void functions_add_mapping(struct recorder *recorder, uint32_t number, GArray *starts,
                           uint64_t bias);
void functions_answer(struct recorder *recorder, struct message_question question);
