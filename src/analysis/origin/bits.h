/* bits.h: what the table of instructions, which goes by bytes, does not say about single bits. */
#pragma once

#include "model/dataflow/dataflow.h"

/* Which bits of an input make some `bits` of the byte at `output`. It is exact for the masks and
 * shifts that compilers use on bit-fields, and otherwise names them all. */
uint64_t bits_feeding(const struct dataflow_instruction *instruction, dataflow_place output,
                      uint8_t bits, struct dataflow_span input);

/* The low bits of eflags after a comparison, a sum or a logical operation on two operands of the
 * instruction's width. False for any other instruction. */
bool bits_of_flags(const struct dataflow_instruction *instruction, uint64_t first, uint64_t second,
                   unsigned *flags);
