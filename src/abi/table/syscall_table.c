#include "abi/table/syscall_table.h"

#include "abi/table/rules.h"

/* The words of syscalls.def. */
/* clang-format off */
#define ARGUMENT(index) {true, index}
#define NAMES(names) .argument_names = (names)

#define READS(...) .reads = {__VA_ARGS__}
#define WRITES(...) .writes = {__VA_ARGS__}
#define FIXED(pointer, size) {BUFFER_FIXED, pointer, 0, size}
#define ALWAYS(pointer, size) {BUFFER_ALWAYS, pointer, 0, size}
#define FOUND(pointer, size) {BUFFER_FOUND, pointer, 0, size}
#define ON_ERROR(error, pointer, size) {BUFFER_ON_ERROR, pointer, error, size}
#define COUNTED(pointer, count, size) {BUFFER_COUNTED, pointer, count, size}
#define UP_TO(pointer, count, size) {BUFFER_UP_TO, pointer, count, size}
#define ITEMS(pointer, capacity, size) {BUFFER_ITEMS, pointer, capacity, size}
#define BYTES(pointer, capacity) ITEMS(pointer, capacity, 1)
#define RECEIVED(pointer, capacity) {BUFFER_RECEIVED, pointer, capacity, 1}
#define VECTOR(pointer, count) {BUFFER_VECTOR, pointer, count, 0}
#define MESSAGE(pointer) {BUFFER_MESSAGE, pointer, 0, 0}
#define WITH_LENGTH(pointer) {BUFFER_WITH_LENGTH, pointer, (pointer) + 1, 0}
#define COUNTDOWN(pointer) {BUFFER_COUNTDOWN, pointer, 0, TIME}
#define RULE(name) .rule = rule_##name
#define UNDESCRIBED .is_undescribed = true
#define ASYNCHRONOUS .is_asynchronous = true

#define BLOCKS .may_block = true
#define WAIT_MASK(index) .wait_mask = ARGUMENT(index)
#define INDIRECT_WAIT_MASK(index) WAIT_MASK(index), .wait_mask_is_indirect = true

#define FOLLOWS .link_use = LINK_FOLLOWED
#define FOLLOWS_UNLESS(flags) FOLLOWS, .link_flags = ARGUMENT(flags)
#define READS_LINK .link_use = LINK_READ
#define OPENS_PATH .link_use = LINK_OPENED
#define OPENS(kind) .opened_kind = (kind)
#define DUPLICATES(index) .original = ARGUMENT(index)
#define BELOW(index) .directory = ARGUMENT(index)
#define OPEN_FLAGS(index) .open_flags = ARGUMENT(index)
#define CLOSES(index) .closed = ARGUMENT(index)
#define FROM(index) .from = ARGUMENT(index)
#define TO(index) .to = ARGUMENT(index)
#define AT_OFFSET(index) .file_offset = ARGUMENT(index)
/* clang-format on */

static const struct syscall_row rows[] = {
#define SYSCALL(number, call, kinds, ...)                                                          \
    [number] = {.name = #call, .letters = {kinds}, __VA_ARGS__},
#include "abi/table/syscalls.def"
};

uint64_t syscall_limit(void)
{
    return LENGTH_OF(rows);
}

const struct syscall_row *syscall_row(uint64_t number)
{
    static const struct syscall_row unknown = {.letters = "xxxxxx", UNDESCRIBED, BLOCKS};
    return number < LENGTH_OF(rows) && rows[number].name[0] ? &rows[number] : &unknown;
}
