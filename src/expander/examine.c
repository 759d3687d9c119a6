/* examine.c: answer the questions of trace/recording/examiner.h, with an explorer for each address
 * space that has lately been asked about. */
#include "expander/jobs.h"
#include "replay/explorer/explorer.h"
#include "trace/recording/examiner.h"

#include <unistd.h>

#define MOST_EXPLORERS 4

struct examination {
    ff_trace *trace;
    const char *name;
    struct {
        uint32_t space;
        struct explorer *explorer;
    } recent[MOST_EXPLORERS]; /* the latest first */
};

union answer {
    struct examined_page page;
    struct all_registers registers;
    uint64_t number;
};

static ff_status choose_explorer(struct examination *examination, uint32_t space, ff_error *error)
{
    typeof(*examination->recent) *recent = examination->recent, chosen;
    unsigned index = 0;
    while (index + 1 < MOST_EXPLORERS && !(recent[index].explorer && recent[index].space == space))
        index++;
    chosen = recent[index];
    memmove(recent + 1, recent, index * sizeof *recent);
    *recent = chosen;
    if (chosen.explorer && chosen.space == space)
        return FF_OK;
    explorer_close(chosen.explorer);
    recent->space = space;
    ff_status status = explorer_open(examination->trace, examination->name,
                                     ff_trace_image(examination->trace, space),
                                     EXPLORER_USUAL_BUDGET, &recent->explorer, error);
    if (status == FF_OK)
        explorer_on_progress(recent->explorer, caller_report_progress);
    return status;
}

/* Events before the first instruction go with it. */
static struct point point_before(const struct script *script, uint64_t position)
{
    return position ? script_last_point(script, position, ALL_EVENTS)
                    : script_start_of(script, script->first_own);
}

static void read_page(struct explorer *explorer, uint64_t address, struct examined_page *page)
{
    bool is_shadow;
    bool is_true = explorer_read(explorer, false, address, page->bytes, sizeof page->bytes,
                                 &is_shadow) == sizeof page->bytes;
    page->kind = is_true ? PAGE_TRUE : is_shadow ? PAGE_SHADOWED : PAGE_UNMAPPED;
}

static uint64_t find_access(struct explorer *explorer, const struct access_query *query)
{
    const struct script *script = explorer_script(explorer);
    struct feed_trap traps[MOST_EXAMINED_RANGES];
    struct trap_search search = {traps,
                                 .trap_count = MIN(query->range_count, MOST_EXAMINED_RANGES)};
    for (size_t i = 0; i < search.trap_count; i++)
        traps[i] = (struct feed_trap){query->wants_loads ? HIT_TOUCH : HIT_STORE,
                                      query->ranges[i].start, query->ranges[i].end};
    struct point from = point_before(script, query->from), end = point_before(script, query->end);
    if (!point_is_before(from, end))
        return NO_ACCESS;
    explorer_seek(explorer, query->is_backward ? end : from);
    struct feed_hit hit = query->is_backward ? explorer_search_back(explorer, from, &search)
                                             : explorer_run(explorer, end, &search);
    if (hit.kind == HIT_NONE)
        return NO_ACCESS;
    bool follows_event = hit.step && hit.position == script_start_of(script, hit.step).position;
    return MAX(follows_event ? script_event_of(script, hit.step - 1).position : hit.position, 1) -
           1;
}

static uint64_t write_excerpt(struct explorer *explorer, uint64_t from, uint64_t end,
                              ff_level level)
{
    const struct script *script = explorer_script(explorer);
    explorer_seek(explorer, point_before(script, from));
    lseek(EXPANDER_FILE, 0, SEEK_SET);
    explorer_write_excerpt(explorer, point_before(script, end), level, EXPANDER_FILE);
    return (uint64_t)lseek(EXPANDER_FILE, 0, SEEK_CUR);
}

/* Returns the answer's size. */
static size_t answer_question(const struct examination *examination, struct question question,
                              const struct access_query *query, union answer *answer)
{
    struct explorer *explorer = examination->recent->explorer;
    if (question.kind == ASK_ACCESSES || question.kind == ASK_EXCERPT) {
        answer->number =
            question.kind == ASK_ACCESSES
                ? find_access(explorer, query)
                : write_excerpt(explorer, question.position, question.subject, question.level);
        return sizeof answer->number;
    }
    explorer_seek(explorer,
                  script_last_point(explorer_script(explorer), question.position, question.events));
    if (question.kind == ASK_PAGE) {
        read_page(explorer, question.subject, &answer->page);
        return sizeof answer->page;
    }
    explorer_registers(explorer, false,
                       ff_trace_thread(examination->trace, (uint32_t)question.subject),
                       &answer->registers);
    return sizeof answer->registers;
}

ff_status job_examine(ff_trace *trace, const char *name, ff_error *error)
{
    static struct access_query query;
    static union answer answer;
    struct examination examination = {trace, .name = name};
    struct question question;
    for (caller_receive(&question, sizeof question); question.kind != ASK_TO_END;
         caller_receive(&question, sizeof question)) {
        caller_receive(&query, question.kind == ASK_ACCESSES ? sizeof query : 0);
        ff_status status = choose_explorer(&examination, question.space, error);
        size_t size = 0;
        if (status == FF_OK) {
            explorer_set_budget(examination.recent->explorer,
                                question.is_sparing ? 0 : EXPLORER_USUAL_BUDGET);
            size = answer_question(&examination, question, &query, &answer);
            status = explorer_status(examination.recent->explorer, error);
        }
        caller_report_status(status, error);
        caller_send(&answer, status == FF_OK ? size : 0);
    }
    for (unsigned i = 0; i < MOST_EXPLORERS; i++)
        explorer_close(examination.recent[i].explorer);
    return FF_OK;
}
