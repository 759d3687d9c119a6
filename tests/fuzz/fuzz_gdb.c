/* fuzz_gdb.c: each line of an input is a packet for the GDB server. A line that starts with a space
 * goes as it is, without a frame. */
#include "commands.h"

#include <fcntl.h>
#include <unistd.h>

static void append_packet(GString *packets, const uint8_t *line, size_t size)
{
    bool is_framed = size == 0 || line[0] != ' ';
    uint8_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += line[i];
    g_string_append(packets, is_framed ? "$" : "");
    g_string_append_len(packets, (const char *)line, (gssize)size);
    if (is_framed)
        g_string_append_printf(packets, "#%02x", sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) packets = g_string_new(NULL);
    for (size_t start = 0, end = 0; end <= size; end++) {
        if (end == size || data[end] == '\n') {
            append_packet(packets, data + start, end - start);
            start = end + 1;
        }
    }
    write_file("input", packets->str, packets->len);
    int input = open("input", O_RDONLY);
    g_assert_true(input > STDERR_FILENO && dup2(input, STDIN_FILENO) == STDIN_FILENO);
    close(input);
    run_command(&gdb_command, "--serve ../served.trace");
    return 0;
}
