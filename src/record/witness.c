#include "record/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "signal-witness"
#define PATIENCE_MS 2000 /* someone may have stopped it */

/* Else `pkill footfall` would reach it too, and look like a signal to the group. */
static void change_name(void)
{
    char *line = program_invocation_name;
    size_t size = environ[0] > line ? (size_t)(environ[0] - line) : strlen(line);
    strncpy(line, NAME, size - 1);
    prctl(PR_SET_NAME, NAME);
}

static _Noreturn void answer_questions(int socket)
{
    change_name();
    dup2(socket, STDIN_FILENO);
    close_range(STDIN_FILENO + 1, ~0U, 0);
    for (char signal; read(STDIN_FILENO, &signal, 1) == 1;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, signal);
        bool got = sigtimedwait(&set, NULL, &(struct timespec){0}) == signal;
        send(STDIN_FILENO, &got, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

void witness_start(struct witness *witness)
{
    int ends[2];
    *witness = (struct witness){-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    if ((witness->pid = fork()) == 0)
        answer_questions(ends[1]);
    close(ends[1]);
    witness->socket = ends[0];
}

/* The kernel signals the youngest of a group first, so it has the signal before the recorder. */
bool witness_got(const struct witness *witness, int signal)
{
    char answer = 0;
    while (recv(witness->socket, &answer, 1, MSG_DONTWAIT) == 1) /* those that came too late */
        continue;
    return send(witness->socket, &(char){(char)signal}, 1, MSG_NOSIGNAL) == 1 &&
           poll(&(struct pollfd){.fd = witness->socket, .events = POLLIN}, 1, PATIENCE_MS) == 1 &&
           read(witness->socket, &answer, 1) == 1 && answer;
}

void witness_stop(const struct witness *witness)
{
    close(witness->socket);
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
}
