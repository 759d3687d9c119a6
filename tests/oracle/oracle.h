/* oracle.h: the parts of the oracle. It shares no code with the engine, and any failure ends it. */
#pragma once

#include "handshake.h"

#include <Zydis/Zydis.h>
#include <footfall/footfall.h>
#include <glib.h>
#include <sys/types.h>
#include <sys/user.h>

struct access {
    uint64_t address;
    uint32_t size;
    ff_access_kind kind;
    uint8_t *loaded, *stored; /* owned; NULL if there is no such value */
};

/* An empty array of struct access, which frees their values. */
GArray *accesses_new(void);

/* ---- twin.c: a native process with the memory of the recorded one ---- */

struct twin {
    pid_t pid;
    int memory;
    struct user_regs_struct registers;
};

/* The twin is left at the first instruction of the stretch. */
void twin_create(struct twin *twin, const struct handshake *guest);
void twin_step(struct twin *twin);
void twin_store_registers(const struct twin *twin);
void twin_read(const struct twin *twin, uint64_t address, void *bytes, size_t size);
void twin_write(const struct twin *twin, uint64_t address, const void *bytes, size_t size);
uint64_t twin_general(const struct twin *twin, unsigned number);
void twin_xmm(const struct twin *twin, uint8_t xmm[16][16]);
void twin_vector(const struct twin *twin, size_t number, size_t size, uint8_t *bytes);
uint64_t twin_mask(const struct twin *twin, size_t number);

/* ---- predict.c: the accesses of the next step, from the processor manual's rules ---- */

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Appends them without values. One step of a rep instruction handles one element. */
void predict_accesses(const struct twin *twin, const struct decoded *code, GArray *accesses);
bool is_xsave_family(const struct decoded *code);
bool is_repeated(const struct decoded *code);

/* ---- recorded.c: the stretch as the trace has it ---- */

struct recorded {
    ff_instruction instruction;
    GArray *accesses;
    uint64_t stack_pointer; /* after it; 0 unless it ends a run */
    ff_registers *before;   /* NULL below level full */
    ff_registers *after;    /* NULL unless it also ends a batch */
};

/* An array of struct recorded, from the first instruction at `begin` to the end of the trace. */
GArray *recorded_load(ff_trace *trace, uint64_t begin);
