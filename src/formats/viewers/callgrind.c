/* callgrind.c: the cost of each instruction and call, for KCachegrind and callgrind_annotate. */
#include "analysis/profile/profile.h"
#include "formats/base/common.h"
#include "util/order.h"
#include "util/text.h"

#include <inttypes.h>

#define UNKNOWN "???"

enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KINDS };

struct position {
    uint64_t address; /* as in the ELF file */
    ff_source_line source;
};

/* An instruction's own cost, or that of the calls it made to one function. */
struct entry {
    const struct profile_row *function;
    struct position position;
    struct cost cost;
    const struct profile_row *callee; /* NULL for the instruction's own cost */
    uint64_t calls;
};

struct callgrind {
    struct writer *out;
    ff_symbolizer *symbols;
    bool has_accesses;
    GHashTable *numbers[NAME_KINDS]; /* by name */
    struct position *starts;         /* of each function, by row id */
};

static struct position position_of(const struct callgrind *callgrind, const ff_block *block,
                                   const ff_instruction *instruction)
{
    struct position position = {.address = instruction->address -
                                           (block->mapping ? block->mapping->bias : 0)};
    symbolizer_line(callgrind->symbols, block->mapping, instruction->address, &position.source);
    return position;
}

/* A number always comes first, so no name can be mistaken for one. */
static void write_name(const struct callgrind *callgrind, const char *key, enum name_kind kind,
                       const char *name)
{
    GHashTable *numbers = callgrind->numbers[kind];
    name = name && *name ? name : UNKNOWN;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
    if (number) {
        writer_printf(callgrind->out, "%s=(%u)\n", key, number);
        return;
    }
    number = g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, (char *)name, GUINT_TO_POINTER(number));
    g_autofree char *safe = text_safe(name);
    writer_printf(callgrind->out, "%s=(%u) %s\n", key, number, safe);
}

/* `keys` name the object, the file and the function. */
static void write_function(const struct callgrind *callgrind, const char *const keys[NAME_KINDS],
                           const struct profile_row *row)
{
    const ff_module *module = row->function ? row->function->module : NULL;
    const char *names[] = {module ? module->path : NULL, callgrind->starts[row->id].source.file,
                           row->name};
    for (enum name_kind kind = 0; kind < NAME_KINDS; kind++)
        write_name(callgrind, keys[kind], kind, names[kind]);
}

static void write_position(struct writer *out, const struct position *position)
{
    writer_address(out, position->address);
    writer_char(out, ' ');
    writer_decimal(out, position->source.line);
}

/* Callgrind counts a modify as one write. */
static void write_cost(const struct callgrind *callgrind, const struct cost *cost)
{
    const uint64_t events[] = {cost->instructions, cost->accesses[FF_LOAD],
                               cost->accesses[FF_STORE] + cost->accesses[FF_MODIFY]};
    for (size_t i = 0; i < (callgrind->has_accesses ? G_N_ELEMENTS(events) : 1); i++) {
        writer_char(callgrind->out, ' ');
        writer_decimal(callgrind->out, events[i]);
    }
    writer_char(callgrind->out, '\n');
}

static void write_entry(const struct callgrind *callgrind, const struct entry *entry)
{
    if (entry->callee) {
        write_function(callgrind, (const char *[]){"cob", "cfi", "cfn"}, entry->callee);
        /* A call from before the selection counts: after calls=0, readers see a self cost. */
        writer_printf(callgrind->out, "calls=%" PRIu64 " ", MAX(entry->calls, 1));
        write_position(callgrind->out, &callgrind->starts[entry->callee->id]);
        writer_char(callgrind->out, '\n');
    }
    write_position(callgrind->out, &entry->position);
    write_cost(callgrind, &entry->cost);
}

static void write_entries(const struct callgrind *callgrind, const GArray *entries)
{
    const struct profile_row *function = NULL;
    const char *own_file = NULL, *file = NULL;
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);
        if (entry->function != function) {
            function = entry->function;
            file = own_file = callgrind->starts[function->id].source.file;
            writer_char(callgrind->out, '\n');
            write_function(callgrind, (const char *[]){"ob", "fl", "fn"}, function);
        }
        const char *wanted = entry->position.source.file ? entry->position.source.file : own_file;
        if (g_strcmp0(wanted, file) != 0)
            write_name(callgrind, g_strcmp0(wanted, own_file) ? "fi" : "fe", NAME_FILE, wanted);
        file = wanted;
        write_entry(callgrind, entry);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->function != b->function)
        return compare_rising(a->function->id, b->function->id);
    if (a->position.address != b->position.address)
        return compare_rising(a->position.address, b->position.address);
    return compare_rising(a->callee ? a->callee->id + 1 : 0, b->callee ? b->callee->id + 1 : 0);
}

/* One instruction can lie in several blocks, and how code was cut into those must not show. */
static void join_equal_entries(GArray *entries)
{
    struct entry *all = (struct entry *)entries->data;
    guint kept = 0;
    for (guint i = 0; i < entries->len; i++) {
        if (kept && compare_entries(&all[kept - 1], &all[i]) == 0) {
            cost_add(&all[kept - 1].cost, &all[i].cost);
            all[kept - 1].calls += all[i].calls;
        } else {
            all[kept++] = all[i];
        }
    }
    g_array_set_size(entries, kept);
}

/* A function is filed under the source of its first instruction, whether or not that ran. */
static void note_start(const struct callgrind *callgrind, const struct profile_place *place)
{
    const ff_function *function = place->function->function;
    const ff_mapping *mapping = place->block->mapping;
    struct position *start = &callgrind->starts[place->function->id];
    if (start->address || !function || !mapping || mapping->module != function->module)
        return;
    start->address = function->address;
    symbolizer_line(callgrind->symbols, mapping, function->address + mapping->bias, &start->source);
}

static GArray *gather_entries(const struct callgrind *callgrind, const struct profile *profile)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    for (guint i = 0; i < profile->places->len; i++) {
        const struct profile_place *place = profile->places->pdata[i];
        struct entry entry = {place->function,
                              position_of(callgrind, place->block, place->instruction),
                              .cost = place->self};
        g_array_append_val(entries, entry);
        note_start(callgrind, place);
    }
    for (guint i = 0; i < profile->sites->len; i++) {
        const struct profile_call *call = profile->sites->pdata[i];
        struct entry entry = {.function = call->caller,
                              .cost = call->inclusive,
                              .callee = call->callee,
                              .calls = call->count};
        if (call->site)
            entry.position =
                position_of(callgrind, call->site, &call->site->instructions[call->site_index]);
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_entries);
    join_equal_entries(entries);
    return entries;
}

static void write_header(const struct callgrind *callgrind, const ff_image *image)
{
    writer_text(callgrind->out,
                "# callgrind format\nversion: 1\ncreator: footfall " FOOTFALL_VERSION "\ncmd:");
    for (size_t at = 0; image && at < image->arguments_size;
         at += strlen(image->arguments + at) + 1) {
        g_autofree char *word = text_safe(image->arguments + at);
        writer_printf(callgrind->out, " %s", word);
    }
    writer_printf(callgrind->out, "\npositions: instr line\nevents: Ir%s\n",
                  callgrind->has_accesses ? " Dr Dw" : "");
}

static ff_status export_callgrind(const struct export_job *job, ff_error *error)
{
    const struct view *view = job->view;
    struct callgrind callgrind = {.out = job->out,
                                  .symbols = view->symbols,
                                  .has_accesses = view->summary->level >= FF_LEVEL_MEMORY};
    unsigned details = PROFILE_PLACES | (callgrind.has_accesses ? PROFILE_ACCESSES : 0);
    g_autoptr(profile_t) profile = NULL;
    ff_status status = profile_gather(view, details, &profile, error);
    if (status != FF_OK)
        return status;
    callgrind.starts = g_new0(struct position, profile->row_count);
    for (enum name_kind kind = 0; kind < NAME_KINDS; kind++)
        callgrind.numbers[kind] = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) entries = gather_entries(&callgrind, profile);

    write_header(&callgrind, ff_trace_image(view->trace, 0));
    writer_text(job->out, "summary:");
    write_cost(&callgrind, &profile->total);
    write_entries(&callgrind, entries);
    writer_text(job->out, "\ntotals:");
    write_cost(&callgrind, &profile->total);

    for (enum name_kind kind = 0; kind < NAME_KINDS; kind++)
        g_hash_table_unref(callgrind.numbers[kind]);
    g_free(callgrind.starts);
    return FF_OK;
}

const struct exporter callgrind_exporter = {
    .name = "callgrind",
    .summary = "A profile, for KCachegrind and callgrind_annotate",
    .least_level = FF_LEVEL_FLOW,
    .need = EXPORT_MEMORY,
    .run = export_callgrind,
};
