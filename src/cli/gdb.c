/* gdb.c: the `gdb` command. It becomes GDB, which starts it again with --serve behind a pipe. */
#include "abi/syscalls.h"
#include "cli/cli.h"
#include "gdb/replayed/target.h"
#include "gdb/server.h"
#include "gdb/stored/target.h"
#include "model/space/modules.h"
#include "replay/explorer/explorer.h"
#include "trace/recording/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* GDB keeps registers and memory until the target runs, which a monitor command does not do.
 * Setting its search path makes it list the libraries and read the watched values again. */
static const char commands[] =
    "define hookpost-monitor\n"
    "  maintenance flush dcache\n"
    "  pipe maintenance flush register-cache | cat >/dev/null\n"
    "  with solib-search-path -- echo\n"
    "end\n"
    "define goto\n"
    "  monitor goto $arg0\n"
    "  monitor arrive\n"
    "  continue\n"
    "end\n"
    "document goto\n"
    "Jump to a position of the trace, to its start or end, or to a bookmark.\n"
    "end\n";

static void add_command(GPtrArray *words, const char *option, const char *command)
{
    g_ptr_array_add(words, g_strdup(option));
    g_ptr_array_add(words, g_strdup(command));
}

/* Paths reach the server through the environment, so neither GDB nor the shell parses them. */
static char *connect_command(const struct view *view, const ff_image *image, uint64_t budget)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *trace = g_canonicalize_filename(view->path, NULL);
    g_setenv("FOOTFALL_SERVER", self ? self : "footfall", TRUE);
    g_setenv("FOOTFALL_TRACE", trace, TRUE);
    g_setenv("FOOTFALL_PROGRAM", image->path, TRUE);
    return g_strdup_printf("target remote | exec \"$FOOTFALL_SERVER\" gdb --serve --pid %d "
                           "--checkpoint-memory %" PRIu64 " "
                           "--program \"$FOOTFALL_PROGRAM\" \"$FOOTFALL_TRACE\"",
                           image->pid, budget);
}

static int become_gdb(const struct view *view, const ff_image *image, const char *program,
                      uint64_t budget, char **more_arguments)
{
    int script = memfd_create("footfall.gdb", 0);
    if (script < 0 || write_all(script, commands, strlen(commands)) != 0)
        return cli_fail("cannot prepare GDB's commands: %s", g_strerror(errno));
    g_autofree char *script_path = g_strdup_printf("/proc/self/fd/%d", script);
    g_autofree char *connect = connect_command(view, image, budget);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    add_command(words, "gdb", "-q");
    add_command(words, "-ix", script_path);
    add_command(words, "-iex", "set sysroot /");
    add_command(words, "-iex", "set remotetimeout 600");
    /* The cache reads a frame's neighbours too, whose last write may be a long search away. */
    add_command(words, "-iex", "set stack-cache off");
    add_command(words, "-iex", "set unwindonsignal on");
    if (program)
        add_command(words, "-se", program);
    add_command(words, "-ex", connect);
    /* Otherwise GDB does not say which thread is to step backwards. */
    add_command(words, "-ex", "set scheduler-locking step");
    for (char **argument = more_arguments; *argument; argument++)
        g_ptr_array_add(words, g_strdup(*argument));
    g_ptr_array_add(words, NULL);
    execvp("gdb", (char **)words->pdata);
    return cli_fail("cannot run gdb: %s", g_strerror(errno));
}

/* `*program` is the ELF file that runs, or NULL if that has changed and the server stands in. */
static ff_status check_files(const struct view *view, const ff_image *image, const char **program,
                             ff_error *error)
{
    g_autoptr(spaces_t) spaces = NULL;
    ff_status status = spaces_load(view, NULL, NULL, &spaces, error);
    if (status != FF_OK)
        return status;
    struct modules *modules = modules_of(spaces, image);
    const struct loaded_module *executable = modules->executable;
    *program =
        executable && module_is_on_disk(modules, executable) ? executable->module->path : NULL;
    modules_note_changes(modules, cli_note);
    modules_free(modules);
    return FF_OK;
}

static ff_status choose_image(const struct view *view, const char *name, const ff_image **image,
                              ff_error *error)
{
    ff_status status = image_choose(view, name, image, error);
    const ff_image *crashed = image_that_crashed(view, name);
    if (status != FF_OK || !crashed || crashed == *image)
        return status;
    *image = crashed;
    cli_message("debugging process %d (%s), which died of %s; --pid chooses another", crashed->pid,
                crashed->name, signal_name(WTERMSIG(crashed->wait_status)).text);
    return FF_OK;
}

static ff_status serve_gdb(const struct view *view, const ff_image *image, uint64_t budget,
                           ff_error *error)
{
    (void)signal(SIGINT, SIG_IGN); /* GDB passes Ctrl-C on through the pipe */
    struct target *target;
    ff_status status = trace_is_all_replayed(view->trace)
                           ? replayed_target_open(view, image, budget, &target, error)
                           : stored_target_open(view, image, &target, error);
    return status == FF_OK ? gdb_serve(target, STDIN_FILENO, STDOUT_FILENO, error) : status;
}

static int run(int argc, char **argv)
{
    struct selection selection = {0};
    const char *name = NULL;
    bool serve = false;
    uint64_t budget = EXPLORER_USUAL_BUDGET;
    const struct cli_option options[] = {
        {"pid", 0, OPTION_ID, &selection.pid, "PID",
         "Debug this process, not the one that crashed or the first"},
        {"program", 0, OPTION_TEXT, &name, "NAME", "Choose among the processes that ran NAME"},
        {"checkpoint-memory", 0, OPTION_SIZE, &budget, "SIZE",
         "Keep the checkpoints of a replay within SIZE (default: 2G)"},
        {"serve", 0, OPTION_FLAG, &serve, NULL,
         "Speak GDB's remote protocol on standard input and output"},
        {0},
    };
    const struct cli_syntax syntax = {&gdb_command, options, NULL, 1, CLI_ANY_NUMBER, false, NULL};
    char **operands = cli_parse(&syntax, argc, argv);
    if (serve && operands[1])
        return cli_fail("gdb: --serve takes no arguments for GDB");

    g_autoptr(view_t) view = NULL;
    const ff_image *image = NULL;
    ff_error error;
    ff_status status = serve ? view_open(operands[0], &selection, &view, &error)
                             : cli_open_view(operands[0], &selection, NEED_TABLES, &view, &error);
    if (status == FF_OK)
        status = view_need_level(view, FF_LEVEL_FULL, "debugging", &error);
    if (status == FF_OK)
        status = choose_image(view, name, &image, &error);
    const char *program = NULL;
    if (status == FF_OK && !serve)
        status = check_files(view, image, &program, &error);
    if (status != FF_OK)
        return cli_exit_status(status, &error);
    if (!serve)
        return become_gdb(view, image, program, budget, operands + 1);
    return cli_exit_status(serve_gdb(view, image, budget, &error), &error);
}

const struct command gdb_command = {
    .name = "gdb",
    .arguments = "FILE [OPTION...] [-- GDB-ARGUMENT...]",
    .summary = "Debug a trace in GDB, forwards and backwards",
    .details =
        "The trace must be recorded with --level replay or full. In GDB, 'monitor position'\n"
        "shows where you are, and 'goto POSITION' jumps.",
    .example = "footfall gdb crash.trace\n"
               "footfall gdb crash.trace -- -batch -ex continue -ex backtrace",
    .run = run,
};
