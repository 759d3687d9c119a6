/* export.c: what a format may ask of its job. */
#include "formats/base/export.h"

#include "util/text.h"

const char *const *export_arguments(const struct export_job *job, const char *name)
{
    return job->options ? g_hash_table_lookup(job->options, name) : NULL;
}

const char *export_argument(const struct export_job *job, const char *name)
{
    const char *const *arguments = export_arguments(job, name);
    return arguments && *arguments ? arguments[g_strv_length((char **)arguments) - 1] : NULL;
}

bool export_flag(const struct export_job *job, const char *name)
{
    return export_arguments(job, name) != NULL;
}

ff_status export_number(const struct export_job *job, const char *name, uint64_t *number,
                        ff_error *error)
{
    const char *text = export_argument(job, name);
    if (!text || text_to_number(text, number))
        return FF_OK;
    return FAIL(error, FF_ERR_ARGUMENT, "--%s takes a number such as 500, 20k or 3M, not '%s'",
                name, text);
}

struct guarded_visitor {
    const struct writer *out;
    walk_visitor *visit;
    void *state;
};

static ff_status visit_unless_failed(void *state, const ff_batch *batch, ff_error *error)
{
    const struct guarded_visitor *guarded = state;
    if (guarded->out && writer_failed(guarded->out))
        return FF_END;
    return guarded->visit(guarded->state, batch, error);
}

ff_status export_walk(const struct export_job *job, unsigned want, walk_visitor *visit, void *state,
                      ff_error *error)
{
    struct guarded_visitor guarded = {job->out, visit, state};
    return walk_batches(job->view, want, visit_unless_failed, &guarded, error);
}
