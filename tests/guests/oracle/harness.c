/* harness.c: main for the oracle's guests. It shakes hands, gives every register a known value, and
 * calls stretch() on a stack of its own. The stretch may leave any register but rsp changed. */
#include "../../oracle/handshake.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

extern const char stretch_entry[], stretch_begin[], stretch_end[];
_Noreturn void shake_hands_and_run(const struct handshake *message, size_t size);

__asm__(".lcomm stretch_stack, 0x40000\n"
        ".pushsection .rodata\n"
        "    .balign 64\n"
        "initial_state: .fill 24\n"
        "    .long 0x1f80\n" /* MXCSR */
        "    .fill 4096\n"
        ".popsection\n"
        ".type shake_hands_and_run, @function\n"
        "shake_hands_and_run:\n"
        "    mov %rsi, %rdx; mov %rdi, %rsi; mov $1, %edi; mov $1, %eax; syscall\n" /* write */
        "    xor %edi, %edi; xor %eax, %eax; syscall\n"                             /* read */
        "stretch_entry:\n"
        "    lea stretch_stack + 0x40000(%rip), %rsp; and $-64, %rsp\n"
        "    mov $0xe7, %eax; xor %edx, %edx; xrstor initial_state(%rip)\n"
        "    pcmpeqd %xmm15, %xmm15\n"
        "    .irp name, rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "    mov $. - stretch_entry, %\\name\n"
        "    .endr\n"
        "    cmp %eax, %eax\n"
        "stretch_begin: call stretch\n"
        "stretch_end: xor %edi, %edi; mov $231, %eax; syscall\n" /* exit_group */
        ".size shake_hands_and_run, . - shake_hands_and_run\n");

int main(void)
{
    /* The twin has the heap's memory but not its program break, so the heap must not move. */
    mallopt(M_TOP_PAD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    void *volatile first = malloc(1 << 20);
    free(first);

    const struct handshake message = {
        .pid = getpid(),
        .fs_base = (uintptr_t)__builtin_thread_pointer(),
        .entry = (uintptr_t)stretch_entry,
        .begin = (uintptr_t)stretch_begin,
        .end = (uintptr_t)stretch_end,
    };
    shake_hands_and_run(&message, sizeof message);
}
