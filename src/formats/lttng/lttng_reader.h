/* lttng_reader.h: follow threads, system calls and descriptors through LTTng's events, and perf's.
 */
#pragma once

#include "analysis/usage/host.h"
#include "formats/base/foreign.h"

struct lttng_cpu {
    struct task *running; /* a stand-in until `switched` */
    struct task *idle;
    bool switched;
    int64_t since; /* the last switch, or else the first event */
    int64_t last_event;
};

/* An event, and the state of its machine just before it. */
struct lttng_event {
    const struct foreign_event *source;
    enum { LTTNG_OTHER, LTTNG_CALL_ENTRY, LTTNG_CALL_EXIT, LTTNG_SWITCH } kind;
    struct host *host;
    const char *host_name; /* or NULL */
    int64_t cpu_id;        /* or UNKNOWN_ID */
    struct lttng_cpu *cpu;
    struct task *task;     /* that ran */
    struct task *next;     /* LTTNG_SWITCH: that runs from now on */
    const char *call_name; /* LTTNG_CALL_ENTRY: "read", in either naming */
    int64_t result;        /* LTTNG_CALL_EXIT */
};

struct lttng_state;

struct lttng_state *lttng_state_new(void);
void lttng_state_free(struct lttng_state *state);

/* Call both for each event, in order. Between them, task->call is the call that an exit ends. */
struct lttng_event lttng_identify(struct lttng_state *state, const struct foreign_event *source);
void lttng_apply(struct lttng_state *state, const struct lttng_event *event);
