// flags: -nostdlib -static -no-pie -Wa,--noexecstack
// Each kind of branch, in the forms whose registers could be mistaken for another kind's.
    .globl _start
_start:
    jmp 1f
1:  lea 2f(%rip), %rax
    jmp *%rax
2:  jmp *to_3(%rip)
3:  push $4f
    jmp *(%rsp)
4:  call leaf
    call *to_leaf(%rip)
    push $leaf
    call *(%rsp)
    xor %ecx, %ecx
    jnz 9f
    jz 5f
    ud2
5:  jrcxz 6f
    ud2
6:  mov $2, %ecx
7:  loop 7b
    mov $60, %eax
    xor %edi, %edi
    syscall
9:  ud2

leaf:
    ret

    .data
to_3:
    .quad 3b
to_leaf:
    .quad leaf
