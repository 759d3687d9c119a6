/* lanes.h: the table of dataflow.h read forwards, in lanes that could hold a pointer.
 *
 * A lane is 8 bytes of a general register, a vector register or a memory operand, and goes by the
 * place of its first byte. In a register that is a multiple of 8, below PLACE_MASK. */
#pragma once

#include "model/dataflow/dataflow.h"

enum lane_kind {
    LANE_OTHER,      /* anything else, such as a write to a part of the lane */
    LANE_CONSTANT,   /* literal */
    LANE_COPY,       /* first */
    LANE_SUM,        /* first + second * scale + literal; either lane may be PLACE_NONE */
    LANE_DIFFERENCE, /* first - second */
    LANE_AND,        /* first & second, or with literal if second is PLACE_NONE */
    LANE_OR,         /* the same with | */
    LANE_SELECT,     /* each byte from first or second, which may be `to`, or PLACE_NONE for 0 */
};

/* A lane that is read from memory may begin at any byte of its operand. */
struct lane_flow {
    dataflow_place to, first, second;
    uint8_t kind; /* enum lane_kind */
    uint8_t scale;
    uint64_t literal;
};

/* As many as xrstor writes. */
enum { MAX_LANE_FLOWS = PLACE_MASK / 8 };

/* Gives a flow for each lane that the instruction may change, and returns their number. They all
 * happen at once: read every input before any is written. No values are known, so string
 * instructions are taken to run upwards, and xsave and xrstor to move just the xmm registers. */
unsigned dataflow_lanes(const struct dataflow_instruction *instruction,
                        struct lane_flow flows[MAX_LANE_FLOWS]);
