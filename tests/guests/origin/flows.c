// flags: -lm
/* Each scene leaves a value in the global of its name. The program writes files where it runs. */
#include "scenes.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SCENE(name)                                                                                \
    volatile long name;                                                                            \
    APART static void play_##name(void)

static volatile long mailbox;

/* ---- literals: constant ---- */
APART static long mix(long value)
{
    return (value * 1000003 + 0x123456789a) / 7 % 100003 ^ 0x55; // step
}

SCENE(literals)
{
    mailbox = 77;            // source
    literals = mix(mailbox); // step
}

/* ---- passed: constant ---- */
APART static long product(long factor, long value)
{
    return factor * value; // step
}

SCENE(passed)
{
    mailbox = 6;                  // source
    passed = product(7, mailbox); // step
}

/* ---- long_loop: syscall ---- */
SCENE(long_loop)
{
    unsigned long state = (unsigned long)getpid(); // source
    for (int i = 0; i < 20000; i++)
        state = state * 6364136223846793005 + 1442695040888963407; // step
    long_loop = (long)state;
}

/* ---- across_calls: syscall ---- */
SCENE(across_calls)
{
    long id = getppid(); // source
    idle(30000);
    for (int i = 0; i < 3000; i++)
        idle(2);
    across_calls = id; // step
}

/* ---- halves: constant ---- */
struct pair {
    int low, high;
};

APART static struct pair pair_of(int low, int high)
{
    return (struct pair){low, high};
}

SCENE(halves)
{
    mailbox = 5; // source
    struct pair pair = pair_of(getpid(), (int)mailbox);
    halves = pair.high; // step
}

/* ---- vectors: syscall ---- */
APART static void scale_all(int *restrict to, const int *restrict from)
{
    for (int i = 0; i < 64; i++)
        to[i] = from[i] * 3 + 1; // step
}

SCENE(vectors)
{
    static int from[64], to[64];
    from[41] = getpid(); // source
    ESCAPE(from);
    scale_all(to, from);
    ESCAPE(to);
    vectors = to[41]; // step
}

/* ---- largest: constant ---- */
SCENE(largest)
{
    static volatile long values[50];
    for (int i = 0; i < 50; i++)
        values[i] = i + 1;
    values[20] = 999; // source
    long most = 0;
    for (int i = 0; i < 50; i++) {
        long value = values[i];
        most = value > most ? value : most;
    }
    largest = most; // step
}

/* ---- hottest: syscall ---- */
SCENE(hottest)
{
    static volatile double values[2000];
    for (int i = 0; i < 2000; i++)
        values[i] = -i;
    values[20] = getpid(); // source
    double most = values[0];
    for (int i = 1; i < 2000; i++) {
        double value = values[i];
        most = value > most ? value : most;
    }
    hottest = (long)most; // step
}

/* ---- masked: syscall ---- */
SCENE(masked)
{
    static volatile long values[200], masks[200];
    for (int i = 0; i < 200; i++)
        values[i] = getppid();
    values[20] = getpid(); // source
    masks[20] = -1;
    long kept = values[0];
    for (int i = 1; i < 200; i++) {
        long taken = values[i] & masks[i];
        kept = (kept & ~masks[i]) | taken;
    }
    masked = kept; // step
}

/* ---- lone_term: syscall ---- */
SCENE(lone_term)
{
    static volatile long terms[200];
    terms[20] = getpid(); // source
    long total = 0;
    for (int i = 0; i < 200; i++)
        total += terms[i];
    lone_term = total; // step
}

/* ---- floats: syscall ---- */
SCENE(floats)
{
    double root = cbrt(getpid());             // source
    volatile long double wide = root * 2.5L;  // step
    floats = lround(floor((double)wide) / 3); // step
}

/* ---- parsed: syscall ---- */
SCENE(parsed)
{
    char line[32];
    FILE *file = fopen("numbers", "r");
    fseek(file, 6, SEEK_SET);
    fgets(line, sizeof line, file);  // source
    parsed = strtol(line, NULL, 10); // step
    fclose(file);
}

/* ---- mapped: syscall ---- */
SCENE(mapped)
{
    char *text = mmap(NULL, 12, PROT_READ, MAP_PRIVATE, open("numbers", O_RDONLY), 0); // source
    mapped = text[7];                                                                  // step
}

/* ---- piped: syscall ---- */
SCENE(piped)
{
    int ends[2];
    long received[3];
    pipe(ends);
    if (fork() == 0) {
        dup2(ends[1], STDOUT_FILENO);
        long first = 1, second = 2, third = 3;
        ESCAPE(&third);
        second = 4711; // sent
        write(STDOUT_FILENO, &first, sizeof first);
        writev(STDOUT_FILENO, (struct iovec[]){{&third, 8}, {&second, 8}}, 2);
        _exit(0);
    }
    wait(NULL);
    read(ends[0], received, 4);
    read(ends[0], (char *)received + 4, sizeof received - 4); // source
    piped = received[2];                                      // step
}

/* ---- socket_pair: syscall ---- */
SCENE(socket_pair)
{
    int ends[2];
    long answer, other = 1;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    send(ends[1], &other, sizeof other, 0);
    answer = 42; // sent
    send(ends[0], &answer, sizeof answer, 0);
    recv(ends[1], &answer, sizeof answer, MSG_PEEK);
    recv(ends[1], &answer, sizeof answer, 0); // source
    socket_pair = answer;                     // step
}

/* ---- own_file: syscall ---- */
SCENE(own_file)
{
    int file = open("saved", O_RDWR | O_CREAT | O_TRUNC, 0600);
    long saved[2] = {1, 2};
    write(file, saved, sizeof saved);
    saved[0] = 33; // sent
    pwrite(file, saved, 8, 8);
    lseek(file, 0, SEEK_SET);
    read(file, saved, sizeof saved); // source
    own_file = saved[1];             // step
}

/* ---- remapped: constant ---- */
SCENE(remapped)
{
    volatile long *values = malloc(1 << 20);
    values[1000] = 8;                          // source
    values = realloc((void *)values, 1 << 26); // step
    remapped = values[1000];                   // step
}

/* ---- repeated: constant ---- */
SCENE(repeated)
{
    static char text[4096];
    char *from = text, *to = text + 3;
    size_t count = sizeof text - 3;
    text[1] = 'x';                                                               // source
    __asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(count)::"memory"); // step
    repeated = text[3001];                                                       // step
}

/* ---- zeroed: constant ---- */
SCENE(zeroed)
{
    volatile long *values = calloc(40, sizeof *values); // source
    zeroed = values[20];                                // step
}

/* ---- reused: uninitialized ---- */
SCENE(reused)
{
    volatile long *values = malloc(64);
    values[5] = 1;
    free((void *)values);
    values = malloc(64); // source
    reused = values[5];  // step
}

/* ---- grown: uninitialized ---- */
SCENE(grown)
{
    volatile long *values = malloc(2000);
    values[200] = 1;
    values = realloc((void *)values, 1000);
    values = realloc((void *)values, 2000); // source
    grown = values[200];                    // step
}

/* ---- stale: freed ---- */
SCENE(stale)
{
    volatile long *values = malloc(64);
    values[0] = 1;
    free((void *)values); // source
    stale = values[0];    // step
}

/* ---- block: allocation ---- */
SCENE(block)
{
    block = (long)malloc(100) + 16; // source
}

/* ---- second_call: uninitialized ---- */
APART static void set_if(int *level, long is_wanted)
{
    if (is_wanted)
        *level = 3;
    ESCAPE(level);
}

APART static int choose(long is_wanted) // source
{
    int level;
    set_if(&level, is_wanted);
    idle(10000);
    return level;
}

SCENE(second_call)
{
    for (mailbox = 1; mailbox >= 0; mailbox--)
        second_call = choose(mailbox); // step
}

/* ---- interrupted: syscall ---- */
static void handle(int number)
{
    idle(number);
}

SCENE(interrupted)
{
    signal(SIGTRAP, handle);
    long id = getpid(); // source
    __asm__ volatile("int3" : "+r"(id));
    interrupted = id; // step
}

/* ---- jumped: syscall ---- */
static jmp_buf landing;

APART static void jump(int value)
{
    longjmp(landing, value); // step
}

SCENE(jumped)
{
    int value = setjmp(landing);
    if (!value)
        jump(getpid()); // source
    jumped = value;     // step
}

/* ---- threaded: constant ---- */
static __thread volatile long own;
static void *serve(void *argument)
{
    own = *(long *)argument; // step
    return (void *)own;      // step
}

SCENE(threaded)
{
    pthread_t thread;
    void *reply;
    long request = 12; // source
    pthread_create(&thread, NULL, serve, &request);
    pthread_join(thread, &reply); // step
    threaded = (long)reply;
}

/* ---- tested: syscall ---- */
SCENE(tested)
{
    mailbox = getpid();   // source
    tested = mailbox > 1; // step
}

/* ---- clocked: syscall ---- */
SCENE(clocked)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now); // source
    clocked = now.tv_nsec;                // step
}

/* ---- counted: processor ---- */
SCENE(counted)
{
    unsigned low;
    __asm__ volatile("rdtsc" : "=a"(low)::"rdx"); // source
    counted = low;
}

/* ---- preset: constant ---- */
static const char *volatile greeting = "hello";

SCENE(preset)
{
    preset = (long)greeting; // source
}

/* ---- argument: startup ---- */
SCENE(argument)
{
    argument = program_invocation_name[0]; // source
}

/* ---- bit_field: constant ---- */
struct modes {
    unsigned first : 3, middle : 3, last : 4;
};

APART static void set_middle(struct modes *modes, unsigned middle)
{
    modes->middle = middle; // step
}

APART static void set_others(struct modes *modes, unsigned first)
{
    modes->first = first;
    modes->last = 9;
}

SCENE(bit_field)
{
    static struct modes modes;
    mailbox = 5; // source
    set_middle(&modes, (unsigned)mailbox);
    set_others(&modes, (unsigned)getpid());
    ESCAPE(&modes);
    bit_field = modes.middle; // step
}

/* ---- equal_choice: syscall ---- */
SCENE(equal_choice)
{
    long kept = getpid();
    long taken = getpid(); // source
    mailbox = -2;
    __asm__("cmp $1, %2; cmovl %1, %0" : "+r"(kept) : "r"(taken), "r"(mailbox) : "cc");
    equal_choice = kept; // step
}

/* ---- undescribed: unknown ---- */
SCENE(undescribed)
{
    long double angle = mailbox;
    __asm__("fsincos; fstp %%st(0)" : "+t"(angle)); // source
    undescribed = (long)angle;
}

/* ---- sum: syscall ---- */
SCENE(sum)
{
    mailbox = 30;       // other
    long id = getpid(); // source
    sum = id + mailbox; // step
}

/* ---- end ---- */
int main(void)
{
    void (*const scenes[])(void) = {
        play_literals, play_passed,   play_long_loop, play_across_calls, play_halves,
        play_vectors,  play_largest,  play_hottest,   play_masked,       play_lone_term,
        play_floats,   play_parsed,   play_mapped,    play_piped,        play_socket_pair,
        play_own_file, play_remapped, play_repeated,  play_zeroed,       play_reused,
        play_grown,    play_stale,    play_block,     play_second_call,  play_interrupted,
        play_jumped,   play_threaded, play_tested,    play_clocked,      play_counted,
        play_preset,   play_argument, play_bit_field, play_equal_choice, play_undescribed,
        play_sum};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        scenes[i]();
    return 0;
}
