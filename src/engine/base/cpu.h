/* cpu.h: what this processor has, and the layout of its xsave area. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { XSAVE_X87, XSAVE_SSE, XSAVE_AVX, XSAVE_MASKS = 5, XSAVE_PKRU = 9, XSAVE_COMPONENTS = 19 };

#define XSAVE_IS_COMPACTED (1ULL << 63) /* in header_rest[0], with the components laid out */

/* The start of an xsave area. */
struct xsave_area {
    uint16_t x87_control, x87_status, x87_tags, x87_opcode;
    uint64_t x87_instruction, x87_operand;
    uint32_t mxcsr, mxcsr_mask;
    uint8_t x87_registers[128];
    uint64_t xmm[16][2];
    uint8_t reserved[48];
    struct { /* the kernel's, in a signal frame */
        uint32_t magic, extended_size;
        uint64_t components;
        uint32_t size, padding[7];
    } frame;
    uint64_t in_use, header_rest[7];
};

struct cpu {
    uint64_t saved_components; /* first, for switch.S */
    uint64_t engine_fs;        /* second, likewise */
    uint64_t enabled_components;
    size_t vectors_size;
    uint32_t mxcsr_mask;
    bool has_avx;
    bool has_quick_loop; /* the instruction of that name, which Intel has in microcode */
    struct {
        uint32_t offset, size;
        bool aligned;
    } components[XSAVE_COMPONENTS];
};

extern struct cpu cpu;

void cpu_detect(void);

/* The extent of an area that holds these components. */
size_t cpu_xsave_size(uint64_t components, bool compacted);

/* As at the start of a program or a signal handler. */
void cpu_reset_vectors(uint8_t *vectors);
/* Makes an area that the program has had its hands on safe to restore. */
void cpu_sanitize_vectors(uint8_t *vectors);
/* A component in its initial state reads as zeros. */
void cpu_read_component(const uint8_t *vectors, unsigned component, size_t offset, void *into,
                        size_t size);
