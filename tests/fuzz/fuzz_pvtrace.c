/* fuzz_pvtrace.c: inputs are pvtrace's trace.txt. */
#include "commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const forms[] = {"--json", "--limit 3", "--format dot"};
    write_file("input", data, size);
    g_autofree char *arguments =
        g_strconcat("input --image ../program ", forms[size % G_N_ELEMENTS(forms)], NULL);
    run_command(&calls_command, arguments);
    return 0;
}
