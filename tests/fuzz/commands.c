#include "commands.h"

#include <unistd.h>

void run_command(const struct command *command, const char *arguments)
{
    g_autofree char *line = g_strconcat(command->name, " ", arguments, NULL);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    command->run((int)g_strv_length(words), words);
}

void write_file(const char *path, const void *data, size_t size)
{
    unlink(path); /* ext4 would write a file that was cut short to the disk at once */
    g_assert_true(
        g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}
