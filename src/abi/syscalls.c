/* syscalls.c: the names of system calls, their arguments, errors and signals. */
#include "abi/syscalls.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

static const char *const names[] = {
#define SYSCALL(name, number) [number] = #name,
#include "syscall_names.def"
#undef SYSCALL
};

/* Joined to the numbers by name, since the kernel headers may be older or newer than this list. */
static const struct {
    const char *name, *letters;
} signatures[] = {
#define SIGNATURE(name, letters) {#name, letters},
#include "abi/syscall_signatures.def"
#undef SIGNATURE
};

const char *syscall_name(uint64_t number)
{
    return number < syscall_limit() ? names[number] : NULL;
}

struct short_text syscall_label(uint64_t number)
{
    struct short_text label;
    if (syscall_name(number))
        g_strlcpy(label.text, syscall_name(number), sizeof label.text);
    else
        g_snprintf(label.text, sizeof label.text, "syscall_%" PRIu64, number);
    return label;
}

uint64_t syscall_limit(void)
{
    return G_N_ELEMENTS(names);
}

const char *syscall_signature(uint64_t number)
{
    static const char *_Atomic by_number[G_N_ELEMENTS(names)];
    const char *name = syscall_name(number);
    for (size_t i = 0; name && !by_number[number] && i < G_N_ELEMENTS(signatures); i++)
        if (strcmp(signatures[i].name, name) == 0)
            by_number[number] = signatures[i].letters;
    return name && by_number[number] ? by_number[number] : "xxxxxx";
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
