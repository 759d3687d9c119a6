/* server.c: the table of requests, and a session from start to end. */
#include "gdb/server.h"

#include "abi/gdb_layout.h"
#include "gdb/session.h"
#include "util/text.h"

/* Without process ids, GDB will not look for /proc/PID/maps. */
static void handle_features(struct session *session, const char *arguments)
{
    session->names_processes = strstr(arguments, "multiprocess+");
    g_string_assign(session->reply,
                    "PacketSize=4000;QStartNoAckMode+;ReverseStep+;ReverseContinue+;swbreak+;"
                    "hwbreak+;QCatchSyscalls+;qXfer:auxv:read+;qXfer:exec-file:read+;"
                    "qXfer:features:read+;qXfer:libraries-svr4:read+;qXfer:siginfo:read+;"
                    "qXfer:threads:read+");
    if (session->names_processes)
        g_string_append(session->reply, ";multiprocess+");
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
    {"qSupported", handle_features, NULL},
    {"QCatchSyscalls:", handle_catch_syscalls, NULL},
    {"QStartNoAckMode", handle_no_acknowledgements, NULL},
    {"qAttached", NULL, "0"},
    {"qSymbol:", NULL, "OK"},
    {"qXfer:", handle_transfer, NULL},
    {"qGetTLSAddr:", handle_thread_local, NULL},
    {"qRcmd,", handle_monitor, NULL},
    {"qC", handle_current_thread, NULL},
    {"vFile:", handle_file, NULL},
    {"?", handle_why_stopped, NULL},
    {"H", handle_choose_thread, NULL},
    {"T", handle_is_alive, NULL},
    {"g", handle_registers, NULL},
    {"p", handle_register, NULL},
    {"m", handle_read, NULL},
    {"Z", handle_add_trap, NULL},
    {"z", handle_remove_trap, NULL},
    {"c", handle_continue, NULL},
    {"C", handle_continue, NULL},
    {"s", handle_step, NULL},
    {"S", handle_step, NULL},
    {"b", handle_backward, NULL},
    {"G", NULL, "E01"},
    {"P", handle_write_register, NULL},
    {"M", handle_write, NULL},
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

static ff_status serve_all(struct session *session, ff_error *error)
{
    g_autoptr(GString) request = g_string_new(NULL);
    ff_status status = session->target->kind->status(session->target, error);
    while (status == FF_OK && !session->finished && link_receive(&session->link, request)) {
        serve(session, request->str);
        status = session->target->kind->status(session->target, error);
        if (status == FF_OK)
            link_send(&session->link, session->reply);
    }
    return status;
}

ff_status gdb_serve(struct target *target, int input, int output, ff_error *error)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GArray) registers = gdb_described_registers(target->registers);
    g_autoptr(GHashTable) bookmarks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct session session = {target->view,          target->image,          target,
                              .reply = reply,        .registers = registers, .files = files,
                              .bookmarks = bookmarks};
    target->kind->jump(target, 0);
    session.inspected = target->stop.thread;
    for (unsigned kind = 0; kind < TRAP_KINDS; kind++)
        session.traps.spans[kind] = g_array_new(FALSE, FALSE, sizeof(struct span));
    link_init(&session.link, input, output);
    ff_status status = serve_all(&session, error);
    link_clear(&session.link);
    for (unsigned kind = 0; kind < TRAP_KINDS; kind++)
        g_array_unref(session.traps.spans[kind]);
    g_clear_pointer(&session.traps.syscalls, g_array_unref);
    target->kind->close(target);
    return status;
}
