/* findings.c: gather the faults that a checker finds, each once, with stacks and a count. */
#include "analysis/findings/findings.h"

#include "analysis/findings/suppressions.h"
#include "util/fail.h"

#include <inttypes.h>

/* As in Valgrind, accesses are the same fault if this many of their innermost frames agree. */
enum { TELLING_FRAMES = 4, STACKS = 4 };

struct ff_findings {
    const struct view *view;
    struct view *own_view;
    GPtrArray *all;     /* of ff_finding; it owns them */
    GPtrArray *shown;   /* those that findings_finish() has kept */
    GHashTable *by_key; /* from struct finding_key */
    GStringChunk *texts;
    size_t suppressed;
};

const char *ff_finding_kind_name(ff_finding_kind kind)
{
    static const char *const names[] = {
        [FF_FINDING_USE_AFTER_FREE] = "use-after-free",
        [FF_FINDING_OVERFLOW] = "overflow",
        [FF_FINDING_DOUBLE_FREE] = "double-free",
        [FF_FINDING_INVALID_FREE] = "invalid-free",
        [FF_FINDING_MISMATCHED_FREE] = "mismatched-free",
        [FF_FINDING_LEAK] = "leak",
        [FF_FINDING_RACE] = "race",
        [FF_FINDING_POSSIBLE_RACE] = "possible-race",
    };
    return (size_t)kind < G_N_ELEMENTS(names) ? names[kind] : "unknown";
}

struct short_text finding_bytes(uint64_t count)
{
    struct short_text words = text_count(count);
    g_strlcat(words.text, count == 1 ? " byte" : " bytes", sizeof words.text);
    return words;
}

ff_status findings_need_whole_run(const struct view *view, const char *checker, ff_error *error)
{
    const ff_summary *summary = view->summary;
    if (!summary->is_replay && summary->level != FF_LEVEL_FULL)
        return FAIL(error, FF_ERR_UNAVAILABLE,
                    "%s needs a trace recorded with --level replay or full; %s has level %s",
                    checker, view->path, level_name(summary->level));
    if (summary->region[0] || summary->dropped_instructions)
        return FAIL(error, FF_ERR_UNAVAILABLE,
                    "%s needs the whole run, and %s holds only a region (%s); record it again "
                    "without one",
                    checker, view->path, summary->region);
    if (summary->format_version < 2)
        return FAIL(error, FF_ERR_UNAVAILABLE,
                    "%s has format version 1, which lacks what %s needs; record it again",
                    view->path, checker);
    return FF_OK;
}

ff_status findings_need_complete(const struct view *view, ff_error *error)
{
    if (!view->summary->complete)
        return FAIL(error, FF_ERR_UNAVAILABLE,
                    "only a part of the run was checked, as %s is not complete: %s", view->path,
                    view->summary->incomplete);
    const ff_image *image;
    for (uint32_t i = 0; (image = ff_trace_image(view->trace, i)); i++)
        if (image->untraced[0])
            return FAIL(error, FF_ERR_UNAVAILABLE,
                        "%s (process %d) was not checked, as it ran unrecorded: %s", image->path,
                        image->pid, image->untraced);
    return FF_OK;
}

static ff_stack *stack_of(ff_finding *finding, unsigned index)
{
    ff_stack *stacks[STACKS] = {&finding->stack, &finding->earlier, &finding->allocated,
                                &finding->freed};
    return stacks[index];
}

static void free_finding(void *finding)
{
    for (unsigned i = 0; i < STACKS; i++)
        g_free((void *)stack_of(finding, i)->frames);
    g_free(finding);
}

static guint hash_key(const void *pointer)
{
    const struct finding_key *key = pointer;
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(key->words); i++)
        hash = (hash ^ key->words[i]) * 0x9e3779b97f4a7c15;
    return (guint)(hash >> 32);
}

static gboolean keys_are_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct finding_key)) == 0;
}

ff_findings *findings_new(const struct view *view)
{
    ff_findings *findings = g_new(ff_findings, 1);
    *findings = (ff_findings){
        .view = view,
        .all = g_ptr_array_new_with_free_func(free_finding),
        .shown = g_ptr_array_new(),
        .by_key = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL),
        .texts = g_string_chunk_new(4096),
    };
    return findings;
}

void ff_findings_free(ff_findings *findings)
{
    if (!findings)
        return;
    g_ptr_array_unref(findings->all);
    g_ptr_array_unref(findings->shown);
    g_hash_table_unref(findings->by_key);
    g_string_chunk_free(findings->texts);
    view_close(findings->own_view);
    g_free(findings);
}

const ff_finding *ff_findings_at(const ff_findings *findings, size_t index)
{
    return index < findings->shown->len ? findings->shown->pdata[index] : NULL;
}

size_t ff_findings_suppressed(const ff_findings *findings)
{
    return findings->suppressed;
}

bool findings_repeat(ff_findings *findings, const struct finding_key *key)
{
    ff_finding *first = g_hash_table_lookup(findings->by_key, key);
    if (first)
        first->count++;
    return first;
}

static void own_frames(ff_stack *stack)
{
    stack->frames = g_memdup2(stack->frames, stack->count * sizeof *stack->frames);
}

static void join(ff_finding *first, const ff_finding *repeat)
{
    first->count += MAX(repeat->count, 1);
    if (first->kind == FF_FINDING_LEAK)
        first->size += repeat->size;
}

void findings_add(ff_findings *findings, const struct finding_key *key, const ff_finding *finding)
{
    ff_finding *first = key ? g_hash_table_lookup(findings->by_key, key) : NULL;
    if (first) {
        join(first, finding);
        return;
    }
    ff_finding *copy = g_memdup2(finding, sizeof *finding);
    copy->count = MAX(copy->count, 1);
    const char **texts[] = {&copy->message, &copy->variable, &copy->syscall, &copy->routine};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (*texts[i])
            *texts[i] = g_string_chunk_insert_const(findings->texts, *texts[i]);
    for (unsigned i = 0; i < STACKS; i++)
        own_frames(stack_of(copy, i));
    g_ptr_array_add(findings->all, copy);
    if (key)
        g_hash_table_insert(findings->by_key, g_memdup2(key, sizeof *key), copy);
}

static int compare_positions(const ff_stack *a, const ff_stack *b)
{
    return (a->position > b->position) - (a->position < b->position);
}

static int compare_stacks(const void *a, const void *b)
{
    return compare_positions(*(ff_stack *const *)a, *(ff_stack *const *)b);
}

/* Oldest first, which is the cheapest order. */
ff_status stacks_look_up(const struct view *view, GPtrArray *missing, ff_error *error)
{
    if (!missing->len)
        return FF_OK;
    g_ptr_array_sort(missing, compare_stacks);
    ff_stacks *stacks;
    ff_status status = ff_stacks_open(view->symbols, &stacks, error);
    for (guint i = 0; status == FF_OK && i < missing->len; i++) {
        ff_stack *stack = missing->pdata[i];
        const ff_stack *found;
        status = ff_stack_at(stacks, stack->thread, stack->position, &found, error);
        if (status == FF_OK) {
            *stack = *found;
            own_frames(stack);
        }
    }
    ff_stacks_close(stacks);
    return status;
}

static ff_status look_up_stacks(ff_findings *findings, ff_error *error)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (guint i = 0; i < findings->all->len * STACKS; i++) {
        ff_stack *stack = stack_of(findings->all->pdata[i / STACKS], i % STACKS);
        if (stack->thread && !stack->count)
            g_ptr_array_add(missing, stack);
    }
    return stacks_look_up(findings->view, missing, error);
}

static char *frame_place(const ff_frame *frame)
{
    if (frame->source.file)
        return g_strdup_printf("%s:%u", frame->source.file, frame->source.line);
    return g_strdup_printf("%s+%" PRIx64, frame->name,
                           function_offset(frame->function, frame->mapping, frame->address));
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Appends the places of up to `most` frames, as a set, so that the depth of a recursion does not
 * matter. One call of the C library is one place, however many of its functions go wrong. */
static void append_places(GString *signature, const ff_stack *stack, bool is_in_routine,
                          size_t most)
{
    size_t first = is_in_routine && stack->count > 1;
    while (first + 1 < stack->count &&
           module_matches(stack->frames[first].function->module, "libc"))
        first++;
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = first; i < stack->count && places->len < most; i++)
        g_ptr_array_add(places, frame_place(&stack->frames[i]));
    g_ptr_array_sort(places, compare_texts);
    for (guint i = 0; i < places->len; i++)
        if (i == 0 || strcmp(places->pdata[i], places->pdata[i - 1]) != 0)
            g_string_append_printf(signature, "%s\n", (char *)places->pdata[i]);
    g_string_append_c(signature, '\n');
}

static char *signature_of(const ff_finding *finding)
{
    GString *signature = g_string_new(ff_finding_kind_name(finding->kind));
    append_places(signature, finding_main_stack(finding), finding->routine,
                  finding->kind == FF_FINDING_LEAK ? SIZE_MAX : TELLING_FRAMES);
    append_places(signature, &finding->earlier, false, TELLING_FRAMES);
    return g_string_free(signature, FALSE);
}

static int compare_findings(const void *left, const void *right)
{
    const ff_finding *a = *(ff_finding *const *)left, *b = *(ff_finding *const *)right;
    int leak_order = (a->kind == FF_FINDING_LEAK) - (b->kind == FF_FINDING_LEAK);
    return leak_order ? leak_order
                      : compare_positions(finding_main_stack(a), finding_main_stack(b));
}

static const char *describe_leak(ff_findings *findings, const ff_finding *leak)
{
    g_autofree char *words =
        leak->count == 1
            ? g_strdup_printf("A block of %s is lost: nothing points to it when the process ends",
                              finding_bytes(leak->size).text)
            : g_strdup_printf("%s in %s blocks are lost: nothing that can be reached points to "
                              "them when the process ends",
                              finding_bytes(leak->size).text, text_count(leak->count).text);
    return g_string_chunk_insert(findings->texts, words);
}

ff_status findings_finish(ff_findings *findings, const ff_suppressions *suppressions,
                          ff_error *error)
{
    ff_status status = look_up_stacks(findings, error);
    if (status != FF_OK)
        return status;
    g_ptr_array_sort(findings->all, compare_findings);
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) hidden = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < findings->all->len; i++) {
        ff_finding *finding = findings->all->pdata[i], *first;
        g_autofree char *signature = signature_of(finding);
        if (suppressions && suppressions_match(suppressions, findings->view->symbols, finding)) {
            g_hash_table_add(hidden, g_steal_pointer(&signature));
        } else if ((first = g_hash_table_lookup(firsts, signature))) {
            join(first, finding);
        } else {
            g_hash_table_insert(firsts, g_steal_pointer(&signature), finding);
            g_ptr_array_add(findings->shown, finding);
        }
    }
    findings->suppressed = g_hash_table_size(hidden);
    for (guint i = 0; i < findings->shown->len; i++) {
        ff_finding *finding = findings->shown->pdata[i];
        if (finding->kind == FF_FINDING_LEAK)
            finding->message = describe_leak(findings, finding);
    }
    return FF_OK;
}

ff_status findings_of_trace(ff_trace *trace, const char *checker, fault_finder *find,
                            const void *options, const ff_suppressions *suppressions,
                            ff_findings **found, ff_error *error)
{
    *found = NULL;
    struct view *view;
    ff_status status = view_borrow(trace, &view, error);
    if (status != FF_OK)
        return status;
    ff_findings *findings = findings_new(view);
    findings->own_view = view;
    status = findings_need_whole_run(view, checker, error);
    ff_status walked = status == FF_OK ? find(view, options, findings, error) : status;
    if (walked == FF_OK)
        walked = findings_need_complete(view, error);
    if (status == FF_OK)
        status = walked == FF_OK || walked == FF_ERR_UNAVAILABLE
                     ? findings_finish(findings, suppressions, error)
                     : walked;
    if (status != FF_OK) {
        ff_findings_free(findings);
        return status;
    }
    *found = findings;
    return walked;
}
