/* monitor.c: GDB's `monitor` commands, which show the position, name it, jump to another, and ask
 * about it. */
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
    const struct stop *stop = &session->target->stop;
    session_print(session, "Position %" PRIu64 " of %" PRIu64 ", in thread %d.\n",
                  moment_position(stop->when), session->view->summary->instructions,
                  stop->thread->tid);
}

static bool jump(struct session *session, const char *where)
{
    uint64_t position = strcmp(where, "end") == 0 ? UINT64_MAX : 0;
    uint64_t last = session->view->summary->instructions;
    void *marked;
    if (g_hash_table_lookup_extended(session->bookmarks, where, NULL, &marked)) {
        position = GPOINTER_TO_SIZE(marked);
    } else if (!position && strcmp(where, "start") != 0 &&
               (!text_to_number(where, &position) || position > last)) {
        session_print(session, "Give a position from 0 to %" PRIu64 ", start, end or a bookmark.\n",
                      last);
        return false;
    }
    session->target->kind->jump(session->target, position);
    session->inspected = session->target->stop.thread;
    show_position(session);
    return true;
}

static void list_bookmarks(struct session *session)
{
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(session->bookmarks), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next)
        session_print(session, "%s: position %zu\n", (const char *)name->data,
                      GPOINTER_TO_SIZE(g_hash_table_lookup(session->bookmarks, name->data)));
    if (!names)
        session_print(session, "No bookmarks.\n");
}

static bool add_bookmark(struct session *session, const char *name)
{
    if (g_ascii_isdigit(*name) || strpbrk(name, " \t") || strcmp(name, "start") == 0 ||
        strcmp(name, "end") == 0) {
        session_print(session, "A bookmark's name is one word that is not a position.\n");
        return false;
    }
    g_hash_table_insert(session->bookmarks, g_strdup(name),
                        GSIZE_TO_POINTER(moment_position(session->target->stop.when)));
    show_position(session);
    return true;
}

static void show_checkpoints(struct session *session)
{
    const struct target *target = session->target;
    uint64_t bytes = 0;
    unsigned count =
        target->kind->count_checkpoints ? target->kind->count_checkpoints(target, &bytes) : 0;
    session_print(session, "%u checkpoints, in about %" PRIu64 " MiB.\n", count, bytes >> 20);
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
    if (g_ascii_strcasecmp(command, "checkpoints") == 0) {
        show_checkpoints(session);
        return true;
    }
    if (g_ascii_strcasecmp(command, "bookmark") == 0 && !*g_strstrip(rest)) {
        list_bookmarks(session);
        return true;
    }
    if (g_ascii_strcasecmp(command, "bookmark") == 0)
        return add_bookmark(session, rest);
    if (g_ascii_strcasecmp(command, "goto") == 0)
        return jump(session, g_strstrip(rest));
    if (g_ascii_strcasecmp(command, "arrive") == 0)
        return session->jumped = true;
    const struct question *question = question_named(command);
    if (question)
        return ask_question(session, question, g_strstrip(rest));
    session_print(session,
                  "monitor origin EXPR    Follow a value back from here\n"
                  "monitor who EXPR       List the last writes to it\n"
                  "monitor heap [ADDRESS] Show the heap here, or the blocks that held the address\n"
                  "monitor crash          Explain why this process crashed\n"
                  "monitor position       Show the position in the trace\n"
                  "monitor goto POSITION  Jump to a position, start, end or a bookmark\n"
                  "monitor bookmark NAME  Name this position; without NAME, list the names\n"
                  "monitor checkpoints    Show how many a replay keeps\n"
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
