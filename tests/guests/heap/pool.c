/* An allocator of its own, which cuts nodes from blocks of malloc's. Prints as family.c does. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline, noipa))

struct pool {
    char *arena;
    size_t used;
};

APART static void *pool_get(struct pool *pool, size_t size)
{
    if (!pool->arena)
        pool->arena = malloc(1 << 16);
    pool->used += size;
    return pool->arena + pool->used - size;
}

APART static void pool_put(struct pool *pool, void *block)
{
    __asm__ volatile("" : : "r"(pool), "r"(block));
}

APART static void *roomy_alloc(size_t size)
{
    return malloc(size + 1);
}

static void *volatile latest;

static void *note(const char *name, void *block, size_t size)
{
    printf("%s %p %zu\n", name, block, size);
    return latest = block;
}

int main(void)
{
    struct pool lazy = {0}, ready = {malloc(1 << 15), 64};
    note("kept", pool_get(&ready, 48), 48);                   // kept
    pool_put(&lazy, note("put", pool_get(&lazy, 16), 16));    // put, frees put
    note("swept", pool_get(&lazy, 32), 32);                   // swept
    free(lazy.arena);                                         // frees swept
    void *outgrown = note("outgrown", roomy_alloc(200), 200); // outgrown
    note("fence", malloc(201), 201);                          // fence
    note("grown", realloc(outgrown, 4000), 4000);             // grown, frees outgrown
    return 0;
}
