/* champsim.c: the 64-byte instruction records of the ChampSim simulator.
 *
 * A thread's latest record waits until the next is known, which tells whether a branch was taken.
 * Records of different threads come in the trace's order, as if one core switched between them.
 *
 * A processor moves the data of a `rep` a cache line at a time, so an instruction's accesses are
 * merged by line. Those that still do not fit go into more records with the same address. */
#include "formats/base/block_text.h"
#include "formats/base/common.h"
#include "formats/simulators/champsim_record.h"
#include "util/text.h"

enum { LINE_SIZE = 64 };

struct waiting {
    struct champsim_record record;
    struct champsim_record before;     /* the one before it, while an instruction overflows */
    const ff_instruction *instruction; /* of an `original`; NULL if nothing waits */
    uint64_t end_address;              /* in this process */
    unsigned loads, stores;
    bool overflows;
};

struct champsim {
    struct writer *out;
    struct block_texts *records;
    struct waiting *waiting; /* by thread index */
    bool all_accesses;
    uint64_t repeats; /* records beyond one for each instruction */
};

static void render(GString *text, G_GNUC_UNUSED const ff_block *block,
                   const ff_instruction *instruction, G_GNUC_UNUSED void *context)
{
    struct champsim_record record = champsim_record_of(instruction);
    g_string_append_len(text, (const char *)&record, sizeof record);
}

/* `next_address` is 0 if it is not known. */
static inline void release(struct writer *out, struct waiting *waiting, uint64_t next_address)
{
    const ff_instruction *instruction = waiting->instruction;
    if (!instruction)
        return;
    if (instruction->kind == FF_INSTRUCTION_BRANCH)
        waiting->record.branch_taken = next_address && next_address != waiting->end_address;
    char *room = writer_reserve(out, sizeof waiting->record);
    writer_commit(out, put_bytes(room, &waiting->record, sizeof waiting->record));
    waiting->instruction = NULL;
}

static inline void start_record(const struct champsim *champsim, struct waiting *waiting,
                                const struct step *step)
{
    release(champsim->out, waiting, step->instruction->address);
    const struct block_text *records = block_text_of(champsim->records, step->block);
    size_t index = (size_t)(step->instruction - step->block->instructions);
    memcpy(&waiting->record, records->bytes + records->offsets[index], sizeof waiting->record);
    waiting->instruction = &step->block->original->instructions[index];
    waiting->end_address = step->instruction->address + step->instruction->length;
    waiting->loads = waiting->stores = 0;
    waiting->overflows = false;
}

static bool is_waiting(const struct waiting *waiting, const ff_instruction *instruction)
{
    return waiting->instruction &&
           waiting->end_address == instruction->address + instruction->length;
}

/* Only an instruction's last record writes its registers. Otherwise ChampSim would have each record
 * wait for the loads of the one before. */
static void add_record(struct champsim *champsim, struct waiting *waiting, const struct step *step)
{
    bool overflows = is_waiting(waiting, step->instruction);
    if (overflows)
        memset(waiting->record.written, 0, sizeof waiting->record.written);
    waiting->before = waiting->record;
    start_record(champsim, waiting, step);
    waiting->overflows = overflows;
    champsim->repeats++;
}

static inline bool has_line(const struct champsim_record *record, bool is_store, uint64_t address)
{
    const uint64_t *slots = is_store ? record->stored : record->loaded;
    size_t count = is_store ? G_N_ELEMENTS(record->stored) : G_N_ELEMENTS(record->loaded);
    for (size_t i = 0; i < count && slots[i]; i++)
        if (slots[i] / LINE_SIZE == address / LINE_SIZE)
            return true;
    return false;
}

static inline bool is_merged(const struct champsim *champsim, const struct waiting *waiting,
                             bool is_store, uint64_t address)
{
    return !champsim->all_accesses &&
           (has_line(&waiting->record, is_store, address) ||
            (waiting->overflows && has_line(&waiting->before, is_store, address)));
}

static inline void add_address(struct champsim *champsim, struct waiting *waiting,
                               const struct step *step, ff_access_kind kind, uint64_t address)
{
    struct champsim_record *record = &waiting->record;
    bool loads = kind != FF_STORE && !is_merged(champsim, waiting, false, address);
    bool stores = kind != FF_LOAD && !is_merged(champsim, waiting, true, address);
    if (waiting->loads + loads > G_N_ELEMENTS(record->loaded) ||
        waiting->stores + stores > G_N_ELEMENTS(record->stored))
        add_record(champsim, waiting, step);
    if (loads)
        record->loaded[waiting->loads++] = address;
    if (stores)
        record->stored[waiting->stores++] = address;
}

/* A record has no sizes, so an area such as fxsave's needs an address for each further line. */
static inline void add_access(struct champsim *champsim, struct waiting *waiting,
                              const struct step *step, const ff_access *access)
{
    add_address(champsim, waiting, step, access->kind, access->address);
    for (uint64_t offset = LINE_SIZE - access->address % LINE_SIZE;
         access->size > LINE_SIZE && offset < access->size; offset += LINE_SIZE)
        add_address(champsim, waiting, step, access->kind, access->address + offset);
}

static ff_status write_batch(void *state, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    struct champsim *champsim = state;
    struct waiting *waiting = &champsim->waiting[batch->thread->index];
    const ff_event *event = batch->event;
    if (event && event->type == FF_EVENT_SIGNAL)
        release(champsim->out, waiting, event->signal.interrupted_address);
    else if (event && (event->type == FF_EVENT_THREAD_END || event->type == FF_EVENT_REGION_END))
        release(champsim->out, waiting, 0);
    for (struct step step = steps_of(batch); step_next(&step);) {
        if (step.kind == STEP_INSTRUCTION)
            start_record(champsim, waiting, &step);
        else if (step.access_count && !is_waiting(waiting, step.instruction))
            add_record(champsim, waiting, &step);
        for (size_t i = 0; i < step.access_count; i++)
            add_access(champsim, waiting, &step, &step.accesses[i]);
    }
    return FF_OK;
}

/* ChampSim chooses a decompressor by the end of the name. */
static ff_status check_name(const char *path, ff_error *error)
{
    static const struct {
        const char *ending, *program;
    } packers[] = {{"gz", "gzip"}, {"xz", "xz"}, {"bz2", "bzip2"}};
    for (size_t i = 0; i < G_N_ELEMENTS(packers); i++)
        if (g_str_has_suffix(path, packers[i].ending))
            return FAIL(error, FF_ERR_ARGUMENT,
                        "ChampSim would take %s for a compressed file; pipe -o - into %s", path,
                        packers[i].program);
    return FF_OK;
}

static ff_status export_champsim(const struct export_job *job, ff_error *error)
{
    ff_status status = check_name(job->path, error);
    if (status != FF_OK)
        return status;
    export_note_mixed_threads(job);
    uint32_t threads = trace_thread_count(job->view->trace);
    g_autofree struct waiting *waiting = g_new0(struct waiting, threads);
    g_autoptr(block_texts_t) records = block_texts_new(job->view, render, NULL);
    struct champsim champsim = {job->out, records, waiting, export_flag(job, "all-accesses"), 0};
    status = export_walk(job, FF_WANT_ACCESSES, write_batch, &champsim, error);
    for (uint32_t i = 0; i < threads; i++)
        release(job->out, &waiting[i], 0);
    if (status == FF_OK && champsim.repeats)
        export_note(job,
                    "%s more records hold accesses that did not fit in their instruction's first; "
                    "ChampSim counts them as instructions",
                    text_count(champsim.repeats).text);
    return status;
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    return counts->instructions * sizeof(struct champsim_record);
}

const struct exporter champsim_exporter = {
    .name = "champsim",
    .summary = "Instruction records, for the ChampSim simulator",
    .least_level = FF_LEVEL_MEMORY,
    .need = EXPORT_MEMORY,
    .options =
        (const struct export_option[]){
            {"all-accesses", NULL, "Keep each element of a rep or gather, not one for each line"},
            {0},
        },
    .estimate = estimate,
    .run = export_champsim,
};
