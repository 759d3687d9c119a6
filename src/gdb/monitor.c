/* monitor.c: GDB's `monitor` commands, which show the position and jump to another. */
#include "gdb/session.h"
#include "util/text.h"

#include <inttypes.h>

void session_print(struct session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) packet = g_string_new("O");
    append_hex(packet, text, MIN(strlen(text), LINK_PACKET_SIZE / 2 - 1));
    link_send(&session->link, packet);
}

static void show_position(struct session *session)
{
    const struct stop *stop = target_stop(session->target);
    session_print(session, "Position %" PRIu64 " of %" PRIu64 ", in thread %d.\n",
                  moment_position(stop->when), session->view->summary->instructions,
                  stop->thread->tid);
}

static bool jump(struct session *session, const char *where)
{
    uint64_t position = strcmp(where, "end") == 0 ? UINT64_MAX : 0;
    uint64_t last = session->view->summary->instructions;
    if (!position && strcmp(where, "start") != 0 &&
        (!text_to_number(where, &position) || position > last)) {
        session_print(session, "Give a position from 0 to %" PRIu64 ", start or end.\n", last);
        return false;
    }
    target_jump(session->target, position);
    session->inspected = target_stop(session->target)->thread;
    show_position(session);
    return true;
}

static bool run_command(struct session *session, char *command)
{
    char *rest = command + strcspn(command, " \t");
    if (*rest)
        *rest++ = 0;
    if (g_ascii_strcasecmp(command, "position") == 0) {
        show_position(session);
        return true;
    }
    if (g_ascii_strcasecmp(command, "goto") == 0)
        return jump(session, g_strstrip(rest));
    if (g_ascii_strcasecmp(command, "arrive") == 0)
        return session->jumped = true;
    session_print(session,
                  "monitor position       Show the position in the trace\n"
                  "monitor goto POSITION  Jump to a position, start or end\n"
                  "monitor arrive         Make the next continue stop where it is\n"
                  "goto POSITION          Jump, and switch to the thread that runs there\n");
    return !*command || g_ascii_strcasecmp(command, "help") == 0;
}

void handle_monitor(struct session *session, const char *arguments)
{
    g_autofree char *command = text_from_hex(arguments);
    if (command && run_command(session, g_strstrip(command)))
        agree(session);
    else
        refuse(session);
}
