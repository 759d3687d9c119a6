/* A pool of fixed cells in a global array, with a stale pointer to a cell that is in use again. */
#include <stddef.h>

static long cells[8][4];
static long *spare[8];
static size_t used, spares;

long *pool_get(size_t size)
{
    return size > sizeof cells[0] ? NULL : spares ? spare[--spares] : cells[used++];
}

void pool_put(long *cell)
{
    spare[spares++] = cell;
}

int main(void)
{
    long *first = pool_get(16); // allocated
    pool_put(first);            // freed
    long *second = pool_get(16);
    first[1] = 1; // error
    pool_put(second);
    return 0;
}
