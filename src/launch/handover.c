/* handover.c: carry the program's environment and the handover across the engine's exec. */
#include "launch/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HANDOVER_PREFIX "FOOTFALL_HANDOVER="
#define HANDOVER_SIZE (PATH_MAX + 256)

static size_t count_strings(char *const *strings)
{
    size_t count = 0;
    while (strings && strings[count])
        count++;
    return count;
}

/* Its own inverse, and keeps the length, so the strings end up where the kernel put them. */
static void toggle_disguise(char *variable)
{
    if (variable[0] & 0x7f)
        variable[0] = (char)(variable[0] ^ 0x80);
}

size_t launch_scratch_size(char *const *argv, char *const *envp)
{
    size_t variables = count_strings(envp);
    size_t pointers = count_strings(argv) + variables + (size_t)2 * LAUNCH_MAX_SCRIPTS + 5;
    size_t size = pointers * sizeof(char *) + HANDOVER_SIZE;
    for (size_t i = 0; i < variables; i++)
        size += strlen(envp[i]) + 1;
    return size;
}

long launch_exec(const char *engine, const struct launch_plan *plan, struct handover handover,
                 char *const *argv, char *const *envp, void *scratch,
                 long (*exec)(const char *path, char *const *argv, char *const *envp))
{
    char **arguments = scratch, **next = arguments;
    for (unsigned i = plan->prefix_count; i > 0; i--)
        *next++ = (char *)plan->prefix[i - 1];
    for (size_t i = plan->prefix_count ? 1 : 0, count = count_strings(argv); i < count; i++)
        *next++ = argv[i];
    *next++ = NULL;

    size_t count = count_strings(envp);
    char **variables = next;
    char *text = (char *)(variables + count + 2);
    for (size_t i = 0; i < count; i++) {
        variables[i] = text;
        text = stpcpy(text, envp[i]) + 1;
        toggle_disguise(variables[i]);
    }
    snprintf(text, HANDOVER_SIZE, HANDOVER_PREFIX "%d %d %d %lu %u %u %d %lu %lu %s",
             handover.channel_id, plan->file, handover.parent_image, handover.signal_mask,
             handover.filter, handover.denies_write_execute, handover.forbids_rdtsc,
             handover.limit_allowances[0], handover.limit_allowances[1], plan->name);
    variables[count] = text;
    variables[count + 1] = NULL;
    return exec(engine, arguments, variables);
}

bool launch_receive(char **envp, struct handover *handover)
{
    size_t count = count_strings(envp);
    if (!count || strncmp(envp[--count], HANDOVER_PREFIX, strlen(HANDOVER_PREFIX)) != 0)
        return false;
    char *text = envp[count] + strlen(HANDOVER_PREFIX);
    handover->channel_id = (int)strtol(text, &text, 10);
    handover->file = (int)strtol(text, &text, 10);
    handover->parent_image = (int32_t)strtol(text, &text, 10);
    handover->signal_mask = strtoull(text, &text, 10);
    handover->filter = (uint32_t)strtoul(text, &text, 10);
    handover->denies_write_execute = (uint32_t)strtoul(text, &text, 10);
    handover->forbids_rdtsc = strtol(text, &text, 10);
    handover->limit_allowances[0] = strtoull(text, &text, 10);
    handover->limit_allowances[1] = strtoull(text, &text, 10);
    handover->name = text + (*text == ' ');
    envp[count] = NULL;
    for (size_t i = 0; i < count; i++)
        toggle_disguise(envp[i]);
    return true;
}
