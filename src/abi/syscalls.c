/* syscalls.c: the names of system calls, their arguments, errors and signals. */
#include "abi/syscalls.h"

#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

const char *syscall_name(uint64_t number)
{
    const char *name = syscall_row(number)->name;
    return name[0] ? name : NULL;
}

static void *index_names(G_GNUC_UNUSED void *unused)
{
    /* Names that other architectures have for calls that take their descriptors alike. */
    static const struct {
        const char *name;
        uint64_t number;
    } others[] = {{"recv", SYS_recvfrom},
                  {"send", SYS_sendto},
                  {"sendfile64", SYS_sendfile},
                  {"fcntl64", SYS_fcntl}};
    GHashTable *rows = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint64_t number = 0; number < syscall_limit(); number++)
        g_hash_table_insert(rows, (void *)syscall_row(number)->name, (void *)syscall_row(number));
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_hash_table_insert(rows, (void *)others[i].name, (void *)syscall_row(others[i].number));
    return rows;
}

const struct syscall_row *syscall_row_named(const char *name)
{
    static GOnce once = G_ONCE_INIT;
    const struct syscall_row *row = g_hash_table_lookup(g_once(&once, index_names, NULL), name);
    return row ? row : syscall_row(UINT64_MAX);
}

struct short_text syscall_label(uint64_t number)
{
    struct short_text label;
    if (syscall_name(number))
        g_strlcpy(label.text, syscall_name(number), sizeof label.text);
    else if (number / FF_SYSCALL_32_BIT == 1)
        g_snprintf(label.text, sizeof label.text, "syscall32_%" PRIu32, (uint32_t)number);
    else
        g_snprintf(label.text, sizeof label.text, "syscall_%" PRIu64, number);
    return label;
}

const char *syscall_signature(uint64_t number)
{
    return syscall_row(number)->letters;
}

unsigned syscall_argument_count(uint64_t number)
{
    return (unsigned)strlen(syscall_signature(number));
}

const char *syscall_path_argument(const ff_event *event, unsigned index)
{
    const char *signature = syscall_signature(event->syscall.number);
    if (index >= strlen(signature) || signature[index] != 'p')
        return NULL;
    size_t offset = 0;
    for (unsigned i = 0; i < index && offset < event->data_size; i++)
        if (signature[i] == 'p')
            offset += strlen((const char *)event->data + offset) + 1;
    return offset < event->data_size ? (const char *)event->data + offset : NULL;
}

const char *syscall_error_name(int64_t result)
{
    enum { HIGHEST_ERROR = 4095 };
    if (result >= 0 || result < -HIGHEST_ERROR)
        return NULL;
    if (result == FF_SYSCALL_RESTARTED)
        return "ERESTARTSYS";
    const char *name = strerrorname_np((int)-result);
    return name ? name : "EUNKNOWN";
}

bool signal_is_crash(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

struct short_text signal_name(uint64_t number)
{
    struct short_text name;
    const char *abbreviation = number <= INT_MAX ? sigabbrev_np((int)number) : NULL;
    if (abbreviation)
        g_snprintf(name.text, sizeof name.text, "SIG%s", abbreviation);
    else
        g_snprintf(name.text, sizeof name.text, "SIG%" PRIu64, number);
    return name;
}
