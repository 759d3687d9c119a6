/* A value crosses more system calls, each of which calls for a search, than one answer allows. */
#include <unistd.h>

volatile long result;

int main(void)
{
    result = getpid();
    for (int i = 0; i < 600; i++) {
        getppid();
        result += 3;
    }
    return 0;
}
