/* footfall/state.h, on the stored traces of tests/guests/stored.S. */
#include <footfall/state.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    TABLE = 0x403000,
    AFTER_FIRST_CALL = 9,
    FIRST_MODIFY = 17, /* adds 13 to the 5 at MODIFIED */
    MODIFIED = 0x403028,
};

struct opened {
    ff_trace *trace;
    ff_state *state;
};

static struct opened open_stored(const char *path)
{
    struct opened opened;
    assert_int_equal(ff_trace_open(path, &opened.trace, NULL), FF_OK);
    assert_int_equal(ff_state_open(opened.trace, &opened.state, NULL), FF_OK);
    return opened;
}

#define OPEN(level) open_stored(GUESTS "/../traces/v1-" level ".trace")

static void close_stored(struct opened opened)
{
    ff_state_close(opened.state);
    ff_trace_close(opened.trace);
}

static uint32_t word_before(ff_state *state, uint64_t position)
{
    uint32_t word;
    assert_int_equal(ff_state_seek(state, NULL, position, NULL), FF_OK);
    assert_int_equal(ff_state_read(state, MODIFIED, sizeof word, &word, NULL, NULL), FF_OK);
    return word;
}

static void memory_follows_the_position(void **unused)
{
    (void)unused;
    struct opened opened = OPEN("full");
    assert_int_equal(word_before(opened.state, FIRST_MODIFY + 1), 18);
    assert_int_equal(word_before(opened.state, FIRST_MODIFY), 5);
    assert_int_equal(ff_state_position(opened.state), FIRST_MODIFY);
    assert_int_equal(ff_state_seek(opened.state, NULL, 1000, NULL), FF_ERR_ARGUMENT);
    close_stored(opened);
}

static void each_byte_is_known_or_not(void **unused)
{
    (void)unused;
    struct opened opened = OPEN("full");
    uint8_t bytes[2];
    bool known[2];
    ff_error error;
    assert_int_equal(ff_state_read(opened.state, TABLE - 1, 2, bytes, known, &error),
                     FF_ERR_UNAVAILABLE);
    assert_true(!known[0] && known[1] && bytes[1] == 10);
    assert_non_null(strstr(error.text, "0x402fff"));
    assert_int_equal(ff_state_read(opened.state, UINT64_MAX, 2, bytes, known, NULL),
                     FF_ERR_UNAVAILABLE);
    close_stored(opened);
}

static void each_register_is_known_or_not(void **unused)
{
    (void)unused;
    struct opened opened = OPEN("full");
    uint8_t value[FF_MAX_REGISTER_SIZE];
    size_t size;
    assert_int_equal(ff_state_seek(opened.state, NULL, AFTER_FIRST_CALL, NULL), FF_OK);
    assert_int_equal(ff_state_register(opened.state, "$RSP", value, &size, NULL), FF_OK);
    assert_int_equal(size, 8);
    assert_memory_equal(value, &(uint64_t){0x4071a0}, 8);
    assert_int_equal(ff_state_register(opened.state, "r10", value, &size, NULL), FF_OK);
    assert_memory_equal(value, &(uint64_t){8}, 8);
    static const char *const lacking[] = {"eflags", "st0", "ymm1", "ymm1h", "xmm16", "k1"};
    for (size_t i = 0; i < sizeof lacking / sizeof *lacking; i++)
        assert_int_equal(ff_state_register(opened.state, lacking[i], value, &size, NULL),
                         FF_ERR_UNAVAILABLE);
    assert_int_equal(ff_state_register(opened.state, "r16", value, &size, NULL), FF_ERR_ARGUMENT);
    ff_registers registers;
    assert_int_equal(ff_state_seek(opened.state, ff_trace_thread(opened.trace, 1), 0, NULL), FF_OK);
    assert_int_equal(ff_state_registers(opened.state, &registers, NULL), FF_ERR_UNAVAILABLE);
    close_stored(opened);
}

static void check_writer(struct opened opened, bool has_values)
{
    ff_range range;
    ff_writes *writes;
    assert_int_equal(ff_state_seek(opened.state, NULL, FIRST_MODIFY + 1, NULL), FF_OK);
    assert_int_equal(ff_state_variable(opened.state, "absent", &range, NULL), FF_ERR_ARGUMENT);
    assert_int_equal(ff_state_variable(opened.state, "0x403028:4", &range, NULL), FF_OK);
    assert_int_equal(ff_state_writes(opened.state, &range, 0, 5, &writes, NULL), FF_OK);
    const ff_write *write = ff_writes_at(writes, 0);
    assert_true(write->kind == FF_WRITE_STORE && write->position == FIRST_MODIFY);
    assert_int_equal(write->code_address, 0x4010bf);
    if (has_values)
        assert_true(write->old_bytes[0] == 5 && write->new_bytes[0] == 18);
    else
        assert_true(!write->old_bytes && !write->new_bytes);
    assert_null(ff_writes_at(writes, 1));
    ff_writes_free(writes);
    close_stored(opened);
}

static void writers_need_no_values(void **unused)
{
    (void)unused;
    check_writer(OPEN("full"), true);
    check_writer(OPEN("memory"), false);
}

static void a_low_level_is_named(void **unused)
{
    (void)unused;
    struct opened opened = OPEN("flow");
    ff_error error;
    ff_registers registers;
    ff_writes *writes;
    uint8_t byte;
    assert_int_equal(ff_state_read(opened.state, TABLE, 1, &byte, NULL, &error),
                     FF_ERR_UNAVAILABLE);
    assert_non_null(strstr(error.text, "--level full"));
    assert_int_equal(ff_state_registers(opened.state, &registers, &error), FF_ERR_UNAVAILABLE);
    assert_non_null(strstr(error.text, "--level full"));
    ff_range range = {TABLE, 1, 0, FF_POSITION_END};
    assert_int_equal(ff_state_writes(opened.state, &range, 0, 1, &writes, &error),
                     FF_ERR_UNAVAILABLE);
    assert_non_null(strstr(error.text, "--level memory"));
    close_stored(opened);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_follows_the_position),
        cmocka_unit_test(each_byte_is_known_or_not),
        cmocka_unit_test(each_register_is_known_or_not),
        cmocka_unit_test(writers_need_no_values),
        cmocka_unit_test(a_low_level_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
