// flags: -nostdlib -static
/* Stores to words that something else then changes, in ways that format version 1 does not log at
 * level memory. */
        .globl  _start
        .text
        .type   _start, @function
_start: movq    $1, before_enter(%rip)
        mov     %rsp, %rbp
        enter   $0, $2                  /* version 1 does not describe a nested one */
        movq    $1, kept(%rip)
        movq    $1, overwritten(%rip)
        movq    $1, discarded(%rip)
        mov     $201, %eax              /* time(&overwritten) */
        lea     overwritten(%rip), %rdi
        syscall
        mov     $28, %eax               /* madvise(&discarded, 4096, MADV_DONTNEED) */
        lea     discarded(%rip), %rdi
        mov     $4096, %esi
        mov     $4, %edx
        syscall
        mov     $60, %eax
        xor     %edi, %edi
        syscall
        .size   _start, . - _start

        .local  before_enter, kept, overwritten, discarded
        .comm   before_enter, 8
        .comm   kept, 8
        .comm   overwritten, 8
        .comm   discarded, 4096, 4096
