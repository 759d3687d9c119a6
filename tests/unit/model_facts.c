/* model_facts.c: boil what the model made, and what the reader found, down to the same form. */
#include "model.h"

#include <xxhash.h>

uint64_t digest(uint64_t seed, const void *data, size_t size)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

struct fact instruction_fact(uint32_t block, unsigned index, const ff_instruction *instruction)
{
    uint64_t traits = instruction->kind * 2 + instruction->undescribed;
    return (struct fact){.kind = FACT_INSTRUCTION,
                         .numbers = {instruction->address, (uint64_t)block << 8 | index,
                                     digest(traits, instruction->bytes, instruction->length)}};
}

struct fact registers_fact(const ff_registers *registers)
{
    return (struct fact){.kind = FACT_REGISTERS,
                         .numbers = {registers->rip, digest(0, registers, sizeof *registers)}};
}

struct fact access_fact(const ff_access *access, uint32_t block, bool faulted)
{
    return (struct fact){.kind = FACT_ACCESS,
                         .numbers = {access->address, (uint64_t)block << 8 | access->instruction,
                                     access->size << 8 | faulted << 4 | access->kind}};
}

struct fact value_fact(const ff_value *value, size_t size)
{
    return (struct fact){.kind = FACT_VALUE,
                         .numbers = {value->loaded ? digest(0, value->loaded, size) : 0,
                                     value->stored ? digest(0, value->stored, size) : 0}};
}

struct fact event_fact(const ff_event *event)
{
    uint64_t fields = digest(0, event->fields, sizeof event->fields);
    return (struct fact){.kind = FACT_EVENT,
                         .numbers = {(uint64_t)event->cpu << 8 | event->type, event->time,
                                     digest(fields, event->data, event->data_size)}};
}
