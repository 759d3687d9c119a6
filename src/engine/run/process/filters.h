/* filters.h: keep seccomp filters, and run them as the kernel would. */
#pragma once

#include "engine/base/thread.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

/* Returns the number of the chain that ends with this filter, or 0 if there is no room. */
uint32_t filters_add(uint32_t previous, const struct sock_filter *code, unsigned length);
/* The code of a chain's last filter, with room for BPF_MAXINSNS. Returns its length. */
unsigned filters_get(uint32_t chain, struct sock_filter *code);
uint32_t filters_previous(uint32_t chain);

/* The kernel has checked the code. */
uint32_t filter_run(const struct sock_filter *code, unsigned length,
                    const struct seccomp_data *call);
/* The verdict of the strictest. */
uint32_t filters_run(uint32_t chain, const struct seccomp_data *call);
