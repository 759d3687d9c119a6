// flags: -static-pie
/* Starts itself twice more, each time at another address. Those two take turns through pipes. */
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 4 };

volatile int turns;

__attribute__((noipa)) int take_turn(void)
{
    turns++;
    return write(STDOUT_FILENO, "", 1) != 1 || read(STDIN_FILENO, &(char){0}, 1) != 1;
}

int main(int argc, char **argv)
{
    int pipes[2][2], failed = 0;
    if (argc > 1) {
        for (int round = 0; round < ROUNDS; round++)
            failed |= take_turn();
        return failed;
    }
    if (pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0)
        return 1;
    for (int side = 0; side < 2; side++) {
        if (fork() == 0) {
            dup2(pipes[side][0], STDIN_FILENO);
            dup2(pipes[!side][1], STDOUT_FILENO);
            execl(argv[0], argv[0], "player", NULL);
            return 1;
        }
    }
    for (int status; wait(&status) > 0;)
        failed |= status != 0;
    return failed;
}
