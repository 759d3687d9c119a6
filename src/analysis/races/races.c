/* races.c: walk a run until a walk has learned nothing that would change its answer.
 *
 * That takes two walks as a rule: the first finds where to look closely, and the second looks. */
#include "analysis/races/races.h"

#include "analysis/races/detector.h"

static ff_status walk_until_sure(struct race_search *search, ff_findings *findings, ff_error *error)
{
    g_autoptr(GArray) races = g_array_new(FALSE, FALSE, sizeof(ff_finding));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(SPACE_PAGE);
    ff_status status;
    bool has_missed;
    do {
        g_array_set_size(races, 0);
        status = detector_walk(search, &has_missed, error);
        /* The first walk takes all that a string function loads as read. */
        has_missed |= !search->is_surveyed && g_hash_table_size(search->conflicts);
        search->is_surveyed = true;
        if (status == FF_OK && !has_missed && !search->has_learned)
            status = report_conflicts(search, races, texts, error);
    } while (status == FF_OK && (has_missed || search->has_learned));
    for (guint i = 0; status == FF_OK && i < races->len; i++)
        findings_add(findings, NULL, &g_array_index(races, ff_finding, i));
    return status;
}

ff_status races_find(const struct view *view, const void *options, ff_findings *findings,
                     ff_error *error)
{
    g_autoptr(spaces_t) spaces = NULL;
    ff_status status = spaces_load(view, NULL, NULL, &spaces, error);
    if (status != FF_OK || !pages_may_be_shared(spaces))
        return status;
    g_autoptr(GPtrArray) handoffs = NULL;
    status = handoffs_load(view, &handoffs, error);
    if (status != FF_OK)
        return status;
    g_autofree struct fine_granules *fine = g_new0(struct fine_granules, 1);
    g_autoptr(GHashTable) by_page = fine->by_page = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) locking = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) dealers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) conflicts = conflicts_new();
    struct race_search search = {
        .view = view,
        .allocators = ((const ff_races_options *)options)->allocators,
        .spaces = spaces,
        .handoffs = handoffs,
        .roles = roles_new(view),
        .sites = sites_new(view),
        .fine = fine,
        .locking = locking,
        .dealers = dealers,
        .conflicts = conflicts,
    };
    status = walk_until_sure(&search, findings, error);
    sites_free(search.sites);
    roles_free(search.roles);
    return status;
}

ff_status ff_races(ff_trace *trace, const ff_races_options *options, ff_findings **findings,
                   ff_error *error)
{
    static const ff_races_options defaults;
    options = options ? options : &defaults;
    return findings_of_trace(trace, "races", races_find, options, options->suppressions, findings,
                             error);
}
