/* common.c: the notes and the spelling of names that several formats share. */
#include "formats/base/common.h"

#include "util/text.h"

void export_note(const struct export_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    job->note(message);
}

void export_note_mixed_threads(const struct export_job *job)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(job->view->trace, i)); i++)
        if (thread->instructions > 0 && view_selects_thread(job->view, thread))
            g_hash_table_add(ids, GINT_TO_POINTER(thread->tid));
    if (g_hash_table_size(ids) > 1)
        export_note(job, "this format cannot tell the %u threads apart; choose one with --tid",
                    g_hash_table_size(ids));
}

char *export_name(const char *name, const char *reserved)
{
    g_autofree char *safe = text_safe(name);
    GString *text = g_string_new(NULL);
    for (const char *next = safe; *next; next++) {
        if (strchr(reserved, *next))
            g_string_append_printf(text, "\\x%02x", *next);
        else
            g_string_append_c(text, *next);
    }
    return g_string_free(text, FALSE);
}
