/* csv.c: one table of instructions, accesses, system calls and signals (RFC 4180). */
#include "abi/syscalls.h"
#include "formats/base/block_text.h"
#include "formats/base/common.h"
#include "model/event_names.h"

#define HEADER                                                                                     \
    "position,pid,tid,event,pc,module,function,address,size,loaded,stored,name,path,result\n"

enum { ROW_START_ROOM = 4 * PUT_NUMBER_ROOM };

struct column {
    bool has_names;
    const char *marked; /* the name that always gets an apostrophe; or NULL */
};

struct csv {
    struct writer *out;
    ff_symbolizer *symbols;
    struct column modules, functions, paths;
    struct block_texts *places; /* ",pc,module,function," */
    char ids[2 * PUT_NUMBER_ROOM];
    size_t ids_size; /* of ",pid,tid," */
};

/* Whether a reader might take it for a number, a date or a truth value. */
static bool looks_typed(const char *name)
{
    return g_regex_match_simple("^([\\d.][\\da-f.:/_ xtz+-]*|t|f|true|false|yes|no|nan|inf(inity)?|"
                                "epoch)$",
                                name, G_REGEX_CASELESS, 0);
}

/* A spreadsheet runs a cell that starts like a formula, even in quotes, but not after an
 * apostrophe. In some countries it also starts a new cell at a semicolon.
 *
 * DuckDB chooses a column's type from the first rows, so its first name must look like text. */
static void append_name(GString *row, struct column *column, const char *name)
{
    g_autofree char *safe = export_name(name, ";");
    g_autoptr(GString) cell = g_string_new(safe);
    if (*safe && !column->has_names && looks_typed(safe))
        column->marked = g_intern_string(safe);
    column->has_names |= *safe != '\0';
    if ((*safe && strchr("=+-@ '", *safe)) || g_strcmp0(safe, column->marked) == 0)
        g_string_prepend_c(cell, '\'');
    bool needs_quotes = g_string_replace(cell, "\"", "\"\"", 0) > 0 || strchr(safe, ',');
    g_string_append_printf(row, needs_quotes ? "\"%s\"," : "%s,", cell->str);
}

static void render(GString *text, const ff_block *block, const ff_instruction *instruction,
                   void *state)
{
    struct csv *csv = state;
    const ff_mapping *mapping = block->mapping;
    g_string_append_printf(text, ",0x%" G_GINT64_MODIFIER "x,", instruction->address);
    append_name(text, &csv->modules, module_name(mapping ? mapping->module : NULL));
    append_name(text, &csv->functions,
                ff_function_at(csv->symbols, mapping, instruction->address)->name);
}

static inline void start_row(const struct csv *csv, const struct step *step, const char *event)
{
    char *out = put_decimal(writer_reserve(csv->out, ROW_START_ROOM), step->position);
    memcpy(out, csv->ids, sizeof csv->ids);
    writer_commit(csv->out, put_text(out + csv->ids_size, event));
}

static inline void write_place(const struct csv *csv, const struct step *step)
{
    const struct block_text *text = block_text_of(csv->places, step->block);
    unsigned index = (unsigned)(step->instruction - step->block->instructions);
    writer_bytes(csv->out, text->bytes + text->offsets[index],
                 block_text_size(text, index, index + 1));
}

/* As one number, with two digits for each byte. Without the underscore, which Python accepts,
 * DuckDB would take the column for 64-bit integers, and fail at the first value that is larger. */
static void write_value(struct writer *out, const uint8_t *value, uint32_t size)
{
    writer_char(out, ',');
    if (!value)
        return;
    writer_text(out, "0x_");
    while (size-- > 0)
        writer_hex(out, value[size], 2);
}

static void write_access(const struct csv *csv, const struct step *step, size_t index)
{
    const ff_access *access = &step->accesses[index];
    start_row(csv, step, access_names[access->kind]);
    write_place(csv, step);
    writer_address(csv->out, access->address);
    writer_char(csv->out, ',');
    writer_decimal(csv->out, access->size);
    write_value(csv->out, step->values ? step->values[index].loaded : NULL, access->size);
    write_value(csv->out, step->values ? step->values[index].stored : NULL, access->size);
    writer_text(csv->out, ",,,\n");
}

static void write_event(struct csv *csv, const struct step *step)
{
    enum {
        WRITTEN = 1 << FF_EVENT_SYSCALL | 1 << FF_EVENT_SYSCALL_RETURN | 1 << FF_EVENT_SIGNAL |
                  1 << FF_EVENT_SIGNAL_RETURN | 1 << FF_EVENT_REGION_START |
                  1 << FF_EVENT_REGION_END,
    };
    const ff_event *event = step->event;
    if (!(WRITTEN >> event->type & 1))
        return;
    g_autoptr(GString) rest = g_string_new(",,,,,,,,");
    if (event->type == FF_EVENT_SYSCALL) {
        g_string_append_printf(rest, "%s,", syscall_label(event->syscall.number).text);
        append_name(rest, &csv->paths, event->data_size ? (const char *)event->data : "");
    } else if (event->type == FF_EVENT_SYSCALL_RETURN) {
        g_string_append_printf(rest, "%s,,%" G_GINT64_FORMAT,
                               syscall_label(event->syscall_return.number).text,
                               event->syscall_return.result);
    } else {
        g_string_append_printf(
            rest, "%s,,",
            event->type == FF_EVENT_SIGNAL ? signal_name(event->signal.number).text : "");
    }
    start_row(csv, step, event_names[event->type]);
    writer_printf(csv->out, "%s\n", rest->str);
}

static ff_status write_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct csv *csv = state;
    csv->ids_size = (size_t)g_snprintf(csv->ids, sizeof csv->ids, ",%d,%d,",
                                       batch->thread->image->pid, batch->thread->tid);
    for (struct step step = steps_of(batch); step_next(&step);) {
        if (step.event) {
            write_event(csv, &step);
        } else if (step.kind == STEP_INSTRUCTION) {
            start_row(csv, &step, "instr");
            write_place(csv, &step);
            writer_char(csv->out, ',');
            writer_decimal(csv->out, step.instruction->length);
            writer_text(csv->out, ",,,,,\n");
        }
        for (size_t i = 0; i < step.access_count; i++)
            write_access(csv, &step, i);
    }
    return FF_OK;
}

static ff_status export_csv(const struct export_job *job, ff_error *error)
{
    struct csv csv = {.out = job->out, .symbols = job->view->symbols};
    g_autoptr(block_texts_t) places = block_texts_new(job->view, render, &csv);
    csv.places = places;
    writer_text(job->out, HEADER);
    return export_walk(job, FF_WANT_VALUES, write_batch, &csv, error);
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    enum { USUAL_INSTRUCTION_ROW = 75, USUAL_ACCESS_ROW = 95 };
    return counts->instructions * USUAL_INSTRUCTION_ROW + counts->accesses * USUAL_ACCESS_ROW;
}

const struct exporter csv_exporter = {
    .name = "csv",
    .summary = "One table of all events, for DuckDB or a spreadsheet",
    .least_level = FF_LEVEL_FLOW,
    .estimate = estimate,
    .run = export_csv,
};
