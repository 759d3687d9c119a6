/* pack.c: the `pack` command. */
#include "trace/recording/pack.h"
#include "cli/cli.h"
#include "model/walk/walk.h"
#include "symbols/kept_file.h"

#include <unistd.h>

struct packing {
    const struct view *view;
    GArray *files; /* of struct packed_file */
};

static void clear_file(void *data)
{
    const struct packed_file *file = data;
    g_free((char *)file->path);
    close(file->descriptor);
}

static GArray *find_debug_files(const struct view *view)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(struct packed_file));
    g_array_set_clear_func(files, clear_file);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const ff_module *module;
    for (uint32_t i = 0; (module = ff_trace_module(view->trace, i)); i++) {
        g_autofree char *path = debug_file_path(module->build_id, module->build_id_size);
        if (!module->build_id_size || kept_file_named(view->trace, path) ||
            !g_hash_table_add(seen, g_strdup(path)))
            continue;
        int descriptor = symbolizer_open_debug_file(view->symbols, module);
        if (descriptor >= 0)
            g_array_append_vals(files, &(struct packed_file){g_strdup(path), descriptor}, 1);
    }
    return files;
}

static ff_status write_packed(void *context, int output, ff_error *error)
{
    const struct packing *packing = context;
    return recording_pack(packing->view->trace, (const struct packed_file *)packing->files->data,
                          packing->files->len, output, error);
}

static int run(int argc, char **argv)
{
    const char *output = NULL;
    const struct cli_option options[] = {
        {"output", 'o', OPTION_TEXT, &output, "PATH", "Write to PATH, and leave FILE as it is"},
        {0},
    };
    const struct cli_syntax syntax = {&pack_command, options, NULL, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];

    ff_error error;
    g_autoptr(view_t) view = NULL;
    ff_status status = cli_open_view(path, NULL, NEED_TABLES, &view, &error);
    if (status == FF_OK && view->summary->is_replay && !view->summary->damaged)
        status = ff_trace_verify(view->trace, walk_worker_count(), &error);
    if (status != FF_OK)
        return cli_exit_status(status, &error);
    g_autoptr(GArray) files = find_debug_files(view);
    output = output ? output : path;
    status = cli_write_file(output, write_packed, &(struct packing){view, files}, &error);
    if (status == FF_OK)
        cli_message("added %u debug file%s; %s has all that a replay needs", files->len,
                    files->len == 1 ? "" : "s", output);
    return cli_exit_status(status, &error);
}

const struct command pack_command = {
    .name = "pack",
    .arguments = "FILE [OPTION...]",
    .summary = "Add debug files to a recording, to take it to another machine",
    .details =
        "A recording at level replay holds its programs and libraries already. This checks\n"
        "that it replays, and adds the separate debug files that this machine, or debuginfod,\n"
        "has for them.",
    .example = "footfall pack run.trace",
    .run = run,
};
