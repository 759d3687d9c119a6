/* export.c: the `export` command. Its formats and their options come from the exporter table. */
#include "cli/cli.h"
#include "formats/formats.h"

/* What was given for an option that some format takes. */
struct format_option {
    const struct export_option *option;
    bool flag;
    char **arguments;
};

static bool has_option(const GArray *options, const char *name)
{
    for (guint i = 0; i < options->len; i++)
        if (strcmp(g_array_index(options, struct format_option, i).option->name, name) == 0)
            return true;
    return false;
}

static GArray *all_format_options(void)
{
    GArray *options = g_array_new(FALSE, FALSE, sizeof(struct format_option));
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++)
        for (const struct export_option *own = (*exporter)->options; own && own->name; own++)
            if (!has_option(options, own->name))
                g_array_append_vals(options, &(struct format_option){.option = own}, 1);
    return options;
}

static void add_option_rows(GArray *format_options, GArray *rows)
{
    for (guint i = 0; i < format_options->len; i++) {
        struct format_option *given = &g_array_index(format_options, struct format_option, i);
        const struct export_option *option = given->option;
        struct cli_option row = {option->name,     0,           OPTION_FLAG, &given->flag,
                                 option->argument, option->help};
        if (option->argument) {
            row.kind = OPTION_TEXTS;
            row.value = &given->arguments;
        }
        g_array_append_val(rows, row);
    }
}

static GHashTable *given_options(const GArray *format_options)
{
    static char *no_arguments[] = {NULL};
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < format_options->len; i++) {
        const struct format_option *given = &g_array_index(format_options, struct format_option, i);
        if (given->flag || given->arguments)
            g_hash_table_insert(table, (char *)given->option->name,
                                given->flag ? no_arguments : given->arguments);
    }
    return table;
}

static char *list_formats(void)
{
    GString *text = g_string_new("Formats, with the least level that each needs:");
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
        g_string_append_printf(text, "\n  %-14s%-8s%s", (*exporter)->name,
                               level_name((*exporter)->least_level), (*exporter)->summary);
        for (const struct export_option *own = (*exporter)->options; own && own->name; own++)
            g_string_append_printf(text, " [--%s]", own->name);
    }
    return g_string_free(text, FALSE);
}

static ff_status export_trace(const char *trace, const struct selection *selection,
                              const char *format, struct export_job *job, ff_error *error)
{
    static const enum cli_need needs[] = {
        [EXPORT_VALUES] = NEED_SELECTED,
        [EXPORT_FLOW] = NEED_FLOW_ONCE,
        [EXPORT_MEMORY] = NEED_MEMORY_ONCE,
        [EXPORT_STATE] = NEED_STATE,
    };
    const struct exporter *exporter;
    ff_status status = exporter_find(format, &exporter, error);
    if (status != FF_OK)
        return status;
    if (!job->path)
        return FAIL(error, FF_ERR_ARGUMENT, "export: name the output with -o %s",
                    exporter->writes_directory ? "DIRECTORY" : "FILE, or -o - for standard output");
    g_autoptr(view_t) view = NULL;
    status = cli_open_view(trace, selection, needs[exporter->need], &view, error);
    if (status == FF_OK)
        status = cli_check_output(view, job->path, error);
    if (status != FF_OK)
        return status;
    if (strcmp(job->path, "-") == 0)
        view->progress = NULL; /* it would land in the middle of the output or of a pager */
    job->view = view;
    cli_clean_up_on_signals();
    return export_run(exporter, job, error);
}

static int run(int argc, char **argv)
{
    const char *format = NULL;
    struct export_job job = {.note = cli_note};
    const struct cli_option common[] = {
        {"format", 'f', OPTION_TEXT, &format, "NAME", "One of the formats below"},
        OPTION_OUTPUT(&job.path),
    };
    g_autoptr(GArray) format_options = all_format_options();
    g_autoptr(GArray) rows = g_array_new(TRUE, FALSE, sizeof(struct cli_option));
    g_array_append_vals(rows, common, G_N_ELEMENTS(common));
    add_option_rows(format_options, rows);
    g_autofree char *formats = list_formats();
    struct selection selection = {0};
    const struct cli_syntax syntax = {
        &export_command, &g_array_index(rows, struct cli_option, 0), &selection, 1, 1, false,
        formats,
    };
    char **operands = cli_parse(&syntax, argc, argv);
    if (!format)
        return cli_fail(
            "export: choose a format with --format; 'footfall export --help' lists them");

    g_autoptr(GHashTable) options = given_options(format_options);
    job.options = options;
    ff_error error;
    return cli_exit_status(export_trace(operands[0], &selection, format, &job, &error), &error);
}

const struct command export_command = {
    .name = "export",
    .arguments = "FILE --format NAME -o PATH [OPTION...]",
    .summary = "Write a trace in another tool's format",
    .example = "footfall export ls.trace --format ctf -o ls.ctf\n"
               "footfall export ls.trace --format ctf -o part.ctf --from 100k --count 20k",
    .run = run,
};
