/* cli.h: what the commands share: their table, options, messages and exit statuses.
 *
 * A command is one file that defines a struct command, and one row in commands.def. */
#pragma once

#include "model/select.h"
#include "render/json.h"
#include "util/text.h"
#include "util/writer.h"

enum {
    EXIT_NEGATIVE = 1, /* differs, damaged or not found */
    EXIT_ERROR = 2,
};

struct command {
    const char *name;
    const char *arguments; /* "FILE [OPTION...]" */
    const char *summary;   /* one line for the list of commands */
    const char *details;   /* more for its own --help; or NULL */
    const char *example;   /* whole command lines, one to a line */
    /* argv[0] is the command's name. Returns the exit status. */
    int (*run)(int argc, char **argv);
};

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

/* ---- options.c ---- */

/* A row of a command's options. The last row is empty. */
struct cli_option {
    const char *name; /* without the dashes */
    char letter;      /* or 0 */
    enum {
        OPTION_FLAG,    /* bool */
        OPTION_TEXT,    /* const char *; the bytes as given */
        OPTION_TEXTS,   /* char **, NULL-terminated: every use, in order */
        OPTION_NUMBER,  /* uint64_t, with k, M or G */
        OPTION_COUNT,   /* the same, but not 0 */
        OPTION_SIZE,    /* uint64_t, not 0; k, M and G are powers of 1024 */
        OPTION_ID,      /* int32_t above 0 */
        OPTION_SECONDS, /* uint64_t, in nanoseconds, not 0 */
        OPTION_MAYBE,   /* struct cli_maybe: --name, or --name=NUMBER */
        OPTION_CHOICE,  /* int: which of the words in `argument`, "tree|dot|svg", in any case */
    } kind;
    void *value; /* left alone if the option is not given; strings live until the process ends */
    const char *argument, *help;
};

struct cli_maybe {
    bool is_given, has_number;
    uint64_t number;
};

#define OPTION_JSON(flag)                                                                          \
    {                                                                                              \
        "json", 0, OPTION_FLAG, (flag), NULL, "Print JSON"                                         \
    }
#define OPTION_OUTPUT(path)                                                                        \
    {                                                                                              \
        "output", 'o', OPTION_TEXT, (path), "PATH", "Write to PATH; - is standard output"          \
    }

#define OPTION_SOURCE_FOLDER(path)                                                                 \
    {                                                                                              \
        "source-dir", 0, OPTION_TEXT, (path), "FOLDER", "Look for source files here first"         \
    }

#define CLI_ANY_NUMBER (-1)

struct cli_syntax {
    const struct command *command;
    const struct cli_option *options; /* or NULL */
    struct selection *selection;      /* if set, the SELECT options not in `options` fill it in */
    int least_operands, most_operands;
    bool runs_program;     /* options end at the first operand, and usage errors exit with 125 */
    const char *more_help; /* follows the options in --help; or NULL */
};

/* Returns the operands, NULL-terminated and without the "--". Exits after --help or an error. */
char **cli_parse(const struct cli_syntax *syntax, int argc, char **argv);

/* ---- messages.c: each is one line on standard error, made safe for a terminal ---- */

void cli_message(const char *format, ...) G_GNUC_PRINTF(1, 2);
void cli_note(const char *message); /* the same, for use as a callback */
/* Returns EXIT_ERROR. */
int cli_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* 0 for FF_OK and FF_END. Otherwise prints the error, and returns EXIT_NEGATIVE for
 * FF_ERR_CORRUPT and EXIT_ERROR for the rest. */
int cli_exit_status(ff_status status, const ff_error *error);

/* Shows how far a long job is, on a terminal only. Any thread may call it, as often as it likes.
 * Messages and the end of the command clear the line. */
void cli_progress(uint64_t done, uint64_t total);
void cli_progress_clear(void);

/* ---- files.c ---- */

/* How much of a recording a command has replayed. The less, the faster. */
enum cli_need {
    NEED_FLOW = FF_LEVEL_FLOW,
    NEED_MEMORY = FF_LEVEL_MEMORY,
    NEED_FULL = FF_LEVEL_FULL,
    NEED_SELECTED,  /* level full, but nothing from before or after the selection */
    NEED_FLOW_ONCE, /* for a single walk in order: see view_stream() */
    NEED_MEMORY_ONCE,
    NEED_STATE, /* events, and what the state and the stacks say at some positions */
    NEED_EVENTS,
    NEED_TABLES,
};

/* view_open() with the progress line, and a warning if the trace is not complete. Outputs take
 * their permissions from it. */
ff_status cli_open_view(const char *path, const struct selection *selection, enum cli_need need,
                        struct view **view, ff_error *error);

/* Refuses an output that is the view's own trace. Either may be NULL. */
ff_status cli_check_output(const struct view *view, const char *path, ff_error *error);

/* That check, then writer_open(). `path` may be NULL or "-". */
ff_status cli_open_output(const struct view *view, const char *path, struct writer **out,
                          ff_error *error);

/* Has `fill` write a file through a descriptor. The file takes its name only once it is whole. */
typedef ff_status cli_filler(void *context, int descriptor, ff_error *error);
ff_status cli_write_file(const char *path, cli_filler *fill, void *context, ff_error *error);

/* From now on, a fatal signal first removes unfinished output. cli_open_output() calls it. */
void cli_clean_up_on_signals(void);
