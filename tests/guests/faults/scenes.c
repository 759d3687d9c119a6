/* One function for each scene, chosen by the argument. Those that begin with `good` have no fault.
 * The marks are those of expected.tsv. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <wchar.h>

/* The compiler can neither see through a value that went through this, nor drop what it names. */
#define HIDE(value)                                                                                \
    ({                                                                                             \
        __auto_type hidden = (value);                                                              \
        __asm__ volatile("" : "+r"(hidden) : : "memory");                                          \
        hidden;                                                                                    \
    })
#define SCENE __attribute__((noinline)) static void

SCENE unterminated_strlen(void)
{
    char *text = HIDE(malloc(20)); // allocated
    memset(text, 'x', 20);
    HIDE(strlen(HIDE(text))); // error
    free(text);
}

SCENE unterminated_strcmp(void)
{
    char *text = HIDE(malloc(3)); // allocated
    memcpy(text, "abc", 3);
    HIDE(strcmp(HIDE(text), HIDE(&"abcd"[0]))); // error
    free(text);
}

SCENE long_memcmp(void)
{
    static char other[64];
    char *bytes = HIDE(calloc(10, 1));      // allocated
    HIDE(memcmp(bytes, other, HIDE(11UL))); // error
    free(bytes);
}

SCENE long_memcpy_source(void)
{
    static char copy[64];
    char *bytes = HIDE(calloc(12, 1));               // allocated
    HIDE(memcpy(HIDE(&copy[0]), bytes, HIDE(16UL))); // error
    free(bytes);
}

SCENE long_rep(void)
{
    char *bytes = HIDE(malloc(20000)), *to = bytes; // allocated
    size_t count = 20001;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory"); // error
    free(bytes);
}

SCENE long_write(void)
{
    char *bytes = HIDE(calloc(10, 1));                         // allocated
    HIDE(write(open("/dev/null", O_WRONLY), bytes, HIDE(11))); // error
    free(bytes);
}

SCENE long_writev(void)
{
    char *bytes = HIDE(calloc(10, 1)); // allocated
    struct iovec parts[] = {{bytes, 10}, {bytes + 5, 6}};
    HIDE(writev(open("/dev/null", O_WRONLY), parts, 2)); // error
    free(bytes);
}

SCENE wild_index(void)
{
    int *values = HIDE(malloc(40)); // allocated
    values[HIDE(1L << 36)] = 1;     // error
    free(HIDE(values));
}

/* The checker compiles code that runs often, so these faults come late in a loop. */
enum { BAD_ROUND = 1500, ROUNDS = 2000 };

static long is_bad(int round)
{
    return HIDE(HIDE(round) == BAD_ROUND);
}

__attribute__((noinline)) static void *passed_through_memory(void *pointer, long distance)
{
    static void *volatile kept;
    kept = pointer;
    return (char *)kept + distance;
}

static void write_late(long distance)
{
    char *before = HIDE(malloc(64));
    char *bytes = HIDE(malloc(64)); // allocated
    char *after = HIDE(malloc(64));
    for (int round = 0; round < ROUNDS; round++) {
        volatile long *word = passed_through_memory(bytes, is_bad(round) * distance);
        *word = 0; // error
    }
    free(before);
    free(bytes);
    free(after);
}

SCENE late_into_next(void)
{
    write_late(96);
}

SCENE late_into_previous(void)
{
    write_late(-48);
}

SCENE late_across_end(void)
{
    write_late(57);
}

static void read_late(bool is_reused)
{
    char *blocks[] = {HIDE(malloc(200)), HIDE(malloc(200))}; // allocated
    free(blocks[1]);                                         // freed
    void *reused = is_reused ? HIDE(malloc(200)) : NULL;
    for (int round = 0; round < ROUNDS; round++) {
        char *block = passed_through_memory(blocks[is_bad(round)], 40);
        if (!is_reused) /* then the address is enough, so lose its block */
            block = (char *)(HIDE((uintptr_t)block * 3) / HIDE(3UL));
        HIDE(*(volatile char *)block); // error
    }
    free(blocks[0]);
    free(reused);
}

SCENE late_stale(void)
{
    read_late(true);
}

SCENE late_disguised(void)
{
    read_late(false);
}

SCENE freed_path(void)
{
    char *path = HIDE(strdup("/dev/null")); // allocated
    free(HIDE(path));                       // freed
    char *other = HIDE(strdup("/dev/zero"));
    HIDE(access(path, R_OK)); // error
    free(other);
}

SCENE freed_mapping(void)
{
    char *big = HIDE(malloc(1 << 24)); // allocated
    free(HIDE(big));                   // freed
    HIDE(big[5000]);                   // error
}

SCENE freed_aligned(void)
{
    void *block;
    if (posix_memalign(&block, 16, 48) != 0) // allocated
        abort();
    free(HIDE(block)); // freed
    void *other = HIDE(malloc(48));
    HIDE(*(char *)block); // error
    free(other);
}

/* The stale pointer goes through realloc, vector registers and many collections of identities. */
SCENE freed_and_copied(void)
{
    long **table = HIDE(calloc(100, sizeof *table)), *copy[100];
    table[77] = HIDE(malloc(8)); // allocated
    free(table[77]);             // freed
    for (int i = 0; i < 20000; i++)
        free(HIDE(malloc(8)));
    long *other = HIDE(malloc(8));
    table = HIDE(realloc(table, 100000));
    memcpy(copy, table, HIDE(sizeof copy));
    HIDE(*copy[77]); // error
    free(other);
    free(table);
}

/* A long memcpy subtracts its pointers. */
SCENE freed_copy_target(void)
{
    char *source = HIDE(calloc(1000, 1));
    char *target = HIDE(malloc(1000)); // allocated
    free(HIDE(target));                // freed
    char *other = HIDE(malloc(1000));
    HIDE(memcpy(target, source, HIDE(1000UL))); // error
    free(other);
    free(source);
}

SCENE freed_in_child(void)
{
    char *note = HIDE(malloc(8)); // allocated
    free(HIDE(note));             // freed
    if (fork() == 0)
        _exit(HIDE(*note) & 0); // error
    wait(NULL);
}

SCENE twice_after_reuse(void)
{
    char *first = HIDE(malloc(8)); // allocated
    free(HIDE(first));             // freed
    HIDE(malloc(8));
    free(HIDE(first)); // error
}

SCENE free_of_global(void)
{
    static char global[64] __attribute__((aligned(16)));
    free(HIDE(global + 16)); // error
}

/* glibc's pointer to the chunk that follows lies inside this block. */
SCENE lost_before_top(void)
{
    HIDE(malloc(24)); // allocated
}

static void *lose(void *unused)
{
    char *volatile lost = malloc(100); // allocated
    HIDE(lost);
    return unused;
}

SCENE lost_by_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lose, NULL);
    pthread_join(thread, NULL);
}

SCENE good_rebased_pointers(void)
{
    char *old = HIDE(calloc(32, 1)), *cursor = HIDE(old + 10), *fence = HIDE(malloc(8));
    char *moved = HIDE(realloc(HIDE(old), 4000));
    cursor += HIDE(moved - old);
    HIDE(*cursor);
    char *shrunk = HIDE(realloc(HIDE(moved), 100));
    if (shrunk == moved)
        HIDE(*cursor);
    free(shrunk);
    char *first = HIDE(malloc(40)), *inside = HIDE(first + 8);
    free(HIDE(first));
    char *second = HIDE(malloc(40));
    inside += HIDE(second - first);
    *HIDE(inside) = 1;
    free(second);
    free(fence);
}

SCENE good_narrow_distance(void)
{
    long *from = HIDE(calloc(4, sizeof *from)), *to = HIDE(calloc(4, sizeof *to));
    int bytes = HIDE((int)((intptr_t)to - (intptr_t)from));
    HIDE(*((char *)from + bytes));
    HIDE(from[HIDE(to - from)]);
    free(from);
    free(to);
}

SCENE good_strings(void)
{
    for (size_t length = 0; length < 70; length++) {
        char *text = HIDE(calloc(length + 1, 1)), *copy = HIDE(calloc(2 * length + 1, 1));
        wchar_t *wide = HIDE(calloc(length + 1, sizeof *wide));
        memset(text, 'a', length);
        wmemset(wide, 'a', length);
        HIDE(strncat(stpncpy(copy, text, length + 1), text, length));
        HIDE(strcasecmp(text, copy) + strncmp(text, copy, 999) + wcscmp(wide, HIDE(wide)));
        HIDE(wcslen(wide) + !wcsrchr(wide, 'z') + !strpbrk(text, HIDE(&"xyz"[0])));
        HIDE(!memchr(text, 0, HIDE(999)) + !memrchr(text, 'z', length) + !strcasestr(text, "Ab"));
        free(wide);
        free(copy);
        free(text);
    }
}

static void *churn(void *unused)
{
    for (size_t size = 1; size < 2000; size += 50)
        free(HIDE(malloc(size)));
    return unused;
}

SCENE good_allocator_upkeep(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, churn, NULL);
    pthread_join(thread, churn(NULL));
    malloc_trim(0);
    HIDE(mallinfo2().arena);
}

SCENE good_address_mapped_again(void)
{
    enum { SIZE = 1 << 20 };
    free(HIDE(malloc(SIZE)));
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    HIDE(memset(pages, 1, SIZE));
}

static void *note_depth(void *deepest)
{
    char buffer[2000];
    *(char **)deepest = HIDE(&buffer[0]);
    return NULL;
}

/* The only pointer to a block lies where a thread once had its stack. */
SCENE good_stack_mapped_again(void)
{
    enum { SIZE = 1 << 16, ACCESS = PROT_READ | PROT_WRITE, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };
    void *stack = mmap(NULL, SIZE, ACCESS, FLAGS, -1, 0), **deepest;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, SIZE);
    pthread_create(&thread, &attributes, note_depth, &deepest);
    pthread_join(thread, NULL);
    HIDE(mmap(stack, SIZE, ACCESS, FLAGS | MAP_FIXED, -1, 0));
    HIDE(deepest)[200] = malloc(10);
}

static void on_other_stack(void)
{
    (void)raise(SIGWINCH);
}

static void ignore(int number)
{
    free(HIDE(malloc((size_t)number)));
}

SCENE good_stack_in_heap(void)
{
    static ucontext_t here, there;
    (void)signal(SIGWINCH, ignore);
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    there.uc_link = &here;
    makecontext(&there, on_other_stack, 0);
    swapcontext(&here, &there);
    free(there.uc_stack.ss_sp);
}

/* One pointer is on the stack, and another has lost its tag. */
SCENE good_held_at_exit(void)
{
    static volatile uintptr_t laundered;
    char *volatile held = malloc(10);
    laundered = HIDE((uintptr_t)malloc(10) ^ 0x55) ^ 0x55;
    exit(!held || !laundered);
}

int main(int argc, char **argv)
{
#define RUN(scene)                                                                                 \
    if (argc > 1 && (strcmp(argv[1], #scene) == 0 ||                                               \
                     (strcmp(argv[1], "good") == 0 && strncmp(#scene, "good", 4) == 0)))           \
    scene()
    RUN(unterminated_strlen);
    RUN(unterminated_strcmp);
    RUN(long_memcmp);
    RUN(long_memcpy_source);
    RUN(long_rep);
    RUN(long_write);
    RUN(long_writev);
    RUN(wild_index);
    RUN(late_into_next);
    RUN(late_into_previous);
    RUN(late_across_end);
    RUN(late_stale);
    RUN(late_disguised);
    RUN(freed_path);
    RUN(freed_mapping);
    RUN(freed_aligned);
    RUN(freed_and_copied);
    RUN(freed_copy_target);
    RUN(freed_in_child);
    RUN(twice_after_reuse);
    RUN(free_of_global);
    RUN(lost_before_top);
    RUN(lost_by_thread);
    RUN(good_rebased_pointers);
    RUN(good_narrow_distance);
    RUN(good_strings);
    RUN(good_allocator_upkeep);
    RUN(good_address_mapped_again);
    RUN(good_stack_mapped_again);
    RUN(good_stack_in_heap);
    RUN(good_held_at_exit);
    return 0;
}
