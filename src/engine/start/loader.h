/* loader.h: map an ELF file as the kernel would. */
#pragma once

#include "engine/run/memory/memory.h"
#include "launch/launch.h"

struct loaded_file {
    int file;
    struct elf_headers headers;
    uint64_t bias, start, end, entry, program_headers;
    /* Each segment gives one from the file and perhaps one of zeros. */
    struct new_mapping mappings[2 * LAUNCH_MAX_SEGMENTS];
    unsigned mapping_count;
};

/* A position-independent file goes to `hint` if that is free, and anywhere if it is 0. */
void load_file(int file, const char *name, uint64_t hint, struct loaded_file *loaded);

bool loaded_wants_executable_stack(const struct loaded_file *loaded);
bool loaded_has_start_mark(const struct loaded_file *loaded);
