/* busy_threads.c: each of N threads multiplies its own matrices. Its trace is regular and costs
 * little to compress, so it shows whether the threads themselves run side by side. */
#include <pthread.h>
#include <stdlib.h>

enum { MAX_THREADS = 64, SIDE = 61, ROUNDS = 2000 };

static void *multiply(void *unused)
{
    volatile unsigned left[SIDE][SIDE] = {{1}}, right[SIDE][SIDE] = {{1}};
    for (int round = 0; round < ROUNDS; round++)
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++) {
                unsigned sum = 1;
                for (int k = 0; k < SIDE; k++)
                    sum += left[row][k] * right[k][column];
                left[row][column] = sum;
            }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_THREADS];
    long count = argc > 1 ? atol(argv[1]) : 1;
    if (count > MAX_THREADS)
        return 1;
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, multiply, NULL) != 0)
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
