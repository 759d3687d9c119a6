/* gdb_script.c: the script that tells GDB what its trace files cannot: where modules were loaded.
 */
#include "formats/gdb/gdb_frames.h"

#include <inttypes.h>

/* GDB has no way to quote the end of a line. */
static bool fits_on_a_line(const char *path)
{
    return !strpbrk(path, "\n\r") && !g_str_has_suffix(path, "\\");
}

static void write_quoted(struct writer *out, const char *path)
{
    writer_char(out, '"');
    for (; *path; path++) {
        if (*path == '"' || *path == '\\')
            writer_char(out, '\\');
        writer_char(out, *path);
    }
    writer_text(out, "\"\n");
}

static bool is_loadable(const struct loaded_module *loaded)
{
    return loaded && loaded->segments && fits_on_a_line(loaded->module->path);
}

static void write_module(struct writer *out, const char *command,
                         const struct loaded_module *loaded)
{
    writer_printf(out, "with confirm off -- %s -o 0x%" PRIx64 " ", command, loaded->bias);
    write_quoted(out, loaded->module->path);
}

ff_status gdb_write_script(const struct export_job *job, const ff_state *state, const char *kind,
                           const char *description, struct writer *out, ff_error *error)
{
    const struct modules *modules = state->modules;
    g_autofree char *path = g_canonicalize_filename(job->path, NULL);
    if (!fits_on_a_line(path))
        return FAIL(error, FF_ERR_ARGUMENT, "GDB cannot open a file named %s", job->path);
    writer_text(out, GDB_SCRIPT_SIGNATURE " Load it with gdb -x.\n");
    if (is_loadable(modules->executable)) {
        writer_text(out, "file ");
        write_quoted(out, modules->executable->module->path);
        write_module(out, "symbol-file", modules->executable);
    } else {
        writer_text(out, "set architecture i386:x86-64\n");
    }
    for (guint i = 0; i < modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(modules, i);
        if (loaded != modules->executable && is_loadable(loaded) &&
            module_holds_its_place(modules, loaded, state->now))
            write_module(out, "add-symbol-file", loaded);
    }
    if (description)
        writer_printf(out, "set tdesc filename %s/%s\n", path, description);
    writer_printf(out, "set trust-readonly-sections on\ntarget %s %s\n", kind, path);
    return FF_OK;
}

void gdb_note_script(const struct export_job *job, const char *path)
{
    g_autofree char *quoted = g_shell_quote(path);
    g_autofree char *message = g_strconcat("open it with: gdb -x ", quoted, NULL);
    job->note(message);
}
