// flags: -O0
/* Crashes on a pointer that an overflow of its neighbour overwrote. The argument says who does it:
 * a loop, read() or another thread. Tests find lines by the words in their comments. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static int balance = 100;

struct {
    char name[16];
    int *balance;
} account;

static void set_name(const char *name)
{
    for (int i = 0; name[i]; i++)
        account.name[i] = name[i]; /* guilty loop */
}

static void read_name(void)
{
    if (read(STDIN_FILENO, &account, sizeof account) < 0) /* guilty read */
        _exit(1);
}

static void *rename_account(void *name)
{
    set_name(name);
    return NULL;
}

int main(int argc, char **argv)
{
    static char name[] = "Bartholomew Featherstone";
    const char *culprit = argc > 1 ? argv[1] : "loop";
    pthread_t other;
    account.balance = &balance; /* innocent */
    if (strcmp(culprit, "read") == 0)
        read_name();
    else if (strcmp(culprit, "loop") == 0)
        set_name(name); /* caller */
    else if (pthread_create(&other, NULL, rename_account, name) == 0)
        pthread_join(other, NULL);
    return *account.balance; /* crash */
}
