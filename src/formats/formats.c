/* formats.c: the table of formats, and what every export checks and does around its format. */
#include "formats/formats.h"

#include "formats/ctf/ctf_directory.h"
#include "util/nearest.h"
#include "util/staging.h"
#include "util/text.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#define FORMAT(name) extern const struct exporter name##_exporter;
#include "formats/formats.def"
#undef FORMAT

const struct exporter *const exporters[] = {
#define FORMAT(name) &name##_exporter,
#include "formats/formats.def"
#undef FORMAT
    NULL,
};

ff_status exporter_find(const char *name, const struct exporter **exporter, ff_error *error)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; (*exporter = exporters[i]); i++) {
        if (g_ascii_strcasecmp(exporters[i]->name, name) == 0)
            return FF_OK;
        nearest_offer(&nearest, exporters[i]->name);
    }
    g_autofree char *hint = nearest_hint(&nearest);
    return FAIL(error, FF_ERR_ARGUMENT, "unknown format '%s'%s", name,
                *hint ? hint : "; 'footfall export --help' lists them");
}

static bool takes_option(const struct exporter *exporter, const char *name)
{
    for (const struct export_option *option = exporter->options; option && option->name; option++)
        if (strcmp(option->name, name) == 0)
            return true;
    return false;
}

static ff_status check_options(const struct exporter *exporter, const struct export_job *job,
                               ff_error *error)
{
    g_autoptr(GList) names = job->options ? g_hash_table_get_keys(job->options) : NULL;
    for (const GList *name = names; name; name = name->next)
        if (!takes_option(exporter, name->data))
            return FAIL(error, FF_ERR_ARGUMENT, "the %s format does not take --%s", exporter->name,
                        (const char *)name->data);
    if (exporter->writes_directory && strcmp(job->path, "-") == 0)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "the %s format is a directory and cannot go to standard output",
                    exporter->name);
    return FF_OK;
}

/* UINT64_MAX where there is no such limit, as for a pipe or a device. */
static uint64_t room_for(const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (strcmp(path, "-") == 0 || (exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        return UINT64_MAX;
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(whole);
    struct statvfs disk;
    if (statvfs(exists ? path : parent, &disk) != 0 || disk.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}

/* A recording has not counted its calls and accesses. Few programs make more than these. */
static struct selected_counts rough_counts(const struct view *view)
{
    enum { INSTRUCTIONS_PER_CALL = 10 };
    struct selected_counts counts = whole_trace_counts(view->summary);
    counts.instructions = walk_end(view) - view->selection.from;
    if (view->summary->is_replay) {
        counts.accesses = counts.instructions;
        counts.calls = counts.instructions / INSTRUCTIONS_PER_CALL;
    }
    return counts;
}

/* Counts the selection only if it may not fit. */
static ff_status check_room(const struct exporter *exporter, const struct export_job *job,
                            ff_error *error)
{
    uint64_t room = room_for(job->path);
    struct selected_counts counts = rough_counts(job->view);
    if (!exporter->estimate || exporter->estimate(job, &counts) <= room)
        return FF_OK;
    ff_status status = walk_count(job->view, &counts, error);
    uint64_t size = exporter->estimate(job, &counts);
    if (status != FF_OK || size <= room)
        return status;
    return FAIL(error, FF_ERR_LIMIT,
                "the export would take about %s, and the disk has %s free; choose a part with "
                "--from and --count",
                text_size(size).text, text_size(room).text);
}

static ff_status run_into_file(const struct exporter *exporter, struct export_job *job,
                               ff_error *error)
{
    ff_status status = writer_open(job->path, &job->out, error);
    if (status == FF_OK)
        status = exporter->run(job, error);
    return writer_finish(g_steal_pointer(&job->out), status, error);
}

static ff_status run_into_directory(const struct exporter *exporter, struct export_job *job,
                                    ff_error *error)
{
    ff_status status = job->share_directory ? FF_OK : ctf_directory_check(job->path, error);
    if (status == FF_OK)
        status = staging_open_directory(job->path, &job->directory, error);
    if (status == FF_OK)
        status = exporter->run(job, error);
    if (status != FF_OK) {
        staging_discard(g_steal_pointer(&job->directory));
        return status;
    }
    if (!job->share_directory)
        ctf_directory_clear(job->path);
    return staging_commit(g_steal_pointer(&job->directory), error);
}

ff_status export_run(const struct exporter *exporter, struct export_job *job, ff_error *error)
{
    g_autofree char *user = g_strdup_printf("the %s format", exporter->name);
    ff_status status = check_options(exporter, job, error);
    if (status == FF_OK)
        status = view_need_level(job->view, exporter->least_level, user, error);
    if (status == FF_OK)
        status = check_room(exporter, job, error);
    if (status != FF_OK)
        return status;
    return exporter->writes_directory ? run_into_directory(exporter, job, error)
                                      : run_into_file(exporter, job, error);
}
