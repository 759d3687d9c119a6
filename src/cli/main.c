/* main.c: find the command that was asked for, and run it. */
#include "cli/cli.h"
#include "util/nearest.h"

#include <stdio.h>

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
};

static void print_overview(FILE *out)
{
    (void)fputs("Usage: footfall COMMAND [ARGUMENT...]\n\n"
                "Record everything that a program does, then ask the trace questions.\n\n"
                "Commands:\n",
                out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        (void)fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    (void)fputs("\nExamples:\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        (void)fprintf(out, "  %.*s\n", (int)strcspn(commands[i]->example, "\n"),
                      commands[i]->example);
    (void)fputs("\n'footfall COMMAND --help' describes a command, and 'footfall --version' prints "
                "the version.\n",
                out);
}

static int run_command(int argc, char **argv)
{
    struct nearest nearest = {.wanted = argv[0]};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(commands[i]->name, argv[0]) == 0)
            return commands[i]->run(argc, argv);
        nearest_offer(&nearest, commands[i]->name);
    }
    nearest_offer(&nearest, "--help");
    nearest_offer(&nearest, "--version");
    g_autofree char *hint = nearest_hint(&nearest);
    return cli_fail("unknown command '%s'%s", argv[0],
                    *hint ? hint : "; 'footfall --help' lists them");
}

static int dispatch(int argc, char **argv)
{
    static const char *const help_words[] = {"help", "--help", "-h", NULL};
    static const char *const version_words[] = {"version", "--version", "-V", NULL};
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_ERROR;
    }
    if (g_strv_contains(version_words, argv[1])) {
        printf("footfall %s\n", ff_version());
        return 0;
    }
    if (!g_strv_contains(help_words, argv[1]))
        return run_command(argc - 1, argv + 1);
    if (argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    print_overview(stdout);
    return 0;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    cli_progress_clear();
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail("cannot write standard output: %s", g_strerror(errno));
    return status;
}
