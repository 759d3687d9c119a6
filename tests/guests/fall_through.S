// flags: -nostdlib -static
// fall_through.S: a function that is entered without a branch, with known accesses and values.
        .globl  _start
        .type   _start, @function
_start:
        movl    $0x11223344, cell(%rip)
        call    first
        mov     $60, %eax
        xor     %edi, %edi
        syscall
        .size   _start, . - _start

        .type   first, @function
first:
        incl    cell(%rip)
        .size   first, . - first

        .type   second, @function
second:
        movzwl  cell(%rip), %eax
        ret
        .size   second, . - second

        .data
cell:   .long   0
        .section .note.GNU-stack, "", @progbits
