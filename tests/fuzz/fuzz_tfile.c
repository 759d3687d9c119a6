/* fuzz_tfile.c: inputs are GDB's trace files. */
#include "commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_file("input", data, size);
    run_command(&dump_command, "input");
    run_command(&dump_command, "input --json");
    return 0;
}
