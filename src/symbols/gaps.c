/* gaps.c: say what a module's debug information could not give, and the cure. */
#include "symbols/modules.h"
#include "util/fail.h"

enum { MOST_NAMED = 4 };

static const struct {
    ff_status status;
    const char *cause, *cure; /* go before and after the modules */
} GAPS[GAP_COUNT] = {
    [GAP_NO_DEBUG_INFO] = {FF_ERR_NO_DEBUG_INFO, "no debug information for",
                           "for source lines, build with -g, install the debug package, or set "
                           "DEBUGINFOD_URLS"},
    [GAP_OTHER_BUILD] = {FF_ERR_NO_DEBUG_INFO, "the debug file is of another build than",
                         "for source lines, install the one that was made with it"},
    [GAP_UNREADABLE] = {FF_ERR_NO_DEBUG_INFO, "cannot read the debug information of",
                        "for source lines, install it again, or build with -g and record again"},
    [GAP_SPLIT_PART] = {FF_ERR_NO_DEBUG_INFO, "cannot read a .dwo or dwz file of",
                        "put the one of that build back, or build with plain -g and record again"},
    [GAP_CHANGED] = {FF_ERR_CHANGED, "changed since the recording:",
                     "for source lines and variables, put that build back or record again"},
    [GAP_GONE] = {FF_ERR_CHANGED, "gone since the recording:",
                  "for source lines and variables, put that build back or record again"},
};

ff_status module_meet_gap(struct module_names *names, enum gap gap, ff_error *error)
{
    if (gap == GAP_NONE)
        return FF_OK;
    if (names->module->path[0] != '[') /* the vDSO has no file, and nothing cures that */
        names->gap = MAX(names->gap, gap);
    return FAIL(error, GAPS[gap].status, "%s %s; %s", GAPS[gap].cause, names->module->path,
                GAPS[gap].cure);
}

void symbolizer_note_changed(ff_symbolizer *symbolizer, const ff_module *module)
{
    enum file_state state = symbolizer_file_state(symbolizer, module);
    g_mutex_lock(&symbolizer->debug_lock);
    if (state != FILE_UNCHANGED)
        module_meet_gap(&symbolizer->modules[module->index],
                        state == FILE_GONE ? GAP_GONE : GAP_CHANGED, NULL);
    g_mutex_unlock(&symbolizer->debug_lock);
}

static void report_gap(ff_symbolizer *symbolizer, enum gap gap, void (*note)(const char *message))
{
    g_autoptr(GString) message = g_string_new(GAPS[gap].cause);
    unsigned count = 0;
    for (uint32_t i = 0; i < symbolizer->module_count; i++) {
        struct module_names *names = &symbolizer->modules[i];
        if (names->gap != gap || names->gap_reported)
            continue;
        names->gap_reported = true;
        if (++count <= MOST_NAMED)
            g_string_append_printf(message, "%s %s", count > 1 ? "," : "", names->module->path);
    }
    if (count > MOST_NAMED)
        g_string_append_printf(message, " and %u more", count - MOST_NAMED);
    g_string_append_printf(message, "; %s", GAPS[gap].cure);
    if (count > 0)
        note(message->str);
}

void symbolizer_report_gaps(ff_symbolizer *symbolizer, void (*note)(const char *message))
{
    g_mutex_lock(&symbolizer->debug_lock);
    for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++)
        report_gap(symbolizer, gap, note);
    g_mutex_unlock(&symbolizer->debug_lock);
}
