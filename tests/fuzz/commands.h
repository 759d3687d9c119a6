/* commands.h: run footfall's commands inside a fuzzer, on files in the current directory.
 *
 * scripts/fuzz starts each fuzzer in a scratch directory, beside the fixed files that it needs. */
#pragma once

#include "cli/cli.h"

/* `arguments` has single spaces between words. A mistake in them ends the process. */
void run_command(const struct command *command, const char *arguments);

void write_file(const char *path, const void *data, size_t size);
