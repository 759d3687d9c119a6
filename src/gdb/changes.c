/* changes.c: the requests that write memory and registers. The past cannot be changed, so a target
 * takes them only as part of a call of one of the program's functions. */
#include "gdb/session.h"

#include "abi/gdb_layout.h"

/* GDB shows the server's standard error, but not the words of a reply about memory. */
static void answer(struct session *session, bool is_taken)
{
    if (is_taken) {
        agree(session);
        return;
    }
    refuse(session);
    g_printerr("footfall: a recorded run cannot be changed%s\n",
               session->target->kind->write ? "" : "; calling its functions needs --level replay");
}

void handle_write(struct session *session, const char *arguments)
{
    struct target *target = session->target;
    uint64_t address, size;
    bool is_valid = take_number(&arguments, ',', &address) && take_number(&arguments, ':', &size);
    g_autofree char *bytes = is_valid ? text_from_hex(arguments) : NULL;
    answer(session,
           bytes && strlen(arguments) / 2 == size && target->kind->write &&
               target->kind->write(target, session->inspected, address, (uint8_t *)bytes, size));
}

void handle_write_register(struct session *session, const char *arguments)
{
    struct target *target = session->target;
    uint64_t number;
    if (!take_number(&arguments, '=', &number) || number >= session->registers->len) {
        refuse(session);
        return;
    }
    const struct gdb_described *described =
        &g_array_index(session->registers, struct gdb_described, number);
    g_autofree char *value = text_from_hex(arguments);
    answer(session, value && strlen(arguments) / 2 == described->size &&
                        target->kind->write_register &&
                        target->kind->write_register(target, session->inspected, described->name,
                                                     (uint8_t *)value, described->size));
}
