/* model.h: a random trace, made through the encoder, beside a plain list of what it holds. */
#pragma once

#include <footfall/footfall.h>
#include <glib.h>

enum fact_kind { FACT_INSTRUCTION, FACT_REGISTERS, FACT_ACCESS, FACT_VALUE, FACT_EVENT };

/* One thing that a cursor must hand out, however it cuts its batches. */
struct fact {
    uint32_t kind, thread;
    uint64_t position;
    uint64_t numbers[3];
};

struct model_fact {
    struct fact fact;
    uint64_t window_position; /* a window holds the fact if it holds this */
};

/* What a run or a batch that ends with an instruction must say. */
struct aftermath {
    uint64_t stack_pointer, registers_digest;
};

struct model {
    GBytes *file;
    GArray *facts;      /* of struct model_fact */
    GArray *aftermaths; /* by position */
    ff_summary summary; /* its level and counts */
};

/* `unused_blocks` come first, and make the ids of the others longer. */
struct model model_new(ff_level level, uint32_t seed, unsigned runs, unsigned unused_blocks);
void model_clear(struct model *model);
/* Only the file. */
GByteArray *model_file_new(ff_level level, uint32_t seed, unsigned runs);

uint64_t digest(uint64_t seed, const void *data, size_t size);

struct fact instruction_fact(uint32_t block, unsigned index, const ff_instruction *instruction);
struct fact registers_fact(const ff_registers *registers);
struct fact access_fact(const ff_access *access, uint32_t block, bool faulted);
struct fact value_fact(const ff_value *value, size_t size);
struct fact event_fact(const ff_event *event);
