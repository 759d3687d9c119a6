/* task_options.c: turn --pid, --tid and --name lists into a filter. */
#include "cli/foreign.h"
#include "util/fail.h"

static char **split_lists(char **uses)
{
    g_autofree char *joined = g_strjoinv(",", uses);
    return g_strsplit(joined, ",", -1);
}

static ff_status parse_ids(const char *option, char **uses, GArray **ids, ff_error *error)
{
    if (!uses)
        return FF_OK;
    *ids = g_array_new(false, false, sizeof(int64_t));
    g_auto(GStrv) words = split_lists(uses);
    for (char **word = words; *word; word++) {
        int64_t id;
        if (!g_ascii_string_to_signed(g_strstrip(*word), 10, 0, INT32_MAX, &id, NULL))
            return FAIL(error, FF_ERR_ARGUMENT, "%s takes a process or thread id, not '%s'", option,
                        *word);
        g_array_append_val(*ids, id);
    }
    return FF_OK;
}

ff_status task_options_parse(const struct task_options *options, struct task_filter *filter,
                             ff_error *error)
{
    *filter = (struct task_filter){
        .without_children = options->without_children,
        .names = options->names ? split_lists(options->names) : NULL,
    };
    ff_status status = parse_ids("--pid", options->pids, &filter->pids, error);
    return status == FF_OK ? parse_ids("--tid", options->tids, &filter->tids, error) : status;
}

void task_filter_clear(struct task_filter *filter)
{
    g_clear_pointer(&filter->pids, g_array_unref);
    g_clear_pointer(&filter->tids, g_array_unref);
    g_clear_pointer(&filter->names, g_strfreev);
}

static ff_status select_one(const char *option, const GArray *ids, int32_t *id, ff_error *error)
{
    if (!ids)
        return FF_OK;
    *id = (int32_t)g_array_index(ids, int64_t, 0);
    if (ids->len > 1 || *id == 0)
        return FAIL(error, FF_ERR_ARGUMENT, "%s takes one id above 0 for a footfall trace", option);
    return FF_OK;
}

ff_status task_options_select(const struct task_options *options, struct selection *selection,
                              ff_error *error)
{
    struct task_filter filter;
    ff_status status = task_options_parse(options, &filter, error);
    if (status == FF_OK)
        status = select_one("--pid", filter.pids, &selection->pid, error);
    if (status == FF_OK)
        status = select_one("--tid", filter.tids, &selection->tid, error);
    task_filter_clear(&filter);
    return status;
}
