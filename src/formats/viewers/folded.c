/* folded.c: one line for each call path with its own instructions, for flame graphs. */
#include "analysis/profile/profile.h"
#include "formats/base/common.h"
#include "util/text.h"

/* flamegraph.pl splits at semicolons, and takes a last word that is a number for a count. */
static char *frame_name(const char *name)
{
    const char *space = strrchr(name, ' ');
    bool ends_in_number = space && space[1 + strspn(space + 1, "0123456789.")] == '\0';
    return export_name(name, ends_in_number ? "; " : ";");
}

/* The path after this one in depth-first order, or NULL. Cuts `line` back to its parent's. */
static const struct profile_path *next_path(const struct profile_path *path, GString *line,
                                            char *const *names)
{
    if (path->first_child)
        return path->first_child;
    for (; path->parent; path = path->parent) {
        g_string_truncate(line, line->len - 1 - strlen(names[path->function->id]));
        if (path->next_sibling)
            return path->next_sibling;
    }
    return NULL;
}

static void write_paths(struct writer *out, const struct profile *profile)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(names, (int)profile->row_count);
    g_autoptr(GString) line = g_string_new(NULL);
    const struct profile_path *path = profile->root;
    while ((path = next_path(path, line, (char **)names->pdata))) {
        void **name = &names->pdata[path->function->id];
        if (!*name)
            *name = frame_name(path->function->name);
        g_string_append(g_string_append_c(line, ';'), *name);
        if (path->self == 0)
            continue;
        writer_bytes(out, line->str + 1, line->len - 1);
        writer_char(out, ' ');
        writer_decimal(out, path->self);
        writer_char(out, '\n');
    }
}

static ff_status export_folded(const struct export_job *job, ff_error *error)
{
    g_autoptr(profile_t) profile = NULL;
    ff_status status = profile_gather(job->view, PROFILE_PATHS, &profile, error);
    if (status != FF_OK)
        return status;
    write_paths(job->out, profile);
    if (profile->paths_cut)
        export_note(job, "there are more than %s call paths; the rest count as their callers",
                    text_count(PROFILE_MOST_PATHS).text);
    return FF_OK;
}

const struct exporter folded_exporter = {
    .name = "folded",
    .summary = "Folded stacks, for flamegraph.pl and speedscope",
    .least_level = FF_LEVEL_FLOW,
    .need = EXPORT_FLOW,
    .run = export_folded,
};
