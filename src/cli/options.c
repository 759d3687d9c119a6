/* options.c: parse a command's options with getopt_long, and print its --help. */
#include "cli/cli.h"
#include "record/record.h"
#include "util/nearest.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

struct parser {
    const struct cli_syntax *syntax;
    GArray *options; /* of struct cli_option: the command's own, SELECT, then --help */
};

static _Noreturn G_GNUC_PRINTF(2, 3) void refuse(const struct cli_syntax *syntax,
                                                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cli_message("%s: %s", syntax->command->name, message);
    _Exit(syntax->runs_program ? RECORD_FAILED : EXIT_ERROR); /* nothing is open or buffered yet */
}

static const struct cli_option *option_at(const struct parser *parser, guint index)
{
    return &g_array_index(parser->options, struct cli_option, index);
}

static bool has_own_option(const struct cli_syntax *syntax, const char *name)
{
    for (const struct cli_option *option = syntax->options; option && option->name; option++)
        if (strcmp(option->name, name) == 0)
            return true;
    return false;
}

static GArray *gather_options(const struct cli_syntax *syntax, bool *help)
{
    GArray *options = g_array_new(FALSE, FALSE, sizeof(struct cli_option));
    for (const struct cli_option *option = syntax->options; option && option->name; option++)
        g_array_append_vals(options, option, 1);
    struct selection *selection = syntax->selection;
    if (selection) {
        const struct cli_option select[] = {
            {"from", 0, OPTION_NUMBER, &selection->from, "POSITION",
             "Start at this position; numbers take k, M and G"},
            {"count", 0, OPTION_COUNT, &selection->count, "N",
             "Stop after N selected instructions"},
            {"pid", 0, OPTION_ID, &selection->pid, "PID", "Only this process"},
            {"tid", 0, OPTION_ID, &selection->tid, "TID", "Only this thread"},
            {"function", 0, OPTION_TEXT, &selection->function, "NAME",
             "Only while this function is on the stack"},
            {"module", 0, OPTION_TEXT, &selection->module, "NAME",
             "Only the code of this program or library"},
        };
        for (size_t i = 0; i < G_N_ELEMENTS(select); i++)
            if (!has_own_option(syntax, select[i].name))
                g_array_append_val(options, select[i]);
    }
    g_array_append_vals(
        options, &(struct cli_option){"help", 'h', OPTION_FLAG, help, NULL, "Show this help"}, 1);
    return options;
}

static _Noreturn void print_help(const struct parser *parser)
{
    enum { HELP_COLUMN = 28 };
    const struct command *command = parser->syntax->command;
    printf("Usage: footfall %s %s\n\n%s.\n", command->name, command->arguments, command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    printf("\nOptions:\n");
    for (guint i = 0; i < parser->options->len; i++) {
        const struct cli_option *option = option_at(parser, i);
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf(option->kind == OPTION_MAYBE ? "--%s[=%s]" : "--%s %s", option->name,
                        option->argument ? option->argument : "");
        if (width >= HELP_COLUMN)
            printf("\n%*s%s\n", HELP_COLUMN, "", option->help);
        else
            printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
    if (parser->syntax->more_help)
        printf("\n%s\n", parser->syntax->more_help);
    g_auto(GStrv) examples = g_strsplit(command->example, "\n", -1);
    printf("\nExample%s:\n", g_strv_length(examples) > 1 ? "s" : "");
    for (char **example = examples; *example; example++)
        printf("  %s\n", *example);
    exit(0);
}

static int parse_choice(const struct cli_syntax *syntax, const struct cli_option *option,
                        const char *text)
{
    g_auto(GStrv) words = g_strsplit(option->argument, "|", -1);
    struct nearest nearest = {.wanted = text};
    for (int i = 0; words[i]; i++) {
        if (g_ascii_strcasecmp(words[i], text) == 0)
            return i;
        nearest_offer(&nearest, words[i]);
    }
    refuse(syntax, "--%s takes %s, not '%s'%s", option->name, option->argument, text,
           nearest_hint(&nearest));
}

static uint64_t parse_number(const struct cli_syntax *syntax, const struct cli_option *option,
                             const char *text)
{
    static const struct {
        uint64_t least, most;
        const char *what;
    } kinds[] = {
        [OPTION_NUMBER] = {0, UINT64_MAX, "a number such as 500, 20k or 3M"},
        [OPTION_COUNT] = {1, UINT64_MAX, "a number above 0, such as 500, 20k or 3M"},
        [OPTION_SIZE] = {1, UINT64_MAX, "a size above 0, such as 512k, 64M or 2G"},
        [OPTION_MAYBE] = {0, (1ULL << 53) - 1, "a number below 2^53, such as 500 or 20k"},
        [OPTION_ID] = {1, INT32_MAX, "a process or thread id"},
    };
    uint64_t number;
    if (!(option->kind == OPTION_SIZE ? text_to_size : text_to_number)(text, &number) ||
        number < kinds[option->kind].least || number > kinds[option->kind].most)
        refuse(syntax, "--%s takes %s, not '%s'", option->name, kinds[option->kind].what, text);
    return number;
}

static uint64_t parse_seconds(const struct cli_syntax *syntax, const struct cli_option *option,
                              const char *text)
{
    char *end;
    double seconds = g_ascii_strtod(text, &end);
    if ((*end && g_ascii_strcasecmp(end, "s") != 0) || !(seconds >= 1e-9 && seconds <= 1e9))
        refuse(syntax, "--%s takes seconds above 0, such as 30 or 0.5, not '%s'", option->name,
               text);
    return (uint64_t)(seconds * 1e9);
}

/* Callers hold on to what they are given until the process ends. */
static void *keep(void *memory)
{
    static GSList *kept;
    kept = g_slist_prepend(kept, memory);
    return memory;
}

static void append_text(char ***texts, const char *text)
{
    guint count = *texts ? g_strv_length(*texts) : 0;
    char **longer = keep(g_new0(char *, count + 2));
    for (guint i = 0; i < count; i++)
        longer[i] = (*texts)[i];
    longer[count] = g_strdup(text);
    *texts = longer;
}

static void store(const struct cli_syntax *syntax, const struct cli_option *option,
                  const char *text)
{
    if (option->kind != OPTION_FLAG && !*text)
        refuse(syntax, "--%s needs a value", option->name);
    switch (option->kind) {
    case OPTION_FLAG:
        *(bool *)option->value = true;
        break;
    case OPTION_TEXT:
        *(const char **)option->value = keep(g_strdup(text));
        break;
    case OPTION_TEXTS:
        append_text(option->value, text);
        break;
    case OPTION_CHOICE:
        *(int *)option->value = parse_choice(syntax, option, text);
        break;
    case OPTION_SECONDS:
        *(uint64_t *)option->value = parse_seconds(syntax, option, text);
        break;
    case OPTION_MAYBE:
        *(struct cli_maybe *)option->value =
            (struct cli_maybe){true, true, parse_number(syntax, option, text)};
        break;
    case OPTION_ID:
        *(int32_t *)option->value = (int32_t)parse_number(syntax, option, text);
        break;
    default:
        *(uint64_t *)option->value = parse_number(syntax, option, text);
    }
}

static _Noreturn void refuse_unknown(const struct parser *parser, const char *word)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    struct nearest nearest = {.wanted = name};
    for (guint i = 0; i < parser->options->len; i++)
        nearest_offer(&nearest, keep(g_strconcat("--", option_at(parser, i)->name, NULL)));
    if (nearest.count == 0)
        refuse(parser->syntax, "unknown option '%s'; 'footfall %s --help' lists them", word,
               parser->syntax->command->name);
    refuse(parser->syntax, "unknown option '%s'%s", word, nearest_hint(&nearest));
}

/* getopt_long() returns this for an operand, and FIRST_LONG plus its index for a long option. */
enum { OPERAND = 1, FIRST_LONG = 256 };

static const struct cli_option *option_for(const struct parser *parser, int code)
{
    for (guint i = 0; code && i < parser->options->len; i++)
        if (code == FIRST_LONG + (int)i || code == option_at(parser, i)->letter)
            return option_at(parser, i);
    return NULL;
}

/* `code` is what getopt_long() has just returned. */
static void take_option(const struct parser *parser, int code, char **argv)
{
    const struct cli_option *option =
        option_for(parser, code == '?' || code == ':' ? optopt : code);
    if (!option && optopt)
        refuse_unknown(parser, (char[]){'-', (char)optopt, '\0'});
    if (!option)
        refuse_unknown(parser, argv[optind - 1]);
    if (code == '?')
        refuse(parser->syntax, "--%s takes no value", option->name);
    if (option->kind == OPTION_MAYBE && !optarg) {
        *(struct cli_maybe *)option->value = (struct cli_maybe){.is_given = true};
        return;
    }
    const char *text = code == ':' || !optarg ? "" : optarg;
    bool is_attached_to_letter = code < FIRST_LONG && text != argv[optind - 1];
    store(parser->syntax, option, text + (is_attached_to_letter && *text == '=')); /* -n=1 */
}

/* "-output" is a slip, not -o with the value "utput". */
static void refuse_missing_dash(const struct parser *parser, const char *word)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    for (guint i = 0; *name == '-' && i < parser->options->len; i++)
        if (strcmp(name + 1, option_at(parser, i)->name) == 0)
            refuse_unknown(parser, word);
}

static GPtrArray *take_arguments(const struct parser *parser, int argc, char **argv)
{
    /* '+' ends the options at the first operand, and '-' hands operands back where they stand. */
    g_autoptr(GString) letters = g_string_new(parser->syntax->runs_program ? "+:" : "-:");
    struct option *names = g_new0(struct option, parser->options->len + 1);
    for (guint i = 0; i < parser->options->len; i++) {
        const struct cli_option *option = option_at(parser, i);
        bool takes_value = option->kind != OPTION_FLAG;
        names[i] = (struct option){option->name,
                                   option->kind == OPTION_MAYBE ? optional_argument : takes_value,
                                   NULL, FIRST_LONG + (int)i};
        if (option->letter)
            g_string_append_printf(letters, "%c%s", option->letter, takes_value ? ":" : "");
    }
    GPtrArray *operands = g_ptr_array_new();
    optind = 0; /* starts afresh, at the first argument */
    for (int next = 1; next < argc; next = optind) {
        refuse_missing_dash(parser, argv[next]);
        int code = getopt_long(argc, argv, letters->str, names, NULL);
        if (code == -1)
            break;
        if (code == OPERAND)
            g_ptr_array_add(operands, optarg);
        else
            take_option(parser, code, argv);
    }
    g_free(names);
    for (int i = MAX(optind, 1); i < argc; i++)
        g_ptr_array_add(operands, argv[i]);
    return operands;
}

char **cli_parse(const struct cli_syntax *syntax, int argc, char **argv)
{
    bool help = false;
    g_autoptr(GArray) options = gather_options(syntax, &help);
    struct parser parser = {syntax, options};
    GPtrArray *operands = take_arguments(&parser, argc, argv);
    if (help)
        print_help(&parser);
    const struct command *command = syntax->command;
    if ((int)operands->len < syntax->least_operands)
        refuse(syntax, "too few arguments; usage: footfall %s %s", command->name,
               command->arguments);
    if (syntax->most_operands != CLI_ANY_NUMBER && (int)operands->len > syntax->most_operands)
        refuse(syntax, "unexpected argument '%s'; usage: footfall %s %s",
               (char *)operands->pdata[syntax->most_operands], command->name, command->arguments);
    g_ptr_array_add(operands, NULL);
    return keep(g_ptr_array_free(operands, FALSE));
}
