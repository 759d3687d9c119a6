/* session.h: what the handlers of GDB's requests share. Private to this folder. */
#pragma once

#include "gdb/link.h"
#include "gdb/target.h"

struct session {
    const struct view *view;
    const ff_image *image;
    struct target *target;
    struct traps traps;
    struct link link;
    GString *reply;             /* empty, which means "not supported", until a handler fills it */
    GPtrArray *files;           /* of GBytes, by descriptor; NULL for a closed one */
    GArray *registers;          /* of struct gdb_described, by number */
    GHashTable *bookmarks;      /* from name to position */
    uint64_t next_register;     /* the one after that which GDB last asked for since the stop */
    const ff_thread *inspected; /* whose registers GDB reads */
    const ff_thread *resumed;   /* the only one that is to run, or NULL */
    bool names_processes;       /* thread ids have the form pPID.TID */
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

/* ---- inspection.c: threads, registers and memory ---- */

handler handle_choose_thread, handle_is_alive, handle_current_thread;
handler handle_registers, handle_register, handle_read, handle_thread_local;
void append_thread_id(const struct session *session, GString *text, const ff_thread *thread);

/* ---- changes.c ---- */

handler handle_write, handle_write_register;

/* ---- running.c ---- */

handler handle_why_stopped, handle_continue, handle_step, handle_backward;
handler handle_add_trap, handle_remove_trap, handle_catch_syscalls;

/* ---- objects.c: the documents that GDB reads in pieces ---- */

handler handle_transfer;

/* ---- files.c ---- */

handler handle_file;

/* ---- questions.c: footfall's own commands, asked about the position ---- */

/* NULL if no such command can be asked. */
const struct question *question_named(const char *name);
/* Prints the answer. False if there is none. */
bool ask_question(struct session *session, const struct question *question, const char *arguments);

/* ---- monitor.c ---- */

handler handle_monitor;
/* Shows text on GDB's console; allowed only before a stop reply or the end of a monitor command. */
void session_print(struct session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);
