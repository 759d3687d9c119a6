/* profile.c: the `profile` command: costs by function, module, source line or opcode. */
#include "cli/cli.h"
#include "print/baseline.h"

#include <math.h>

enum { DEFAULT_ROWS = 25 };
enum { SORT_SELF, SORT_INCLUSIVE, SORT_CALLS, SORT_LOADS, SORT_STORES };

struct request {
    int by, sort;
    bool json, all, inclusive, inlined;
    uint64_t limit;
    const char *output, *baseline, *fail_above;
    double most_growth; /* in percent; what `fail_above` says */
};

static uint64_t sort_key(const struct profile_row *row, const struct request *request)
{
    const struct cost *cost = request->inclusive ? &row->inclusive : &row->self;
    const uint64_t keys[] = {row->self.instructions, row->inclusive.instructions, row->calls,
                             cost->accesses[FF_LOAD], cost->accesses[FF_STORE]};
    return keys[request->sort];
}

static int compare_rows(const void *left, const void *right, void *request)
{
    uint64_t first = sort_key(*(struct profile_row *const *)left, request);
    uint64_t second = sort_key(*(struct profile_row *const *)right, request);
    return (first < second) - (first > second);
}

static ff_status gather(const struct view *view, const struct request *request,
                        struct profile **profile, ff_error *error)
{
    static const unsigned kinds[] = {0, PROFILE_MODULES, PROFILE_LINES};
    unsigned details =
        (request->baseline ? 0 : PROFILE_ACCESSES) | (request->inlined ? PROFILE_INLINED : 0);
    if (request->by >= BY_OPCODE)
        return profile_mix(view, details, request->by == BY_EXTENSION, profile, error);
    return profile_gather(view, details | kinds[request->by], profile, error);
}

static GPtrArray *rows_of(const struct profile *profile, enum profile_by by)
{
    GPtrArray *lists[] = {profile->functions, profile->modules, profile->lines, profile->opcodes};
    return lists[MIN(by, BY_OPCODE)];
}

static uint64_t most_rows(const struct request *request)
{
    if (request->all || (request->json && !request->limit))
        return UINT64_MAX;
    return request->limit ? request->limit : DEFAULT_ROWS;
}

static ff_status write_profile(struct writer *out, const struct view *view, struct request *request,
                               ff_error *error)
{
    g_autoptr(profile_t) profile = NULL;
    ff_status status = FF_OK;
    if (request->sort >= SORT_LOADS)
        status = view_need_level(view, FF_LEVEL_MEMORY, "sorting by loads or stores", error);
    if (status == FF_OK)
        status = gather(view, request, &profile, error);
    if (status != FF_OK)
        return status;
    GPtrArray *rows = rows_of(profile, request->by);
    g_ptr_array_sort_with_data(rows, compare_rows, request);
    const struct profile_listing listing = {
        .profile = profile,
        .by = request->by,
        .rows = rows,
        .count = (guint)MIN(most_rows(request), rows->len),
        .accesses = view->summary->level >= FF_LEVEL_MEMORY,
        .inclusive = request->inclusive,
        .inlined = request->inlined,
    };
    if (request->json)
        json_write(out, profile_json(&listing));
    else
        profile_write_text(out, &listing);
    return FF_OK;
}

static int show_profile(const char *path, const struct selection *selection,
                        struct request *request)
{
    ff_error error;
    struct writer *out = NULL;
    g_autoptr(view_t) view = NULL;
    ff_status status = cli_open_view(path, selection, NEED_MEMORY_ONCE, &view, &error);
    if (status == FF_OK)
        status = cli_open_output(view, request->output, &out, &error);
    if (status == FF_OK)
        status = write_profile(out, view, request, &error);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

/* ---- Against a baseline ---- */

static int judge(const struct comparison *comparison, const struct request *request)
{
    for (guint i = 0; i < comparison->warnings->len; i++)
        cli_message("warning: %s", (const char *)comparison->warnings->pdata[i]);
    if (!request->fail_above)
        return 0;
    if (comparison->is_meaningless)
        return cli_fail("profile: so --fail-above has nothing to judge by; record both runs alike");
    double growth = comparison_share(comparison, growth_of(comparison->total));
    if (growth <= request->most_growth)
        return 0;
    const struct change *worst = comparison->changes->pdata[0];
    cli_message("instructions grew by %.2f%%, which is above %g%%; most of all in %s", growth,
                request->most_growth, worst->short_name);
    return EXIT_NEGATIVE;
}

static ff_status write_comparison(const struct comparison *comparison,
                                  const struct profiled_run runs[SIDES],
                                  const struct request *request, ff_error *error)
{
    struct writer *out = NULL;
    ff_status status = cli_check_output(runs[BASELINE].view, request->output, error);
    if (status == FF_OK)
        status = cli_open_output(runs[CURRENT].view, request->output, &out, error);
    if (status == FF_OK && request->json)
        json_write(out, comparison_json(comparison, request->by, most_rows(request)));
    else if (status == FF_OK)
        comparison_write_text(out, comparison, request->by, most_rows(request));
    return writer_finish(out, status, error);
}

/* Damage is an error here, as a status of 1 means growth. */
static int compare(const char *path, const struct selection *selection,
                   const struct request *request)
{
    ff_error error;
    g_autoptr(view_t) baseline = NULL;
    g_autoptr(view_t) current = NULL;
    g_autoptr(profile_t) before = NULL;
    g_autoptr(profile_t) after = NULL;
    if (cli_open_view(request->baseline, selection, NEED_FLOW_ONCE, &baseline, &error) != FF_OK ||
        cli_open_view(path, selection, NEED_FLOW_ONCE, &current, &error) != FF_OK ||
        gather(baseline, request, &before, &error) != FF_OK ||
        gather(current, request, &after, &error) != FF_OK)
        return cli_fail("%s", error.text);
    const struct profiled_run runs[SIDES] = {{baseline, before, rows_of(before, request->by)},
                                             {current, after, rows_of(after, request->by)}};
    struct comparison comparison;
    comparison_init(&comparison, runs);
    int status = write_comparison(&comparison, runs, request, &error) == FF_OK
                     ? judge(&comparison, request)
                     : cli_fail("%s", error.text);
    comparison_clear(&comparison);
    return status;
}

/* ---- Options ---- */

static bool read_percentage(const char *text, double *percent)
{
    char *end;
    *percent = g_ascii_strtod(text, &end);
    bool has_number = end > text && isfinite(*percent) && *percent >= 0;
    end += strspn(end, " ");
    return has_number && g_str_equal(end, "%");
}

/* Returns what is wrong, or NULL. */
static const char *check_request(struct request *request, const struct selection *selection)
{
    if (request->inlined && request->by != BY_FUNCTION)
        return "--inline goes only with --by function";
    if (request->by >= BY_OPCODE && request->sort == SORT_CALLS)
        return "an opcode has no calls to sort by";
    if (request->fail_above && !read_percentage(request->fail_above, &request->most_growth))
        return "--fail-above takes a percentage with its sign, such as 2% or 0.5%";
    if (!request->baseline)
        return request->fail_above ? "--fail-above needs --baseline FILE" : NULL;
    if (request->by != BY_FUNCTION && request->by != BY_MODULE)
        return "--baseline compares by function or by module";
    if (request->sort != SORT_SELF || request->inclusive)
        return "--baseline ranks by growth, and takes neither --sort nor --inclusive";
    if (selection->pid || selection->tid)
        return "--pid and --tid differ from run to run; with --baseline, use --module or "
               "--function";
    return NULL;
}

static int run(int argc, char **argv)
{
    struct request request = {0};
    struct selection selection = {0};
    const struct cli_option options[] = {
        {"by", 0, OPTION_CHOICE, &request.by, "function|module|line|opcode|extension",
         "What a row is"},
        {"inline", 0, OPTION_FLAG, &request.inlined, NULL, "Give inlined functions their own rows"},
        {"baseline", 0, OPTION_TEXT, &request.baseline, "FILE", "Show the change since this trace"},
        {"fail-above", 0, OPTION_TEXT, &request.fail_above, "N%",
         "Exit with 1 if the instructions grew by more"},
        {"sort", 0, OPTION_CHOICE, &request.sort, "self|inclusive|calls|loads|stores",
         "The column to sort by"},
        {"inclusive", 0, OPTION_FLAG, &request.inclusive, NULL,
         "Count callees' loads and stores in the table too"},
        {"limit", 0, OPTION_COUNT, &request.limit, "N", "Rows to show (25; all with --json)"},
        {"all", 0, OPTION_FLAG, &request.all, NULL, "Show every row"},
        OPTION_JSON(&request.json),
        OPTION_OUTPUT(&request.output),
        {0},
    };
    const struct cli_syntax syntax = {&profile_command, options, &selection, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];
    const char *mistake = check_request(&request, &selection);
    if (mistake)
        return cli_fail("profile: %s", mistake);
    return request.baseline ? compare(path, &selection, &request)
                            : show_profile(path, &selection, &request);
}

const struct command profile_command = {
    .name = "profile",
    .arguments = "FILE [OPTION...]",
    .summary = "Count instructions, loads, stores and calls by function, line or opcode",
    .example = "footfall profile ls.trace\n"
               "footfall profile ls.trace --by line --function main\n"
               "footfall profile new.trace --baseline old.trace --fail-above 2%",
    .run = run,
};
