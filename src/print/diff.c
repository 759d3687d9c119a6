/* diff.c: the differences between two runs, as JSON or as text. */
#include "print/diff.h"

#include "symbols/disassemble.h"
#include "util/text.h"

#include <inttypes.h>

static const struct {
    const char *kind, *cause;
    const char *sentence; /* follows "the first run" */
} causes[] = {
    [DIFFERENT_PATH] = {"branch", "path", NULL},
    [DIFFERENT_ADDRESS] = {"address", "address", NULL},
    [DIFFERENT_EXTENT] = {"address", "extent", "made more accesses here"},
    [DIFFERENT_SIGNAL] = {"branch", "fault", "faulted here"},
    [DIFFERENT_END] = {"branch", "end", "went on here, and the other had nothing more"},
};

static const char *const run_names[] = {"first", "second"};

struct named_place {
    const ff_function *function;
    ff_source_line source;
    char *offset; /* "main+0x1c" */
};

static struct named_place name_place(struct diff_place place)
{
    ff_symbolizer *symbols = place.view->symbols;
    uint64_t address = place.instruction->address;
    struct named_place named = {.function = ff_function_at(symbols, place.mapping, address),
                                .offset = symbolizer_place(symbols, place.mapping, address)};
    symbolizer_line(symbols, place.mapping, address, &named.source);
    return named;
}

/* ---- JSON ---- */

static json_t *place_json(struct diff_place place)
{
    struct named_place named = name_place(place);
    g_autofree char *offset = named.offset;
    return json_pack("{so so so so so}", "function", json_from_text(named.function->name), "file",
                     json_from_text(named.source.file), "line",
                     named.source.file ? json_integer(named.source.line) : json_null(), "module",
                     json_from_text(module_name(named.function->module)), "place",
                     json_from_text(offset));
}

static json_t *side_json(const struct difference *difference, unsigned side)
{
    if (difference->cause == DIFFERENT_END && side != difference->side)
        return json_null();
    json_t *object = json_pack("{sI}", "position", (json_int_t)difference->positions[side]);
    if (difference->cause == DIFFERENT_PATH)
        json_object_set_new(object, "next", place_json(difference->nexts[side]));
    if (difference->cause == DIFFERENT_ADDRESS)
        json_object_update_new(object, json_pack("{so so}", "address",
                                                 json_from_address(difference->addresses[side]),
                                                 "area", json_from_text(difference->labels[side])));
    return object;
}

static json_t *difference_json(const struct difference *difference)
{
    char text[DISASSEMBLY_SIZE];
    disassemble(difference->place.instruction, text);
    json_t *object = json_pack("{ss ss}", "kind", causes[difference->cause].kind, "cause",
                               causes[difference->cause].cause);
    json_object_update_new(object, place_json(difference->place));
    json_object_update_new(
        object, json_pack("{ss sI sb so so}", "instruction", text, "count",
                          (json_int_t)difference->count, "stays_apart", difference->stays_apart,
                          "first", side_json(difference, 0), "second", side_json(difference, 1)));
    if (causes[difference->cause].sentence)
        json_object_set_new(object, "only_in", json_string(run_names[difference->side]));
    return object;
}

static json_t *builds_json(const GArray *builds)
{
    json_t *list = json_array();
    for (guint i = 0; i < builds->len; i++) {
        const struct build_pair *pair = &g_array_index(builds, struct build_pair, i);
        json_array_append_new(list, json_pack("{so so}", "first", json_from_text(pair->first->path),
                                              "second", json_from_text(pair->second->path)));
    }
    return list;
}

json_t *diff_json(const struct diff_result *result, const GArray *builds, uint64_t limit)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(result->differences->len, limit); i++)
        json_array_append_new(
            list, difference_json(&g_array_index(result->differences, struct difference, i)));
    return json_pack("{so so sI sI sb sI sI}", "differences", list, "different_builds",
                     builds_json(builds), "sites", (json_int_t)result->differences->len,
                     "compared_instructions", (json_int_t)result->compared, "compared_addresses",
                     result->compared_addresses, "skipped_string_routines",
                     (json_int_t)result->skipped_routines, "skipped_signal_handlers",
                     (json_int_t)result->skipped_handlers);
}

/* ---- Text ---- */

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void write_place(struct writer *out, struct diff_place place)
{
    struct named_place named = name_place(place);
    writer_safe(out, named.offset);
    g_free(named.offset);
    if (!named.source.file)
        return;
    writer_text(out, " at ");
    writer_safe(out, named.source.file);
    writer_printf(out, ":%u", named.source.line);
}

static void write_side(struct writer *out, const struct difference *difference, unsigned side)
{
    const char *sentence = causes[difference->cause].sentence;
    if (sentence && side != difference->side)
        return;
    writer_printf(out, "    %-6s run, position %s: ", run_names[side],
                  text_count(difference->positions[side]).text);
    if (sentence) {
        writer_text(out, sentence);
    } else if (difference->cause == DIFFERENT_PATH) {
        writer_text(out, "went to ");
        write_place(out, difference->nexts[side]);
    } else {
        writer_printf(out, "0x%" PRIx64 " (", difference->addresses[side]);
        writer_safe(out, difference->labels[side]);
        writer_char(out, ')');
    }
    writer_char(out, '\n');
}

static void write_difference(struct writer *out, const struct difference *difference)
{
    char text[DISASSEMBLY_SIZE];
    disassemble(difference->place.instruction, text);
    writer_printf(out, "%s in ", causes[difference->cause].kind);
    write_place(out, difference->place);
    writer_printf(out, ", %s time%s\n    %s\n", text_count(difference->count).text,
                  plural(difference->count), text);
    write_side(out, difference, 0);
    write_side(out, difference, 1);
    if (difference->stays_apart)
        writer_text(out, "    the runs did not meet again\n");
    writer_char(out, '\n');
}

void diff_write_text(struct writer *out, const struct diff_result *result, uint64_t limit)
{
    guint sites = result->differences->len;
    for (guint i = 0; i < MIN(sites, limit); i++)
        write_difference(out, &g_array_index(result->differences, struct difference, i));
    if (sites)
        writer_printf(out, "Differences at %s site%s", text_count(sites).text, plural(sites));
    else
        writer_text(out, "No difference");
    writer_printf(out, " in %s shared instruction%s", text_count(result->compared).text,
                  plural(result->compared));
    if (sites > limit)
        writer_printf(out, "; the first %s shown (see --limit)", text_count(limit).text);
    writer_text(out, ".\n");
    if (result->skipped_routines)
        writer_printf(out,
                      "Left out: %s call%s of string routines on differently aligned stacks.\n",
                      text_count(result->skipped_routines).text, plural(result->skipped_routines));
    if (result->skipped_handlers)
        writer_printf(out, "Left out: %s handler%s of signals that came at different times.\n",
                      text_count(result->skipped_handlers).text, plural(result->skipped_handlers));
}
