// flags: -Wl,-z,now -U_FORTIFY_SOURCE -mno-red-zone
/* Changes stacks in every common way, with the stacks in every kind of memory.
 *
 * Each marker function is called only with one of the others on the stack, so the calls of the
 * markers show what a selection took in. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define STAY() __asm__ volatile("" ::: "memory") /* keeps a call from becoming a tail call */

enum { STACK_SIZE = 1 << 14, SMALL_STACK = 1 << 10, TASKS = 2, TURNS = 3 };
enum way { UCONTEXT, RETURN, TRAMPOLINE, JUMP, LONGJMP, INLINE, WAYS };

KEPT static void in_body(void)
{
}
KEPT static void in_scheduler(void)
{
}
KEPT static void in_main(void)
{
}
KEPT static void in_visitor(void)
{
}

struct context {
    void *stack_pointer, *address;
    ucontext_t ucontext;
    jmp_buf buffer;
};

static enum way way;
static struct context home, tasks[TASKS], *running;

/* Both save the callee-saved registers on the stack that they leave. */
void switch_by_return(void **from, void *to);
void switch_by_jump(void **from, void *to);
void trampoline(void); /* calls rbx */
void call_on_stack(void (*function)(void), void *top);
__asm__(".macro function name\n.type \\name, @function\n\\name:\n.endm\n"
        ".macro change_stacks\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        ".endm\n"
        ".text\n"
        "function switch_by_return; change_stacks; ret\n"
        "function switch_by_jump; change_stacks; pop %r8; jmp *%r8\n"
        "function trampoline; call *%rbx; ud2\n"
        "function call_on_stack\n"
        "push %rbp; mov %rsp, %rbp; mov %rsi, %rsp; call *%rdi; mov %rbp, %rsp; pop %rbp; ret\n");

static inline __attribute__((always_inline)) void switch_inline(struct context *from,
                                                                struct context *to)
{
    __asm__ volatile("push %%rbp; lea 1f(%%rip), %%rax; mov %%rax, 8(%0); mov %%rsp, (%0)\n"
                     "mov (%1), %%rsp; jmp *8(%1)\n"
                     "1: pop %%rbp"
                     : "+D"(from), "+S"(to)
                     :
                     : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
                       "r15", "memory", "cc");
}

KEPT static void transfer(struct context *from, struct context *to)
{
    volatile char frame[2000];
    frame[0] = 0;
    if (way == UCONTEXT)
        swapcontext(&from->ucontext, &to->ucontext);
    else if (way == INLINE)
        switch_inline(from, to);
    else if (way != LONGJMP)
        (way == JUMP ? switch_by_jump : switch_by_return)(&from->stack_pointer, to->stack_pointer);
    else if (_setjmp(from->buffer))
        return;
    else if (to->stack_pointer) /* it has yet to start */
        switch_by_return(&(void *){0},
                         __atomic_exchange_n(&to->stack_pointer, NULL, __ATOMIC_RELAXED));
    else
        _longjmp(to->buffer, 1);
    (void)frame[0];
}

KEPT static void pause_task(void)
{
    transfer(running, &home);
    in_body();
    STAY();
}

KEPT static void body(void)
{
    for (int i = 1; i < TURNS; i++)
        pause_task();
}

KEPT static void task(void)
{
    body();
    transfer(running, &home);
    abort();
}

static void prepare(struct context *context, char *stack, size_t size)
{
    void **top = (void **)((uintptr_t)(stack + size) & ~(uintptr_t)15);
    if (way == UCONTEXT) {
        getcontext(&context->ucontext);
        context->ucontext.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
        makecontext(&context->ucontext, task, 0);
        return;
    }
    top -= way == TRAMPOLINE ? 1 : 2;
    top[0] = way == TRAMPOLINE ? trampoline : task;
    top[-2] = task;
    context->address = task;
    context->stack_pointer = way == INLINE ? top + 1 : top - 6;
}

KEPT static void take_turn(int turn)
{
    running = &tasks[turn % TASKS];
    transfer(&home, running);
    in_scheduler();
    STAY();
}

/* With NULL, the stacks lie in its own frame. */
KEPT static void scheduler(char *stacks)
{
    char own[TASKS * STACK_SIZE];
    home.stack_pointer = NULL;
    for (int i = 0; i < TASKS; i++)
        prepare(&tasks[i], (stacks ? stacks : own) + i * STACK_SIZE, STACK_SIZE);
    for (int turn = 0; turn < TASKS * TURNS; turn++)
        take_turn(turn);
    STAY();
}

/* ---- A stack so small and so near that it might be taken for a frame ---- */

static void *small_home;

KEPT static void small_task(void)
{
    in_main(); /* and not in the scheduler */
    switch_by_return(&(void *){0}, small_home);
}

KEPT static void small_scheduler(void)
{
    _Alignas(16) void *stack[SMALL_STACK / sizeof(void *)];
    void **top = stack + SMALL_STACK / sizeof(void *) - 2;
    *top = small_task;
    switch_by_return(&small_home, top - 6);
    in_scheduler();
    STAY();
}

/* ---- As in Go: a task calls the scheduler on a stack of its own, and that call never returns ----
 */

void call_and_pause(void **from, void **top, void (*function)(void));
__asm__("function call_and_pause\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov (%rsi), %rsp; call *%rdx; ud2\n");

static _Alignas(16) char system_stack[STACK_SIZE];

KEPT static void go_home(void)
{
    switch_by_return(&(void *){0}, home.stack_pointer);
    STAY();
}

KEPT static void goroutine(void)
{
    for (;;) {
        call_and_pause(&running->stack_pointer, &(void *){system_stack + STACK_SIZE}, go_home);
        in_body();
    }
}

static void run_goroutines(char *stacks)
{
    for (int i = 0; i < TASKS; i++) {
        prepare(&tasks[i], stacks + i * STACK_SIZE, STACK_SIZE);
        ((void **)tasks[i].stack_pointer)[6] = goroutine;
    }
    for (int turn = 0; turn < TASKS * TURNS; turn++) {
        running = &tasks[turn % TASKS];
        switch_by_return(&home.stack_pointer, running->stack_pointer);
        in_main();
    }
}

/* ---- Tasks that move between threads and processes ---- */

static void *take_turn_in_thread(void *turn)
{
    take_turn((int)(intptr_t)turn);
    return NULL;
}

static void migrate(char *stacks)
{
    for (int i = 0; i < TASKS; i++)
        prepare(&tasks[i], stacks + i * STACK_SIZE, STACK_SIZE);
    for (intptr_t turn = 0; turn < TASKS; turn++) {
        pthread_t thread;
        pthread_create(&thread, NULL, take_turn_in_thread, (void *)turn);
        pthread_join(thread, NULL);
    }
    pid_t child = fork();
    if (child)
        waitpid(child, NULL, 0);
    for (int turn = TASKS; turn < TASKS * TURNS; turn++)
        take_turn(turn);
    if (!child)
        _exit(0);
}

/* ---- Calls and handlers in other memory, which change no stacks ---- */

static sigjmp_buf escape;

KEPT static void handler(int number)
{
    in_visitor();
    if (number == SIGUSR2)
        siglongjmp(escape, 1);
    STAY();
}

KEPT static void visitor(char *memory, size_t size)
{
    char varying[size % 1000 + 1];
    __asm__ volatile("" : : "r"(varying) : "memory");
    call_on_stack(in_visitor, (void *)((uintptr_t)(memory + size) & ~(uintptr_t)15));
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = size}, NULL);
    raise(SIGUSR1);
    if (!sigsetjmp(escape, 1))
        raise(SIGUSR2);
    in_visitor();
    STAY();
}

int main(void)
{
    static char fixed[TASKS * STACK_SIZE];
    char local[TASKS * STACK_SIZE];
    char *places[] = {fixed, local, malloc(sizeof fixed), NULL};
    for (way = 0; way < WAYS; way++) {
        for (int place = 0; place < 4; place++) {
            scheduler(places[place]);
            in_main();
        }
    }
    small_scheduler();
    way = RETURN;
    migrate(fixed);
    run_goroutines(local);
    run_goroutines(fixed);
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    for (int place = 0; place < 3; place++) {
        visitor(places[place], sizeof fixed);
        in_main();
    }
    free(places[2]);
    return 0;
}
