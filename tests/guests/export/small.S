// flags: -nostdlib -static -no-pie -Wa,--noexecstack -Wl,-Ttext=0x401000,-Tdata=0x403000
// Small enough to work out every export by hand. The stack is in .data, so no address varies.
    .globl _start
_start:
    mov $stack_top, %esp            // 401000
    movb $0x2a, byte                // 401005
    incl counter                    // 40100d
    call copy                       // 401014
    mov $2, %ecx                    // 401019
1:  dec %ecx                        // 40101e
    jnz 1b                          // 401020
    mov $60, %eax                   // 401022
    xor %edi, %edi                  // 401027
    syscall                         // 401029
    .type _start, @function
    .size _start, . - _start

copy:
    movdqu wide, %xmm0              // 40102b
    movdqu %xmm0, wide + 16         // 401034
    ret                             // 40103d
    .type copy, @function
    .size copy, . - copy

    .data
byte:                               // 403000
    .byte 0, 0xff, 0xff, 0xff
counter:                            // 403004
    .long 0, -1, -1
wide:                               // 403010
    .byte 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .skip 32
stack_top:                          // 403040
