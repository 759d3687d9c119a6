/* proc_maps.c: list what is mapped, in the words of /proc/PID/maps. */
#include "gdb/target.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/syscall.h>

struct row {
    struct span span;
    int protection;
    bool is_shared, has_offset;
    uint64_t offset;
    const struct map_change *change; /* or NULL */
    const char *name;
};

static void write_row(GString *text, const struct row *row)
{
    char access[] = "???";
    for (unsigned i = 0; row->protection != UNKNOWN_PROTECTION && i < 3; i++)
        access[i] = (char)(row->protection & PROT_READ << i ? "rwx"[i] : '-');
    g_autofree char *name = g_strdelimit(g_strdup(row->name), "\n", '?');
    g_string_append_printf(text,
                           "%" PRIx64 "-%" PRIx64 " %s%c %08" PRIx64 " 00:00 %" PRIu64 " %s\n",
                           row->span.start, row->span.end, access, row->is_shared ? 's' : 'p',
                           row->offset, row->change ? row->change->object.inode : 0, name);
}

static bool continues(const struct row *row, const struct row *next)
{
    return row->span.end == next->span.start && row->protection == next->protection &&
           row->is_shared == next->is_shared && strcmp(row->name, next->name) == 0 &&
           (!next->has_offset ||
            (row->change == next->change && row->offset + span_size(row->span) == next->offset));
}

/* No system call tells how an exec protected what it mapped. */
static int protection_from_exec(const struct loaded_module *loaded, struct span span)
{
    if (!loaded)
        return UNKNOWN_PROTECTION;
    if (loaded->segments)
        return segments_protection(loaded->segments, span.start - loaded->bias);
    return span.start == loaded->code->start ? PROT_READ | PROT_EXEC : UNKNOWN_PROTECTION;
}

/* Where the trace has no change for a module, its code is all that is known of it. */
static bool describe_code(const struct target *target, struct row *row)
{
    for (guint i = 0; i < target->modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(target->modules, i);
        const ff_mapping *code = loaded->code;
        if (!module_is_loaded(loaded, target->stop.when) || code->end <= row->span.start)
            continue;
        if (code->start > row->span.start) {
            row->span.end = MIN(row->span.end, code->start);
            continue;
        }
        row->span.end = MIN(row->span.end, code->end);
        row->protection = PROT_READ | PROT_EXEC;
        row->has_offset = true;
        row->offset = code->file_offset + row->span.start - code->start;
        row->name = code->module->path;
        return true;
    }
    return false;
}

/* Describes the first part of the row's span, and cuts it to that. False if it is not mapped. */
static bool describe(const struct target *target, struct row *row)
{
    const struct spaces *spaces = target->spaces;
    struct spot spot = target_spot(target, row->span);
    struct origin origin = spot_origin(spaces, &spot);
    row->protection = spot_protection(spaces, &spot);
    row->span = spot.span;
    const struct map_change *change = origin.change;
    if (!change || change->kind == CHANGE_UNMAPPED)
        return !change && describe_code(target, row);
    row->is_shared = change->content == FF_MAP_SHARED;
    row->has_offset = row->is_shared || change->content == FF_MAP_FILE;
    row->offset = row->has_offset ? origin.offset : 0;
    row->change = change;
    row->name = change->at.syscall == SYS_brk ? "[heap]" : change->path;
    if (change->at.syscall != NO_SYSCALL)
        return true;
    bool is_stack = span_has(change->at.span, image_auxv(target->image, AT_RANDOM));
    row->name = is_stack ? "[stack]" : row->name;
    if (row->protection == UNKNOWN_PROTECTION)
        row->protection =
            change->content == FF_MAP_ZERO
                ? PROT_READ | PROT_WRITE
                : protection_from_exec(modules_find(target->modules, spot.when, row->span.start),
                                       row->span);
    return true;
}

GBytes *make_proc_maps(const struct target *target)
{
    GString *text = g_string_new(NULL);
    struct row open = {0};
    for (uint64_t address = 0; address < FF_ALL_MEMORY;) {
        struct row row = {.span = {address, FF_ALL_MEMORY}};
        bool is_mapped = describe(target, &row);
        address = row.span.end;
        if (!is_mapped)
            continue;
        if (open.name && continues(&open, &row)) {
            open.span.end = row.span.end;
            continue;
        }
        if (open.name)
            write_row(text, &open);
        open = row;
    }
    if (open.name)
        write_row(text, &open);
    return g_string_free_to_bytes(text);
}
