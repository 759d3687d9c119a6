/* inspection.c: the requests about threads, registers and memory. */
#include "abi/gdb_layout.h"
#include "gdb/session.h"

#include <inttypes.h>

void append_thread_id(const struct session *session, GString *text, const ff_thread *thread)
{
    if (session->names_processes)
        g_string_append_printf(text, "p%x.", (unsigned)session->image->pid);
    g_string_append_printf(text, "%x", (unsigned)thread->tid);
}

/* Reads a thread id and then the character `end`. An id for any thread or for all of them gives the
 * one that stopped, and sets `*is_any`. NULL if the target has no such thread. */
static const ff_thread *take_thread(const struct session *session, const char **text, char end,
                                    bool *is_any)
{
    uint64_t pid, tid = 0;
    if (**text == 'p') {
        ++*text;
        if (g_str_has_prefix(*text, "-1."))
            *text += strlen("-1.");
        else if (!take_number(text, '.', &pid) || (pid && pid != (uint64_t)session->image->pid))
            return NULL;
    }
    if ((end || strcmp(*text, "-1") != 0) && !take_number(text, end, &tid))
        return NULL;
    *is_any = tid == 0;
    const ff_thread *thread = session->target->stop.thread;
    if (tid == 0 || tid == (uint64_t)thread->tid)
        return thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(session->view->trace, i)); i++)
        if ((uint64_t)thread->tid == tid &&
            session->target->kind->has_thread(session->target, thread))
            return thread;
    return NULL;
}

void handle_choose_thread(struct session *session, const char *arguments)
{
    char purpose = *arguments;
    const char *id = purpose ? arguments + 1 : arguments;
    bool is_any;
    const ff_thread *thread = take_thread(session, &id, 0, &is_any);
    if (!thread) {
        refuse(session);
        return;
    }
    if (purpose == 'c')
        session->resumed = is_any ? NULL : thread;
    else
        session->inspected = thread;
    agree(session);
}

void handle_is_alive(struct session *session, const char *arguments)
{
    bool is_any;
    if (take_thread(session, &arguments, 0, &is_any))
        agree(session);
    else
        refuse(session);
}

void handle_current_thread(struct session *session, const char *arguments)
{
    if (*arguments)
        return; /* another request, such as qCRC */
    g_string_assign(session->reply, "QC");
    append_thread_id(session, session->reply, session->target->stop.thread);
}

/* Returns whether it is available. */
static bool append_register(struct session *session, uint64_t number)
{
    const struct gdb_described *described =
        &g_array_index(session->registers, struct gdb_described, number);
    uint8_t value[FF_MAX_REGISTER_SIZE];
    bool known = session->target->kind->read_register(session->target, session->inspected,
                                                      described->name, value);
    if (known)
        append_hex(session->reply, value, described->size);
    for (unsigned i = 0; !known && i < described->size; i++)
        g_string_append(session->reply, "xx");
    return known;
}

/* Those up to rip. GDB asks for each of the others when it needs it. */
void handle_registers(struct session *session, G_GNUC_UNUSED const char *arguments)
{
    for (uint64_t number = 0; number < GDB_FLAGS_OFFSET / sizeof(uint64_t); number++)
        append_register(session, number);
}

/* To show the long double that a function returned, GDB takes an unavailable st0 for zero. Only an
 * error stops that. An error would also cut short a list of all registers, so a list gets none. */
static bool would_show_as_zero(struct session *session, uint64_t number)
{
    return strcmp(g_array_index(session->registers, struct gdb_described, number).name, "st0") ==
               0 &&
           number != session->next_register && session->target->kind->has_returned &&
           session->target->kind->has_returned(session->target, session->inspected);
}

void handle_register(struct session *session, const char *arguments)
{
    uint64_t number;
    if (!take_number(&arguments, 0, &number) || number >= session->registers->len) {
        refuse(session);
        return;
    }
    if (!append_register(session, number) && would_show_as_zero(session, number))
        g_string_assign(session->reply, "E.unavailable: the trace does not hold x87 registers");
    session->next_register = number + 1;
}

void handle_read(struct session *session, const char *arguments)
{
    uint8_t bytes[LINK_PACKET_SIZE / 2];
    uint64_t address, size;
    size_t known = 0;
    if (take_number(&arguments, ',', &address) && take_number(&arguments, 0, &size) && size) {
        size = MIN(size, sizeof bytes);
        known = target_read_unloaded_code(session->target, address, bytes, size);
        known = known ? known : session->target->kind->read(session->target, address, bytes, size);
    }
    if (known)
        append_hex(session->reply, bytes, known);
    else
        refuse(session);
}

void handle_thread_local(struct session *session, const char *arguments)
{
    uint64_t offset, library, address;
    bool is_any;
    const ff_thread *thread = take_thread(session, &arguments, ',', &is_any);
    if (thread && take_number(&arguments, ',', &offset) && take_number(&arguments, 0, &library) &&
        target_thread_local(session->target, thread, library, offset, &address))
        g_string_printf(session->reply, "%" PRIx64, address);
    else
        refuse(session);
}
