/* channel.h: the shared memory between the engines of a process tree and their recorder.
 *
 * One System V segment, which needs no descriptor in the program: this header, a ring of
 * messages, the tables of stored code, then the slots that threads log into. The program can write
 * all of it, so the recorder keeps its own copy of the settings and trusts nothing else. */
#pragma once

#include "channel/stored_code.h"
#include "trace/raw.h"

#include <limits.h>
#include <pthread.h>

#define CHANNEL_PAGE ((size_t)4096)
#define CHANNEL_GUARD (2 * CHANNEL_PAGE) /* more than one block's words */
#define RING_SIZE (1U << 20)
#define MESSAGE_MAX_SIZE (RING_SIZE / 8)
#define CHANNEL_MAX_SLOTS 1280         /* more threads than this share them */
#define STREAMED_BUFFER_SIZE (1 << 20) /* still in the processor's cache when it is read */
#define CHANNEL_MAX_ENTRY_POINTS 1024
#define CHANNEL_MAX_FILTERS 4096
#define CHANNEL_FILTER_INSTRUCTIONS (1 << 17)
#define CHANNEL_RECENT_EXPOSURES 512
#define CHANNEL_FILE_HASHES (1 << 15)

/* A thread starts with a small slot, and takes large ones once it has filled one. */
enum slot_class { SLOT_LARGE, SLOT_SMALL, SLOT_CLASSES };

/* A slot is events, paths, a guard, words and a guard. Writing to a guard ends the chunk. */
struct slot_shape {
    uint32_t first, count; /* slot numbers */
    uint32_t events_size, paths_size, words_size;
    uint64_t offset; /* of the first, in the segment */
};

struct channel_settings {
    ff_level level;
    bool logs_runs;     /* else only events, and at level replay the counts between them */
    bool logs_inputs;   /* see trace/inputs.h */
    bool is_streamed;   /* a replay hands in its chunks in the one order, for a reader that waits */
    unsigned cpu_level; /* of x86-64, that CPUID is cut down to; or 0 */
    bool by_function, by_module;
    bool obey_marks;   /* start with recording off */
    bool ignore_marks; /* neither this nor obey_marks: as each executable's note says */
    bool has_skip, has_length;
    bool has_probes; /* in a replay: see probe_post.h */
    int32_t post_id;
    bool has_chaos;
    uint64_t chaos_seed;
    uint64_t start_time; /* CLOCK_MONOTONIC */
    int32_t recorder_pid;
    uint32_t most_queued; /* large slots; past that a thread waits rather than touch more memory */
    uint32_t stored_blocks; /* that the tables of stored code have room for */
    struct slot_shape shapes[SLOT_CLASSES];
    uint64_t size;
    char engine_path[PATH_MAX];
};

/* What the recorder reads if the owner dies. Brought up to date before every system call. */
struct slot_state {
    uint32_t owner; /* image + 1, or 0 if free */
    uint32_t thread;
    uint32_t events_size, path_count, word_count;
};

enum message_type {
    /* These four number what they announce, in ring order. */
    MESSAGE_BLOCK, /* a block description */
    MESSAGE_IMAGE,
    MESSAGE_THREAD,
    MESSAGE_MAPPING,
    MESSAGE_NUMBERED,
    MESSAGE_LINK = MESSAGE_NUMBERED,
    MESSAGE_CHUNK, /* a slot number */
    MESSAGE_CHILD, /* a pid to wait for, in case its parent ends before it speaks */
    MESSAGE_EXIT,
    MESSAGE_UNTRACED, /* an image message, sent before an exec that is not followed */
    MESSAGE_EXEC_FAILED,
    MESSAGE_WARNING, /* text */
    MESSAGE_CUT_OFF, /* text: why a process is recorded no further */
    MESSAGE_QUESTION,
    MESSAGE_KEPT,
    MESSAGE_FALLBACK,
};

struct message_header {
    uint32_t type, size;
};

/* Followed by auxv, then as zero-ended text: path, name, why it is untraced, arguments. */
struct message_image {
    uint32_t origin, parent;
    int32_t pid, ppid;
    uint64_t time;
    uint32_t auxv_count;
    uint32_t watchable; /* its pid means the same to the recorder */
};

struct message_thread {
    uint32_t image;
    int32_t tid;
};

/* Followed by its path, then for the vDSO its bytes. The sender keeps the file open until the
 * recorder has taken the message, and holds the ring too if it needs `mapping_reply`. A repeat
 * needs neither a path nor the file. */
struct message_mapping {
    uint32_t image;
    int32_t file; /* in the sender, or -1 */
    uint64_t start, end, file_offset;
    uint64_t device, inode;
    uint32_t original; /* the number plus 1 of the mapping that it repeats, or 0 */
};

#define ENTRY_IS_RESOLVER (1ULL << 63) /* of an ifunc: it returns the entry point */

struct mapping_reply {
    uint32_t is_selected_module, entry_count;
    uint64_t entries[CHANNEL_MAX_ENTRY_POINTS]; /* of the selected function */
};

/* With --function: which function an address lies in. The sender holds the ring until it has
 * `function_reply`: how far into the function that is, plus 1; or 0 if that is not known. */
struct message_question {
    uint64_t address;
    uint32_t mapping; /* its number */
};

struct message_link {
    uint32_t source, after, target;
};

struct message_exit {
    uint32_t image;
    int32_t wait_status;
};

/* Followed by the piece's bytes, then the file's path. */
struct message_kept {
    uint64_t id, size, piece;
};

/* Followed by the reason. */
struct message_fallback {
    uint64_t order; /* no slice of that address space from this one on is replayed */
    uint32_t image;
};

#define REGION_MOST_PARTS 1000

struct region_part {
    uint64_t skip, length;
};

/* Instructions still to skip or to record, lent to threads a part at a time. */
struct budget {
    uint64_t left;
    uint32_t borrowers;
};

/* The seccomp filters of the whole tree. They are here because they outlive an exec. */
struct filter_store {
    uint32_t count, instructions_used;
    struct stored_filter {
        uint32_t previous; /* a filter's number is its index plus 1 */
        uint32_t first, length;
    } filters[CHANNEL_MAX_FILTERS];
    uint64_t instructions[CHANNEL_FILTER_INSTRUCTIONS];
};

/* Files that are both code and open for writing. The two sets hold a bit for each file's hash. */
struct exposures {
    uint32_t count;
    uint64_t recent[CHANNEL_RECENT_EXPOSURES];
    uint64_t mapped_as_code[CHANNEL_FILE_HASHES / 64], opened_to_write[CHANNEL_FILE_HASHES / 64];
};

struct channel {
    struct channel_settings settings;
    pthread_mutex_t recorder_alive; /* robust, so the kernel marks it when the recorder dies */
    uint32_t recorder_gave_up;
    uint32_t program_stops_itself;

    _Alignas(64) uint32_t ring_lock; /* image + 1 of the holder, plus RING_CONTENDED */
    uint32_t ring_head;
    uint32_t numbers[MESSAGE_NUMBERED];
    _Alignas(64) uint32_t ring_tail;
    uint32_t tail_waiters;
    uint32_t doorbell;

    _Alignas(64) uint64_t last_slice_order;
    struct budget skip, length;
    /* What follows once those are spent. Only a replay has any, and it runs one thread at a time.
     */
    uint32_t next_part, part_count;
    struct region_part parts[REGION_MOST_PARTS];
    uint32_t function_was_entered, waits_for_start_mark, start_mark_was_seen;
    uint32_t marks_matter; /* obeying them would leave something out */
    uint64_t last_fork_token;
    uint64_t starving_account; /* of all processes with one thread: see engine/run/world/starve.c */
    /* Slots handed in and not yet free. The sender counts one after its message, so a count can be
     * too low, even below zero, but nobody waits for a slot that is not coming. */
    int32_t queued[SLOT_CLASSES];
    uint32_t slot_releases;

    uint64_t anonymous_objects; /* pieces of shared memory that were given a number */
    /* A bit for the hash of each file that was ever mapped, so that writes to others cost nothing.
     */
    uint8_t mapped_objects[(UINT16_MAX + 1) / 8];

    struct mapping_reply mapping_reply;
    uint64_t function_reply;
    uint64_t kept[512]; /* some of the ranges of files that the recorder has been sent */
    struct slot_state slots[CHANNEL_MAX_SLOTS];
    struct exposures exposures;
    /* Ids of processes that others write to, by a hash. Each negates its own once it knows. */
    uint32_t intruded[1024];
    struct filter_store filter_store;
    uint8_t ring[RING_SIZE];
};

#define RING_CONTENDED (1U << 31)
#define RING_HELD_BY_PID (1U << 30)       /* an image that has no number yet gives its pid, or 0 */
#define RING_FENCE (RING_HELD_BY_PID - 1) /* keeps others out while a stop signal is on its way */

struct slot_buffers {
    uint8_t *events, *events_end;
    uint32_t *paths, *paths_end;
    uint8_t *words, *words_end;
};

static inline struct stored_code *channel_stored_code(struct channel *channel)
{
    return (struct stored_code *)(channel + 1);
}

/* All that comes before the slots. */
static inline size_t channel_header_size(const struct channel_settings *settings)
{
    size_t size = sizeof(struct channel) + stored_code_size(settings->stored_blocks);
    return (size + CHANNEL_PAGE - 1) & ~(CHANNEL_PAGE - 1);
}

static inline size_t message_ring_size(size_t payload)
{
    return sizeof(struct message_header) + ((payload + 7) & ~(size_t)7);
}

/* Fills in the shapes and the size, for the settings' level. No buffer is made larger than
 * `largest`, unless a small slot's is. */
void channel_plan(struct channel_settings *settings, const uint32_t counts[SLOT_CLASSES],
                  uint64_t largest);

enum slot_class channel_slot_class(const struct channel_settings *settings, uint32_t slot);
void channel_count_queued(const struct channel_settings *settings, struct channel *channel,
                          uint32_t slot, int change);
struct slot_buffers channel_slot(const struct channel_settings *settings, struct channel *channel,
                                 uint32_t slot);

/* Copy across the ring's wrap-around. */
void ring_put(struct channel *channel, uint32_t at, const void *data, size_t size);
void ring_get(const struct channel *channel, uint32_t at, void *data, size_t size);

void channel_ring_doorbell(struct channel *channel);
uint64_t channel_clock(void);
/* Set it before rdtsc, which the vDSO uses, is made to fault. */
extern bool channel_clock_avoids_rdtsc;
