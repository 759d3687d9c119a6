/* export.h: write a trace in someone else's format.
 *
 * A format is one file that defines a struct exporter, and one row in formats.def. */
#pragma once

#include "model/walk/walk.h"
#include "util/fail.h"
#include "util/writer.h"

/* An option that only some formats take. Formats may share one by name. */
struct export_option {
    const char *name;     /* without the dashes */
    const char *argument; /* for --help; NULL for a flag */
    const char *help;
};

struct export_job {
    const struct view *view;
    const char *path; /* as the user gave it */
    /* Name to NULL-terminated array of arguments (empty for a flag), for those given; or NULL. */
    GHashTable *options;
    /* Write into a directory whatever else it holds, and remove nothing from it. */
    bool share_directory;
    void (*note)(const char *message); /* tells the user one line; never NULL */
    /* export_run() opens one of these two, and keeps the result only if the format succeeds. */
    struct writer *out;
    struct staging *directory;
};

/* What a format takes from a recording. */
enum export_need {
    EXPORT_VALUES, /* the selection, at level full */
    EXPORT_FLOW,   /* a walk or two at that level: see view_stream() */
    EXPORT_MEMORY,
    EXPORT_STATE,
};

struct exporter {
    const char *name, *summary;
    ff_level least_level;
    enum export_need need;
    bool writes_directory;
    const struct export_option *options; /* ends with an empty row; or NULL */
    /* Roughly the bytes that so much would take. NULL if the output is always small. */
    uint64_t (*estimate)(const struct export_job *job, const struct selected_counts *counts);
    /* May stop and return FF_OK once writer_failed(job->out); export_run() reports that. */
    ff_status (*run)(const struct export_job *job, ff_error *error);
};

/* Every argument given to an option, or NULL if it was not given. */
const char *const *export_arguments(const struct export_job *job, const char *name);
/* Its last argument, or NULL. */
const char *export_argument(const struct export_job *job, const char *name);
bool export_flag(const struct export_job *job, const char *name);
/* Leaves `*number` alone if the option was not given. */
ff_status export_number(const struct export_job *job, const char *name, uint64_t *number,
                        ff_error *error);

/* walk_batches() over the job's view, which also stops when job->out has failed. */
ff_status export_walk(const struct export_job *job, unsigned want, walk_visitor *visit, void *state,
                      ff_error *error);
