// flags: -g -O1
/* One field of a table misses most, then the nodes of one list, then an array. */
#include <stdlib.h>

enum { ENTRIES = 4096, NODES = 3000, ROUNDS = 40 };

struct entry {
    long key;
    char cold[120];
    struct {
        long hits, spare[7];
    } stats[1];
};

struct node {
    char padding[200];
    struct node *next;
};

static volatile struct entry table[ENTRIES];
volatile long plain[ENTRIES * 8];

__attribute__((noinline)) static struct node *make_list(void)
{
    struct node *head = NULL;
    for (int i = 0; i < NODES; i++) {
        struct node *node = malloc(sizeof *node);
        node->next = head;
        head = node;
    }
    return head;
}

/* Its blocks take the addresses that the list had. */
__attribute__((noinline)) static void reuse(struct node *list)
{
    for (struct node *next; list; list = next) {
        next = list->next;
        free(list);
    }
    for (int i = 0; i < NODES; i++)
        ((volatile struct node *)malloc(sizeof *list))->padding[100] = 1;
}

int main(void)
{
    struct node *list = make_list();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < ENTRIES; i++)
            table[i].stats[0].hits++;
        for (volatile struct node *node = list; node; node = node->next)
            continue;
        for (int i = 0; round % 4 == 0 && i < ENTRIES; i++)
            plain[i * 8] += round ? 0 : table[i].key;
    }
    reuse(list);
    return 0;
}
