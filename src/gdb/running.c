/* running.c: the requests that set traps and run the target, and the replies that say why it
 * stopped. */
#include "gdb/session.h"

#include <inttypes.h>

enum { GDB_SIGINT = 2, GDB_SIGTRAP = 5 };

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

/* `cause` is a field of the reply with its semicolon, or "". */
static void report(struct session *session, unsigned signal, const char *cause)
{
    session->inspected = session->target->stop.thread;
    session->next_register = 0;
    g_string_printf(session->reply, "T%02x%sthread:", signal, cause);
    append_thread_id(session, session->reply, session->inspected);
    g_string_append_c(session->reply, ';');
}

static char *cause_of(const struct stop *stop)
{
    static const char *const traps[] = {"swbreak", "hwbreak", "watch", "rwatch", "awatch"};
    switch (stop->reason) {
    case STOP_TRAP:
        if (stop->trap >= TRAP_WRITE)
            return g_strdup_printf("%s:%" PRIx64 ";", traps[stop->trap], stop->address);
        return g_strdup_printf("%s:;", traps[stop->trap]);
    case STOP_SYSCALL:
        return g_strdup_printf("syscall_entry:%" PRIx64 ";", stop->number);
    case STOP_SYSCALL_RETURN:
        return g_strdup_printf("syscall_return:%" PRIx64 ";", stop->number);
    case STOP_BEGINNING:
        return g_strdup("replaylog:begin;");
    case STOP_END:
        return g_strdup("replaylog:end;");
    default:
        return g_strdup("");
    }
}

void handle_why_stopped(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    report(session, GDB_SIGTRAP, "");
}

static bool is_interrupted(void *context)
{
    struct session *session = context;
    return session->interrupted = session->interrupted || link_interrupted(&session->link);
}

static void resume(struct session *session, bool backward, bool step)
{
    const struct stop *stop = &session->target->stop;
    if (session->jumped) {
        session->jumped = false;
        report(session, 0, "");
        return;
    }
    struct resume how = {
        .backward = backward,
        .step = step,
        .thread = session->resumed ? session->resumed : stop->thread,
        .alone = session->resumed,
        .traps = &session->traps,
        .interrupted = is_interrupted,
        .context = session,
    };
    session->interrupted = false;
    if (!session->target->kind->resume(session->target, &how)) {
        report(session, GDB_SIGINT, "");
        return;
    }
    stop = &session->target->stop;
    g_autofree char *cause = cause_of(stop);
    report(session, stop->reason == STOP_SIGNAL ? gdb_signal(stop->number) : GDB_SIGTRAP, cause);
}

/* A signal or an address to go on with changes nothing: what happened is fixed. */
void handle_continue(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    resume(session, false, false);
}

void handle_step(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    resume(session, false, true);
}

void handle_backward(struct session *session, const char *arguments)
{
    if (strcmp(arguments, "c") == 0 || strcmp(arguments, "s") == 0)
        resume(session, true, arguments[0] == 's');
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

static bool has_room_for(const struct session *session, struct span added)
{
    uint64_t count = 1, bytes = span_size(added);
    for (unsigned kind = 0; kind < TRAP_KINDS; kind++) {
        const GArray *spans = session->traps.spans[kind];
        count += spans->len;
        for (guint i = 0; i < spans->len; i++)
            if (__builtin_add_overflow(bytes, span_size(g_array_index(spans, struct span, i)),
                                       &bytes))
                return false;
    }
    const struct target_kind *limits = session->target->kind;
    return count <= limits->most_traps && bytes <= limits->most_trapped_bytes;
}

void handle_add_trap(struct session *session, const char *arguments)
{
    enum trap_kind kind;
    struct span span;
    if (!parse_trap(arguments, &kind, &span) || !has_room_for(session, span)) {
        refuse(session);
        return;
    }
    g_array_append_val(session->traps.spans[kind], span);
    agree(session);
}

void handle_remove_trap(struct session *session, const char *arguments)
{
    enum trap_kind kind;
    struct span span;
    if (!parse_trap(arguments, &kind, &span)) {
        refuse(session);
        return;
    }
    GArray *spans = session->traps.spans[kind];
    for (guint i = 0; i < spans->len; i++) {
        if (memcmp(&g_array_index(spans, struct span, i), &span, sizeof span) == 0) {
            g_array_remove_index_fast(spans, i);
            break;
        }
    }
    agree(session);
}

/* "0" for none, "1" for all, or "1;NUMBER;NUMBER..." */
void handle_catch_syscalls(struct session *session, const char *arguments)
{
    g_auto(GStrv) parts = g_strsplit(arguments, ";", -1);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    bool catches = g_strcmp0(parts[0], "1") == 0;
    bool is_valid = catches || strcmp(arguments, "0") == 0;
    for (size_t i = 1; is_valid && parts[i]; i++) {
        const char *text = parts[i];
        uint64_t number;
        is_valid = take_number(&text, 0, &number);
        g_array_append_val(numbers, number);
    }
    if (!is_valid) {
        refuse(session);
        return;
    }
    g_clear_pointer(&session->traps.syscalls, g_array_unref);
    session->traps.syscalls = catches ? g_steal_pointer(&numbers) : NULL;
    agree(session);
}
