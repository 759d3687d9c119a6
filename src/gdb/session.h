/* session.h: what the handlers of GDB's requests share. Private to this folder. */
#pragma once

#include "gdb/link.h"
#include "gdb/motion.h"

struct session {
    const struct view *view;
    struct state *state;
    struct motion motion;
    struct link link;
    GString *reply;             /* empty, which means "not supported", until a handler fills it */
    const ff_thread *inspected; /* whose registers GDB reads */
    const ff_thread *resumed;   /* the only one that is to run, or NULL */
    bool jumped;                /* the next resumption only tells GDB where it is now */
    bool interrupted;
    bool finished;
};

/* `arguments` is what follows the request's name. */
typedef void handler(struct session *session, const char *arguments);

static inline void refuse(struct session *session)
{
    g_string_assign(session->reply, "E01");
}

static inline void agree(struct session *session)
{
    g_string_assign(session->reply, "OK");
}

/* objects.c: the documents that GDB reads in pieces, and the libraries that they list. */
handler handle_transfer;
handler handle_thread_local;
/* GDB reads a library's code to place breakpoints, also before it is loaded. */
size_t read_unloaded_code(struct session *session, uint64_t address, uint8_t *bytes, size_t size);

/* monitor.c */
handler handle_monitor;
/* Shows text on GDB's console; allowed only before a stop reply or the end of a monitor command. */
void session_print(struct session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* server.c */
bool session_lists_thread(const struct session *session, const ff_thread *thread);
/* The listed thread with this id; for 0, the one that stopped. Else NULL. */
const ff_thread *session_thread(const struct session *session, uint64_t tid);
