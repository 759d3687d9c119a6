/* fuzz_ctf.c: an input is a CTF trace's metadata, a zero byte, and one stream. */
#include "commands.h"

#include "formats/lttng/usage_lttng.h"
#include "print/foreign/foreign.h"
#include "print/usage.h"
#include "util/staging.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/stat.h>

static sigjmp_buf given_up;

/* libbabeltrace2 asserts on some damage, and runs out of memory on other. The commands then end
 * with a message; this goes on. */
static void go_on(G_GNUC_UNUSED int number)
{
    siglongjmp(given_up, 1);
}

static void read_trace(struct writer *out, bool json)
{
    ff_error error;
    const struct foreign_dump_options options = {.json = json, .count = 1000};
    struct foreign_dump_result result = {0};
    if (dump_foreign("input", &options, out, &result, &error) != FF_OK)
        return;
    struct usage usage;
    usage_init(&usage, json ? 0 : NANOSECONDS_PER_SECOND, &options.filter);
    ff_status status = usage_from_ctf(&usage, "input", &result.losses, &error);
    if (status == FF_OK && json)
        json_write(out, usage_json(&usage, UINT64_MAX));
    else if (status == FF_OK)
        usage_write_text(out, &usage, UINT64_MAX);
    usage_clear(&usage);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t text_size = strnlen((const char *)data, size), start = MIN(text_size + 1, size);
    mkdir("input", 0700);
    write_file("input/metadata", data, text_size);
    write_file("input/stream", data + start, size - start);

    ff_error error;
    struct writer *out;
    g_assert_true(writer_open(NULL, &out, &error) == FF_OK);
    (void)signal(SIGABRT, go_on);
    (void)signal(SIGTRAP, go_on);
    if (sigsetjmp(given_up, true) == 0)
        read_trace(out, size % 2);
    else
        staging_remove_all();
    writer_finish(out, FF_OK, &error);
    return 0;
}
