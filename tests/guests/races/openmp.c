// flags: -fopenmp
/* OpenMP's constructs, used rightly, and races. */
#include <omp.h>
#include <stdio.h>

enum { COUNT = 300 };

int values[COUNT], totals[COUNT], visits, data, flag, after_single;

static long use_constructs(void)
{
    long sum = 0, parts[3] = {0};
#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        visits++;
#pragma omp barrier
#pragma omp for schedule(dynamic, 7)
        for (int i = 0; i < COUNT; i++)
            values[i] = i + visits;
        int me = omp_get_thread_num();
#pragma omp for schedule(dynamic, 7)
        for (int i = 0; i < COUNT; i++)
            parts[me] += i;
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
    return sum + parts[0];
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

int in_chunks[COUNT], in_sections, own_total;
#pragma omp threadprivate(own_total)

/* One thread is likely to run all of these. */
static void race_in_units(void)
{
#pragma omp parallel for num_threads(2) schedule(dynamic, 10)
    for (int i = 1; i < COUNT; i++) {
        own_total += i;
        in_chunks[i] = in_chunks[i - 1] + 1; // race in_chunks
    }
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
        in_sections = 1; // race in_sections
#pragma omp section
        in_sections = 2; // race in_sections
    }
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        int before = 1, result = 0;
#pragma omp task shared(before, result)
        result = before + own_total++; // race in_task
        own_total += result;           // race in_task
#pragma omp taskwait
        before += result;
        own_total += before;
    }
}

/* The same loop is right on a team of one. */
static void use_one_thread(void)
{
#pragma omp parallel for if (0) schedule(dynamic, 10)
    for (int i = 1; i < COUNT; i++)
        values[i] = values[i - 1] + 1;
}

int main(void)
{
    race_in_units();
    use_one_thread();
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
