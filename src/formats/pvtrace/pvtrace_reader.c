/* pvtrace_reader.c: make a profile from pvtrace's trace.txt, in which E0x401106 enters a function
 * and X0x401106 leaves it. */
#include "formats/pvtrace/pvtrace_reader.h"

#include "analysis/profile/profile_gather.h"
#include "symbols/demangle.h"
#include "symbols/extract.h"
#include "util/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LONGEST_LINE = 4096, PAGE_BYTES = 4096, MOST_ADDRESSES = 1 << 24 };

struct reader {
    const char *path, *image;
    struct gatherer *gatherer;
    struct elf_facts facts;
    const ff_module *module;
    GHashTable *by_address; /* of ff_function; named when all addresses are known */
    GPtrArray *functions;
    GArray *frames;
    struct stack stack;
    uint64_t line_number;
};

static ff_status read_image(struct reader *reader, ff_error *error)
{
    int file = open(reader->image, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL(error, FF_ERR_IO, "%s: %s", reader->image, strerror(errno));
    bool is_elf = elf_facts_from_file(file, reader->image, &reader->facts);
    close(file);
    if (!is_elf)
        return FAIL(error, FF_ERR_ARGUMENT, "%s is not an ELF program", reader->image);
    struct profile *profile = reader->gatherer->profile;
    ff_module *module = profile_allocate(profile, sizeof *module);
    module->path = profile_keep(profile, g_strdup(reader->image));
    reader->module = module;
    return FF_OK;
}

/* ---- Entries and exits ---- */

static const ff_function *function_at(struct reader *reader, uint64_t address)
{
    ff_function *function = g_hash_table_lookup(reader->by_address, &address);
    if (!function) {
        function = profile_allocate(reader->gatherer->profile, sizeof *function);
        *function = (ff_function){
            .id = reader->functions->len, .module = reader->module, .address = address};
        g_ptr_array_add(reader->functions, function);
        g_hash_table_insert(reader->by_address, &function->address, function);
    }
    return function;
}

static void enter(struct reader *reader, const ff_function *function)
{
    struct stack *stack = &reader->stack;
    struct frame frame = {
        .function = function,
        .origin = stack->depth ? stack_top(stack)->function : NULL,
        .kind = stack->depth ? FRAME_CALL : FRAME_START,
        .selected = true,
    };
    g_array_append_val(g_array_set_size(reader->frames, (guint)stack->depth), frame);
    stack->frames = &g_array_index(reader->frames, struct frame, 0);
    stack->depth++;
    profile_visitor.enter(reader->gatherer, stack);
    profile_visitor.batch(reader->gatherer, stack, &(ff_batch){.instruction_count = 1}, NULL);
    function_row(reader->gatherer, function)->calls += stack->depth == 1;
}

static void leave_to(struct reader *reader, size_t depth)
{
    for (; reader->stack.depth > depth; reader->stack.depth--)
        profile_visitor.leave(reader->gatherer, &reader->stack);
}

/* After a longjmp, an exit also stands for those of the functions that were jumped over. */
static bool leave(struct reader *reader, uint64_t address)
{
    for (size_t depth = reader->stack.depth; depth-- > 0;) {
        if (reader->stack.frames[depth].function->address == address) {
            leave_to(reader, depth);
            return true;
        }
    }
    return false;
}

static ff_status take_line(struct reader *reader, char *line, ff_error *error)
{
    if (g_str_has_prefix(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    if (!*g_strstrip(line))
        return FF_OK;
    char mark = g_ascii_toupper(line[0]);
    const char *digits = line + 1 + strspn(line + 1, " \t");
    uint64_t address;
    if (g_ascii_strncasecmp(digits, "0x", 2) == 0)
        digits += 2;
    if ((mark != 'E' && mark != 'X') ||
        !g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, &address, NULL))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "%s: line %" PRIu64 ": '%.40s' is not E or X and a hexadecimal address",
                    reader->path, reader->line_number, line);
    if (reader->functions->len >= MOST_ADDRESSES)
        return FAIL(error, FF_ERR_LIMIT, "%s: line %" PRIu64 ": more than %d functions",
                    reader->path, reader->line_number, MOST_ADDRESSES);
    if (mark == 'E')
        enter(reader, function_at(reader, address));
    else if (!leave(reader, address))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "%s: line %" PRIu64 ": leaves 0x%" PRIx64 ", which was not entered",
                    reader->path, reader->line_number, address);
    return FF_OK;
}

/* A line ends with LF, CRLF or CR. False if it is too long, or has a zero byte. */
static bool read_line(FILE *file, char line[LONGEST_LINE])
{
    int byte;
    size_t length = 0;
    while ((byte = getc_unlocked(file)) != EOF && byte != '\n' && byte != '\r') {
        if (byte == 0 || length == LONGEST_LINE - 1)
            return false;
        line[length++] = (char)byte;
    }
    line[length] = '\0';
    if (byte == '\r' && (byte = getc_unlocked(file)) != '\n')
        (void)ungetc(byte, file);
    return true;
}

static ff_status read_lines(struct reader *reader, ff_error *error)
{
    FILE *file = fopen(reader->path, "re");
    if (!file)
        return FAIL(error, FF_ERR_IO, "%s: %s", reader->path, strerror(errno));
    char line[LONGEST_LINE];
    ff_status status = FF_OK;
    while (status == FF_OK && !feof(file) && !ferror(file)) {
        reader->line_number++;
        if (read_line(file, line))
            status = take_line(reader, line, error);
        else
            status = FAIL(error, FF_ERR_ARGUMENT,
                          "%s: line %" PRIu64 " is too long or not text; --image is for "
                          "pvtrace's trace.txt",
                          reader->path, reader->line_number);
    }
    if (status == FF_OK && ferror(file))
        status = FAIL(error, FF_ERR_IO, "%s: %s", reader->path, strerror(errno));
    if (status == FF_OK && reader->functions->len == 0)
        status = FAIL(error, FF_ERR_ARGUMENT, "%s has no entries", reader->path);
    (void)fclose(file);
    return status;
}

/* ---- Names ---- */

static GHashTable *functions_by_address(const struct elf_facts *facts)
{
    GHashTable *symbols = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = facts->symbol_count; i-- > 0;)
        if (facts->symbols[i].kind == FF_SYMBOL_FUNCTION)
            g_hash_table_insert(symbols, &facts->symbols[i].address, &facts->symbols[i]);
    return symbols;
}

static const ff_symbol *symbol_of(GHashTable *symbols, const ff_function *function, uint64_t bias)
{
    return g_hash_table_lookup(symbols, &(uint64_t){function->address - bias});
}

static guint count_named(const struct reader *reader, GHashTable *symbols, uint64_t bias)
{
    guint count = 0;
    for (guint i = 0; i < reader->functions->len; i++)
        count += symbol_of(symbols, reader->functions->pdata[i], bias) != NULL;
    return count;
}

/* A position-independent program was loaded some whole pages away from its own addresses. The
 * distance is the one that puts the most entries on the starts of functions. */
static ff_status find_bias(const struct reader *reader, GHashTable *symbols, uint64_t *bias,
                           ff_error *error)
{
    const ff_function *first = reader->functions->pdata[0];
    guint most = count_named(reader, symbols, 0);
    bool is_clear = most > 0;
    *bias = 0;
    for (size_t i = 0; i < reader->facts.symbol_count; i++) {
        uint64_t candidate = first->address - reader->facts.symbols[i].address;
        if (candidate % PAGE_BYTES != 0 || candidate == *bias)
            continue;
        guint count = count_named(reader, symbols, candidate);
        if (count > most) {
            *bias = candidate;
            most = count;
            is_clear = count > 1 || reader->functions->len == 1;
        } else if (count == most && *bias != 0) {
            is_clear = false;
        }
    }
    if (!is_clear)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "the addresses in %s do not match the functions of %s; is it the program "
                    "that wrote them?",
                    reader->path, reader->image);
    return FF_OK;
}

static ff_status name_functions(struct reader *reader, ff_error *error)
{
    struct profile *profile = reader->gatherer->profile;
    g_autoptr(GHashTable) symbols = functions_by_address(&reader->facts);
    uint64_t bias;
    ff_status status = find_bias(reader, symbols, &bias, error);
    for (guint i = 0; status == FF_OK && i < reader->functions->len; i++) {
        ff_function *function = reader->functions->pdata[i];
        struct profile_row *row = function_row(reader->gatherer, function);
        const ff_symbol *symbol = symbol_of(symbols, function, bias);
        g_autofree char *nameless =
            symbol ? g_strdup_printf("%s+0x%" PRIx64, row->module, symbol->address)
                   : g_strdup_printf("0x%" PRIx64, function->address);
        const char *name = symbol && *symbol->name ? symbol->name : nameless;
        function->symbol = profile_keep(profile, g_strdup(symbol ? symbol->name : ""));
        row->name = function->name = profile_keep(profile, demangle(name, true));
        row->short_name = function->short_name = profile_keep(profile, demangle(name, false));
    }
    return status;
}

ff_status profile_read_pvtrace(const char *path, const char *image, struct profile **profile,
                               ff_error *error)
{
    g_autoptr(GHashTable) by_address = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    struct reader reader = {
        .path = path,
        .image = image,
        .gatherer = gatherer_new(NULL, PROFILE_WITNESSES),
        .by_address = by_address,
        .functions = functions,
        .frames = frames,
        .stack.selected = true,
    };
    ff_status status = read_image(&reader, error);
    if (status == FF_OK)
        status = read_lines(&reader, error);
    leave_to(&reader, 0);
    profile_visitor.done(reader.gatherer, &reader.stack);
    if (status == FF_OK)
        status = name_functions(&reader, error);
    elf_facts_free(&reader.facts);
    return gatherer_finish(reader.gatherer, status, profile);
}
