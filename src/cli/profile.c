/* profile.c: the `profile` command: costs by function, module or source line. */
#include "cli/profile.h"
#include "analysis/profile/call_graph.h"

enum { DEFAULT_ROWS = 25 };
enum { BY_FUNCTION, BY_MODULE, BY_LINE };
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

/* ---- JSON ---- */

static json_t *cost_json(const struct cost *cost, bool accesses)
{
    static const char *const names[] = {"loads", "stores", "modifies"};
    json_t *object = json_pack("{sI}", "instructions", (json_int_t)cost->instructions);
    for (size_t i = 0; accesses && i < G_N_ELEMENTS(names); i++)
        json_object_set_new(object, names[i], json_integer((json_int_t)cost->accesses[i]));
    return object;
}

json_t *profile_row_json(const struct profile_row *row, bool accesses)
{
    return json_pack("{si so so sI so so}", "id", row->id, "name", cli_json_text(row->name),
                     "module", cli_json_text(*row->module ? row->module : NULL), "calls",
                     (json_int_t)row->calls, "self", cost_json(&row->self, accesses), "inclusive",
                     cost_json(&row->inclusive, accesses));
}

static json_t *profile_json(const struct profile *profile, const GPtrArray *rows, guint count,
                            int by, bool accesses)
{
    static const char *const names[] = {"functions", "modules", "lines"};
    json_t *list = json_array();
    for (guint i = 0; i < count; i++) {
        const struct profile_row *row = rows->pdata[i];
        json_t *object = profile_row_json(row, accesses);
        if (by == BY_LINE) {
            json_object_set_new(object, "file", cli_json_text(row->line.file));
            json_object_set_new(object, "line",
                                row->line.file ? json_integer(row->line.line) : json_null());
        }
        json_array_append_new(list, object);
    }
    return json_pack("{so so}", "total", cost_json(&profile->total, accesses), names[by], list);
}

/* ---- Text ---- */

static void write_name(struct writer *out, const struct profile_row *row, int by)
{
    if (by == BY_LINE && row->line.file) {
        g_autofree char *file = g_path_get_basename(row->line.file);
        cli_write_safe(out, file);
        writer_printf(out, ":%u in ", row->line.line);
    } else if (by == BY_LINE) {
        writer_text(out, "no line in ");
    }
    cli_write_safe(out, by == BY_MODULE ? row->name : row->short_name);
    if (by == BY_FUNCTION && row->function && *row->function->symbol) {
        writer_text(out, " (");
        cli_write_safe(out, row->module);
        writer_char(out, ')');
    }
    writer_char(out, '\n');
}

static void write_table(struct writer *out, const struct profile *profile, const GPtrArray *rows,
                        guint count, const struct request *request, bool accesses)
{
    static const char *const headings[] = {"FUNCTION", "MODULE", "LINE"};
    int width = MAX((int)strlen(text_count(profile->total.instructions).text), 9);
    writer_printf(out, "%s instructions", text_count(profile->total.instructions).text);
    if (accesses)
        writer_printf(out, ", %s loads, %s stores, %s modifies",
                      text_count(profile->total.accesses[FF_LOAD]).text,
                      text_count(profile->total.accesses[FF_STORE]).text,
                      text_count(profile->total.accesses[FF_MODIFY]).text);
    writer_printf(out, "\n\n%*s %6s  %*s %6s %*s", width, "SELF", "", width, "INCLUSIVE", "", width,
                  "CALLS");
    if (accesses)
        writer_printf(out, " %*s %*s", width, "LOADS", width, "STORES");
    writer_printf(out, "  %s\n", headings[request->by]);
    for (guint i = 0; i < count; i++) {
        const struct profile_row *row = rows->pdata[i];
        const struct cost *cost = request->inclusive ? &row->inclusive : &row->self;
        writer_printf(out, "%*s %5.1f%%  %*s %5.1f%% %*s", width,
                      text_count(row->self.instructions).text,
                      profile_share(profile, row->self.instructions), width,
                      text_count(row->inclusive.instructions).text,
                      profile_share(profile, row->inclusive.instructions), width,
                      text_count(row->calls).text);
        if (accesses)
            writer_printf(out, " %*s %*s", width, text_count(cost->accesses[FF_LOAD]).text, width,
                          text_count(cost->accesses[FF_STORE]).text);
        writer_text(out, "  ");
        write_name(out, row, request->by);
    }
    if (count < rows->len)
        writer_printf(out, "and %s more; see --limit and --all\n",
                      text_count(rows->len - count).text);
}

/* ---- The command ---- */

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
    if (request->json)
        cli_write_json(out, profile_json(profile, rows, count, request->by, accesses));
    else
        write_table(out, profile, rows, count, request, accesses);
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
    ff_status status = cli_open_view(path, &selection, &view, &error);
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
