/* general.h: the general registers by their index in ff_registers, and the stack's red zone. */
#pragma once

enum {
    GENERAL_RAX,
    GENERAL_RCX,
    GENERAL_RDX,
    GENERAL_RBX,
    GENERAL_RSP,
    GENERAL_RBP,
    GENERAL_RSI,
    GENERAL_RDI,
    GENERAL_R8,
    GENERAL_R9,
    GENERAL_COUNT = 16,
};

enum { RED_ZONE = 128 }; /* the bytes below the stack pointer that a function may use */
