/* trial.h: hold the table's answers for one instruction against the processor. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum verdict { AGREES, DISAGREES, CANNOT_RUN };

/* Prints the first disagreement. CANNOT_RUN is for what this processor lacks or forbids. */
enum verdict try_instruction(const uint8_t *code, size_t length, unsigned trial_count);
