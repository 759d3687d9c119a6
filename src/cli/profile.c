/* profile.c: the `profile` command: costs by function, module or source line. */
#include "print/profile.h"
#include "cli/cli.h"

enum { DEFAULT_ROWS = 25 };
enum { SORT_SELF, SORT_INCLUSIVE, SORT_CALLS, SORT_LOADS, SORT_STORES };

struct request {
    int by, sort;
    bool json, all, inclusive;
    uint64_t limit;
    const char *output;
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

static ff_status write_profile(struct writer *out, const struct view *view, struct request *request,
                               ff_error *error)
{
    static const unsigned details[] = {0, PROFILE_MODULES, PROFILE_LINES};
    bool accesses = view->summary->level >= FF_LEVEL_MEMORY;
    g_autoptr(profile_t) profile = NULL;
    ff_status status = FF_OK;
    if (request->sort >= SORT_LOADS)
        status = view_need_level(view, FF_LEVEL_MEMORY, "sorting by loads or stores", error);
    if (status == FF_OK)
        status = profile_gather(view, PROFILE_ACCESSES | details[request->by], &profile, error);
    if (status != FF_OK)
        return status;
    GPtrArray *lists[] = {profile->functions, profile->modules, profile->lines};
    GPtrArray *rows = lists[request->by];
    g_ptr_array_sort_with_data(rows, compare_rows, request);
    uint64_t limit = request->limit ? request->limit : request->json ? rows->len : DEFAULT_ROWS;
    guint count = request->all ? rows->len : (guint)MIN(limit, rows->len);
    const struct profile_listing listing = {profile, request->by, rows,
                                            count,   accesses,    request->inclusive};
    if (request->json)
        json_write(out, profile_json(&listing));
    else
        profile_write_text(out, &listing);
    return FF_OK;
}

static int run(int argc, char **argv)
{
    struct request request = {0};
    struct selection selection = {0};
    const struct cli_option options[] = {
        {"by", 0, OPTION_CHOICE, &request.by, "function|module|line", "What a row is"},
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

    ff_error error;
    struct writer *out = NULL;
    g_autoptr(view_t) view = NULL;
    ff_status status = cli_open_view(path, &selection, NEED_MEMORY, &view, &error);
    if (status == FF_OK)
        status = cli_open_output(view, request.output, &out, &error);
    if (status == FF_OK)
        status = write_profile(out, view, &request, &error);
    return cli_exit_status(writer_finish(out, status, &error), &error);
}

const struct command profile_command = {
    .name = "profile",
    .arguments = "FILE [OPTION...]",
    .summary = "Count instructions, loads, stores and calls by function, module or line",
    .example = "footfall profile ls.trace\n"
               "footfall profile ls.trace --by line --function main",
    .run = run,
};
