/* annotation.c: sum the counts of instructions by line, then put the text around them. */
#include "analysis/annotate/annotation.h"

#include "symbols/demangle.h"
#include "symbols/disassemble.h"
#include "util/order.h"

#include <string.h>

enum { CONTEXT_LINES = 2, LONGEST_STRETCH_SHOWN = 12 /* of lines that did not run */ };

static uint64_t executions(const struct cache_counts *counts)
{
    return counts->accesses[CACHE_FETCH];
}

static void listing_free(void *element)
{
    struct listing *listing = element;
    for (guint i = 0; i < listing->lines->len; i++)
        g_free(listing_line(listing, i)->text);
    g_array_unref(listing->lines);
    g_free(listing->name);
    g_free(listing->note);
    g_free(listing);
}

void annotation_free(struct annotation *annotation)
{
    if (!annotation)
        return;
    g_ptr_array_unref(annotation->listings);
    g_ptr_array_unref(annotation->warnings);
    g_free(annotation);
}

/* ---- Counts ---- */

struct builder {
    const struct view *view;
    struct annotation *annotation;
    GHashTable *listings; /* by a key of their module, name and file */
};

static struct listing *listing_of(struct builder *builder, const ff_frame *frame, bool is_assembly)
{
    const ff_module *module = frame->function->module;
    const char *file = is_assembly ? NULL : frame->source.file;
    g_autofree char *name =
        is_assembly ? g_strdup(frame->function->name) : name_without_clone(frame->name);
    g_autofree char *key = g_strdup_printf("%p %p %s", (void *)module, (void *)file, name);
    struct listing *listing = g_hash_table_lookup(builder->listings, key);
    if (!listing) {
        listing = g_new(struct listing, 1);
        *listing =
            (struct listing){g_steal_pointer(&name),
                             module,
                             file,
                             .is_inlined = !is_assembly,
                             .is_assembly = is_assembly,
                             .lines = g_array_new(FALSE, FALSE, sizeof(struct annotated_line))};
        g_hash_table_insert(builder->listings, g_steal_pointer(&key), listing);
        g_ptr_array_add(builder->annotation->listings, listing);
    }
    return listing;
}

static GArray *frames_of(const struct view *view, const struct counted_instruction *counted)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    symbolizer_append_frames(view->symbols, counted->mapping, counted->instruction->address, frames,
                             NULL);
    return frames;
}

static void add_assembly(struct builder *builder, const struct counted_instruction *counted,
                         const ff_frame *frame)
{
    ff_instruction in_file = *counted->instruction;
    in_file.address -= counted->mapping ? counted->mapping->bias : 0;
    char text[DISASSEMBLY_SIZE];
    disassemble(&in_file, text);
    uint64_t target;
    g_autofree char *place =
        disassemble_target(counted->instruction, &target)
            ? symbolizer_place(builder->view->symbols, counted->mapping, target)
            : NULL;
    if (place && g_str_has_suffix(place, "+0x0"))
        *strrchr(place, '+') = '\0';
    struct annotated_line line = {frame->source, in_file.address, in_file.length,
                                  place ? g_strdup_printf("%s <%s>", text, place) : g_strdup(text),
                                  .counts = counted->counts};
    g_array_append_val(listing_of(builder, frame, true)->lines, line);
}

/* The counts go to the innermost frame's line, and those around it note what they hold. */
static void add_source(struct builder *builder, const struct counted_instruction *counted,
                       const ff_frame *frames, guint depth)
{
    for (guint i = 0; i < depth; i++) {
        struct annotated_line line = {.source = frames[i].source};
        if (i == 0)
            line.counts = counted->counts;
        else
            line.inlined = executions(&counted->counts);
        struct listing *listing = listing_of(builder, &frames[i], false);
        listing->is_inlined &= i + 1 < depth;
        g_array_append_val(listing->lines, line);
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct annotated_line *first = left, *second = right;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    if (first->source.line != second->source.line)
        return first->source.line < second->source.line ? -1 : 1;
    return g_strcmp0(first->text, second->text);
}

static void join_equal_lines(struct listing *listing)
{
    GArray *lines = listing->lines;
    g_array_sort(lines, compare_lines);
    guint kept = 0;
    for (guint i = 0; i < lines->len; i++) {
        const struct annotated_line *line = listing_line(listing, i);
        listing->instructions += executions(&line->counts);
        if (kept == 0 || compare_lines(listing_line(listing, kept - 1), line) != 0) {
            *listing_line(listing, kept++) = *line;
            continue;
        }
        cache_counts_add(&listing_line(listing, kept - 1)->counts, &line->counts);
        listing_line(listing, kept - 1)->inlined += line->inlined;
        g_free(line->text);
    }
    g_array_set_size(lines, kept);
}

static int compare_listings(const void *left, const void *right)
{
    const struct listing *first = *(struct listing *const *)left;
    const struct listing *second = *(struct listing *const *)right;
    if (first->is_inlined != second->is_inlined)
        return first->is_inlined - second->is_inlined;
    return compare_falling(first->instructions, second->instructions);
}

/* ---- Text ---- */

static bool cannot_hold_code(const char *text)
{
    text += strspn(text, " ");
    const char *comment_end = strstr(text, "*/");
    if (g_str_has_prefix(text, "/*"))
        return !comment_end || !comment_end[2];
    return !*text || g_str_has_prefix(text, "//");
}

/* A checkout or a copy also makes a file newer, so that alone proves nothing. */
static bool was_changed(const struct source_text *text, const struct listing *listing)
{
    for (guint i = 0; i < listing->lines->len; i++) {
        unsigned number = listing_line(listing, i)->source.line;
        if (number > text->lines->len ||
            (text->is_newer && cannot_hold_code(text->lines->pdata[number - 1])))
            return true;
    }
    return false;
}

/* Adds the lines from `first` up to `end`, which did not run. */
static void add_context(struct listing *listing, const struct source_text *text, unsigned first,
                        unsigned end)
{
    for (unsigned number = first; number < MIN(end, text->lines->len + 1); number++) {
        struct annotated_line line = {{listing->file, number},
                                      .text = g_strdup(text->lines->pdata[number - 1])};
        g_array_append_val(listing->lines, line);
    }
}

static void surround_with_text(struct listing *listing, const struct source_text *text)
{
    g_autoptr(GArray) ran = listing->lines;
    listing->lines = g_array_new(FALSE, FALSE, sizeof(struct annotated_line));
    unsigned next = 1; /* the first line that is not listed yet */
    for (guint i = 0; i < ran->len; i++) {
        struct annotated_line line = g_array_index(ran, struct annotated_line, i);
        unsigned number = line.source.line;
        if (i == 0 || number - next > LONGEST_STRETCH_SHOWN) {
            add_context(listing, text, next, i ? next + CONTEXT_LINES : next);
            next = number - MIN(number - 1, CONTEXT_LINES);
        }
        add_context(listing, text, next, number);
        line.text = g_strdup(text->lines->pdata[number - 1]);
        g_array_append_val(listing->lines, line);
        next = number + 1;
    }
    add_context(listing, text, next, next + 1);
}

static void add_text(struct listing *listing, struct source_shelf *shelf)
{
    const struct source_text *text = source_shelf_get(shelf, listing->module, listing->file);
    if (text->failure) {
        listing->note = g_strdup_printf("cannot read %s: %s; --source-dir says where else to look",
                                        listing->file, text->failure);
    } else if (was_changed(text, listing)) {
        listing->note = g_strdup_printf("%s has changed since the build, so its text is left out",
                                        listing->file);
    } else {
        if (text->is_newer)
            listing->note = g_strdup_printf(
                "%s is newer than the build, so its lines may have moved", listing->file);
        surround_with_text(listing, text);
    }
}

static void mark_gaps(const struct listing *listing)
{
    for (guint i = 1; i < listing->lines->len; i++) {
        struct annotated_line *line = listing_line(listing, i);
        line->follows_gap = listing->is_assembly
                                ? line->address > line[-1].address + line[-1].length
                                : line->text && line->source.line > line[-1].source.line + 1;
    }
}

/* ---- The whole ---- */

static bool has_lines(const struct view *view, const GArray *instructions)
{
    for (guint i = 0; i < instructions->len; i++) {
        const struct counted_instruction *counted =
            &g_array_index(instructions, struct counted_instruction, i);
        ff_source_line line;
        if (symbolizer_line(view->symbols, counted->mapping, counted->instruction->address, &line))
            return true;
    }
    return false;
}

struct annotation *annotate(const struct view *view, const GArray *instructions,
                            struct source_shelf *shelf, bool assembly)
{
    struct annotation *annotation = g_new(struct annotation, 1);
    *annotation = (struct annotation){.listings = g_ptr_array_new_with_free_func(listing_free),
                                      .warnings = g_ptr_array_new()};
    g_autoptr(GHashTable) listings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct builder builder = {view, annotation, listings};
    assembly = assembly || !has_lines(view, instructions);
    for (guint i = 0; i < instructions->len; i++) {
        const struct counted_instruction *counted =
            &g_array_index(instructions, struct counted_instruction, i);
        g_autoptr(GArray) frames = frames_of(view, counted);
        cache_counts_add(&annotation->total, &counted->counts);
        if (assembly)
            add_assembly(&builder, counted, (void *)frames->data);
        else
            add_source(&builder, counted, (void *)frames->data, MIN(counted->depth, frames->len));
    }
    for (guint i = 0; i < annotation->listings->len; i++)
        join_equal_lines(annotation->listings->pdata[i]);
    g_ptr_array_sort(annotation->listings, compare_listings);
    for (guint i = 0; i < annotation->listings->len; i++) {
        struct listing *listing = annotation->listings->pdata[i];
        if (listing->file)
            add_text(listing, shelf);
        if (listing->note && !g_ptr_array_find_with_equal_func(annotation->warnings, listing->note,
                                                               g_str_equal, NULL))
            g_ptr_array_add(annotation->warnings, listing->note);
        mark_gaps(listing);
    }
    return annotation;
}
