/* callee.h: a listed function, and the values of its calls. Private to this folder. */
#pragma once

#include "model/probe/probe.h"
#include "model/values/signature.h"

struct callee {
    ff_symbolizer *symbols;
    ff_match match;
    char *name;
    struct signature *signature;
    bool is_raw;     /* its parameters are not known, so they are the argument registers */
    bool is_inlined; /* in some callers */
    /* What a probe must report for its values to be known. */
    unsigned wants, peek_count;
    struct peek peeks[PROBE_MOST_PEEKS];
};

/* One call, as its function starts and after its return. */
struct call_machines {
    struct machine entry, exit;
    uint64_t bias;
};

/* ---- callee.c ---- */

struct callee *callee_new(ff_symbolizer *symbols, ff_match match);
void callee_free(void *element);

/* Appends an argument or the result, or returns false if it is not known. */
bool callee_format(const struct callee *callee, const struct passed *passed,
                   const struct call_machines *machines, GString *text);
/* FF_ERR_UNAVAILABLE if the condition depends on what is not known. */
ff_status callee_test(const struct callee *callee, const char *where,
                      const struct call_machines *machines, bool *holds, ff_error *error);

/* ---- plan.c ---- */

/* Fills in what the probe must report. Fails if `where`, which may be NULL, has a mistake. */
ff_status callee_plan(struct callee *callee, const char *where, ff_error *error);

/* ---- prototypes.c: each is a new signature ---- */

struct signature *signature_of_libc(const char *symbol); /* or NULL */
struct signature *signature_of_registers(void);

/* ---- hit.c ---- */

/* With no hit, nothing is known. */
struct machine machine_of_hit(const struct probe_hit *hit, const struct modules *modules);
/* It outlives the hit, but not the call. Free with g_free. */
struct probe_hit *hit_copy(const struct probe_hit *hit);
