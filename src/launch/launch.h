/* launch.h: what execve would do with a file, and how the engine is started in its place.
 *
 * The recorder uses this for the first program and the engine for every exec, so it keeps to
 * raw system calls and the caller's memory. */
#pragma once

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LAUNCH_MAX_SCRIPTS 5 /* as in the kernel */
#define LAUNCH_LINE_SIZE 256
#define LAUNCH_MAX_SEGMENTS 128

struct elf_headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[LAUNCH_MAX_SEGMENTS];
};

/* False unless the file is a sound x86-64 executable or shared object. */
bool elf_read_headers(int file, struct elf_headers *headers);
/* "" if it has none. False if the path cannot be read. */
bool elf_read_interpreter(int file, const struct elf_headers *headers, char path[PATH_MAX]);

struct launch_plan {
    int file;             /* the ELF file to load, open across exec; -1 if there is none */
    const char *untraced; /* why only the kernel can run it, else NULL */
    const char *missing;  /* with ENOENT: the interpreter, if that is what is missing */
    bool is_foreign;      /* with `untraced`: not an x86-64 program at all */
    char name[PATH_MAX];  /* what the program sees as AT_EXECFN */
    /* For a script: the arguments that replace argv[0], last first. */
    const char *prefix[2 * LAUNCH_MAX_SCRIPTS + 1];
    unsigned prefix_count;
    char lines[LAUNCH_MAX_SCRIPTS + 1][LAUNCH_LINE_SIZE];
    char interpreter[PATH_MAX];
};

/* Takes execveat's arguments. Returns 0, or minus the errno that the kernel would give. */
int launch_plan(int directory, const char *path, int flags, struct launch_plan *plan);
void launch_abandon(struct launch_plan *plan);

/* What one engine, or the recorder, tells the next. */
struct handover {
    int channel_id, file;
    int32_t parent_image; /* -1 for the first */
    uint64_t signal_mask; /* the program's; the engine starts with all blocked */
    /* What the program has forbidden itself. */
    uint32_t filter, denies_write_execute;
    bool forbids_rdtsc;
    uint64_t limit_allowances[2]; /* the engine's part of RLIMIT_AS and RLIMIT_DATA */
    const char *name;
};

/* The memory that launch_exec needs for these vectors. */
size_t launch_scratch_size(char *const *argv, char *const *envp);

/* Replaces this process with the engine, which gets the program's own arguments. The environment
 * is disguised, so that LD_PRELOAD and its like do not act on the engine. `exec` makes the system
 * call. Returns only on failure, with its result. */
long launch_exec(const char *engine, const struct launch_plan *plan, struct handover handover,
                 char *const *argv, char *const *envp, void *scratch,
                 long (*exec)(const char *path, char *const *argv, char *const *envp));

/* In the new engine: restores the environment in place, and drops the handover from it. */
bool launch_receive(char **envp, struct handover *handover);
