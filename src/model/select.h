/* select.h: the part of a trace that a command works on. */
#pragma once

#include "symbols/symbolizer.h"

/* The SELECT options. All zero selects everything; each other field narrows it. */
struct selection {
    uint64_t from;
    uint64_t count; /* of selected instructions; 0 for no limit */
    int32_t pid, tid;
    const char *function; /* while it is on the stack */
    const char *module;   /* the instructions that lie in it */
};

/* An open trace with its names and a selection. Threads may share one. */
struct view {
    const char *path;
    ff_trace *trace;
    const ff_summary *summary;
    ff_symbolizer *symbols;
    struct selection selection;
    /* If set, walks call it now and then, on any thread, with instructions passed and in all. */
    void (*progress)(uint64_t done, uint64_t total);
    /* If set, it is told on closing what debug information was wanted and could not be had. */
    void (*note)(const char *message);
    uint64_t context_from; /* where a walk with WALK_CONTEXT begins; at most `selection.from` */
    /* Private from here on. */
    bool is_streamed;
    int *probe_socket; /* for the next stream to take: see probe_share_replay() */
    ff_summary streamed_summary;
    GArray *functions; /* of ff_match */
    bool owns_trace;
};

/* `selection` may be NULL; its strings and `path` are borrowed. A process, thread, function,
 * module or position that the trace does not have is an FF_ERR_ARGUMENT. */
ff_status view_open(const char *path, const struct selection *selection, struct view **view,
                    ff_error *error);
/* A view of all of a trace that a user of the library has open, and goes on owning. */
ff_status view_borrow(ff_trace *trace, struct view **view, ff_error *error);
void view_close(struct view *view); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_cursor, ff_cursor_close)
typedef struct view view_t; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(view_t, view_close)

/* ff_trace_replay(), which may show that the selection is past the end. */
ff_status view_replay(const struct view *view, const ff_replay_options *options, ff_error *error);

/* In place of that: each walk will get its batches from a replay of its own, as that runs. This is
 * faster for one or two walks, and takes no disk. The summary then has that level, but goes on
 * lacking the counts of calls and accesses. A trace that is no recording is left as it is.
 *
 * Blocks last as long as the trace, but an id holds only within its walk. Asking the trace itself
 * for blocks, boundaries or a cursor over instructions would still replay all of it into a file. */
ff_status view_stream(struct view *view, ff_level level, ff_error *error);

/* A size for tables by block id. For a streamed view it is a bound far above the count, so allocate
 * such a table as zeros, which takes no memory until it is used, and do not go through it. */
uint32_t view_block_limit(const struct view *view);

bool view_selects_thread(const struct view *view, const ff_thread *thread);
/* True of all code if the selection names no module, or no function. */
bool view_selects_module(const struct view *view, const ff_module *module);
bool view_selects_function(const struct view *view, const ff_function *function);

/* Whether the selection is narrowed by more than `from` and `count`. */
bool selection_filters(const struct selection *selection);

/* Fails with a message that names the --level to record with. `user` is what needs it. */
ff_status view_need_level(const struct view *view, ff_level level, const char *user,
                          ff_error *error);

const char *level_name(ff_level level);
/* The --level that it was recorded with. */
const char *recorded_level_name(const ff_summary *summary);
uint32_t trace_thread_count(const ff_trace *trace); /* one more than the highest thread index */
/* Borrows the image's strings. */
GPtrArray *image_arguments(const ff_image *image);
