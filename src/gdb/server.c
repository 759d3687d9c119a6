/* server.c: the table of requests, and those about threads, registers, memory and running. */
#include "gdb/server.h"

#include "abi/gdb_layout.h"
#include "gdb/session.h"
#include "util/fail.h"
#include "util/text.h"

#include <inttypes.h>

enum { GDB_SIGINT = 2, GDB_SIGTRAP = 5, MOST_TRAPS = 65536 };

bool session_lists_thread(const struct session *session, const ff_thread *thread)
{
    return thread == session->motion.stop.thread || state_thread_exists(session->state, thread);
}

const ff_thread *session_thread(const struct session *session, uint64_t tid)
{
    const ff_thread *thread = session->motion.stop.thread;
    if (tid == 0 || tid == (uint64_t)thread->tid)
        return thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(session->view->trace, i)); i++)
        if ((uint64_t)thread->tid == tid && session_lists_thread(session, thread))
            return thread;
    return NULL;
}

/* GDB has its own numbers for signals. */
static unsigned gdb_signal(uint64_t number)
{
    static const uint8_t classic[] = {0,  1,  2,  3,  4,  5,   6,  10, 8,  9,  30,
                                      11, 31, 13, 14, 15, 143, 20, 19, 17, 18, 21,
                                      22, 16, 24, 25, 26, 27,  28, 23, 32, 12, 77};
    enum { GDB_SIG33 = 45, GDB_SIG64 = 78, GDB_UNKNOWN = 143 };
    if (number < G_N_ELEMENTS(classic))
        return classic[number];
    return number < 64 ? GDB_SIG33 + (unsigned)number - 33 : number == 64 ? GDB_SIG64 : GDB_UNKNOWN;
}

static void report_plain_stop(struct session *session, unsigned signal)
{
    session->inspected = session->motion.stop.thread;
    g_string_printf(session->reply, "T%02xthread:%x;", signal, (unsigned)session->inspected->tid);
}

static void report_stop(struct session *session)
{
    static const char *const traps[] = {"swbreak", "hwbreak", "watch", "rwatch", "awatch"};
    const struct stop *stop = &session->motion.stop;
    report_plain_stop(session,
                      stop->reason == STOP_SIGNAL ? gdb_signal(stop->signal) : GDB_SIGTRAP);
    if (stop->reason == STOP_TRAP && stop->trap >= TRAP_WRITE)
        g_string_append_printf(session->reply, "%s:%" PRIx64 ";", traps[stop->trap], stop->address);
    else if (stop->reason == STOP_TRAP)
        g_string_append_printf(session->reply, "%s:;", traps[stop->trap]);
    else if (stop->reason == STOP_BEGINNING || stop->reason == STOP_END)
        g_string_append(session->reply,
                        stop->reason == STOP_END ? "replaylog:end;" : "replaylog:begin;");
}

static void handle_why_stopped(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    report_plain_stop(session, GDB_SIGTRAP);
}

static bool is_interrupted(void *context)
{
    struct session *session = context;
    return session->interrupted = session->interrupted || link_interrupted(&session->link);
}

static void resume(struct session *session, bool backward, bool step)
{
    struct history *history = session->state->history;
    if (session->jumped) {
        session->jumped = false;
        report_plain_stop(session, 0);
        return;
    }
    const ff_thread *thread = session->resumed ? session->resumed : session->motion.stop.thread;
    moment before = session->motion.stop.when;
    session->interrupted = false;
    history->interrupted = is_interrupted;
    history->context = session;
    motion_resume(&session->motion, &(struct resume){backward, step, thread, session->resumed});
    history->interrupted = NULL;
    if (session->interrupted && session->motion.stop.when == before)
        report_plain_stop(session, GDB_SIGINT);
    else
        report_stop(session);
}

/* A signal or an address to go on with changes nothing: what happened is fixed. */
static void handle_continue(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    resume(session, false, false);
}

static void handle_step(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    resume(session, false, true);
}

static void handle_backward(struct session *session, const char *arguments)
{
    if (strcmp(arguments, "c") == 0 || strcmp(arguments, "s") == 0)
        resume(session, true, arguments[0] == 's');
}

static void handle_choose_thread(struct session *session, const char *arguments)
{
    char purpose = *arguments;
    const char *id = purpose ? arguments + 1 : arguments;
    uint64_t tid = 0;
    const ff_thread *thread = NULL;
    if (strcmp(id, "-1") == 0 || take_number(&id, 0, &tid))
        thread = session_thread(session, tid);
    if (!thread) {
        refuse(session);
        return;
    }
    if (purpose == 'c')
        session->resumed = tid ? thread : NULL;
    else
        session->inspected = thread;
    agree(session);
}

static void handle_is_alive(struct session *session, const char *arguments)
{
    uint64_t tid;
    if (take_number(&arguments, 0, &tid) && session_thread(session, tid))
        agree(session);
    else
        refuse(session);
}

static void handle_registers(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    ff_registers registers = {0};
    uint8_t block[GDB_REGISTERS_SIZE];
    bool known = state_registers(session->state, session->inspected, &registers);
    gdb_lay_out(&registers, block);
    for (size_t i = 0; i < sizeof block; i++) {
        if (known && gdb_byte_is_recorded(i))
            append_hex(session->reply, &block[i], 1);
        else
            g_string_append(session->reply, "xx");
    }
}

static void handle_read(struct session *session, const char *arguments)
{
    uint8_t bytes[LINK_PACKET_SIZE / 2];
    uint64_t address, size;
    size_t known = 0;
    if (take_number(&arguments, ',', &address) && take_number(&arguments, 0, &size)) {
        size = MIN(size, sizeof bytes);
        known = read_unloaded_code(session, address, bytes, size);
        if (!known)
            known = state_read(session->state, address, size, bytes, NULL);
    }
    if (known)
        append_hex(session->reply, bytes, known);
    else
        refuse(session);
}

static bool parse_trap(const char *arguments, enum trap_kind *kind, struct span *span)
{
    uint64_t number, size;
    if (!take_number(&arguments, ',', &number) || number >= TRAP_KINDS ||
        !take_number(&arguments, ',', &span->start) || !take_number(&arguments, 0, &size))
        return false;
    *kind = (enum trap_kind)number;
    span->end = span->start + (*kind >= TRAP_WRITE ? size : 1);
    return span->end > span->start;
}

static void handle_add_trap(struct session *session, const char *arguments)
{
    enum trap_kind kind;
    struct span span;
    if (!parse_trap(arguments, &kind, &span) || session->motion.traps[kind]->len == MOST_TRAPS) {
        refuse(session);
        return;
    }
    motion_add_trap(&session->motion, kind, span);
    agree(session);
}

static void handle_remove_trap(struct session *session, const char *arguments)
{
    enum trap_kind kind;
    struct span span;
    if (!parse_trap(arguments, &kind, &span)) {
        refuse(session);
        return;
    }
    motion_remove_trap(&session->motion, kind, span);
    agree(session);
}

static void handle_no_acknowledgements(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    session->link.acknowledges = false;
    agree(session);
}

static void handle_leave(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    session->finished = true;
    agree(session);
}

/* A request is served by the first row that it begins with. */
static const struct {
    const char *name;
    handler *handle;
    const char *reply; /* if there is no handler */
} requests[] = {
    {"qSupported", NULL,
     "PacketSize=4000;QStartNoAckMode+;ReverseStep+;ReverseContinue+;swbreak+;hwbreak+;"
     "qXfer:auxv:read+;qXfer:exec-file:read+;qXfer:features:read+;qXfer:libraries-svr4:read+;"
     "qXfer:threads:read+"},
    {"QStartNoAckMode", handle_no_acknowledgements, NULL},
    {"qAttached", NULL, "0"},
    {"qSymbol:", NULL, "OK"},
    {"qXfer:", handle_transfer, NULL},
    {"qGetTLSAddr:", handle_thread_local, NULL},
    {"qRcmd,", handle_monitor, NULL},
    {"?", handle_why_stopped, NULL},
    {"H", handle_choose_thread, NULL},
    {"T", handle_is_alive, NULL},
    {"g", handle_registers, NULL},
    {"m", handle_read, NULL},
    {"Z", handle_add_trap, NULL},
    {"z", handle_remove_trap, NULL},
    {"c", handle_continue, NULL},
    {"C", handle_continue, NULL},
    {"s", handle_step, NULL},
    {"S", handle_step, NULL},
    {"b", handle_backward, NULL},
    {"G", NULL, "E01"}, /* the past cannot be changed */
    {"P", NULL, "E01"},
    {"M", NULL, "E01"},
    {"X", NULL, "E01"},
    {"D", handle_leave, NULL},
    {"k", handle_leave, NULL},
    {"vKill", handle_leave, NULL},
};

static void serve(struct session *session, const char *request)
{
    g_string_truncate(session->reply, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        const char *arguments = text_after(request, requests[i].name);
        if (!arguments)
            continue;
        if (requests[i].handle)
            requests[i].handle(session, arguments);
        else
            g_string_assign(session->reply, requests[i].reply);
        return;
    }
}

ff_status gdb_serve(const struct view *view, const ff_image *image, int input, int output,
                    ff_error *error)
{
    g_autoptr(state_t) state = NULL;
    ff_status status = state_open(view, image, &state, error);
    if (status != FF_OK)
        return status;
    g_autoptr(GString) request = g_string_new(NULL), reply = g_string_new(NULL);
    struct session session = {.view = view, .state = state, .reply = reply};
    motion_init(&session.motion, state);
    link_init(&session.link, input, output);
    session.inspected = session.motion.stop.thread;
    status = history_status(state->history, error);
    if (status == FF_OK && !session.inspected)
        status = FAIL(error, FF_ERR_CORRUPT, "the process has no instructions to replay");
    while (status == FF_OK && !session.finished && link_receive(&session.link, request)) {
        serve(&session, request->str);
        status = history_status(state->history, error);
        if (status == FF_OK)
            link_send(&session.link, reply);
    }
    link_clear(&session.link);
    motion_clear(&session.motion);
    return status;
}
