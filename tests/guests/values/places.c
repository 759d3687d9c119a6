/* Variables of many shapes. It dies where all of them are alive, for debuggers to be asked. */
#include <stdatomic.h>
#include <stdlib.h>

enum colour { RED, GREEN, BLUE };
typedef struct node {
    long key;
    struct node *next;
} node_t;

struct {
    char name[12];
    int limit;
    union {
        short half[2];
        float ratio;
    };
    unsigned low : 3, high : 13;
    atomic_int users;
} config = {.name = "first"};
int out[8], grid[3][4], shadowed[2];
node_t table[4], *head;
void *anything = &table[2];
__thread node_t own;
static struct {
    int before, after;
} hidden;
int *volatile nowhere;

__attribute__((noinline)) static void die(int depth, node_t *node)
{
    static volatile int visits[2];
    volatile long shadowed[3] = {0};
    visits[1]++;
    shadowed[2] = depth;
    node->key = 7;
    __asm__ volatile("" : : "r"(shadowed) : "memory");
    *nowhere = depth + (int)shadowed[2];
}

int main(int argc, __attribute__((unused)) char **argv)
{
    volatile node_t mine = {argc, NULL};
    config.limit = 40 + argc;
    config.half[1] = 3;
    config.high = 77;
    out[5] = grid[2][1] = hidden.after = argc + 2;
    own.key = 9;
    head = calloc(2, sizeof *head);
    head->next = &head[1];
    head->next->next = &table[BLUE - argc];
    __asm__ volatile("" : : "r"(&hidden), "r"(&mine) : "memory");
    die(argc + 1, head->next);
    return (int)mine.key + (enum colour)argc;
}
