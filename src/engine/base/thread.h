/* thread.h: the engine's state for one thread of the program, which GS points to. */
#pragma once

#include "channel/channel.h"
#include "channel/raw_syscall.h"
#include "engine/base/offsets.h"
#include "engine/base/support.h"
#include "trace/inputs.h"

#include <signal.h>

#define PAGE ((uint64_t)4096)
#define PAGE_DOWN(address) ((uint64_t)(address) & ~(PAGE - 1))
#define PAGE_UP(address) PAGE_DOWN((uint64_t)(address) + PAGE - 1)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum reg { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, NO_REG };

enum {
    FLAG_TRAP = 1 << 8,
    FLAG_DIRECTION = 1 << 10,
    FLAG_RESUME = 1 << 16,
    FLAG_ALIGNMENT_CHECK = 1 << 18,
    FLAG_IDENTIFY = 1 << 21,
    FLAGS_AT_START = 0x202,
    FLAGS_CHANGEABLE = 0x40cd5, /* the arithmetic ones, direction and alignment check */
};

#define SYSCALL_LENGTH 2 /* of the instruction */
#define SIGNAL_COUNT 64
#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define FAULT_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP))
#define NO_STOP UINT64_MAX

/* Asks a process to leave the engine. C libraries keep it for themselves, so programs rarely use
 * it. */
#define SUMMONS_SIGNAL 33
/* The engine catches these, and keeps them unblocked, whatever the program says. */
#define ENGINE_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SUMMONS_SIGNAL))

/* As the kernel takes it. */
struct signal_action {
    uint64_t handler, flags, restorer, mask;
};

/* A vfork child shares memory with its parent but has one of these to itself. */
struct process {
    uint32_t image;
    int32_t pid;
    uint32_t thread_count;
    const struct thread *held_by; /* a thread that keeps the others inactive */
    bool marked_on;
    bool has_userfaults;           /* a thread may wait in a page fault for another to serve it */
    uint32_t denies_write_execute; /* the flags of PR_SET_MDWE */
    uint64_t limit_allowances[2];  /* see run/process/limits.h */
    struct departure {
        bool is_wanted, was_stopped;
        int32_t stops_itself_again; /* the thread that was stopped in its own call */
        uint32_t arrived, is_ready;
    } departure; /* see run/process/native.h */
    uint64_t ignored_signals;
    struct signal_action actions[SIGNAL_COUNT + 1];
};

/* As in a signal context. */
struct trap_state {
    uint64_t trap, error, fault_address;
};

struct pending_signal {
    siginfo_t info;
    struct trap_state cause;
};

enum { PENDING_ORDINARY, PENDING_PLACES = 7 };

struct thread_signals {
    uint64_t mask; /* as the program believes it */
    stack_t alternate_stack;
    uint64_t wait_mask; /* in force during an interrupted sigsuspend or its like */
    bool has_wait_mask;
    /* Taken by the handler and not yet delivered: one ordinary signal, and one of each kind that
     * the engine never blocks. A si_signo of 0 marks a free place. */
    struct pending_signal pending[PENDING_PLACES];
    struct pending_signal fault; /* raised by the program's own instruction */
    struct trap_state last_trap; /* the kernel repeats it in every frame */
    uint64_t offered_at;         /* when it last offered a held signal to the other threads */
    /* The program's trap flag is kept here, since the real one would trap in logging code too. */
    bool steps_itself;
    volatile bool has_set_trap_flag;
    bool is_stepping_unaligned;
    uint64_t kicked_state; /* a hash of the registers at the last kick */
    uint32_t idle_kicks;   /* how many in a row have found them so */
};

/* What a thread has asked the kernel to forbid it, which the engine enforces instead. */
struct restrictions {
    uint32_t filter; /* its newest seccomp filter, or 0 */
    bool is_strict;
    struct user_dispatch {
        uint64_t mode, start, size, selector;
    } dispatch;
};

/* What a replay will know of a thread, from running it and from what has been logged. */
struct thread_inputs {
    uint64_t registers[INPUT_REGISTER_COUNT];
    bool vectors_changed; /* by the engine, since then */
    /* For the next INPUT_CHECK. */
    uint64_t retired, logged_retired;
    uint32_t hash;
    bool ended_at_request;
    uint64_t last_tick; /* the count at which its shadows and log were last seen to */
};

/* The fields of its INPUT_START. */
struct thread_origin {
    uint64_t flags, fork_token, maker;
};

struct thread_log {
    uint32_t index; /* in the trace */
    uint32_t slot;
    bool has_slot, wants_large;
    bool is_recording;
    bool logs_runs; /* the code under way logs to the slot; at level replay only events go there */
    bool needs_state; /* the reader's registers are no longer the thread's */
    /* Of the last event, if it was a change to memory. Those of one call share it with its return.
     */
    uint64_t change_time;
    uint32_t change_cpu;
    struct slot_buffers buffers;
    uint8_t *event;
    uint32_t *path; /* the next free entry */
    uint8_t *word;
    uint64_t slice_order;
    struct thread_inputs inputs;
};

/* Saved by translated code before an instruction whose accesses vary in number or size. */
struct varying_start {
    uint64_t address, mask;
    _Alignas(64) uint8_t indices[64];
};

/* Translated code keeps two values of its own in registers. These say which ones.
 *
 * `progress` is the path cursor in code that records, and otherwise counts instructions. `second`
 * is the word cursor where accesses are logged, and otherwise the top of the return stack. That
 * one may be NO_REG, and then it waits in the thread. */
struct placement {
    uint8_t progress, second;
};

#define HOME ((struct placement){R10, R11})

static inline bool same_placement(struct placement a, struct placement b)
{
    return a.progress == b.progress && a.second == b.second;
}

/* What --function needs to know of a stack: the thread's present one, or one that was left. */
struct stack_state {
    uint64_t low, high;     /* the stack pointer where it was left, and where it began */
    uint64_t function_slot; /* of the selected function's return address; 0 if it is not on it */
    /* A detour is a call or signal handler that may run in other memory. These are the stack
     * pointer before it, and the slot of its return address, which is 0 if there is none. */
    uint64_t detour_from, detour_slot;
    bool detour_is_call;
    bool entered_on_detour, is_resolver; /* the selected function */
};

struct function_watch {
    /* Translated code sets these two as it loads the stack pointer. */
    uint64_t before_load;
    uint32_t load; /* enum stack_load */
    /* While the thread steps towards a far transfer: `before_load`; else 0. */
    uint64_t left_at, load_pc;
    unsigned steps;
    bool was_fetched;                              /* STACK_LOAD_FETCHED */
    uint64_t paused_left_at, paused_stack_pointer; /* while a signal holds that up */
    uint64_t after_run;                            /* the stack pointer */
    bool starts_handler;
    struct stack_state stack;
};

/* See run/chaos.c. */
struct thread_chaos {
    uint64_t rolls;
    uint64_t next_poll;  /* the count from which there is something new to decide */
    uint32_t steps_left; /* instructions that it is to run one at a time */
    bool has_spawned, has_made_contact, has_stored;
};

#define MOST_CHECKED_RANGES 4

/* A replayer's probed call, as long as that still has this position. */
struct call_link {
    const struct open_call *call;
    uint64_t position;
};

struct thread_probing {
    struct call_link innermost_call;
    /* Translated code sets these as it goes to a probed function's stub: the address of the jump,
     * or 0 for a call, and the stack pointer. */
    uint64_t stub_jump, stub_slot;
    uint64_t tail_call;      /* the jump that has brought it to a probed function, or 0 */
    uint64_t no_entry_until; /* below this count, being at a probed function is no new call */
};

struct thread {
    struct thread *self;
    /* The program's. While translated code runs, only those that it has borrowed are up to date. */
    uint64_t registers[16];
    uint64_t fs_base, gs_base, flags, pc;
    uint64_t host_registers[16]; /* as translated code gets and leaves them */
    uint64_t host_stack;
    const uint8_t *host_target;
    uint8_t *vectors;            /* an xsave area */
    volatile uint32_t attention; /* keeps it from entering translated code or a system call */
    uint32_t finished;           /* its memory may be used again */

    /* Used by translated code. */
    uint32_t exit;   /* how it left: see cache/block.h */
    uint32_t source; /* the number of the last block that ended in an indirect branch */
    uint64_t saved_scratch, saved_rax, saved_rcx, saved_r9, saved_address, temporary;
    uint8_t *word;             /* the next free byte, while no register holds it */
    const uint8_t **returns;   /* likewise, the top of the return stack */
    uint64_t not_region_stack; /* ~(how far a return may go in the selected function) */
    struct function_watch function;
    struct varying_start varying;

    /* The end of the path buffer in use, and where the cursor was when a signal moved it to the
     * end. */
    uint32_t *paths_end, *moved_from;
    const struct block *faulted_block; /* or the one that met a guard page */
    unsigned faulted_instruction;
    /* The return stack's entries lead into code of this variant, from before the next flush. */
    const uint8_t **returns_bottom;
    uint32_t returns_variant, returns_generation;

    /* The program's instructions that it has completed, by the counting rules of the trace. One
     * that the dispatcher finishes, such as a system call, is counted before that. */
    uint64_t retired;
    /* It comes to the top of the dispatch loop when `retired` is exactly this. A count that has
     * been reached stops nothing more. Only the thread itself may set it, in the dispatcher. */
    uint64_t stop_at;

    struct process *process;
    int32_t tid;
    uint32_t is_active;    /* it may be holding pointers into the code cache */
    struct lock kick_lock; /* so that no kick is sent once it is inactive */
    bool was_kicked;
    bool wants_turn, has_turn, is_freed_by_parent;
    uint64_t ticket;     /* for its turn */
    uint32_t head_start; /* while set, the threads that it has just made wait a moment */
    struct thread *maker;
    uint32_t holds_parent;           /* of a vfork child, until the kernel clears it */
    uint64_t clone_flags, child_tid; /* of the call that made it */
    struct thread *next;
    struct thread_origin origin;
    struct thread_log log;
    struct thread_signals signals;
    struct restrictions restrictions;
    struct thread_chaos chaos;
    struct thread_probing probing;
    bool has_departed;
    void *exec_scratch; /* outlives a vfork child's exec, so its parent frees it */
    size_t exec_scratch_size;
    uint32_t *private_paths, *private_paths_end;
    uint8_t *stack_top, *signal_stack;
    struct process own_process; /* of a vfork child */
};

#define SIGNAL_STACK_SIZE ((size_t)64 << 10)
#define RETURN_STACK_SIZE ((size_t)128 << 10) /* a guard page lies below it */

/* When an event happened, as its recording says. */
struct recorded_moment {
    uint64_t order, time;
    uint32_t cpu;
};

/* Fixed before the program starts, except that the first two flags change in a fallback. */
struct engine {
    struct channel *channel;
    int channel_id;
    ff_level level;
    /* Counting what is recorded takes a pass over its paths. If nothing will ask, `retired` leaves
     * out what ran with neither a stop nor a budget. */
    bool skips_count;
    bool logs_runs, logs_inputs;
    /* Watched memory that translated code checks for: see translate/watch.c. */
    struct checked_range {
        uint64_t start, end;
        bool has_loads;
    } checked[MOST_CHECKED_RANGES];
    unsigned checked_count;
    bool has_inputs; /* it records or replays inputs, so instructions that take one leave the cache
                      */
    const struct recorded_moment *moment; /* in a replay; else NULL */
    char executable[PATH_MAX];
    void (*run_thread)(struct thread *thread); /* the dispatcher, where new threads go on */
};

extern struct engine engine;

static inline struct thread *current_thread(void)
{
    struct thread *thread;
    __asm__("mov %%gs:0, %0" : "=r"(thread));
    return thread;
}

/* NULL if memory ran out. The thread is inactive, and in the list. */
struct thread *thread_new(struct process *process);
/* Makes the calling kernel thread this one. */
void thread_adopt(struct thread *thread);
/* Takes it off the list. Its memory is used again once `finished` is set. */
void thread_retire(struct thread *thread);
void thread_forget_others(struct thread *survivor);

/* Holds the list's lock while it runs. */
void thread_for_each(void (*visit)(struct thread *thread, void *context), void *context);
