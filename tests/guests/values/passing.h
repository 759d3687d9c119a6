/* Functions that take or give values, whose names begin with pass_. */
#pragma once

/* Keeps a number or a pointer alive. */
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")
#define PASS __attribute__((noinline))
/* So that the compiler knows nothing of a constant. */
#define HIDE(value)                                                                                \
    ({                                                                                             \
        __typeof__(value) hidden_ = (value);                                                       \
        __asm__ volatile("" : "+m"(hidden_));                                                      \
        hidden_;                                                                                   \
    })
/* A function that gives back its one argument, and a call of it. */
#define ECHO(name, type)                                                                           \
    PASS type pass_##name(type value)                                                              \
    {                                                                                              \
        USE(0);                                                                                    \
        return value;                                                                              \
    }
#define CALL(name, ...)                                                                            \
    do {                                                                                           \
        __typeof__(pass_##name) *volatile function_ = pass_##name;                                 \
        function_(__VA_ARGS__);                                                                    \
    } while (0)
