#include "engine/base/cpu.h"

#include "engine/base/support.h"

#include <asm/hwcap2.h>
#include <cpuid.h>
#include <string.h>
#include <sys/auxv.h>

/* Protection keys, which system calls change, and AMX, which is large. The engine uses neither. */
#define UNTOUCHED_COMPONENTS (1ULL << XSAVE_PKRU | 3ULL << 17)
#define DEFAULT_MXCSR 0x1f80

struct cpu cpu;

static void detect_components(void)
{
    uint32_t low, high;
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    cpu.enabled_components = low & ((1ULL << XSAVE_COMPONENTS) - 1);
    cpu.saved_components = cpu.enabled_components & ~UNTOUCHED_COMPONENTS;
    cpu.has_avx = cpu.enabled_components >> XSAVE_AVX & 1;
    cpu.components[XSAVE_SSE].offset = offsetof(struct xsave_area, xmm);
    for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++) {
        if (!(cpu.enabled_components >> i & 1))
            continue;
        unsigned flags, unused;
        __cpuid_count(0xd, i, cpu.components[i].size, cpu.components[i].offset, flags, unused);
        cpu.components[i].aligned = flags & 2;
    }
    cpu.vectors_size = cpu_xsave_size(cpu.saved_components, false);
}

void cpu_detect(void)
{
    unsigned a, b, features, d;
    __cpuid(1, a, b, features, d);
    if (!(features & bit_OSXSAVE) || !(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
        engine_fail("recording needs Linux 5.9 or later, and a processor with XSAVE and FSGSBASE");
    __cpuid(0, a, b, features, d);
    cpu.has_quick_loop = b == signature_AMD_ebx;
    __asm__("rdfsbase %0" : "=r"(cpu.engine_fs));
    detect_components();

    _Alignas(16) struct xsave_area area;
    __asm__("fxsave %0" : "=m"(area));
    cpu.mxcsr_mask = area.mxcsr_mask;
}

size_t cpu_xsave_size(uint64_t components, bool compacted)
{
    size_t size = sizeof(struct xsave_area);
    for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++) {
        if (!((components & cpu.enabled_components) >> i & 1))
            continue;
        size_t packed = cpu.components[i].aligned ? (size + 63) & ~(size_t)63 : size;
        size_t end = (compacted ? packed : cpu.components[i].offset) + cpu.components[i].size;
        size = end > size ? end : size;
    }
    return size;
}

void cpu_reset_vectors(uint8_t *vectors)
{
    struct xsave_area *area = (struct xsave_area *)vectors;
    area->in_use = 0;
    area->mxcsr = DEFAULT_MXCSR;
}

void cpu_sanitize_vectors(uint8_t *vectors)
{
    struct xsave_area *area = (struct xsave_area *)vectors;
    area->in_use &= cpu.saved_components;
    area->mxcsr &= cpu.mxcsr_mask;
    memset(area->header_rest, 0, sizeof area->header_rest);
}

void cpu_read_component(const uint8_t *vectors, unsigned component, size_t offset, void *into,
                        size_t size)
{
    if (((const struct xsave_area *)vectors)->in_use >> component & 1)
        memcpy(into, vectors + cpu.components[component].offset + offset, size);
    else
        memset(into, 0, size);
}
