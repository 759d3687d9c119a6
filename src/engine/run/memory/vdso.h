/* vdso.h: the vDSO as the program gets it.
 *
 * Its code finds the kernel's clock data by distance, and that data can be neither moved nor
 * protected. So where inputs are logged the program gets a copy, with a shadow in that place. */
#pragma once

#include "engine/base/thread.h"

struct vdso {
    uint64_t start, size; /* 0 if the kernel has none */
};

/* Before the program starts. */
struct vdso vdso_prepare(void);
void vdso_log_contents(struct thread *thread);
/* For a program that goes on natively, and so can open no shadow. */
void vdso_lead_to_kernels(void);
