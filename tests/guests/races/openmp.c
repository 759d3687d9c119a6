// flags: -fopenmp
/* OpenMP's constructs, used rightly, and then two races. */
#include <stdio.h>

enum { COUNT = 300 };

int values[COUNT], totals[COUNT], visits, data, flag, after_single;

static long use_constructs(void)
{
    long sum = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        visits++;
#pragma omp barrier
#pragma omp for schedule(dynamic, 7)
        for (int i = 0; i < COUNT; i++)
            values[i] = i + visits;
#pragma omp for reduction(+ : sum)
        for (int i = 0; i < COUNT; i++)
            sum += values[COUNT - 1 - i];
#pragma omp for ordered schedule(static, 1)
        for (int i = 0; i < 6; i++) {
#pragma omp ordered
            visits += i;
        }
#pragma omp single
        for (int i = 0; i < 8; i++) {
#pragma omp task depend(inout : visits)
            visits++;
        }
    }
    return sum;
}

static void use_atomics(void)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < 2; i++) {
        int seen = i == 0;
        while (!seen) {
#pragma omp atomic read acquire
            seen = flag;
        }
        data++;
#pragma omp atomic write release
        flag = 1;
    }
}

int main(void)
{
    printf("%ld\n", use_constructs());
    use_atomics();
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 1; i < COUNT; i++)
        totals[i] = ((volatile int *)totals)[i - 1] + i; // race totals
#pragma omp parallel num_threads(2)
    {
#pragma omp single nowait
        visits++;
        after_single++; // race after_single
#pragma omp single nowait
        data++;
    }
    return 0;
}
