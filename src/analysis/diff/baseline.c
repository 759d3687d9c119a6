/* baseline.c: pair the rows of two profiles by name, and judge whether the runs are comparable. */
#include "analysis/diff/baseline.h"

#include "analysis/diff/builds.h"
#include "model/image.h"
#include "symbols/demangle.h"

#include <string.h>

#define NAMELESS "[nameless]"

struct side {
    const struct profiled_run *run;
    const ff_image *image; /* the busiest, or NULL */
    char *program;         /* its file's name */
    bool is_renamed;       /* the other run has no module of that name */
    GHashTable *rebuilt;   /* the set of its modules that the other run has no equal of */
};

static void side_init(struct side *side, const struct profiled_run *run,
                      const struct profiled_run *other)
{
    *side = (struct side){run, busiest_image(run->view), .is_renamed = true,
                          .rebuilt = g_hash_table_new(NULL, NULL)};
    side->program = g_path_get_basename(side->image ? side->image->path : "?");
    const ff_module *module;
    for (uint32_t i = 0; (module = ff_trace_module(other->view->trace, i)); i++)
        side->is_renamed &= !g_str_equal(module_name(module), side->program);
    for (uint32_t i = 0; (module = ff_trace_module(run->view->trace, i)); i++)
        if (!has_same_build(run->view, module, other->view))
            g_hash_table_add(side->rebuilt, (void *)module);
}

static void side_clear(struct side *side)
{
    g_free(side->program);
    g_hash_table_unref(side->rebuilt);
}

/* ---- Rows ---- */

/* `name` is one of the row's two. Free with g_free. */
static char *lasting_name(const struct side *side, const struct profile_row *row, const char *name)
{
    const ff_function *function = row->function;
    if (!function || !function->module)
        return g_strdup(name);
    if (!*function->symbol)
        return g_strdup(g_hash_table_contains(side->rebuilt, function->module) ? NAMELESS : name);
    return name_without_clone(name);
}

static void change_free(void *element)
{
    struct change *change = element;
    g_free(change->name);
    g_free(change->short_name);
    g_free(change);
}

static void add_rows(struct comparison *comparison, GHashTable *known, const struct side *side,
                     unsigned which)
{
    const GPtrArray *rows = side->run->rows;
    bool are_modules = rows == side->run->profile->modules;
    for (guint i = 0; i < rows->len; i++) {
        const struct profile_row *row = rows->pdata[i];
        bool is_program = side->is_renamed && g_str_equal(row->module, side->program);
        g_autofree char *role = is_program ? g_strdup("/") : module_stem(row->module);
        g_autofree char *name = lasting_name(side, row, row->name);
        g_autofree char *key = g_strconcat(role, "/", are_modules ? "" : name, NULL);
        struct change *change = g_hash_table_lookup(known, key);
        if (!change) {
            change = g_new(struct change, 1);
            *change =
                (struct change){g_steal_pointer(&name), lasting_name(side, row, row->short_name),
                                .module = are_modules ? "" : row->module};
            g_hash_table_insert(known, g_steal_pointer(&key), change);
            g_ptr_array_add(comparison->changes, change);
        }
        change->instructions[which] += row->self.instructions;
    }
}

static int compare_growth(const void *left, const void *right)
{
    int64_t first = growth_of((*(struct change *const *)left)->instructions);
    int64_t second = growth_of((*(struct change *const *)right)->instructions);
    return (first < second) - (first > second);
}

/* ---- Whether the runs did the same job ---- */

static G_GNUC_PRINTF(3, 4) void warn(struct comparison *comparison, bool is_certain,
                                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(comparison->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    comparison->is_meaningless |= is_certain;
}

/* The instructions of the program's own functions, as a table from their lasting names. */
static GHashTable *own_functions(const struct side *side)
{
    GHashTable *own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const GPtrArray *functions = side->run->profile->functions;
    for (guint i = 0; i < functions->len; i++) {
        const struct profile_row *row = functions->pdata[i];
        if (!g_str_equal(row->module, side->program))
            continue;
        char *name = lasting_name(side, row, row->name);
        gsize sum = GPOINTER_TO_SIZE(g_hash_table_lookup(own, name)) + row->self.instructions;
        g_hash_table_insert(own, name, GSIZE_TO_POINTER(sum));
    }
    return own;
}

/* Whether most of one program's work lies in functions that the other ran too. Those that are
 * `too_common` are no evidence. */
static bool mostly_shared(GHashTable *own, GHashTable *other, const char *const *too_common)
{
    uint64_t all = 0, shared = 0;
    GHashTableIter each;
    void *name, *instructions;
    for (g_hash_table_iter_init(&each, own); g_hash_table_iter_next(&each, &name, &instructions);) {
        all += GPOINTER_TO_SIZE(instructions);
        if (g_hash_table_contains(other, name) && !g_strv_contains(too_common, name))
            shared += GPOINTER_TO_SIZE(instructions);
    }
    return 2 * shared >= all;
}

static bool are_alike(const struct side sides[SIDES], const char *const *too_common)
{
    g_autoptr(GHashTable) baseline = own_functions(&sides[BASELINE]);
    g_autoptr(GHashTable) current = own_functions(&sides[CURRENT]);
    return mostly_shared(baseline, current, too_common) ||
           mostly_shared(current, baseline, too_common);
}

static bool have_same_arguments(const ff_image *first, const ff_image *second)
{
    g_autoptr(GPtrArray) one = image_arguments(first);
    g_autoptr(GPtrArray) other = image_arguments(second);
    bool same = one->len == other->len;
    for (guint i = 1; same && i < one->len; i++)
        same = g_str_equal(one->pdata[i], other->pdata[i]);
    return same;
}

/* Two builds often have different file names, and two programs can have the same. */
static void compare_programs(struct comparison *comparison, const struct side sides[SIDES])
{
    const ff_image *baseline = sides[BASELINE].image, *current = sides[CURRENT].image;
    if (!baseline || !current)
        return;
    bool is_renamed = sides[BASELINE].is_renamed && sides[CURRENT].is_renamed;
    if (is_renamed && !are_alike(sides, (const char *[]){NAMELESS, NULL}))
        warn(comparison, true, "the baseline is of another program: %s, not %s", baseline->path,
             current->path);
    else if (!are_alike(sides, (const char *[]){is_renamed ? "main" : NULL, NULL}))
        warn(comparison, false,
             "the baseline may be of another program: its %s and this %s share few functions",
             baseline->path, current->path);
    else if (!have_same_arguments(baseline, current))
        warn(comparison, false, "the baseline ran %s with other arguments",
             sides[BASELINE].program);
}

static const char *region_of(const ff_summary *summary)
{
    return *summary->region ? summary->region : "the whole run";
}

static void compare_extents(struct comparison *comparison, const struct profiled_run runs[SIDES])
{
    const char *baseline = region_of(runs[BASELINE].view->summary);
    const char *current = region_of(runs[CURRENT].view->summary);
    if (!g_str_equal(baseline, current))
        warn(comparison, true, "the baseline is of another region: %s, not %s", baseline, current);
    for (const struct profiled_run *run = runs; run < runs + SIDES; run++) {
        if (!run->view->summary->complete || run->view->summary->dropped_instructions)
            warn(comparison, true, "%s holds only a part of its run", run->view->path);
        else if (run->profile->total.instructions == 0)
            warn(comparison, true, "no instruction of %s is selected", run->view->path);
    }
}

void comparison_init(struct comparison *comparison, const struct profiled_run runs[SIDES])
{
    *comparison = (struct comparison){.changes = g_ptr_array_new_with_free_func(change_free),
                                      .warnings = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct side sides[SIDES];
    for (unsigned which = SIDES; which-- > 0;) { /* so rows take the current names */
        side_init(&sides[which], &runs[which], &runs[!which]);
        add_rows(comparison, known, &sides[which], which);
        comparison->total[which] = runs[which].profile->total.instructions;
    }
    g_ptr_array_sort(comparison->changes, compare_growth);
    compare_programs(comparison, sides);
    compare_extents(comparison, runs);
    for (unsigned which = 0; which < SIDES; which++)
        side_clear(&sides[which]);
}

void comparison_clear(struct comparison *comparison)
{
    g_ptr_array_unref(comparison->changes);
    g_ptr_array_unref(comparison->warnings);
}

double comparison_share(const struct comparison *comparison, int64_t instructions)
{
    return 100.0 * (double)instructions / (double)MAX(comparison->total[BASELINE], 1);
}
