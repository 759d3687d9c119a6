/* Prints which of a few instruction sets the processor seems to have. */
#include <stdio.h>

int main(void)
{
    printf("%d %d %d\n", !!__builtin_cpu_supports("sse4.2"), !!__builtin_cpu_supports("avx2"),
           !!__builtin_cpu_supports("aes"));
    return 0;
}
