/* questions.c: run one of footfall's commands for GDB's `monitor`, and pass its output on.
 *
 * It is a process of its own, so that its searches leave the server's replay where it is. */
#include "gdb/session.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE = 100 }; /* milliseconds between looks for Ctrl-C */

static const struct question {
    const char *name;
    bool takes_position, takes_thread;
} questions[] = {
    {"origin", true, true},
    {"who", true, true},
    {"heap", true, false},
    {"crash", false, false},
};

const struct question *question_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++)
        if (g_ascii_strcasecmp(name, questions[i].name) == 0)
            return &questions[i];
    return NULL;
}

/* An expression may have spaces, so it is all that comes before the first long option. */
static GStrv command_line(const struct session *session, const struct question *question,
                          const char *arguments)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *pid = g_strdup_printf("--pid=%d", session->image->pid);
    g_autofree char *tid = g_strdup_printf("--tid=%d", session->inspected->tid);
    g_autofree char *before =
        g_strdup_printf("--before=%" PRIu64, moment_position(session->target->stop.when));
    g_strv_builder_add_many(words, "/proc/self/exe", question->name, pid, "--program",
                            session->image->path, NULL);
    if (question->takes_position)
        g_strv_builder_add(words, before);
    if (question->takes_thread)
        g_strv_builder_add(words, tid);
    g_auto(GStrv) parts = g_regex_split_simple("(?:^|\\s+)(?=--[a-z])", arguments, 0, 0);
    const char *expression = NULL;
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) option = g_regex_split_simple("\\s+", *part, 0, 0);
        if (g_str_has_prefix(*part, "--"))
            g_strv_builder_addv(words, (const char **)option);
        else if (**part)
            expression = *part;
    }
    g_strv_builder_add_many(words, "--", session->view->path, expression, NULL);
    return g_strv_builder_end(words);
}

/* Returns false if the user has lost patience. */
static bool relay(struct session *session, int output)
{
    char text[LINK_PACKET_SIZE / 4];
    while (!link_interrupted(&session->link)) {
        if (poll(&(struct pollfd){output, POLLIN, 0}, 1, PATIENCE) <= 0)
            continue;
        ssize_t size = read(output, text, sizeof text);
        if (size <= 0)
            return true;
        session_print(session, "%.*s", (int)size, text);
    }
    return false;
}

bool ask_question(struct session *session, const struct question *question, const char *arguments)
{
    g_auto(GStrv) words = command_line(session, question, arguments);
    g_autoptr(GError) failure = NULL;
    int ends[2], status = 0;
    GPid child = 0;
    if (g_unix_open_pipe(ends, FD_CLOEXEC, &failure)) {
        g_spawn_async_with_fds(NULL, words, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &child, -1,
                               ends[1], ends[1], &failure);
        close(ends[1]);
        if (child && !relay(session, ends[0]))
            kill(child, SIGTERM);
        close(ends[0]);
    }
    if (failure)
        session_print(session, "Cannot run footfall %s: %s\n", question->name, failure->message);
    return child && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) <= 1;
}
